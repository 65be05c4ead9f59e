"""oneDNN is called through torch's private functions, which no release has to keep."""

import platform

import numpy as np
import pytest
import torch

from numlens.lm import load_model
from numlens.lm.local import kernels
from support.models import Plain

PROMPT = "What is the area of Texas?"


def _raises(*_):
    raise RuntimeError("no such operator")


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        ("_linear_pointwise", _raises),
        ("_linear_pointwise", lambda real, *args: 1.01 * real(*args)),
        ("_reorder_linear_weight", lambda real, weight, rows: real(weight.flip(0), rows)),
    ],
)
def test_a_changed_private_call_is_noticed_at_load(checkpoint, monkeypatch, name, fault):
    monkeypatch.setattr(kernels, "speed_gain", lambda *_: 2)
    if not load_model(checkpoint("llama")).engine.fast_kernels:
        pytest.skip("This processor has no oneDNN.")
    real = getattr(torch.ops.mkldnn, name)
    monkeypatch.setattr(torch.ops.mkldnn, name, lambda *args: fault(real, *args))

    model = load_model(checkpoint("llama"))

    assert not model.engine.fast_kernels
    expected = Plain(checkpoint("llama")).states(PROMPT)
    np.testing.assert_allclose(model.capture([PROMPT])[0], expected, atol=1e-4)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_they_are_used_only_where_they_are_faster_and_change_no_result(
    checkpoint, monkeypatch, dtype
):
    prompts, states = [f"{n} {PROMPT}" for n in range(30)], []
    for gain in (1.1, 2):
        monkeypatch.setattr(kernels, "speed_gain", lambda *_, gain=gain: gain)
        model = load_model(checkpoint("llama"), dtype)
        model.engine.budget = 30  # enough passes for the weights to be copied
        states.append(model.capture(prompts))
        assert model.engine.fast_kernels == (gain == 2 and platform.machine() == "x86_64")
    error = np.linalg.norm(states[0] - states[1]) / np.linalg.norm(states[0])
    assert error < (1e-5 if dtype == "float32" else 0.05)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_long_pass_uses_them_only_if_it_gains_too(checkpoint, monkeypatch, dtype):
    monkeypatch.setattr(kernels, "speed_gain", lambda *_: 2)
    monkeypatch.setattr(kernels, "LONG_ROWS", 12)
    model, real, rows, states = load_model(checkpoint("llama"), dtype), kernels._product, [], []
    if not model.engine.fast_kernels:
        pytest.skip("This processor has no oneDNN.")

    def counting(inputs, *others):
        rows.append(inputs.shape[:-1].numel())
        return real(inputs, *others)

    monkeypatch.setattr(kernels, "_product", counting)
    for gain in (0.9, 2):
        monkeypatch.setattr(kernels, "long_gain", lambda *_, gain=gain: gain)
        states.append(model.capture([f"{n} {PROMPT}" for n in range(30)]))
        model.capture(["Texas"])
        assert min(rows) < 12 and (max(rows) >= 12) == (gain == 2)
    error = np.linalg.norm(states[0] - states[1]) / np.linalg.norm(states[0])
    assert error < (1e-5 if dtype == "float32" else 0.05)


def test_the_switch_keeps_every_private_call_out(checkpoint, monkeypatch):
    monkeypatch.setenv("NUMLENS_FAST_KERNELS", "0")
    with torch.profiler.profile() as profile:
        load_model(checkpoint("llama")).complete([PROMPT])
    names = {event.name for event in profile.events()}
    assert "aten::linear" in names and not any(name.startswith("mkldnn::") for name in names)
