"""Patches, projections, scores and attention, against plain hooked passes."""

from contextlib import ExitStack

import numpy as np
import pytest
import torch

from numlens.errors import InputError
from numlens.lm import Patch, Project
from numlens.lm.interface import Attribute, Capture, Score, in_order

ARCHITECTURES = ["llama", "qwen2.5-3b", "gpt2", "gpt-neox", "sliding"]
LOW, HIGH = ((40, 41, *number, 60, 61, 62, 20, 21) for number in ((50, 51), (52, 53)))


def join(block):
    attention = next(
        getattr(block, n) for n in ("self_attn", "attn", "attention") if hasattr(block, n)
    )
    return next(
        getattr(attention, n) for n in ("o_proj", "c_proj", "dense") if hasattr(attention, n)
    )


def logprob(plain, tokens, hooks=()):
    """`hooks` are modules, each with a function of its input."""
    with ExitStack() as stack:
        for module, change in hooks:
            hook = lambda _, args, change=change: (change(args[0]), *args[1:])  # noqa: E731
            stack.enter_context(module.register_forward_pre_hook(hook))
        scores = plain.model(torch.tensor([tokens])).logits[0].log_softmax(dim=1)
    return (scores[-3, tokens[-2]] + scores[-2, tokens[-1]]).item()


def patched(plain, module, positions, columns=slice(None), share=1):
    seen = []
    logprob(plain, HIGH, [(module, lambda states: seen.append(states) or states)])

    def change(states):
        states = states.clone()
        states[0, positions, columns] += share * (seen[0] - states)[0, positions, columns]
        return states

    return logprob(plain, LOW, [(module, change)])


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_patches_of_layers_and_heads_equal_a_hooked_pass_each(both, architecture):
    (model, plain), requests, expected = both(architecture), [], []
    for layer, block in enumerate(plain.blocks):
        for positions in ([2, 3], [6, 7], [4]):
            for head in (None, 0, 3):
                edits = [Patch(position, layer, HIGH, head) for position in positions]
                requests.append(Score(LOW, 2, edits=edits))
                part = () if head is None else [slice(8 * head, 8 * head + 8)]
                expected.append(
                    patched(plain, block if head is None else join(block), positions, *part)
                )

    found = [reply.logprob for reply in in_order(model.engine.run([*requests, Score(LOW, 2)]))]

    assert found == pytest.approx([*expected, logprob(plain, LOW)], abs=1e-3)
    assert len(set(np.round(found, 3))) > 10


@pytest.mark.parametrize("architecture", ["llama", "gpt2"])
def test_a_heads_estimate_is_the_slope_of_its_patch(both, architecture):
    (model, plain), step = both(architecture), 0.01
    (reply,) = in_order(model.engine.run([Attribute(LOW, 2, HIGH)]))
    slopes = [
        np.subtract(
            *(
                patched(plain, join(block), slice(None), slice(8 * h, 8 * h + 8), s)
                for s in (step, -step)
            )
        )
        for block in plain.blocks
        for h in range(4)
    ]
    assert reply.by_head == pytest.approx(np.array(slopes) / (2 * step), abs=0.01)


def test_a_projection_sets_one_component_and_leaves_the_rest(both, rng):
    model, unit = both("llama")[0], np.linalg.qr(rng.normal(size=(32, 1)))[0][:, 0].astype("f4")
    asked = [Capture(LOW, edits=edit) for edit in (None, Project(8, 2, unit, 3.0))]
    before, after = (reply.states[2] for reply in in_order(model.engine.run(asked)))
    assert after == pytest.approx(before + (3 - before @ unit) * unit, abs=1e-3)


def test_a_patch_from_a_prompt_of_another_length_needs_its_source_position(both):
    model, source = both("llama")[0], (9, 9, *HIGH)
    patched = Capture(LOW[:4], edits=Patch(3, 1, source, source_position=5))

    taken, there = model.engine.capture([patched, Capture(source[:6])])

    assert taken.states[1] == pytest.approx(there.states[1], abs=1e-5)
    with pytest.raises(InputError, match="Give `source_position`"):
        model.engine.capture([Capture(LOW, edits=Patch(3, 1, source))])
    with pytest.raises(InputError, match="outside a source"):
        model.engine.capture([Capture(LOW, edits=Patch(3, 1, source, source_position=99))])
