"""Training's products in another precision, against those in the model's own."""

import pytest
import torch

from numlens.lm import load_model
from numlens.lm.local.training import low_rank, precision
from numlens.lm.local.training.consistency import Consistency, TrainingExample


def gradient(model, monkeypatch, *, is_quick):
    """Return the gradient of a new adapter, which is then taken off."""
    monkeypatch.setenv("NUMLENS_FAST_KERNELS", str(int(is_quick)))
    torch.manual_seed(0)
    tokens = model.encode("Think of Ada. When?").tokens
    adapted = low_rank.with_lora(model.engine.network, range(3), 4)
    Consistency(model.engine, adapted).learn([TrainingExample(tokens, tokens[1:], tokens[:3], 0.5)])
    found = torch.cat([p.grad.flatten() for p in adapted.parameters() if p.requires_grad])
    adapted.unload()
    return found


def test_quick_products_give_the_same_gradient_and_leave_the_model_as_it_was(
    checkpoint, monkeypatch
):
    model = load_model(checkpoint("llama"))
    states = model.capture(["Ada"])
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    monkeypatch.setattr(precision, "NARROWEST", 1)

    exact, quick = (gradient(model, monkeypatch, is_quick=is_quick) for is_quick in (False, True))

    assert 1e-4 < (quick - exact).norm() / exact.norm() < 0.1
    assert model.capture(["Ada"]) == pytest.approx(states, abs=1e-5)


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_a_processor_without_bfloat16_trains_a_narrow_model_with_float32_products(
    checkpoint, monkeypatch, dtype
):
    model = load_model(checkpoint("llama"), dtype=dtype)
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    own = gradient(model, monkeypatch, is_quick=False)
    multiplied, linear = set(), torch.nn.functional.linear

    def recorded(states, weight, bias=None):
        multiplied.add(weight.dtype)
        return linear(states, weight, bias)

    monkeypatch.setattr(torch.nn.functional, "linear", recorded)
    quick = gradient(model, monkeypatch, is_quick=True)

    assert multiplied == {torch.float32}
    assert (quick - own).norm() / own.norm() < 0.05
