"""Training's products in another precision, against those in the model's own."""

import pytest
import torch
from numlens.lm.local.training.editing import EditExample, Editing, Learned

from numlens.lm import load_model
from numlens.lm.local.training import precision


def gradient(model, monkeypatch, *, is_quick):
    monkeypatch.setenv("NUMLENS_FAST_KERNELS", str(int(is_quick)))
    tokens = model.encode("Think of Ada. When?").tokens
    examples = [EditExample(tokens, 2, level, tokens[:3], is_held=False) for level in (0.1, 0.8)]
    edit = Learned(model.hidden, rank=4, seed=0)
    Editing(model.engine, 1).learn(edit, 0, examples)
    return edit.write.grad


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
