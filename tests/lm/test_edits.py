from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np
import pytest
import torch

from numlens.lm import Edit, Intervention, load_model
from numlens.lm.interface import Choose, in_order

PROMPT = "Q: What is the area of Texas?\nA: "
ARCHITECTURES = ["llama", "gpt2", "sliding", "alibi"]


@pytest.fixture
def vector(rng):
    return 20 * rng.normal(size=32).astype(np.float32)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_edits_equal_a_plain_hooked_pass_and_never_leak(both, architecture, vector):
    model, plain = both(architecture)
    last = len(model.encoder.plain(PROMPT).tokens) - 1
    near = last - 3  # within the sliding window's reach
    edits = [Edit(near, 0, vector), None, Edit(near, 1, vector), Edit(near, 1, -vector)]
    edits += [Edit(near + 1, 1, vector), Edit(last, 2, vector)]
    prompts = [PROMPT] * len(edits)

    states, texts = model.capture(prompts, edits), model.complete(prompts, 5, edits=edits)

    assert len({state.tobytes() for state in states}) == len(edits) and len(set(texts)) > 1
    for edit, state, text in zip(edits, states, texts, strict=True):
        with plain.edit(edit or Edit(0, 0, 0 * vector)):
            assert state == pytest.approx(plain.states(PROMPT), abs=2e-3)
            assert text == plain.complete(PROMPT, 5)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_a_zero_dose_or_an_earlier_token_after_the_last_block_changes_nothing(
    both, architecture, vector
):
    model, _ = both(architecture)
    tokens = model.encoder.plain(PROMPT).tokens
    edits = [None, Edit(4, 1, 0 * vector), Edit(4, model.layers, vector)]

    first, *others = in_order(model.engine.run([Choose(tokens, (7, 8), edits=e) for e in edits]))

    assert len(set(model.complete([PROMPT] * 3, 5, edits=edits))) == 1
    assert all(reply.logits == pytest.approx(first.logits, abs=1e-4) for reply in others)


def test_a_new_intervention_is_one_class_and_anything_else_is_refused(both):
    @dataclass(frozen=True, eq=False)
    class Scale(Intervention):
        factor: float

        def apply(self, state):
            return self.factor * state

    model = both("llama")[0]
    last = len(model.encode(PROMPT).tokens) - 1

    states = model.capture([PROMPT] * 3, [None, Scale(last, 2, 3.0), Scale(last, 2, -1.0)])[:, 2]

    assert states[1:] == pytest.approx(np.outer([3, -1], states[0]), abs=1e-3)
    with pytest.raises(TypeError, match="is no intervention"):
        model.capture([PROMPT], [[object()]])


def test_an_edit_outside_the_prompt_is_refused(both, vector):
    with pytest.raises(ValueError, match="outside the prompt"):
        both("llama")[0].capture(["Texas"], [Edit(50, 1, vector)])


@pytest.mark.parametrize("architecture", ["llama", "gpt2"])
def test_doses_share_the_blocks_below_the_edit(both, architecture, vector):
    model, _ = both(architecture)
    tokens = model.encoder.plain(PROMPT).tokens
    requests = [Choose(tokens, (7,), edits=Edit(4, 1, d * vector)) for d in range(1, 7)]

    with torch.profiler.profile(record_shapes=True) as profile:
        in_order(model.engine.run(requests))

    products = ("mkldnn::_linear_pointwise", "aten::linear", "aten::addmm")
    shapes = [e.input_shapes for e in profile.events() if e.name in products]
    rows = [next(shape for shape in own if len(shape) > 1)[-2] for own in shapes][:-1]  # no head
    assert rows[0] == len(tokens) and rows[-1] == 4 + 6 * (len(tokens) - 4)


@pytest.mark.parametrize("seed", range(3))
def test_a_random_sweep_over_prompts_and_layers_equals_plain_passes(both, seed):
    (model, plain), rng = both("llama"), np.random.default_rng(seed)
    prompts = list(rng.choice([PROMPT, PROMPT.replace("Texas", "Ohio")], 16))
    edits = [
        Edit(int(rng.integers(3, 9)), int(rng.integers(3)), 5 * rng.normal(size=32).astype("f4"))
        for _ in prompts
    ]

    states, texts = model.capture(prompts, edits), model.complete(prompts, 6, edits=edits)

    for prompt, edit, state, text in zip(prompts, edits, states, texts, strict=True):
        with plain.edit(edit):
            assert state == pytest.approx(plain.states(prompt), abs=2e-3)
            assert text == plain.complete(prompt, 6)


def test_weights_changed_between_runs_take_effect(checkpoint):
    model = load_model(checkpoint("llama"), "float32")
    before = model.capture([PROMPT])[0]

    for weight in model.engine.network.blocks[0].parameters():
        weight.data.zero_()
    after = model.capture([PROMPT])[0]

    assert not np.array_equal(before[1], before[0]) and np.array_equal(after[1], after[0])


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_several_edits_to_a_prompt_equal_as_many_hooks(both, architecture, vector):
    model, plain = both(architecture)
    near = len(model.encode(PROMPT).tokens) - 3
    high, low = Edit(near - 1, 2, vector), Edit(near, 0, -vector)
    edits = [[high], [high, low], [low, high], [low, low], [high, Edit(near - 1, 1, vector)], []]
    prompts = [PROMPT] * len(edits)

    states, texts = model.capture(prompts, edits), model.complete(prompts, 5, edits=edits)

    for own, state, text in zip(edits, states, texts, strict=True):
        with ExitStack() as hooks:
            for edit in own:
                hooks.enter_context(plain.edit(edit))
            assert state == pytest.approx(plain.states(PROMPT), abs=2e-3)
            assert text == plain.complete(PROMPT, 5)


def test_completing_in_a_chat_equals_the_rendered_template(both):
    model, plain = both("llama")
    expected = plain.complete("<s>user: How big is Ohio?\nassistant:", 6)
    assert model.complete(["How big is Ohio?"], 6, chat=True) == [expected]
    assert model.complete(["How big is Ohio?"], 6) != [expected]
