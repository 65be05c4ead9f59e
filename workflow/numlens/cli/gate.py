"""Print an audit's summary table, and report the gate's result to CI."""

from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
from tabulate import tabulate

from numlens.errors import InputError
from numlens.experiments.distraction import findings
from numlens.experiments.distraction.gate import FAILED, PASSED, UNDETERMINED, overall
from numlens.experiments.repair import findings as repair_findings
from numlens.report.sentences import of_model
from numlens.store.output_records import Records
from numlens.store.tables import read_frame

STATUS = {FAILED: 3, UNDETERMINED: 4, PASSED: 0}
KIND = ["model", "kind"]


def conclude(results: Path, wanted: list[str], junit: Path | None) -> int:
    """Print what the `wanted` tables of the study say, and return the exit status."""
    tables = _current_tables(results, wanted)
    if "gate" in wanted and not {"gate", "distraction"} <= tables.keys():
        raise InputError(
            f"There is nothing to judge, as this run did not make {results}/tables/gate.csv."
        )
    if {"repair", "repair_verdicts"} <= tables.keys():
        _print_repairs(results, tables)
    if "distraction" not in tables:  # the command named other targets
        return 0
    table, warnings = tables["distraction"], list[str]()
    for model, rows in table.groupby("model", sort=False):
        notes = [
            *findings.cautions({"distraction": rows}),
            findings.on_echoes(rows),
            findings.on_steadiness(rows),
        ]
        warnings += [
            f"{model}: {note}" if len(rows) < len(table) else note for note in notes if note
        ]
    print(*warnings, sep="\n")
    if "distraction_change" in tables:
        changes = tables["distraction_change"][[*KIND, "change", "low", "high"]]
        table = table.merge(changes, on=KIND, how="left", suffixes=("", "_change"))
    if "gate" not in tables:
        print(f"\n{_as_text(table)}")
        return 0
    gate = tables["gate"]
    result = overall(gate)
    for reason, kinds in gate[gate["result"] == result].groupby("reason", sort=False):
        if result != PASSED:
            print(f"{', '.join(kinds['kind'])}: {reason}")
    print(f"The gate: {result}.\n\n{_as_text(table.merge(gate[[*KIND, 'result']], on=KIND))}")
    if junit:
        _as_junit(gate, warnings).write(junit, encoding="utf-8", xml_declaration=True)
    return STATUS[result]


def _current_tables(results: Path, wanted: list[str]) -> dict[str, pd.DataFrame]:
    shown = {"distraction", "distraction_change", "gate", "repair", "repair_verdicts"} & set(wanted)
    paths, records = {name: results / f"tables/{name}.csv" for name in shown}, Records()
    return {
        name: read_frame(path)
        for name, path in paths.items()
        if path.exists() and records.is_current(path) and not records.damaged_files(path)
    }


def _print_repairs(results: Path, tables: dict[str, pd.DataFrame]) -> None:
    """Print each model's verdict on its repair, and where the adapter is."""
    for model in tables["repair"]["model"].unique():
        if (adapter := results.absolute() / "repairs" / model / "adapter").exists():
            print(f"Adapter: {adapter}")
        print(*repair_findings.headlines(of_model(tables, model)))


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
        "lost": written("lost", "z.0%"),
        "pairs": table["n"],
    }
    if "change" in table:
        columns |= {
            "change": written("change", "+z.2f"),
            "its interval": interval("low_change", "high_change"),
        }
    if "result" in table:
        columns["gate"] = table["result"]
    return tabulate(columns, "keys", disable_numparse=True)


def _as_junit(table: pd.DataFrame, warnings: list[str]) -> ElementTree.ElementTree:
    """Build JUnit XML. An undetermined kind is an error, as a skip would show as green."""
    counts = {
        "tests": len(table),
        "failures": (table["result"] == FAILED).sum(),
        "errors": (table["result"] == UNDETERMINED).sum(),
    }
    suites = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        suites, "testsuite", {"name": "numlens audit"} | {k: str(n) for k, n in counts.items()}
    )
    for kind in table.itertuples():
        case = ElementTree.SubElement(suite, "testcase", classname=kind.model, name=kind.kind)
        if tag := {FAILED: "failure", UNDETERMINED: "error"}.get(kind.result):
            ElementTree.SubElement(case, tag, message=kind.reason, type=kind.result)
        # Some CI systems show the output of a case alone, and others that of the suite.
        ElementTree.SubElement(case, "system-out").text = "\n".join([kind.reason, *warnings])
    ElementTree.SubElement(suite, "system-out").text = "\n".join(warnings)
    ElementTree.indent(suites)
    return ElementTree.ElementTree(suites)
