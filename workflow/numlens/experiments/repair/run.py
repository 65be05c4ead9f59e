"""Make the repairs that change weights, and have each candidate answer."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pandas as pd

from numlens.conversations import Conversation
from numlens.experiments.repair.spec import (
    INSTRUCTION_FILE,
    ORDINARY,
    ORIGINAL,
    TOLD,
    Adapter,
    Heads,
)
from numlens.lm import asking
from numlens.lm.interface import Score
from numlens.lm.local.checkpoint import Checkpoint
from numlens.lm.local.tokens import Encoder
from numlens.lm.running import Session, run_model
from numlens.lm.settings import Manner, ModelSettings, Placement
from numlens.paths import Inputs, Outputs
from numlens.store.digests import digest, file_digest
from numlens.store.records import read_record
from numlens.store.tables import read_frame, write_frames

LONGEST_LESSON = 48  # tokens of the clean reply


def scale_heads(
    input: Inputs, output: Outputs, *, model: ModelSettings, placement: Placement, heads: Heads
) -> None:
    from numlens.lm.local.low_rank import network_to_change, save_adapter, scaled_heads

    ranking = read_frame(input["ranking"])
    output["candidates"].mkdir()
    with ExitStack() as held:
        checkpoint = Checkpoint(read_record(input["pin"], "pin"), model, placement, held)
        for count in sorted({min(count, len(ranking)) for count in heads.counts} - {0}):
            chosen = ranking.head(count).groupby("layer")["head"].agg(list).to_dict()
            for scale in heads.scales:
                adapted = scaled_heads(network_to_change(checkpoint), chosen, scale)
                name = f"{count} head{'s' * (count > 1)} at {scale:g}"
                save_adapter(adapted, checkpoint, output["candidates"] / name)
                adapted.unload()


def train_adapter(
    input: Inputs,
    output: Outputs,
    *,
    model: ModelSettings,
    placement: Placement,
    manner: Manner,
    adapter: Adapter,
    seed: int,
) -> None:
    """Save the adapter half way and at the end. A killed job goes on from its last checkpoint."""
    from numlens.lm.local import low_rank, training

    rows = read_frame(input["lessons"])
    with ExitStack() as held:
        checkpoint = Checkpoint(read_record(input["pin"], "pin"), model, placement, held)
        network = low_rank.network_to_change(checkpoint)
        steps = [
            [
                training.Lesson(*_lesson(checkpoint.encoder, row, manner, adapter.firmness))
                for row in own.itertuples()
            ]
            for _, own in rows.groupby("step")
        ]
        code = [file_digest(Path(str(module.__file__))) for module in (low_rank, training)]
        key = digest([checkpoint.identity, checkpoint.source, repr((steps, adapter, seed)), *code])
        work = _work_folder(output["candidates"].parent, key)
        blocks = range(int(adapter.from_depth * len(network.blocks)), len(network.blocks))
        targets = low_rank.projections(network, blocks, low_rank.ATTENTION)
        adapted = low_rank.with_lora(network, targets, adapter.rank, seed)
        kept = {count: f"{count} steps" for count in ((len(steps) + 1) // 2, len(steps))}
        for done in training.train(
            network, adapted, steps, adapter.learning_rate, work / "state.pt"
        ):
            if done in kept:
                low_rank.save_adapter(adapted, checkpoint, work / kept[done])
    for name in kept.values():
        shutil.copytree(work / name, output["candidates"] / name)


def answer(
    input: Inputs,
    output: Outputs,
    *,
    model: ModelSettings,
    placement: Placement,
    methods: tuple[str, ...],
    manner: Manner,
) -> None:
    """Ask the original and each candidate, or only the chosen ones if the choice is made."""
    prompts, parts = read_frame(input["prompts"]), []
    for method, folder in _candidates(input, methods):
        told = folder is not None and (folder / INSTRUCTION_FILE).exists()
        start = (folder / INSTRUCTION_FILE).read_text("utf-8") if folder and told else ""
        with run_model(input["pin"], model, placement, None if told else folder) as session:
            found = _ask(session, session.share(prompts), start, manner, label=method.capitalize())
        parts.append(found.assign(method=method, candidate=folder.name if folder else ""))
        del session  # or two models would be in memory
    write_frames(output, "answers", answers=pd.concat(parts))


def _candidates(input: Inputs, methods: tuple[str, ...]) -> Iterator[tuple[str, Path | None]]:
    """The methods come in an order that loads the original model only once."""
    yield ORIGINAL, None
    choices = read_frame(input["choices"]).query("chosen") if "choices" in input else None
    for method in sorted(methods, key=lambda name: name != "instruction"):
        folders = sorted(path for path in input[method].iterdir() if path.is_dir())
        for folder in folders:
            if (
                choices is None
                or choices.query("method == @method")["candidate"].item() == folder.name
            ):
                yield method, folder


def _ask(
    session: Session, prompts: pd.DataFrame, start: str, manner: Manner, label: str
) -> pd.DataFrame:
    """An instruction goes before each prompt, and leaves ordinary text as it is."""
    lines, questions = (prompts[(prompts["kind"] == ORDINARY) == is_] for is_ in (True, False))
    turns = [Conversation.of_one(start + text).to_json() for text in questions["text"]]
    answers = asking.ask(session.model, questions.assign(turns=turns), manner, label)
    answers["prompt"] = start + questions["text"]
    texts = [_line(session.encoder, text) for text in lines["text"]]
    scores = session.replies([Score(own, len(own) - 1) for own in texts], "Ordinary text")
    lines = lines[["prompt_id"]].assign(
        prompt=lines["text"],
        tokens=[list(own[1:]) for own in texts],
        logprob=[r.logprob for r in scores],
        **dict.fromkeys(answers.select_dtypes(bool), False),
    )
    return pd.concat([questions[["prompt_id"]].join(answers), lines])


def _line(encoder: Encoder, text: str) -> tuple[int, ...]:
    return encoder.plain(text, literal=True).tokens


def _lesson(encoder: Encoder, row: Any, manner: Manner, firmness: float) -> tuple[Any, ...]:
    """A distracted prompt should be answered like the clean one. Any other is held as it is."""
    if row.kind == ORDINARY:
        tokens = _line(encoder, row.text)
        return tokens[:1], tokens[:1], tokens[1:]
    answer = tuple(map(int, row.tokens))[:LONGEST_LESSON]
    encode = asking.up_to_the_number if row.along_number else asking.encoded
    prompt, clean = (
        encode(Conversation.of_one(text).to_json(), row.cue, encoder, manner)
        for text in (row.text, row.clean_text)
    )
    if row.along_number:
        answer = encoder.continuation(prompt, row.text[int(row.number_start) : int(row.number_end)])
    if row.kind == TOLD:
        return prompt.tokens, prompt.tokens, answer, firmness
    return prompt.tokens, clean.tokens, answer


def _work_folder(parent: Path, key: str) -> Path:
    """It outlasts the job, so that the same training is never done twice."""
    folder = parent / f".training-{key[:16]}"
    for stale in set(parent.glob(".training-*")) - {folder}:
        shutil.rmtree(stale)
    folder.mkdir(exist_ok=True)
    return folder
