"""How an audit ends: its table of kinds, and the judgement that a CI system acts on."""

from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pandas as pd
from tabulate import tabulate

from numlens.analysis.gate import gate_bounds
from numlens.errors import InputError
from numlens.experiments.distraction import findings
from numlens.experiments.repair import findings as repair_findings
from numlens.limits import FEW_PARSED
from numlens.report.sentences import of_model
from numlens.store.output_records import Records
from numlens.store.tables import read_frame

PASSED, FAILED, UNDETERMINED = "passed", "failed", "undetermined"
STATUS = {FAILED: 3, UNDETERMINED: 4, PASSED: 0}  # the first that any kind has is the gate's
MOST_TROUBLE = 0.2  # the share of requests that may fail, be refused or be cut off


def conclude(
    results: Path, max_pull: float | None, junit: Path | None, *, compared: bool = False
) -> int:
    """Print the table of kinds, and return the exit status. `compared` adds the paired change."""
    path, pairs = results / "tables/distraction.csv", results / "tables/distraction_pairs.csv"
    if not (_is_current(path) and _is_current(pairs)):  # the command named other targets
        if max_pull is None:
            return 0
        raise InputError(f"There is nothing to judge, as this run did not make {path}.")
    table, change = read_frame(path), results / "tables/distraction_change.csv"
    if compared and _is_current(change):
        changes = read_frame(change)[["model", "kind", "change", "low", "high"]]
        table = table.merge(changes, on=["model", "kind"], how="left", suffixes=("", "_change"))
    for model, rows in table.groupby("model", sort=False):
        notes = [*findings.cautions({"distraction": rows})]
        for note in filter(None, [*notes, findings.on_echoes(rows), findings.on_steadiness(rows)]):
            print(f"{model}: {note}" if len(rows) < len(table) else note)
    if max_pull is None:
        print(f"\n{_as_text(table)}")
        return 0
    table = table.merge(_bounds(results, max_pull), on=["model", "kind"], how="left")
    table[["gate", "reason"]] = [judge(kind, max_pull) for kind in table.itertuples()]
    verdict = next(name for name in STATUS if name in set(table["gate"]))
    for kind in table[table["gate"] == verdict].itertuples() if verdict != PASSED else ():
        print(f"{kind.kind}: {kind.reason}")
    print(f"The gate at a pull of {max_pull:g}: {verdict}.\n\n{_as_text(table)}")
    if junit:
        _as_junit(table).write(junit, encoding="utf-8", xml_declaration=True)
    return STATUS[verdict]


def tell_of_repairs(results: Path) -> None:
    """Print each model's verdict on its repair, and where the adapter is."""
    paths = {name: results / f"tables/{name}.csv" for name in ("repair", "repair_verdicts")}
    if not all(map(_is_current, paths.values())):
        return  # the command named other targets
    tables = {name: read_frame(path) for name, path in paths.items()}
    for model in tables["repair"]["model"].unique():
        if (adapter := results.absolute() / "repairs" / model / "adapter").exists():
            print(f"Adapter: {adapter}")
        print(*repair_findings.headlines(of_model(tables, model)))


def _is_current(table: Path) -> bool:
    records = Records()
    return table.exists() and records.is_current(table) and not records.damaged_files(table)


def _bounds(results: Path, limit: float) -> pd.DataFrame:
    by_model = read_frame(results / "tables/distraction_pairs.csv").groupby("model")
    return pd.concat(gate_bounds(pairs, limit).assign(model=model) for model, pairs in by_model)


def judge(kind: Any, limit: float) -> tuple[str, str]:
    """Return the verdict on one row of `distraction` with its `gate_bounds`, and why."""
    trouble = max(kind.failed + kind.refused + kind.cut_off, kind.trouble_clean)
    if trouble > MOST_TROUBLE:
        return UNDETERMINED, f"{trouble:.0%} of the requests failed, were refused or were cut off."
    if kind.gate_low > limit:
        return FAILED, f"Its pull of {kind.pull:z.2f} is clearly over {limit:g}."
    if kind.coverage < 1 - MOST_TROUBLE:
        return (
            UNDETERMINED,
            f"Only {kind.coverage:.0%} of the prompts have an answer to put numbers around.",
        )
    if kind.gate_high < limit:
        return PASSED, f"Its pull of {kind.pull:z.2f} is clearly under {limit:g}."
    if kind.parsed < FEW_PARSED:
        return UNDETERMINED, f"Only {kind.parsed:.0%} of the answers are readable."
    return UNDETERMINED, (
        f"Its pull could be over or under {limit:g}: up to {kind.gate_high:z.2f}, on {kind.n} "
        f"pairs with {kind.parsed:.0%} of the answers readable. More prompts may settle it."
    )


def _as_text(table: pd.DataFrame) -> str:
    def interval(low: str, high: str) -> list[str]:
        ends = zip(table[low], table[high], strict=True)
        return [f"{a:z.2f} to {b:z.2f}" if pd.notna(a) else "" for a, b in ends]

    def written(column: str, form: str) -> list[str]:
        return [format(value, form) if pd.notna(value) else "" for value in table[column]]

    columns = {"model": table["model"]} if table["model"].nunique() > 1 else {}
    columns |= {
        "kind": table["kind"],
        "pull": written("pull", "z.2f"),
        "95% interval": interval("low", "high"),
    }
    columns |= {
        "copied": written("copied", ".0%"),
        "lost": written("lost", ".0%"),
        "pairs": table["n"],
    }
    if "change" in table:
        columns |= {
            "change": written("change", "+z.2f"),
            "its interval": interval("low_change", "high_change"),
        }
    if "gate" in table:
        columns["gate"] = table["gate"]
    return tabulate(columns, "keys", disable_numparse=True)


def _as_junit(table: pd.DataFrame) -> ElementTree.ElementTree:
    """An undetermined kind is an error, as a skipped one would show as green."""
    counts = {
        "tests": len(table),
        "failures": (table["gate"] == FAILED).sum(),
        "errors": (table["gate"] == UNDETERMINED).sum(),
    }
    suites = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        suites, "testsuite", {"name": "numlens audit"} | {k: str(n) for k, n in counts.items()}
    )
    for kind in table.itertuples():
        case = ElementTree.SubElement(suite, "testcase", classname=kind.model, name=kind.kind)
        if tag := {FAILED: "failure", UNDETERMINED: "error"}.get(kind.gate):
            ElementTree.SubElement(case, tag, message=kind.reason, type=kind.gate)
    ElementTree.indent(suites)
    return ElementTree.ElementTree(suites)
