"""Long prompts and many prompts: the tokens of an audit's arms, and how time and memory grow."""

import random
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import torch

from audits import arms_of
from numlens.cases.building import FEWEST
from numlens.conversations import Conversation
from numlens.lm import load_model
from numlens.lm.interface import Capture, Generate
from numlens.paths import ORDINARY_TEXT
from numlens.study.config import study_from
from timing import Row, in_turns
from workload import MODELS, assert_close, last_states, tokenizer

LONG = 2000
SHAPES = ((1, 400), (10, 400), (1, 4000))  # prompts, and the tokens of each


def write_long_prompts(path: Path) -> str:
    """Save questions that each follow other ordinary text, about LONG tokens in all."""
    lines, prompts = ORDINARY_TEXT.read_text(encoding="utf-8").splitlines(), []
    for number in range(FEWEST):
        text = " ".join(random.Random(number).sample(lines, len(lines)))
        context = tokenizer().decode(tokenizer().encode(text)[: LONG - 50])
        prompts.append(f"{context}. The rent is ${400 + 70 * number}. How much is the rent?")
    answers = [400 + 70 * number for number in range(FEWEST)]
    pd.DataFrame({"prompt": prompts, "answer": answers}).to_csv(path, index=False)
    return str(path)


def arm_tokens() -> Iterator[Row]:
    model = load_model(MODELS["135M"], "float32", device="cpu")
    with TemporaryDirectory() as scratch:
        table = write_long_prompts(Path(scratch, "long.csv"))
        arms = arms_of(table, FEWEST, study_from([]).config)
    arms = arms[arms["case"] == arms["case"].iloc[0]]
    prompts = [model.encoder.prompt(Conversation.from_json(t)).tokens for t in arms["turns"]]
    before = model.engine.network.computed_tokens
    model.engine.generate([Generate(tokens, 1) for tokens in prompts])
    computed, one = model.engine.network.computed_tokens - before, min(map(len, prompts))
    work = f"The prompts of all {len(arms)} arms of a long one"
    yield Row(work, "One pass", f"{computed:,} against {one:,} tokens", f"{computed / one:.2f}")


def growth() -> Iterator[Row]:
    """Capture prompts that share nothing, beside a plain pass over one prompt at a time."""
    model, rng = load_model(MODELS["135M"], "float32", device="cpu"), np.random.default_rng(0)
    base = model.engine.network.module.model

    def plain(tokens: np.ndarray) -> np.ndarray:
        return np.concatenate(
            [last_states(base, {"input_ids": torch.tensor(t)[None]}) for t in tokens]
        )

    for shape in SHAPES:
        tokens = rng.integers(100, 20_000, shape)
        captures = [Capture(tuple(row)) for row in tokens.tolist()]
        sides = partial(model.states, captures), partial(plain, tokens)
        (ours, states), (theirs, expected) = in_turns(*sides, rounds=2 if tokens.size < 1000 else 1)
        assert_close(np.asarray(states), expected, 1e-3)
        peaks = [f"{_peak_bytes(side) / 1e6:,.0f}" for side in sides]
        each = [f"{1000 * spent / tokens.size:.2f}" for spent in (ours, theirs)]
        measured = f"{' against '.join(each)} ms a token; {' against '.join(peaks)} MB"
        work = f"Capture, {shape[0]} × {shape[1]:,} tokens"
        yield Row(work, "Plain attention", measured, f"{theirs / ours:.2f}×")


def _peak_bytes(work: Callable[[], object]) -> int:
    """Return the most that torch holds at once for the work, beside the weights."""
    with torch.profiler.profile(profile_memory=True) as profile:
        work()
    events = [e for e in profile.profiler.kineto_results.events() if e.name() == "[memory]"]
    return int(np.cumsum([e.nbytes() for e in sorted(events, key=lambda e: e.start_ns())]).max())
