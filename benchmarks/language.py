"""Capture and generation on SmolLM2-135M-Instruct, with prompts from the sample."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
import torch
import yaml
from transformers import AutoTokenizer

from numlens.arrays import Floats
from numlens.data import read_table
from numlens.data.answers import ANSWER_ENDS
from numlens.data.facts import Source, build_facts
from numlens.data.fewshot import FewShot, Style
from numlens.data.prompts import probing_prompts
from numlens.lm import Request, load_model
from numlens.paths import DEFAULTS, SAMPLE
from timing import Result, timed

SOURCE = "HuggingFaceTB/SmolLM2-135M-Instruct"
ATTRIBUTES = [
    "birth_year",
    "death_year",
    "area",
    "elevation",
    "population",
    "latitude",
    "longitude",
]
CATALOG = yaml.safe_load(DEFAULTS.read_bytes())["attribute_catalog"]
QUESTIONS = {name: CATALOG[name]["question"] for name in ATTRIBUTES}
BATCH, NEW_TOKENS, SHOTS = 32, 16, [0, 1, 2, 4, 8]


@cache
def _tokenizer() -> Any:
    return AutoTokenizer.from_pretrained(SOURCE, padding_side="left")


def _facts(size: int) -> pd.DataFrame:
    sizes = dict.fromkeys(("train", "dev", "test"), size)
    return build_facts(Source(read_table(SAMPLE, ATTRIBUTES)), None, sizes, seed=0)[0]


def _batches(texts: list[str]) -> Iterator[Any]:
    for start in range(0, len(texts), BATCH):
        yield _tokenizer()(texts[start : start + BATCH], padding=True, return_tensors="pt")


@torch.inference_mode()
def usual_capture(module: Any, texts: list[str]) -> Floats:
    outputs = (module(**batch, output_hidden_states=True) for batch in _batches(texts))
    states = [torch.stack([h[:, -1] for h in output.hidden_states], dim=1) for output in outputs]
    return torch.cat(states).float().numpy()


def usual_generate(module: Any, texts: list[str]) -> list[str]:
    options = {"max_new_tokens": NEW_TOKENS, "stop_strings": ANSWER_ENDS, "tokenizer": _tokenizer()}
    new = [module.generate(**b, **options)[:, b.input_ids.shape[1] :] for b in _batches(texts)]
    return [
        text for ids in new for text in _tokenizer().batch_decode(ids, skip_special_tokens=True)
    ]


def _assert_close(ours: Floats, theirs: Floats, tolerance: float) -> None:
    """The last entry of `hidden_states` has the final norm applied, and is left out."""
    errors = np.linalg.norm(ours - theirs, axis=2) / np.linalg.norm(theirs, axis=2)
    assert errors[:, :-1].max() < tolerance, errors[:, :-1].max()


def capture() -> Iterator[Result]:
    # A study's own order, attribute by attribute, which pads less than a shuffled one would.
    everything = probing_prompts(_facts(12), QUESTIONS)["text"].tolist()
    for dtype, texts, tolerance in (
        ("float32", everything, 1e-4),
        ("bfloat16", everything[::2], 0.2),
    ):
        model = load_model(SOURCE, dtype, device="cpu")
        model.capture(texts[:8])
        ours, states = timed(partial(model.capture, texts))
        theirs, expected = timed(partial(usual_capture, model.network.module, texts))
        _assert_close(states, expected, tolerance)
        yield Result(
            f"Capture, {len(texts)} questions, {dtype}", "batches of 32", ours, theirs, 2.3
        )


def fewshot() -> Iterator[Result]:
    model, maker = load_model(SOURCE, "float32", device="cpu"), FewShot(_facts(100), QUESTIONS, 0)
    rows = pd.DataFrame(
        row
        for a in ("birth_year", "area", "population")
        for row in maker.by_shots(a, 10, SHOTS, Style(), 16)
    ).sort_values("shots", kind="stable")
    cut = [row.text[: row.question_end] for row in rows[rows["shots"] == SHOTS[-1]].itertuples()]

    def together() -> list[Any]:
        requests = [Request(model.encoder.plain(text).tokens, capture=True) for text in cut]
        requests += [
            Request(model.encoder.plain(t).tokens, new_tokens=NEW_TOKENS) for t in rows["text"]
        ]
        return model.replies(requests, stop=ANSWER_ENDS)

    def apart() -> tuple[list[str], Floats]:
        module, groups = model.network.module, rows.groupby("shots")["text"]
        texts = [text for _, own in groups for text in usual_generate(module, own.tolist())]
        return texts, usual_capture(module, cut)

    (ours, replies), (theirs, (texts, states)) = timed(together), timed(apart)

    assert [model.encoder.decode(reply.tokens) for reply in replies[len(cut) :]] == texts
    _assert_close(np.stack([reply.states for reply in replies[: len(cut)]]), states, 1e-4)
    work = f"Few-shot, {len(cut)} questions at 0 to 8 shots, float32"
    yield Result(work, "`generate` per shot count, then a capture pass", ours, theirs, 2.5)
