"""Training's products in bfloat16, against the same in float32."""

import pytest
import torch

from numlens.lm import load_model
from numlens.lm.local.training import precision
from numlens.lm.local.training.editing import EditExample, Editing, Learned


def test_quick_products_give_the_same_gradient_and_leave_the_model_as_it_was(
    checkpoint, monkeypatch
):
    model = load_model(checkpoint("llama"))
    tokens, states = model.encode("Think of Ada. When?").tokens, model.capture(["Ada"])
    examples = [EditExample(tokens, 2, level, tokens[:3], is_held=False) for level in (0.1, 0.8)]
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    monkeypatch.setattr(precision, "NARROWEST", 1)

    def gradient(switch):
        monkeypatch.setenv("NUMLENS_FAST_KERNELS", switch)
        edit = Learned(model.hidden, rank=4, seed=0)
        Editing(model.engine, 1).learn(edit, 0, examples)
        return edit.write.grad

    exact, quick = gradient("0"), gradient("1")

    assert 1e-4 < (quick - exact).norm() / exact.norm() < 0.1
    assert model.capture(["Ada"]) == pytest.approx(states, abs=1e-5)
