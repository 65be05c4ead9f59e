"""Write the few-shot prompts that every model will answer."""

from typing import Any

import pandas as pd
from msgspec.structs import astuple

from numlens.config import Answers
from numlens.data.prompts import with_decoding
from numlens.experiments.fewshot.examples import ALL_STYLES, FewShot, Style
from numlens.experiments.fewshot.spec import Design, Pull, Styling
from numlens.paths import Inputs, Outputs
from numlens.store.tables import read_frame, write_frames


def write_fewshot(
    input: Inputs,
    output: Outputs,
    *,
    design: Design,
    style: Styling,
    pull: Pull,
) -> None:
    """Write a row for each question under each number of shots, and in each arm of the pull."""
    fewshot = FewShot(read_frame(input["facts"]), design.questions, design.seed, design.formats)
    count, rows = design.count, list[dict[str, Any]]()
    arms: dict[str, Any] = {
        "shots": pull.shots,
        "group": pull.questions_per_context,
        "layout": style.layout,
    }
    for attribute in design.attributes:
        rows += fewshot.by_shots(
            attribute, count, design.shots, Style(*astuple(style)), design.window
        )
        others = [examples for examples, asked in pull.cross if asked == attribute]
        for examples in [attribute, *others]:
            rows += fewshot.by_arm(
                attribute, count, examples=examples, swapped=examples == attribute, **arms
            )
    _write(output, rows, fewshot.facts, design.answers)


def write_ablation(input: Inputs, output: Outputs, *, design: Design) -> None:
    """Write each question under the most shots, in every style of prompt."""
    fewshot = FewShot(read_frame(input["facts"]), design.questions, design.seed, design.formats)
    rows = [
        row
        for attribute in design.attributes
        for style in ALL_STYLES
        for row in fewshot.by_shots(
            attribute, design.count, design.shots[-1:], style, design.window
        )
    ]
    _write(output, rows, fewshot.facts, design.answers)


def _write(
    output: Outputs, rows: list[dict[str, Any]], facts: pd.DataFrame, answers: Answers
) -> None:
    prompts = pd.DataFrame(rows).reset_index(names="prompt_id")
    cell = ["attribute", "examples", "arm", "shots"]
    prompts = with_decoding(prompts, facts, answers, about=cell[:2], cell=cell)
    write_frames(output, "prompts", prompts=prompts)
