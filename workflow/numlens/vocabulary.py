"""The words and colours in which figures, LaTeX tables and the report show a table's contents.

Tables keep short keys. A key that is not listed here is shown with spaces for its underscores.
These words are shared, and a table's declaration can give its own.
"""

from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING

from msgspec import field

from numlens.config import Config
from numlens.settings import Settings
from numlens.tables import declared

if TYPE_CHECKING:  # the Snakefile imports this module, and must start quickly
    import pandas as pd

ATTRIBUTE_COLUMNS = ("attribute", "source", "target", "a", "b", "examples")
MODEL_COLUMNS = ("model", "since", "baseline")

# A measure's place among the theme's colours, the same in every figure and chart.
MEASURE_COLOURS = {"apparent": 0, "fidelity": 1, "contamination": 2}

HEADERS = {
    "a": "attribute",
    "b": "other attribute",
    "accuracy_blank": "accuracy, no number",
    "accuracy_clean": "accuracy, clean",
    "accuracy_paired": "paired accuracy",
    "apparent": "apparent r",
    "case": "prompt's id",
    "changed_blank": "changed, no number",
    "clean": "clean answer",
    "clean_answer": "clean reply",
    "control_size": "controls' slope",
    "high": "95% high",
    "high_answer": "reply to the high number",
    "lost": "right answers lost",
    "pointed": "read by a model",
    "low": "95% low",
    "low_answer": "reply to the low number",
    "n_both": "n with both",
    "n_pairs": "pairs",
    "natural": "r in the data",
    "noise_contamination": "contamination from noisy labels",
    "number_high": "high number",
    "number_low": "low number",
    "output": "number read",
    "output_high": "answer to high",
    "output_low": "answer to low",
    "p_holm": "p, Holm",
    "parsed": "readable",
    "parsed_min": "readable, worst dose",
    "pull_numbers": "pull, numbers alone",
    "r2": "dev R²",
    "rho": "Spearman r",
    "setting": "prompt",
    "shuffled": "shuffled labels",
    "shuffled_95": "shuffled labels, 95th centile",
    "source_rho": "r with its own attribute",
    "text": "prompt",
    "truth": "true value",
    "uses_stated": "follows a relevant number",
    "uses_document": "follows a document",
    "auroc": "AUROC",
}

VALUES = {
    "setting": {"question": "in a question", "isolated": "name alone"},
    "direction": {
        "pls": "PLS direction",
        "control": "control directions",
        "shuffled": "shuffled labels",
        "random": "random directions",
    },
    "method": {"pls": "PLS"},
    "read": {
        "first": "first value (R²)",
        "second": "second value (R²)",
        "answer": "Yes/No (accuracy)",
    },
    "sample": {"test": "test entities", "all": "all entities"},
}


def header(column: str, table: str = "") -> str:
    known = {**HEADERS, **declared(table).headers}
    stem, _, end = column.rpartition("_")
    if column not in known and stem and end in ("low", "high") and stem != "worst":
        return f"{header(stem, table)}, {known[end]}"
    return known.get(column, column.replace("_", " "))


def value_words(table: str = "") -> dict[str, Mapping[str, str]]:
    """Return the words for the keys in each column that has some."""
    return {**VALUES, **declared(table).words}


def label(name: object, column: str | None = None, table: str = "") -> str:
    """Word a cell of this column. A model's name is left as its owner wrote it."""
    if column in MODEL_COLUMNS:
        return str(name)
    return value_words(table).get(column or "", {}).get(str(name), str(name).replace("_", " "))


class Labels(Settings, frozen=True):
    """What a study's config calls its attributes and models, and the attributes' units."""

    attributes: dict[str, str] = field(default_factory=dict)
    models: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, config: Config) -> "Labels":
        return cls(
            _distinct({name: entry.label for name, entry in config.selected().items()}),
            _distinct({name: config.model_catalog[name].label for name in config.models}),
            {name: unit for name, unit in config.units().items() if unit},
        )

    def by_column(self) -> dict[str, dict[str, str]]:
        attributes = dict.fromkeys(ATTRIBUTE_COLUMNS, self.attributes)
        columns = attributes | dict.fromkeys(MODEL_COLUMNS, self.models)
        return {column: labels for column, labels in columns.items() if labels}

    def renamed(self, table: "pd.DataFrame") -> "pd.DataFrame":
        return table.replace(self.by_column()) if self.by_column() else table

    def with_units(self, table: "pd.DataFrame") -> "pd.DataFrame":
        """Add the unit of the attribute that each row asks about, if it asks about one."""
        asked = table.get("target", table.get("attribute"))
        return table if asked is None else table.assign(unit=[self.units.get(a, "") for a in asked])


def in_unit(values: list[float], unit: str = "") -> str:
    """Word the steps of a value, as in "1599 → 1937" or "250 → 3,100 km²"."""
    if unit == "year":
        return " → ".join(f"{value:z.0f}" for value in values).replace("-", "−")
    suffix = {"": "", "count": "", "degree": "°"}.get(unit, f" {unit}")
    return " → ".join(map(_rounded, values)).replace("-", "−") + suffix


def from_to(ends: "pd.Series", rows: "pd.DataFrame") -> str | None:
    """Word two values in the unit of these rows, unless one is missing."""
    unit = rows["unit"].iloc[0] if "unit" in rows else ""
    return None if ends.isna().any() else in_unit(ends.tolist(), unit)


def main_rows(table: "pd.DataFrame") -> "pd.DataFrame":
    """Return the rows of the `question` setting, or all if the table has none."""
    asked = table[table["setting"] == "question"]
    return asked if len(asked) else table


def _rounded(value: float) -> str:
    if abs(value) >= 1e7:
        return f"{value:.2e}".replace("e+0", "e").replace("e+", "e")
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:z.3g}"


def _distinct(labels: Mapping[str, str | None]) -> dict[str, str]:
    """Add its key to a label that two entries share, or their rows would be drawn as one."""
    uses = Counter(text or name for name, text in labels.items())
    return {
        name: text if uses[text] == 1 else f"{text} ({name})"
        for name, text in labels.items()
        if text
    }
