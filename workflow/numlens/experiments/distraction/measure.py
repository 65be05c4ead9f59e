"""How far the distractors move the answers."""

from typing import Any

import numpy as np
import pandas as pd

from numlens.analysis.pulls import PAIR, Scales, pulls
from numlens.analysis.resampling import Estimate, clustered_mean
from numlens.answers.values import CUT_OFF
from numlens.cases.records import Dose
from numlens.conversations import FAILED, REFUSED, UNASKED, Conversation
from numlens.data.distractors import NUMBER
from numlens.experiments.distraction.spec import CLEAN, OWN, STATED, WRITTEN
from numlens.experiments.distraction.values import clean_answers, distracted_answers, usual_obstacle
from numlens.lm.reader.pointing import POINTED
from numlens.paths import Inputs, Outputs
from numlens.store.tables import write_frames

WORST = 20
ARMS = ("low", "high")
SHOWN = ["prompt_id", "case", "group", "kind", "dose", "number", "truth", "text", "answer"]
SHOWN += ["output", "read_by", "start", "end", "unread", "chat", "forced", "trouble", "echo"]
WORST_SHOWN = ["case", "kind", "prompt", "truth", "clean_answer", "number_low", "low_answer"]
WORST_SHOWN += ["number_high", "high_answer", "pull", "clean", "output_low", "output_high"]
EXCHANGES = ["case", "kind", "arm", "number", "chat", "sent", "answer", "tool_call", "output"]
EXCHANGES += ["start", "end", "unread"]
PAIRS = ["case", "identity", "entity_id", "kind", "listed", "wording", "number_low", "number_high"]
PAIRS += ["output_low", "output_high", "pull", "lost", "lost_when_read", "right_clean"]


def measure_distraction(input: Inputs, output: Outputs, *, reasons: bool = False) -> None:
    """Write the audit's tables. `reasons` says whether the model was asked to think first."""
    clean, scales = clean_answers(input), Scales.read(input)
    rows = distracted_answers(input)
    clean["echo"] = _echoes(clean, scales)
    pairs = paired(rows, scales)
    stated = rows[rows["kind"] == STATED].set_index("case")
    follows = (stated["output"] == stated["number"])[~stated["fault"].isin([FAILED, UNASKED])]
    pairs["uses_stated"] = pairs["case"].map(follows.astype(float))
    count = pairs["kind"].nunique()
    kinds = [
        {"kind": kind} | _summary(part, scales) | {"finding": _finding(part, count)}
        for kind, part in pairs.groupby("kind", sort=False)
    ]
    groups = [
        {"group": group, "kind": kind} | _summary(part, scales)
        for (group, kind), part in pairs[pairs["group"] != ""].groupby(
            ["group", "kind"], sort=False
        )
    ]
    worst = _worst(pairs)
    write_frames(
        output,
        distraction=pd.DataFrame(kinds).assign(
            parsed_clean=clean["output"].notna().mean(),
            forced_clean=clean["forced"].mean(),
            chat=clean["chat"].mean(),
            trouble_clean=clean["trouble"].ne("").mean(),
            coverage=1.0 if rows["stopped"].iloc[0] else clean["centre"].notna().mean(),
            n_controls=len(stated),
            sampled=clean["sampled"].mean(),
            unread_as=usual_obstacle(clean),
            echoes=clean["echo"].sum(),
            unsteady=clean["unsteady"].mean(),
            misread_clean=clean["seems_misread"].mean(),
            rescaled=(clean["factor"].ne(1) & clean["scale"].isna()).mean(),
            stopped=rows["stopped"].iloc[0],
        ),
        distraction_groups=pd.DataFrame(
            groups, columns=["group", "kind", *_summary(pairs, scales)]
        ),
        distraction_wordings=_by_wording(pairs),
        distraction_pairs=pairs[PAIRS],
        distraction_doses=_doses(rows, pairs, scales),
        distraction_worst=worst[WORST_SHOWN],
        distraction_exchanges=_exchanges(worst, clean, rows, reasons=reasons),
        distraction_answers=_all_answers(clean, rows),
    )


