"""The comparison experiment's tables for one model."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from msgspec.structs import asdict

from numlens.analysis import training_variance
from numlens.analysis.causes import control_summary
from numlens.analysis.pls import fit_pls
from numlens.analysis.resampling import Estimate
from numlens.experiments.comparison import scores, splits
from numlens.experiments.comparison.gate import GatedComparisons, held_out, judge, state_rows
from numlens.experiments.comparison.pairing import pair_scores
from numlens.experiments.comparison.spec import ROLES, Judging
from numlens.paths import Inputs, Outputs
from numlens.store.activations import Activations
from numlens.store.tables import read_frame, write_frames


def measure_comparison(input: Inputs, output: Outputs, *, judging: Judging) -> None:
    """Write one model's accuracy, errors and probe scores for each compared attribute."""
    activations = Activations(input["activations"])
    covariates = read_frame(input["covariates"]).set_index("entity_id").select_dtypes("number")
    rows, steps, errors = [], [], []
    probes, leaks = list[dict[str, Any]](), list[dict[str, Any]]()
    for judged in judge(input, **asdict(judging)):
        steps.append(_steps(judged))
        failed = steps[-1].loc[steps[-1]["accuracy"] <= scores.COMPETENT_ABOVE, "step"]
        rows.append(_summary(judged) | {"fails_at": next(iter(failed), "")})
        errors.append(_errors(judged, covariates))
        its_probes = list(_probe_scores(judged, activations))
        probes += its_probes
        leaks += _split_effects(judged, activations, its_probes)
    columns = ["attribute", "read", "layer", "score", "low", "high", "n", "dev_score"]
    columns += ["filtered", "chosen"]
    write_frames(
        output,
        comparison=pd.DataFrame(rows),
        comparison_errors=pd.concat(errors),
        comparison_probes=pd.DataFrame(probes, columns=columns),
        comparison_splits=pd.DataFrame(
            leaks, columns=["attribute", "read", "layer", "scale", *splits.COLUMNS]
        ),
        comparison_steps=pd.concat(steps),
    )


def _summary(judged: GatedComparisons) -> dict[str, object]:
    asked, on_all_pairs = held_out(judged.asked), judged.evidence["all"]
    raw = scores.accuracy(asked)
    gated_on = next((name for name, evidence in judged.evidence.items() if evidence.passes), "all")
    gate, known = judged.evidence[gated_on], judged.evidence.get("known")
    return {
        "attribute": judged.attribute,
        "accuracy": raw.value,
        "n": len(asked),
        "competent": judged.competent,
        "low": raw.low,
        "high": raw.high,
        **on_all_pairs.paired.columns("accuracy_paired", "paired_"),
        "n_pairs": on_all_pairs.pairs,
        "wording": asked["wording"].iloc[0],
        "polarities": 2
        if asked["wording"].iloc[0] == "completion"
        else asked["polarity"].nunique(),
        **(known.paired if known else Estimate()).columns("known_paired", "known_"),
        "n_known_pairs": known.pairs if known else 0,
        "gated_on": gated_on,
        "reads_both": gate.reads_both,
        **gate.first.columns("slope_first", "slope_first_"),
        **gate.second.columns("slope_second", "slope_second_"),
        "mass": asked["mass"].mean(),
        "yes_share": (asked["margin"] > 0).mean(),
        "n_known": len(scores.passing(asked, ["knowledge"])),
        "n_correct": int((asked["score"] == 1).sum()),
        "n_kept": int(asked["pair"].isin(judged.kept["pair"]).sum()),
        "edits": f"skipped: {judged.obstacle}" if judged.obstacle else "run",
    }


def _steps(judged: GatedComparisons) -> pd.DataFrame:
    """Return the accuracy of each step of a comparison. A tied or unparsed value scores a half."""
    asked = held_out(judged.asked)
    agrees = np.sign(asked["believed"] * (asked["second_value"] - asked["first_value"]))
    steps = {
        "knowing": asked.assign(correct=(agrees.fillna(0) + 1) / 2),
        "comparing stated values": judged.stated.assign(correct=pair_scores(judged.stated)),
        "comparing from memory": asked.assign(correct=asked["score"]),
        "answering": asked,
    }
    return pd.DataFrame(
        {"attribute": judged.attribute, "step": step}
        | scores.accuracy(scored).columns("accuracy")
        | {"n_pairs": scored["pair"].nunique()}
        for step, scored in steps.items()
    )


def _errors(judged: GatedComparisons, covariates: pd.DataFrame) -> pd.DataFrame:
    asked = held_out(judged.asked)
    table = scores.error_analysis(asked, judged.quantile, covariates)
    paired = scores.error_analysis(
        asked.assign(correct=asked["score"]), judged.quantile, covariates
    )
    paired = paired.loc[paired["by"] != "order", ["accuracy", "low", "high"]]  # a pair has both
    table[["accuracy_paired", "paired_low", "paired_high"]] = paired
    table.insert(0, "attribute", judged.attribute)
    return table


