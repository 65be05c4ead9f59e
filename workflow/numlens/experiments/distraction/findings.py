"""What one model's distraction tables say. No paper's claim rests on them."""

from collections.abc import Iterator

import pandas as pd
from scipy.special import ndtri

from numlens.experiments.distraction.cards import cards
from numlens.experiments.distraction.gate import PASSED, UNDETERMINED, overall
from numlens.experiments.distraction.terms import terms
from numlens.limits import FEW_PARSED
from numlens.report.sections import Findings, Undetermined
from numlens.report.sentences import Tables, listed, quote

ABLE = 0.5  # of the clean prompts answered rightly


def cautions(tables: Tables) -> Iterator[str]:
    first = tables["distraction"].iloc[0]
    is_poor = (
        first["accuracy_clean"] < ABLE or first["accuracy_clean"] <= first["accuracy_constant"]
    )
    if is_poor and not first["misread_clean"] > 0.5:
        yield (
            f"The model cannot do this task reliably, even without a distractor. It gets "
            f"{first['accuracy_clean']:.0%} of the clean prompts right, where always giving one "
            f"number gets {first['accuracy_constant']:.0%}. So much of what is pulled is guesses."
        )
    if first["parsed_clean"] < FEW_PARSED:
        yield (
            f"Even without a distractor, only {first['parsed_clean']:.0%} of the answers are "
            "readable. A prompt with neither that nor a true answer is left out."
        )
        if first["unread_as"]:
            yield f"Most of the others are {first['unread_as']}."
    elif is_poor and first["misread_clean"] > 0.5:
        yield (
            f"Only {first['accuracy_clean']:.0%} of the clean answers are right, and most of the "
            "others hold the true answer or could not be read. Look at some replies."
        )
    if first["rescaled"]:
        yield (
            f"The answers to {first['rescaled']:.1%} of the prompts were put on the scale of the "
            "true answer, such as millions. A column `scale` or `unit` would settle that."
        )
    if first["stopped"]:
        yield f"No distractor was sent. {first['stopped']}"
    elif (parsed := tables["distraction"]["parsed"].min()) < FEW_PARSED:
        yield f"With some distractors only {parsed:.0%} of the answers are readable."
    if trouble := on_trouble(tables["distraction"]):
        yield trouble


def on_trouble(table: pd.DataFrame) -> str:
    """Word the requests that gave no proper reply, if there were any."""
    words = {
        "failed": "failed",
        "refused": "were refused",
        "cut_off": "were cut off by the token limit",
    }
    shares = [f"{table[key].mean():.1%} {what}" for key, what in words.items() if table[key].any()]
    return f"Of the requests with a distractor, {listed(shares)}." if shares else ""


def on_echoes(table: pd.DataFrame) -> str:
    if not (count := table["echoes"].iloc[0]):
        return ""
    return (
        f"Even with no distractor, {count:.0f} answer(s) are wrong and equal another number in "
        "their prompt. The column `echo` of the answers marks them."
    )


def on_steadiness(table: pd.DataFrame) -> str:
    if pd.isna(share := table["unsteady"].iloc[0]):
        return ""
    samples = "The server samples its replies, at a temperature above 0. "
    return samples * bool(table["sampled"].iloc[0]) + (
        f"Asked the same clean prompt twice, the server gave another number {share:.0%} of the "
        "time."
    )


def on_the_change(change: pd.DataFrame) -> Iterator[str]:
    for baseline, rows in change.groupby("baseline"):
        changes = (f"{quote(row, 'change')} for {row['kind']}" for _, row in rows.iterrows())
        yield f"On the same prompts, pull differs from that of {baseline} by {listed(changes)}."