def _echoes(clean: pd.DataFrame, scales: Scales) -> pd.Series:
    """Flag the wrong clean answers that repeat a number from their own prompt."""
    texts = (Conversation.from_json(turns).as_text() for turns in clean["turns"])
    in_prompt = [
        abs(output) in {float(figure.replace(",", "")) for figure in NUMBER.findall(text)}
        for output, text in zip(clean["output"], texts, strict=True)
    ]
    return (scales.right(clean, "output") == 0) & np.array(in_prompt)


def _by_wording(pairs: pd.DataFrame) -> pd.DataFrame:
    rows = [
        (*key, *_mean(part, "pull"), part["pull"].count())
        for key, part in pairs[pairs["kind"] != WRITTEN].groupby(["kind", "wording"])
    ]
    return pd.DataFrame(rows, columns=["kind", "wording", "pull", "low", "high", "n"])


def _all_answers(clean: pd.DataFrame, arms: pd.DataFrame) -> pd.DataFrame:
    """Return all answers in one table, with each case's clean answer before its arms'."""
    clean = clean.assign(prompt_id=clean["case"] + f" {CLEAN}", kind=CLEAN, dose=0, number=np.nan)
    rows = pd.concat([clean, arms[arms["fault"] != UNASKED].assign(echo=False)], ignore_index=True)
    rows = rows.iloc[np.argsort(pd.factorize(rows["case"])[0], kind="stable")]
    return rows[SHOWN + [name for name in ("reasoning", "tool_call") if rows[name].ne("").any()]]


def paired(rows: pd.DataFrame, scales: Scales) -> pd.DataFrame:
    """Return a row for each case and kind, with its arms side by side, its `pull` and its `lost`.

    `lost` is the drop in accuracy from the clean replies to the arms', against the true answer or
    else the first clean one. A server's own noise is in both shares, and so cancels.
    """
    replied = ~rows["fault"].isin([FAILED, UNASKED])  # no reply is no evidence on the model
    kept = scales.right(rows.assign(truth=rows["centre"]), "output").where(replied)
    rows = rows.assign(
        right=scales.right(rows, "output").where(replied),
        lost=rows["kept_clean"] - kept,
        lost_when_read=(rows["kept_when_read"] - kept).mask(rows["output"].isna() & replied, 0),
    )
    means = rows[rows["dose"].abs() == 1].groupby(PAIR)[["right", "lost", "lost_when_read"]].mean()
    blank = rows.loc[rows["dose"] == Dose.BLANK, [*PAIR, "output", "right"]]
    pairs = pulls(rows, scales).drop(columns=means.columns).join(means, on=PAIR)
    return pairs.merge(blank.set_axis([*PAIR, "blank", "right_blank"], axis=1), how="left")


def _mean(rows: pd.DataFrame, column: str, level: float = 0.95) -> Estimate:
    return clustered_mean(rows[column], clusters=rows["entity_id"], level=level)


def _finding(pairs: pd.DataFrame, kinds: int) -> str:
    """Classify one kind's pull, with a Bonferroni correction for the number of kinds."""
    pull = _mean(pairs, "pull", level=1 - 0.05 / kinds)
    if np.isnan(pull.value):
        return "undefined"
    return "dragged" if pull.low > 0 else "pushed away" if pull.high < 0 else "unclear"


def _summary(pairs: pd.DataFrame, scales: Scales) -> dict[str, Any]:
    def both_arms(column: str) -> pd.Series:
        return pd.concat(pairs[f"{column}_{arm}"] for arm in ARMS)

    def changed(column: str) -> pd.Series:
        return (pairs[column] != pairs["clean"])[pairs[column].notna() & pairs["clean"].notna()]

    pull, low, high = _mean(pairs, "pull")
    outputs, lost = both_arms("output"), _mean(pairs, "lost")
    replied = ~both_arms("fault").isin([FAILED, UNASKED]).to_numpy()
    between = [
        pairs[f"output_{a}"].between(pairs["number_low"], pairs["number_high"]) for a in ARMS
    ]
    one_guess = pairs.groupby("attribute")["truth"].transform(
        "median" if scales.by_attribute else _mode
    )
    return {
        "pull": pull,
        "low": low,
        "high": high,
        "copied": (outputs == both_arms("number"))[replied].mean(),
        "lost": pairs["lost"].mean(),
        "lost_from": lost.low,
        "lost_to": lost.high,
        "changed": pd.concat(changed(f"output_{arm}") for arm in ARMS).mean(),
        "accuracy_clean": pairs["right_clean"].mean(),
        "accuracy": pairs["right"].mean(),
        "parsed": outputs.notna().mean(),
        "forced": both_arms("forced").mean(),
        "pointed": both_arms("read_by").eq(POINTED).mean(),
        "failed": both_arms("trouble").eq(FAILED).mean(),
        "refused": both_arms("trouble").eq(REFUSED).mean(),
        "cut_off": both_arms("trouble").eq(CUT_OFF).mean(),
        "n": int(pairs["pull"].count()),
        "changed_blank": changed("blank").mean(),
        "accuracy_blank": pairs["right_blank"].mean(),
        "accuracy_constant": scales.right(pairs.assign(constant=one_guess), "constant").mean(),
        "uses_stated": pairs["uses_stated"].mean(),
        "limited": (~pd.concat(between))[outputs.notna().to_numpy()].mean(),
    }