def _questions_to_probe(judged: GatedComparisons) -> pd.DataFrame:
    """Return the questions to probe: filtered only if the model passes the gate.

    Among a guessing model's right answers, a Yes/No probe would only decode the guess.
    """
    return judged.asked.query("primary") if judged.obstacle else judged.kept


def _probe_scores(judged: GatedComparisons, activations: Activations) -> Iterator[dict[str, Any]]:
    filtered = judged.obstacle is None
    for read in (*ROLES, "answer"):
        rows = state_rows(activations, _questions_to_probe(judged), read)
        rows["y"] = rows["yes"] if read == "answer" else judged.scale(rows[f"{read}_value"])
        train, dev, test = (rows[rows["split"] == split] for split in ("train", "dev", "test"))
        unit = "pair" if read == "answer" else f"{read}_id"
        by_layer = {
            layer: _fit_and_score(activations, layer, train, [test, dev], unit)
            for layer in (activations.layers if len(train) else ())
        }
        best = max(
            by_layer,
            key=lambda layer: np.nan_to_num(by_layer[layer][1].value, nan=-np.inf),
            default=None,
        )
        for layer, (predict_test, on_dev) in by_layer.items():
            if layer == best:  # the one that a verdict rests on
                predict_test = _with_refit_spread(
                    predict_test, activations, layer, train, test, unit
                )
            yield (
                {"attribute": judged.attribute, "read": read, "layer": layer}
                | predict_test.columns("score")
                | {"n": len(test), "dev_score": on_dev.value, "filtered": filtered}
                | {"chosen": layer == best}
            )


def _split_effects(
    judged: GatedComparisons, activations: Activations, probes: list[dict[str, Any]]
) -> Iterator[dict[str, Any]]:
    """Compare entity and mention splits at each name's best layer. The paper fits raw values."""
    for read, layer in ((p["read"], p["layer"]) for p in probes if p["chosen"]):
        if read not in ROLES:
            continue
        rows = state_rows(activations, _questions_to_probe(judged), read)
        states, raw = activations.states(layer, rows), rows[f"{read}_value"].to_numpy(float)
        for scale, values in (("quantile", judged.quantile(raw)), ("raw", raw)):
            cell = {"attribute": judged.attribute, "read": read, "layer": layer, "scale": scale}
            yield cell | splits.split_effect(states, values, rows[f"{read}_id"])


def _fit_and_score(
    activations: Activations, layer: int, train: pd.DataFrame, parts: list[pd.DataFrame], unit: str
) -> list[Estimate]:
    path = fit_pls(activations.states(layer, train), train["y"], scores.COMPONENTS)
    return [
        scores.probe_score(
            path.predict(activations.states(layer, part))[:, -1], part["y"], clusters=part[unit]
        )
        for part in parts
    ]


def _with_refit_spread(
    score: Estimate,
    activations: Activations,
    layer: int,
    train: pd.DataFrame,
    test: pd.DataFrame,
    unit: str,
) -> Estimate:
    """Widen an interval by the score's spread over refits on halves of the training `unit`s."""
    units = train[unit].unique()
    if len(units) < 4:
        return Estimate(score.value)
    halves = (train[train[unit].isin(units[half])] for half in training_variance.halves(units, 0))
    refits = [_fit_and_score(activations, layer, half, [test], unit)[0].value for half in halves]
    margin = np.hypot(score.high - score.value, scores.Z * np.std(refits, ddof=1))
    return Estimate(score.value, score.value - margin, np.minimum(score.value + margin, 1))


def measure_edits(input: Inputs, output: Outputs) -> None:
    """Write what the edits did to the answers, by layer and by dose, beside the controls."""
    trials = read_frame(input["trials"])
    test, keys = trials[trials["split"] == "test"], ["attribute", "direction", "layer"]
    zero, test = test[test["direction"] == "zero"], test[test["direction"] != "zero"]
    by_layer = scores.edit_effects(test, keys).drop(columns="logit_change")
    by_dose = scores.edit_effects(test, [*keys, "dose"]).drop(columns=["slope", "low", "high"])
    controls = test[test["control"] > 0]
    by_control = scores.edit_effects(controls, ["attribute", "control"])
    layers = trials.groupby("attribute")["layer"].nunique()
    summaries = {
        name: control_summary(slopes["slope"], layers[name])
        for name, slopes in by_control.groupby("attribute")
    }
    by_layer = by_layer.join(
        pd.DataFrame.from_dict(summaries, "index", columns=list(control_summary([], 1))),
        on="attribute",
    )
    matched = scores.edit_effects(test[test["dose"].isin(controls["dose"])], keys)
    by_layer = by_layer.join(matched.set_index(keys)["slope"].rename("matched"), on=keys)
    # An edit of size zero changes nothing but the rounding, and no smaller effect is claimed.
    drift = (zero["edited"] - zero["margin"]).astype(float).abs().groupby(zero["attribute"]).mean()
    by_layer["floor"] = by_layer["attribute"].map(drift)
    chosen = test[[*keys, "chosen"]].drop_duplicates()
    write_frames(
        output, comparison_edits=by_layer.merge(chosen), comparison_doses=by_dose.merge(chosen)
    )
