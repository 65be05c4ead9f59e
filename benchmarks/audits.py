"""An audit's measuring and locating on SmolLM2-135M, beside the usual ways."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import torch

import servers
from generation import ANSWER_ENDS, NEW_TOKENS, generate, stopping
from numlens.config import Config
from numlens.data.distractors import mentions
from numlens.data.prompts import format_number
from numlens.experiments.distraction import arms, cases, spec
from numlens.lm import LanguageModel, Patch, asking, load_model
from numlens.lm.interface import Score, in_order
from numlens.lm.reader.readings import read_replies
from numlens.paths import ROOT
from numlens.store.tables import read_frame, write_frame
from numlens.study.config import study_from
from operations import profile
from timing import Row, in_turns, speedup
from workload import MODELS, USUAL_BATCH, batches, facts

PROMPTS, LAYERS = 8, range(0, 30, 3)
LONGEST_REPLY = 256  # tokens
TIE = 0.1  # of two logits, within which a server's rounding may choose the other token


def arms_of(prompts: str, count: int, config: Config) -> pd.DataFrame:
    """Return the arms that the config gives a table of prompts, without the further doses."""
    with TemporaryDirectory() as scratch:
        files = {name: Path(scratch, f"{name}.parquet") for name in ("cases", "clean", "arms")}
        cases.write_cases({}, files, source=spec.Source(prompts, None, {}, {}, count, 0))
        # Every prompt has a true answer, so the arms need no clean one.
        asked, silence = (
            read_frame(files["cases"]),
            asking.Record("", True, False, False, False, "", []),
        )
        clean = asking.as_table([silence] * len(asked), asked.index).assign(repeat=0)
        clean = asked[["case"]].join([clean, read_replies(asked.join(clean), None, None)])
        write_frame(files["clean"], clean)
        arms.write_arms(files, files, distractors=spec.distractors(config), dose_prompts=0, seed=0)
        return read_frame(files["arms"])


def _demo_arms() -> pd.DataFrame:
    return arms_of("sample", PROMPTS, study_from([ROOT / "config/demo.yaml"]).config)


def measuring() -> Iterator[Row]:
    model, rows = load_model(MODELS["135M"], "float32", device="cpu"), _demo_arms()
    module, texts = model.engine.network.module, sorted(rows["text"] + rows["cue"], key=len)
    measure = partial(model.complete, texts, NEW_TOKENS, stop=ANSWER_ENDS)
    stopping()
    (ours, answers), (theirs, expected) = in_turns(
        measure,
        lambda: [text for batch in batches(texts) for text in generate(module, batch)],
        rounds=2,
    )
    assert answers == expected
    work = f"An audit's measuring, {len(texts)} prompts"
    yield speedup(work, "Batched `generate`", ours=ours, theirs=theirs)
    yield profile(measure)


def serving() -> Iterator[Row]:
    model, rows = load_model(MODELS["135M"], "float32", device="cpu"), _demo_arms()
    in_order = sorted(rows["text"] + rows["cue"])  # in which a server's cache finds the most
    work = f"An audit's measuring, {len(rows)} prompts"
    measure = partial(model.complete, in_order, NEW_TOKENS, stop=ANSWER_ENDS)
    with TemporaryDirectory() as scratch:
        for name, command in servers.commands(model.module, Path(scratch)).items():
            with servers.serving(command) as client:  # once, or its cache would hold them all
                served = partial(servers.complete, client, in_order)
                (ours, answers), (theirs, expected) = in_turns(measure, served, rounds=1)
            agreeing = np.mean(
                [_said(a) == _said(b) for a, b in zip(answers, expected, strict=True)]
            )
            assert agreeing > 0.95, agreeing
            yield speedup(work, f"{name}, {agreeing:.0%} the same", ours=ours, theirs=theirs)


def free_replies() -> Iterator[Row]:
    model = load_model(MODELS["360M"], "float32", device="cpu")
    names = facts(USUAL_BATCH).query("attribute == 'population' and split == 'test'")["name"]
    request = "Write three paragraphs for a traveller about {}."
    texts = [model.encode(request.format(name), chat=True).text for name in names]
    with TemporaryDirectory() as scratch:
        if not (command := servers.commands(model.module, Path(scratch)).get(servers.LLAMA_CPP)):
            yield Row("Free replies", "", "Not run, as `llama-server` is not on the PATH", "")
            return
        with servers.serving(command) as client:
            (ours, replies), (theirs, expected) = in_turns(
                partial(model.complete, texts, LONGEST_REPLY),
                partial(servers.complete, client, texts, LONGEST_REPLY, stop=()),
                rounds=1,
            )
    pairs = zip(texts, replies, expected, strict=True)
    gaps = [_gap(model, *each) for each in pairs if each[1].strip() != each[2].strip()]
    assert all(-TIE / 100 < gap < TIE for gap in gaps), gaps
    agreeing = 1 - len(gaps) / len(texts)
    lengths = [len(model.encode(reply).tokens) for reply in replies]
    work = f"{len(texts)} free replies of {min(lengths)} to {max(lengths)} tokens, 360M"
    yield speedup(work, f"llama.cpp, {agreeing:.0%} the same", ours=ours, theirs=theirs)


@torch.no_grad()
def _gap(model: LanguageModel, text: str, ours: str, theirs: str) -> float:
    """Return by how much a plain pass prefers our token, where two replies first differ."""
    end = [model.tokenizer.eos_token_id]
    first, second = ([*model.encode(text + reply).tokens, *end] for reply in (ours, theirs))
    place = next(n for n, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    logits = model.module(torch.tensor([first[:place]]), logits_to_keep=1).logits[0, -1]
    return float(logits[first[place]] - logits[second[place]])


def _said(reply: str) -> str:
    """A server leaves out the text that stopped it."""
    return re.split("|".join(ANSWER_ENDS), reply)[0].strip()


def locating() -> Iterator[Row]:
    model, rows = load_model(MODELS["135M"], "float32", device="cpu"), _demo_arms()
    module = model.engine.network.module
    requests = []
    for kind in ("sentence", "assertion"):
        years = rows[(rows["kind"] == kind) & (rows["cue"].str.contains("year"))]
        low, high = (years[years["dose"] == dose].iloc[0] for dose in (-1, 1))
        encoded = model.encode(low.text + low.cue)
        (mention,) = mentions(format_number(low.number)).finditer(low.text)
        number, last = encoded.span(*mention.span()), len(encoded.tokens) - 1
        for answer in (model.encode(f" {row.number:.0f}").tokens for row in (low, high)):
            tokens, source = (
                encoded.tokens + answer,
                model.encode(high.text + high.cue).tokens + answer,
            )
            for places in (number, range(number.stop, last), range(last, len(tokens) - 1)):
                for layer in LAYERS:
                    edits = [Patch(place, layer, source) for place in places]
                    requests.append(Score(tokens, len(answer), edits=edits))

    @torch.inference_mode()
    def hooked() -> list[float]:
        sources, logprobs = dict[Any, Any](), []
        for request in requests:
            edits: Any = request.edits
            source, layer, places = edits[0].source, edits[0].layer, [e.position for e in edits]
            if source not in sources:
                sources[source] = module(
                    torch.tensor([source]), output_hidden_states=True
                ).hidden_states

            def patch(
                _: Any, args: Any, theirs: Any = sources[source][layer], at: Any = places
            ) -> None:
                args[0][0, at] = theirs[0, at]

            with model.engine.network.blocks[layer].register_forward_pre_hook(patch):
                kept = request.count + 1
                scores = module(torch.tensor([request.tokens]), logits_to_keep=kept).logits[0, :-1]
            logprobs.append(
                scores.log_softmax(1)[range(kept - 1), request.tokens[1 - kept :]].sum().item()
            )
        return logprobs

    (ours, scored), (theirs, logprobs) = in_turns(
        lambda: in_order(model.engine.run(requests)), hooked, rounds=2
    )
    np.testing.assert_allclose([reply.logprob for reply in scored], logprobs, atol=2e-3)
    work = f"Locating, {len(requests)} patches"
    yield speedup(work, "A hooked pass for each", ours=ours, theirs=theirs)
