"""Numeric decoding, and choices read from float32 logits, beside plain transformers."""

import re

import numpy as np
import pytest
import torch

from numlens.answers.endings import sentence_ended
from numlens.lm import load_model
from numlens.lm.interface import Choose, Generate, in_order
from numlens.lm.local.tasks import Continuation
from support.models import never

PROMPTS = [
    f"Q: In what year was {name} born?\nA:" for name in ("Plato", "Ada", "Yo-Yo Ma", "X Jr.")
]


@torch.no_grad()
def by_hand(plain, prompt, limit):
    """Until a digit has come, take the likeliest token that leaves a number possible."""
    ids, new, mass = plain.tokenizer(prompt).input_ids, [], 1
    while (
        len(new) < limit
        and 1 not in new
        and not sentence_ended(text := plain.tokenizer.decode(new))
    ):
        odds = plain.model(torch.tensor([ids + new])).logits[0, -1].softmax(0)
        if not re.search(r"\d", text):
            texts = [plain.tokenizer.decode([*new, token]) for token in range(len(odds))]
            odds *= torch.tensor([bool(re.fullmatch(r" ?-?[0-9]*", own)) for own in texts])
            mass *= float(odds.sum())
        new.append(int(odds.argmax()))
    return new, mass


@pytest.mark.parametrize("architecture", ["llama", "gpt2", "sliding"])
def test_a_number_is_forced_to_begin_and_its_mass_is_the_models_own(both, architecture):
    model, plain = both(architecture)
    requests = [Generate(p, 6, sentence_ended, digits=18) for p in PROMPTS]

    for prompt, reply in zip(PROMPTS, in_order(model.engine.run(requests)), strict=True):
        tokens, mass = by_hand(plain, prompt, 6)
        assert reply.tokens == tokens and reply.mass == pytest.approx(mass, rel=1e-3)
        assert reply.forced == (model.encoder.decode(tokens) != plain.complete(prompt, len(tokens)))
        assert re.match(r" ?-?\d", model.encoder.decode(tokens))


@pytest.mark.parametrize("architecture", ["llama", "sliding"])
def test_digits_that_run_on_are_stopped_and_count_as_finished(session_of, architecture):
    running = session_of(architecture)
    (seven,) = running.encoder.plain("7").tokens
    head = running.origin.engine.network.module.get_output_embeddings()
    head.bias = torch.nn.Parameter(100.0 * (torch.arange(head.out_features) == seven))

    requests = running.questions([f"{PROMPTS[0]} "] * 2, 8, digits=[3, 9])
    answers = running.ask(requests, "")
    running.check_freely(answers, requests, [0])

    assert requests[0].prompt == PROMPTS[0]
    assert answers["answer"] == ["777", "7" * 8] and answers["finished"] == answers["capped"] == [
        True,
        False,
    ]
    assert (answers["free_answer"], answers["free_finished"]) == (["7" * 8, None], [False, None])


def test_a_model_that_gives_no_number_is_made_to(both):
    values = both("llama")[0].numbers([f"Q: When was N{i} born?\nA: " for i in range(100)], "count")
    assert np.isfinite(values).mean() >= 0.8  # in the rest, random weights go on to other numbers


def test_a_real_model_gives_the_numbers_that_it_would_have_given_freely():
    model = load_model("HuggingFaceTB/SmolLM2-135M-Instruct")
    west = {"Lima": -77, "Oslo": 10.7, "Boston": -71.1, "Denver": -105}
    shown = "".join(f"Q: What is the longitude of {c}?\nA: {v}\n\n" for c, v in west.items())
    prompts = [f"{shown}Q: What is the longitude of {c}?\nA:" for c in ("Dallas", "Quito", "Tokyo")]

    values = model.numbers([f"{prompt} " for prompt in prompts], "degree")

    assert values.tolist() == list(map(float, model.complete(prompts, 12, stop=["\n"])))
    assert values.min() < 0  # after a lone space, it never gives the sign


@pytest.mark.parametrize("architecture", ["llama", "softcap"])
def test_choices_are_not_rounded_to_bfloat16(checkpoint, architecture):
    model, seen = load_model(checkpoint(architecture), "bfloat16"), []
    head, choices = model.engine.network.module.get_output_embeddings(), tuple(range(5, 25))
    head.register_forward_hook(lambda _, states, __: seen.append(states[0][0, 0].double()))

    (reply,) = in_order(model.engine.run([Choose(model.encode(PROMPTS[0]).tokens, choices)]))

    exact = head.weight.detach().double() @ seen[-1]
    if cap := getattr(model.engine.network.config, "final_logit_softcapping", None):
        exact = cap * torch.tanh(exact / cap)
    assert reply.logits == pytest.approx(exact[5:25].numpy(), abs=1e-5)
    assert reply.mass == pytest.approx(float(exact.softmax(0)[5:25].sum()), rel=0.02)


def test_decimals_do_not_count_towards_the_cap_on_digits(checkpoint):
    model = load_model(checkpoint("llama"))

    def said(text):
        reply = Continuation(None, Generate((), 99, never, digits=10))
        for token in model.encode(text).tokens:
            if not reply.capped:
                logits = torch.nn.functional.one_hot(torch.tensor([token]), 600).float()
                model.engine.network.chooser.extend([reply], logits)
        return model.encoder.decode(reply.tokens)

    assert said("118.2436849° W") == "118.2436849° W"
    assert len(said("1" * 30)) < 15 and len(said("1" + ".000" * 9)) < 20