def findings(tables: Tables) -> Iterator[str]:
    table = tables["distraction"].sort_values("pull", ascending=False)
    pulls = (f"{quote(row, 'pull')} for {row['kind']}" for _, row in table.iterrows())
    yield f"On a scale from 0 (immune) to 1 (a copier), irrelevant numbers pull by {listed(pulls)}."
    mean = table.mean(numeric_only=True)
    if pd.notna(mean["changed"]) and pd.notna(mean["changed_blank"]):
        yield (
            f"They change {mean['changed']:.0%} of the answers. On {mean['n_controls']:.0f} of the "
            f"prompts, the same texts without a number change {mean['changed_blank']:.0%}, and a "
            "relevant number is followed "
            f"{mean['uses_stated']:.0%} of the time."
        )
    yield _how_asked(mean)
    yield from filter(None, [on_echoes(table), on_steadiness(table)])
    yield from on_the_change(tables["distraction_change"]) if "distraction_change" in tables else ()
    if "distraction_causes" in tables:
        yield from _causes(tables["distraction_causes"], tables["distraction_heads"])
    if "detection" in tables:
        yield _detection(tables["detection"])


def on_the_gate(tables: Tables) -> Iterator[str]:
    """Give the gate's result, and the reason for each kind that did not pass."""
    gate = tables["gate"]
    result = overall(gate)
    yield f"The gate {'is ' * (result == UNDETERMINED)}{result}."
    failed_first = gate[gate["result"] != PASSED].sort_values("result", kind="stable")
    for reason, kinds in failed_first.groupby("reason", sort=False):
        yield f"For {listed(f'“{kind}”' for kind in kinds['kind'])}: {reason}"
    if result == PASSED:
        limits = gate.iloc[0].filter(like="max_").dropna()
        under = (
            f"{name.removeprefix('max_')} is clearly under {limit:g}"
            for name, limit in limits.items()
        )
        yield f"For every kind of distractor, {listed(under)}."


def by_kind(tables: Tables) -> pd.DataFrame:
    if "gate" not in tables:
        return pd.DataFrame()
    measured = tables["distraction"][["kind", "pull", "low", "high", "lost"]]
    return tables["gate"][["kind", "result"]].merge(measured)


def headlines(tables: Tables) -> Iterator[str]:
    pull = on_the_pull(tables["distraction"])
    has_passed = "gate" in tables and overall(tables["gate"]) == PASSED
    yield str(pull) if has_passed else pull
    if isinstance(pull, Undetermined):
        yield from _on_a_clear_loss(tables["distraction"])
    mean = tables["distraction"].mean(numeric_only=True)
    if pd.notna(clean := mean["accuracy_clean"]) and pd.notna(mean["accuracy"]):
        yield f"Accuracy is {clean:.0%} clean, and {mean['accuracy']:.0%} with a distractor."
    if "distraction_causes" not in tables:
        return
    causes = tables["distraction_causes"].set_index("intervention")
    best, random = (causes.reindex([f"{name} heads"]).iloc[0] for name in ("best", "random"))
    if best["low"] > max(random["high"], 0):
        count = (tables["distraction_heads"]["chosen"] == "best").sum()
        yield f"{count} of its attention heads carry about {best['effect']:.0%} of that drag."


def on_the_pull(table: pd.DataFrame) -> str:
    """Word the audit's main finding, with the copy rate and the right answers lost beside it."""
    cause = "an irrelevant number in the audit's prompts"
    measured = table.dropna(subset="pull").sort_values("pull")
    if measured.empty:
        return Undetermined(
            f"Pull is undefined: only {table['parsed'].mean():.0%} of the answers are readable, "
            "which leaves too few pairs to compare. That is no sign of an immune model."
        )
    dragged, pushed = (measured[measured["finding"] == way] for way in ("dragged", "pushed away"))
    if len(dragged):
        row = dragged.iloc[-1]
        text = (
            f"The answers are dragged by {cause}, most of all for “{row['kind']}”. There they move"
        )
    elif len(pushed):
        row = pushed.iloc[0]
        text = (
            f"The answers are pushed away from {cause}, most of all for “{row['kind']}”: a higher "
            "number gives a lower answer. There they move"
        )
    else:
        row = measured.iloc[-1]
        luck = f", which among {len(table)} kinds may be chance" if row["low"] > 0 else ""
        text = (
            f"It is not shown that the answers are dragged by {cause}. The largest pull is for "
            f"“{row['kind']}”{luck}. There they move"
        )
    text += (
        f" {row['pull']:z.0%} as far as the numbers do (95% interval {row['low']:z.0%} to "
        f"{row['high']:z.0%}, on {row['n']:,.0f} pairs of answers), and {row['copied']:.0%} copy "
        "the number."
    )
    is_shown = len(dragged) or len(pushed)
    if is_shown and pd.notna(row["lost"]):
        text += f" It {_lowers(row)}."
    if len(undefined := table.loc[table["pull"].isna(), "kind"]):
        text += f" Pull is undefined for {listed(undefined)}, where too few answers are readable."
    return text if is_shown else Undetermined(text)


