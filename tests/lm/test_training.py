"""The two losses against plain transformers, and the loop that they share."""

from itertools import count

import pytest
import torch

from numlens.lm import load_model
from numlens.lm.local.training import forcing, loop, low_rank
from numlens.lm.local.training.consistency import STATE_WEIGHT, Consistency, TrainingExample
from support.models import Plain, scarce

EXAMPLES = [
    TrainingExample((5, 6, 7, 8, 9, 10, 11), (9, 10, 11), (20, 21)),
    TrainingExample((5, 6, 9, 10, 11, 14), (10, 14), (22, 23, 24)),
    TrainingExample((15, 16), (15, 16), (25,), label_weight=0.5),
]


def along(module, prompt, reply):
    output = module(torch.tensor([prompt + reply]), output_hidden_states=True)
    places = slice(len(prompt) - 1, -1)
    return output.logits[0, places].log_softmax(dim=1), output.hidden_states[-1][0, places]


def trained(folder, saved, steps, killed_at=None):
    engine, done = load_model(folder, "float32").engine, []
    adapted = low_rank.with_lora(engine.network, range(3), 4)
    consistency = Consistency(engine, adapted)

    def learn(number):
        if number == killed_at:
            raise KeyboardInterrupt
        done.append(number)
        return consistency.learn(EXAMPLES)

    loop.train(adapted, range(steps), learn, 0.02, saved)
    return adapted, done


@pytest.mark.parametrize("name", ["llama", "gpt2", "sliding"])
def test_the_loss_is_the_distance_from_the_original_and_training_lowers_it(
    checkpoint, tmp_path, monkeypatch, name
):
    monkeypatch.setattr(forcing, "KEPT_TOKENS", 10_000)
    original = Plain(checkpoint(name)).model

    @torch.no_grad()
    def loss(module):
        total = 0
        for example in EXAMPLES:
            wanted, wanted_states = along(original, example.like, example.reply)
            logs, states = along(module, example.prompt, example.reply)
            target = wanted.exp() * (1 - example.label_weight)
            target[range(len(example.reply)), example.reply] += example.label_weight
            divergence = (target * (target.log() - logs)).sum()
            if example.label_weight:
                total += divergence
            else:
                total += (divergence + (logs.exp() * (logs - wanted)).sum()) / 2
                errors = (states - wanted_states).norm(dim=1) / wanted_states.norm(dim=1)
                total += STATE_WEIGHT * errors.square().sum()
        return float(total) / len(EXAMPLES)

    engine = load_model(checkpoint(name), "float32").engine
    untrained = Consistency(engine, low_rank.with_lora(engine.network, [1], 2))
    assert untrained.learn(EXAMPLES) == pytest.approx(loss(original), rel=1e-3)
    assert loss(trained(checkpoint(name), tmp_path / "state.pt", 30)[0]) < loss(original) / 2


def test_killed_training_goes_on_from_its_checkpoint_to_the_same_weights(checkpoint, tmp_path):
    whole, _ = trained(checkpoint("llama"), tmp_path / "whole.pt", 16)
    with pytest.raises(KeyboardInterrupt):
        trained(checkpoint("llama"), tmp_path / "cut.pt", 16, killed_at=13)
    resumed, done = trained(checkpoint("llama"), tmp_path / "cut.pt", 16)

    assert done == list(range(10, 16))
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict())
    assert trained(checkpoint("llama"), tmp_path / "cut.pt", 16)[1] == []


def test_training_that_runs_out_of_memory_goes_on_in_smaller_passes(checkpoint):
    examples = [
        TrainingExample(p := tuple(range(n, n + 20)), p[5:], (20, 21)) for n in range(5, 15)
    ]

    def gradients(most):
        engine = load_model(checkpoint("llama"), "float32").engine
        adapted = low_rank.with_lora(engine.network, range(3), 4)
        consistency, passes = Consistency(engine, adapted), count()
        consistency.learn(examples)  # which computes the targets
        adapted.zero_grad()
        engine.budget = 64  # so that some passes have added their gradient by then
        with engine.network.module.get_input_embeddings().register_forward_pre_hook(
            lambda *given: scarce(most)(*given) if next(passes) else None
        ):
            consistency.learn(examples)
        return torch.cat([w.grad.flatten() for w in adapted.parameters() if w.requires_grad])

    assert gradients(40).numpy() == pytest.approx(gradients(10**6).numpy(), rel=1e-3, abs=1e-3)
