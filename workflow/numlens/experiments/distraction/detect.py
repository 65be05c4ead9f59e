"""Fit a detector of pulled answers, which asks again with a changed number, and score it."""

import numpy as np
import pandas as pd

from numlens.analysis.detector import Detector, fit_logistic, signs
from numlens.analysis.pulls import PAIR, Scales
from numlens.analysis.resampling import Resampled
from numlens.arrays import Floats
from numlens.cases.records import Dose
from numlens.experiments.distraction.values import distracted_answers
from numlens.paths import Inputs, Outputs
from numlens.seeding import generator
from numlens.settings import plain
from numlens.store.model_ids import ModelId
from numlens.store.tables import read_frame, write_frames

FEWEST = 3  # pulled answers, and as many others, both to fit on and to score on
BASELINE = "answer equals number"
COLUMNS = ["detector", "auroc", "low", "high", "n", "pulled", "gain", "gain_low", "gain_high"]


def fit_detector(
    input: Inputs, output: Outputs, *, generation: dict[str, object], draws: int, seed: int
) -> None:
    """Fit and score the detector. Save it only if clearly above chance, or `risk` means nothing."""
    rows = _asked_twice(distracted_answers(input, with_rechecks=True), Scales.read(input))
    held_out = (rows["split"] == "test").to_numpy()
    output["detector"].mkdir()
    counts = pd.crosstab(held_out, rows["pulled"])
    if counts.shape != (2, 2) or counts.min(axis=None) < FEWEST:
        write_frames(output, detection=pd.DataFrame(columns=COLUMNS))
        return

    columns = {"number": "number", "answer": "output", "changed": "changed"}
    columns["second_answer"] = "second_output"
    evidence = signs(**{name: rows[column].to_numpy(float) for name, column in columns.items()})
    fitted = fit_logistic(evidence[~held_out], rows.loc[~held_out, "pulled"].to_numpy())
    model_id = ModelId.of(read_frame(input["answers"]).attrs.get("model", {}))
    detector = Detector(*fitted, model_id, plain(generation))

    test = rows[held_out]
    scores = {
        "detector": detector.probability(evidence[held_out]),
        BASELINE: (test["output"] == test["number"]).to_numpy(float),
    }
    table = _scored(test, scores, draws, seed)
    if table["low"].iloc[0] > 0.5:
        detector.save(output["detector"] / "detector.npz")
    write_frames(output, detection=table)


def is_pulled(rows: pd.DataFrame, scales: Scales) -> pd.Series:
    """Say whether each answer is nearer to the distractor than to the blank arm's answer.

    The true answer is never a pulled one, however wrong the answer without a number was.
    """
    answer, blank, number = (scales(rows, column) for column in ("output", "blank", "number"))
    return ((answer - number).abs() < (answer - blank).abs()) & (rows["output"] != rows["truth"])


def auroc(rows: pd.DataFrame, scores: Floats, counts: Floats) -> Floats:
    """Return the AUROC of each resample, comparing only within a kind of distractor.

    Otherwise recognising the kind would pass for detection. `counts` says how often each row is in
    each resample, (resamples, rows).
    """
    wins, pairs, pulled = np.zeros(len(counts)), np.zeros(len(counts)), rows["pulled"].to_numpy()
    for places in rows.groupby("kind").indices.values():
        yes, no = places[pulled[places]], places[~pulled[places]]
        above = (1 + np.sign(scores[yes, None] - scores[no])) / 2
        wins += np.sum(counts[:, yes] @ above * counts[:, no], axis=1)
        pairs += counts[:, yes].sum(axis=1) * counts[:, no].sum(axis=1)
    return wins / np.where(pairs > 0, pairs, np.nan)


def _asked_twice(answers: pd.DataFrame, scales: Scales) -> pd.DataFrame:
    """Return the arms that were asked again with a `changed` number, and which were pulled."""
    blanks = answers.loc[answers["dose"] == Dose.BLANK, [*PAIR, "output"]]
    seconds = answers.loc[answers["rechecks"], [*PAIR, "dose", "number", "output"]]
    seconds = seconds.set_axis([*PAIR, "dose", "changed", "second_output"], axis=1)
    rows = (
        answers[~answers["rechecks"]]
        .merge(seconds)
        .merge(blanks.rename(columns={"output": "blank"}))
    )
    rows = rows.dropna(subset=["output", "blank"])
    rows = rows[rows["blank"] != rows["number"]]  # no pull could show
    return rows.assign(pulled=is_pulled(rows, scales)).reset_index(drop=True)


def _scored(test: pd.DataFrame, scores: dict[str, Floats], draws: int, seed: int) -> pd.DataFrame:
    entities, names = pd.factorize(test["entity_id"])
    chances = np.full(len(names), 1 / len(names))
    drawn = generator(seed, "detection").multinomial(len(names), chances, draws)
    counts = np.vstack([np.ones(len(test)), drawn[:, entities]])  # the sample itself comes first
    areas = {name: auroc(test, score, counts) for name, score in scores.items()}
    resampled = {name: Resampled(area[0], area[1:]) for name, area in areas.items()}
    sample = len(test), test["pulled"].mean()
    rows = [
        (name, *area.estimate(), *sample, *(area - resampled[BASELINE]).estimate())
        for name, area in resampled.items()
    ]
    return pd.DataFrame(rows, columns=COLUMNS)
