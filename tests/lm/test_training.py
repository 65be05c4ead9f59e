"""Low-rank changes, against hooks on plain transformers and against torch's own divergence."""

import pytest
import torch

from numlens.lm import load_model
from numlens.lm.local import low_rank, training
from numlens.lm.local.training import Lesson

LESSONS = [
    Lesson((5, 6, 7, 8, 9, 10, 11), (9, 10, 11), (20, 21)),
    Lesson((12, 13, 9, 10, 11, 14), (10, 14), (22, 23, 24)),
    Lesson((15, 16), (15, 16), (25,), firmness=0.5),
]


def along(module, prompt, answer):
    logits = module(torch.tensor([prompt + answer])).logits[0]
    return logits[len(prompt) - 1 : -1].log_softmax(dim=1)


def trained(folder, saved, steps, until=None):
    network = load_model(folder, "float32").engine.network
    targets = low_rank.projections(network, range(3), low_rank.ATTENTION)
    adapted = low_rank.with_lora(network, targets, 4)
    done = []
    for count in training.train(network, adapted, [LESSONS] * steps, 0.02, saved):
        done.append(count)
        if count == until:
            break
    return adapted, done


@pytest.mark.parametrize("name", ["llama", "qwen2.5-3b", "gpt2", "gpt-neox", "qwen3"])
@torch.no_grad()
def test_scaled_heads_equal_a_hook_on_their_outputs(checkpoint, name):
    network, tokens = (
        load_model(checkpoint(name), "float32").engine.network,
        torch.arange(5, 15)[None],
    )
    plain = network.module(tokens).logits
    first, last = torch.ones(2, 4, 8)
    first[[1, 3]], last[2] = 0.25, 0.25
    with (
        network.hook((0, True), lambda heads: heads * first.flatten()),
        network.hook((2, True), lambda heads: heads * last.flatten()),
    ):
        hooked = network.module(tokens).logits
    adapted = low_rank.scaled_heads(network, {0: [1, 3], 2: [2]}, 0.25)

    torch.testing.assert_close(adapted(tokens).logits, hooked, atol=1e-4, rtol=0)
    assert (hooked - plain).abs().max() > 0.1
    torch.testing.assert_close(adapted.unload()(tokens).logits, plain)


@pytest.mark.parametrize("name", ["llama", "gpt2", "sliding"])
def test_the_loss_is_the_divergence_from_the_original_and_training_lowers_it(
    checkpoint, tmp_path, monkeypatch, name
):
    monkeypatch.setattr(training, "KEPT_TOKENS", 10_000)
    network = load_model(checkpoint(name), "float32").engine.network

    @torch.no_grad()
    def divergence(module):
        total = 0
        for own in LESSONS:
            target = along(network.module, own.like, own.answer).exp() * (1 - own.firmness)
            target[range(len(own.answer)), own.answer] += own.firmness
            total += (target * (target.log() - along(module, own.prompt, own.answer))).sum()
        return float(total) / len(LESSONS)

    before = divergence(network.module)
    assert divergence(trained(checkpoint(name), tmp_path / "state.pt", 30)[0]) < before / 3
    adapted = low_rank.with_lora(network, low_rank.projections(network, [1], low_rank.ATTENTION), 2)
    assert training._learn(network, adapted, LESSONS) == pytest.approx(before, rel=1e-4)


def test_killed_training_goes_on_from_its_checkpoint_to_the_same_weights(checkpoint, tmp_path):
    whole, _ = trained(checkpoint("llama"), tmp_path / "whole.pt", 16)
    trained(checkpoint("llama"), tmp_path / "cut.pt", 16, until=13)
    resumed, done = trained(checkpoint("llama"), tmp_path / "cut.pt", 16)

    assert done == list(range(10, 17))
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict())
    assert trained(checkpoint("llama"), tmp_path / "cut.pt", 16)[1] == [16]
