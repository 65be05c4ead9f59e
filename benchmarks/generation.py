"""The few-shot study and a steering sweep on SmolLM2-135M, beside batched `generate`."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import torch
from transformers import StoppingCriteriaList, StopStringCriteria

from numlens.analysis.directions import pls_direction
from numlens.arrays import Floats
from numlens.data.prompts import direct_prompt
from numlens.experiments.fewshot.examples import FewShot, Style
from numlens.lm import Edit, LanguageModel, load_model
from numlens.lm.interface import Capture, Generate, Request, in_order
from operations import profile
from timing import Row, in_turns, speedup
from workload import MODELS, QUESTIONS, assert_close, batches, facts, last_states, tokenizer

NEW_TOKENS, SHOTS, DOSES = 16, [0, 1, 2, 4, 8], [-3, -2, -1, 0, 1, 2, 3]
ANSWER_ENDS = ("\n", "Q:")


def has_ended(text: str) -> bool:
    return any(ending in text for ending in ANSWER_ENDS)


@cache
def stopping() -> Any:
    """Called before any timing, as it reads the whole vocabulary."""
    return StoppingCriteriaList([StopStringCriteria(tokenizer(), list(ANSWER_ENDS))])


def generate(module: Any, batch: Any) -> list[str]:
    options = {"max_new_tokens": NEW_TOKENS, "stopping_criteria": stopping()}
    new = module.generate(**batch.to(module.device), **options)[:, batch.input_ids.shape[1] :]
    return tokenizer().batch_decode(new, skip_special_tokens=True)


def fewshot() -> Iterator[Row]:
    model = load_model(MODELS["135M"], "float32", device="cpu")
    module, examples = model.engine.network.module, FewShot(facts(100), QUESTIONS, 0)
    rows = pd.DataFrame(
        row
        for a in ("birth_year", "area", "population")
        for row in examples.by_shots(a, 7, SHOTS, Style(), 16)
    ).sort_values("shots", kind="stable")
    cut = [row.text[: row.question_end] for row in rows[rows["shots"] == SHOTS[-1]].itertuples()]

    def together() -> list[Any]:
        requests: list[Request[Any]] = [Capture(model.encoder.plain(text).tokens) for text in cut]
        requests += [Generate(text, NEW_TOKENS, has_ended) for text in rows["text"]]
        return in_order(model.engine.run(requests))

    def apart() -> tuple[list[str], Floats]:
        groups = [b for _, alike in rows.groupby("shots")["text"] for b in batches(alike.tolist())]
        texts = [text for batch in groups for text in generate(module, batch)]
        return texts, np.concatenate([last_states(module.model, batch) for batch in batches(cut)])

    stopping()
    (ours, given), (theirs, (texts, states)) = in_turns(together, apart, rounds=2)

    assert [reply.text for reply in given[len(cut) :]] == texts
    assert_close(np.stack([reply.states for reply in given[: len(cut)]]), states, 1e-4)
    work = f"Few-shot, {len(cut)} questions, 0 to 8 shots"
    yield speedup(work, "`generate`, then a capture pass", ours=ours, theirs=theirs)
    yield profile(together)


def steering(given: LanguageModel | None = None) -> Iterator[Row]:
    model = given or load_model(MODELS["135M"], "float32", device="cpu")
    module, layer = model.engine.network.module, model.layers // 2
    people = facts(32).query("attribute == 'birth_year'")
    train, test = (people[people["split"] == split] for split in ("train", "test"))
    fitting, asked = (
        [direct_prompt(QUESTIONS["birth_year"], name) for name in part["name"]]
        for part in (train, test)
    )
    states = model.capture([text[:end] for text, end in fitting])[:, layer]
    direction = pls_direction(states, train["value"].rank().to_numpy())
    texts = [text for text, _ in asked]
    places = [model.encoder.plain(text).token_before(end) for text, end in asked]

    def together() -> list[str]:
        edits = [Edit(p, layer, direction.shift(d)) if d else None for d in DOSES for p in places]
        return model.complete(texts * len(DOSES), NEW_TOKENS, stop=ANSWER_ENDS, edits=edits)

    def hooked(dose: float) -> list[str]:
        (batch,) = batches(texts)
        columns = torch.tensor(places) + (batch.attention_mask == 0).sum(dim=1)

        def add(_: Any, __: Any, hidden: torch.Tensor) -> None:
            if hidden.shape[1] > 1:
                hidden[range(len(texts)), columns] += torch.from_numpy(direction.shift(dose)).to(
                    hidden
                )

        with model.engine.network.blocks[layer - 1].register_forward_hook(add):
            return generate(module, batch)

    stopping()
    (ours, answers), (theirs, expected) = in_turns(
        together, lambda: [answer for dose in DOSES for answer in hooked(dose)], rounds=2
    )

    # In bfloat16, random weights part ways at a near tie, and only most first tokens can agree.
    agree = np.mean([a[:2] == b[:2] for a, b in zip(answers, expected, strict=True)])
    assert agree > 0.5 if given else answers == expected
    assert answers[: len(texts)] != answers[-len(texts) :]
    work = f"Steering, {len(texts)} entities, {len(DOSES)} doses, middle layer"
    yield speedup(work, "A hooked `generate` for each dose", ours=ours, theirs=theirs)
    if not given:  # a GPU works on after a call returns
        yield profile(together)
