"""Interchange and the editor on SmolLM2-135M, beside the same edits in nnsight."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from nnsight import TransformersModel

from generation import ANSWER_ENDS, NEW_TOKENS, stopping
from numlens.data.prompts import direct_prompt
from numlens.lm import LanguageModel, load_model
from numlens.lm.editors import name_holds
from numlens.lm.interface import Capture
from numlens.lm.interventions import Hold, part_in_subspace
from operations import profile
from timing import Row, in_turns, speedup
from workload import MODELS, QUESTIONS, USUAL_BATCH, batches, facts, tokenizer

RANKS, MULTIPLES = (1, 2, 5, 10, 20), (-2, -1, -0.5, 0.5, 1, 2)

Trial = Sequence[Sequence[Hold]]  # one edit, as the holds of each prompt


def holds() -> Iterator[Row]:
    model = load_model(MODELS["135M"], "float32", device="cpu")
    people = facts(USUAL_BATCH).query("attribute == 'birth_year' and split == 'test'")
    texts, names = [], []
    for name in people["name"]:
        text, end = direct_prompt(QUESTIONS["birth_year"], name)
        texts.append(text)
        names.append(model.encode(text).span(end - len(name), end))
    prefixes = (model.encode(text).tokens[: n.stop] for text, n in zip(texts, names, strict=True))
    states = np.asarray(model.states(list(map(Capture, prefixes))))
    centred = (states - states.mean(axis=0)).swapaxes(0, 1)  # (layers + 1, people, hidden)

    axes, whole = np.linalg.svd(centred, full_matrices=False)[2], np.roll(states, 1, 0) - states
    parts = [
        np.stack([part_in_subspace(s, axes[:, :k], axes[:, :k]) for s in whole]) for k in RANKS
    ]
    swaps = [
        [[Hold(name[-1], shift)] for name, shift in zip(names, shifts, strict=True)]
        for shifts in (whole, *parts)
    ]
    yield from _compare("Interchange", model, texts, swaps)

    order = people["value"].rank(pct=True).to_numpy("f4")
    pattern = (order - order.mean()) @ centred / len(order) / order.std()
    edits = [[name_holds(name, np.stack([pattern] * 2), m) for name in names] for m in MULTIPLES]
    yield from _compare("The editor", model, texts, edits)


def _compare(
    work: str, model: LanguageModel, texts: list[str], trials: Sequence[Trial]
) -> Iterator[Row]:
    def together() -> list[str]:
        edits = [holds for trial in trials for holds in trial]
        return model.complete(texts * len(trials), NEW_TOKENS, stop=ANSWER_ENDS, edits=edits)

    traced = TransformersModel(model.module, tokenizer=tokenizer())
    stopping()
    (ours, answers), (theirs, expected) = in_turns(
        together, lambda: _in_nnsight(traced, texts, trials), rounds=2
    )
    assert answers == expected
    assert answers[: len(texts)] != answers[-len(texts) :]
    work += f", {len(texts)} entities, {len(trials)} edits"
    yield speedup(work, "nnsight, a batch for each edit", ours=ours, theirs=theirs)
    yield profile(together)


@torch.no_grad()
def _in_nnsight(model: Any, texts: list[str], trials: Sequence[Trial]) -> list[str]:
    """Take the unedited states once, and then generate with the held ones put in their place."""
    (batch,), sites = batches(texts), [model.model.embed_tokens, *model.model.layers]
    padding, unedited, answers = (batch.attention_mask == 0).sum(dim=1), [], []
    positions = (batch.attention_mask.cumsum(dim=1) - 1).clamp(min=0)
    with model.trace(**batch, position_ids=positions, logits_to_keep=1):
        for site in sites:
            unedited.append(site.output.clone())
    options = {"max_new_tokens": NEW_TOKENS, "stopping_criteria": stopping()}
    for trial in trials:
        held = [(row, hold) for row, of_row in enumerate(trial) for hold in of_row]
        places = [row for row, _ in held], [padding[row] + hold.position for row, hold in held]
        shifts, made = torch.from_numpy(np.stack([hold.shifts for _, hold in held], axis=1)), []
        with model.generate(**batch, **options) as tracer:
            for site, states, shift in zip(sites, unedited, shifts, strict=True):
                site.output[places] = states[places] + shift
            made.append(tracer.result)
        new = made[0][:, batch.input_ids.shape[1] :]
        answers += tokenizer().batch_decode(new, skip_special_tokens=True)
    return answers