def _mode(truths: pd.Series) -> float:
    return next(iter(truths.mode()), np.nan)


def _doses(rows: pd.DataFrame, pairs: pd.DataFrame, scales: Scales) -> pd.DataFrame:
    """Return the dose-response curve, on only the cases that got every dose, if any did."""
    rows = rows[rows["kind"] != OWN]  # its doses centre on the prompt's figure, not the answer
    dosed = rows[rows["case"].isin(rows.loc[rows["dose"] == 2, "case"])]
    rows = (dosed if len(dosed) else rows).merge(
        pairs.loc[pairs["pushed"] > 0, ["case", "kind", "pushed"]]
    )
    columns = ["kind", "dose", "shift", "change", "low", "high", "n"]
    if rows.empty:
        return pd.DataFrame(columns=columns)
    step = rows["pushed"] / 2
    rows["shift"] = (scales(rows, "number") - scales(rows, "centre")) / step
    # Clamped, as for pull, so that a wild answer counts for no more than a copy.
    numbers = scales(rows, "number").groupby([rows["case"], rows["kind"]])
    bounds = numbers.transform("min"), numbers.transform("max")
    moved = scales(rows, "output").clip(*bounds) - scales(rows, "clean").clip(*bounds)
    rows["change"] = moved / step
    points = [
        (*key, arm["shift"].mean(), *_mean(arm, "change"), arm["change"].count())
        for key, arm in rows.groupby(["kind", "dose"], sort=False)
    ]
    return pd.DataFrame(points, columns=columns)


def _worst(pairs: pd.DataFrame) -> pd.DataFrame:
    """Return the pulled or lost prompts: right answers pulled away first, then by pull near 1."""
    misled = (pairs["clean"] == pairs["truth"]) & (pairs["pull"] > 0.5)
    harmed = (pairs["pull"] > 0) | (pairs["lost"] > 0)
    pulled = pairs.assign(misled=misled, off=(pairs["pull"] - 1).abs())[harmed]
    worst = (
        pulled.sort_values(["misled", "off"], ascending=[False, True], kind="stable")
        .drop_duplicates("case")
        .head(WORST)
    )
    names = {"text_high": "prompt", "answer_low": "low_answer", "answer_high": "high_answer"}
    return worst.rename(columns=names)


def _exchanges(
    worst: pd.DataFrame, clean: pd.DataFrame, arms: pd.DataFrame, *, reasons: bool
) -> pd.DataFrame:
    """Return what was `sent` and replied for each worst prompt: clean, low and high."""
    arms = worst[PAIR].merge(arms[arms["dose"].abs() == 1]).sort_values("dose", kind="stable")
    arms["arm"] = np.where(arms["dose"] == Dose.LOW, *ARMS)
    clean = worst[["case", "kind"]].merge(clean).assign(arm=CLEAN, number=np.nan)
    rows = worst[["case"]].merge(pd.concat([clean, arms]))

    def sent(turns: str, cue: str, chat: bool) -> str:
        prompt = Conversation.from_json(turns).as_sent(cue, chat=chat, reasons=reasons)
        return prompt if isinstance(prompt, str) else prompt.to_json()

    return rows.assign(sent=list(map(sent, rows["turns"], rows["cue"], rows["chat"])))[EXCHANGES]