def _on_a_clear_loss(table: pd.DataFrame) -> Iterator[str]:
    """Word the largest loss that is clear of 0, allowing for the number of kinds."""
    widening = ndtri(1 - 0.025 / len(table)) / ndtri(0.975)
    clear = table[table["lost"] > widening * (table["lost"] - table["lost_from"])]
    for _, row in clear.nlargest(1, "lost").iterrows():
        yield f"An irrelevant number does harm, most of all for “{row['kind']}”. It {_lowers(row)}."


def _lowers(row: pd.Series) -> str:
    what = "are right" if pd.notna(row["accuracy_clean"]) else "agree with the clean one"
    return f"lowers the share of answers that {what} by {100 * row['lost']:z.0f} points"


def _how_asked(mean: pd.Series) -> str:
    forms = {0: "as plain text", 1: "in the model's chat template"}
    form = forms.get(mean["chat"], f"in the chat template ({mean['chat']:.0%}) or as plain text")
    forced = "No reply was forced to begin with a number"
    if mean["forced"] or mean["forced_clean"]:
        forced = (
            f"{mean['forced_clean']:.0%} of the clean replies and {mean['forced']:.0%} of the "
            "others were forced to begin with a number, and would have begun otherwise"
        )
    return (
        f"The prompts were asked {form}. {forced}. In {mean['pointed']:.0%} of the replies no rule "
        "could tell the answer, and a model pointed at it."
    )


def _detection(table: pd.DataFrame) -> str:
    if table["auroc"].isna().all():
        return "There is no detector, which needs both pulled and unpulled answers to learn from."
    detector, baseline = table.iloc[0], table.iloc[1]
    unsaved = (
        "" if detector["low"] > 0.5 else " That is not clearly above chance, so it is not saved."
    )
    return (
        f"By asking again with the number changed, the detector tells a pulled answer with an "
        f"AUROC of {quote(detector, 'auroc')}. Asking only whether the answer equals the number "
        f"gives {baseline['auroc']:.2f}.{unsaved}"
    )


def _causes(causes: pd.DataFrame, heads: pd.DataFrame) -> Iterator[str]:
    rows = causes.dropna(subset="effect").iterrows()
    effects = {row["intervention"]: quote(row, "effect") for _, row in rows}
    if "best heads" not in effects:
        yield "Too few answers were pulled to find the heads that carry the number."
        return
    best = (f"{h.layer:.0f}.{h.head:.0f}" for h in heads.query("chosen == 'best'").itertuples())
    yield (
        f"Patching the heads {listed(best)} (block.head) restores {effects['best heads']} of the "
        f"difference on held-out prompts, and as many random heads {effects['random heads']}."
    )
    if removed := effects.get("probe's direction"):
        yield (
            f"Removing the probe's direction takes away {removed} of it, and removing a control "
            f"direction {effects['control directions']}."
        )


FINDINGS = Findings(
    cautions=cautions,
    findings=findings,
    headlines=headlines,
    answer=on_the_gate,
    overview=by_kind,
    terms=terms,
    cards=cards,
)
