"""The tables and figures of each experiment."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numlens.study.config import Study


@dataclass(frozen=True)
class Part:
    """Tables that are measured model by model, under measures/, and then joined."""

    experiment: str
    tables: tuple[str, ...]
    per_setting: bool = False

    def keys(self, study: Study) -> list[dict[str, str]]:
        """Return the leading columns of each file in `measures`."""
        models = [{"model": model} for model in study["models"]]
        settings = (
            [{"setting": s} for s in study["probes"]["settings"]] if self.per_setting else [{}]
        )
        return [model | setting for model in models for setting in settings]

    def outputs(self) -> dict[str, str]:
        """Return the output patterns of the rule that measures one model."""
        folder = "{model}/{setting}" if self.per_setting else "{model}"
        return {table: f"<results>/measures/{folder}/{table}.parquet" for table in self.tables}

    def measures(self, study: Study, table: str) -> list[str]:
        folders = ("/".join(key.values()) for key in self.keys(study))
        return [f"<results>/measures/{folder}/{table}.parquet" for folder in folders]


@dataclass(frozen=True)
class Figure:
    """`numlens.figures.<module>.draw` is called with these tables and options."""

    experiment: str
    module: str
    tables: tuple[str, ...]
    options: Callable[[Study], dict[str, Any]] = lambda _: {}


_SUMMARIES = (
    "cross_attribute",
    "layerwise",
    "maximised",
    "prompt_specificity",
    "dev_r2",
    "components",
)
_CONTROLS = ("baselines", "amplification", "controlled")
_LATEX = (
    "claims",
    "natural_correlations",
    "prompt_specificity",
    "baselines",
    "amplification",
    "cross_attribute",
    "fewshot",
    "pull",
    "comparison",
    "steering",
)

PARTS = {
    "probing": Part("probing", _SUMMARIES + _CONTROLS, per_setting=True),
    "audit": Part("probing", ("audit",), per_setting=True),
    "geometry": Part("probing", ("overlap", "shared_magnitude")),
    "fewshot": Part(
        "fewshot", ("fewshot", "fewshot_answers", "pull", "pull_by_knowledge", "cross_pull")
    ),
    "fewshot_states": Part("fewshot", ("fewshot_layers", "fewshot_ranks")),
    "ablation": Part("ablation", ("fewshot_ablation",)),
    "comparison": Part("comparison", ("comparison", "comparison_errors", "comparison_probes")),
    "edits": Part("comparison", ("comparison_edits", "comparison_doses")),
    "steering": Part(
        "steering",
        (
            "steering",
            "steering_doses",
            "steering_side_effects",
            "steering_layers",
            "steering_controls",
        ),
    ),
}


def _figure(experiment: str, name: str, *tables: str, **options: Any) -> dict[str, Figure]:
    """Describe a figure whose module, and first table, have its name."""

    def resolve(study: Study) -> dict[str, Any]:
        return {key: value(study) for key, value in options.items()}

    return {name: Figure(experiment, name, (name, *tables), resolve)}


FIGURES = {
    **_figure("probing", "natural_correlations"),
    "natural_correlations_all": Figure(
        "probing", "natural_correlations", ("natural_correlations",), lambda _: {"sample": "all"}
    ),
    **_figure("probing", "dev_r2"),
    **_figure("probing", "components"),
    **_figure("probing", "cross_attribute"),
    **_figure("probing", "prompt_specificity"),
    **_figure("probing", "layerwise", pairs=Study.pairs),
    **_figure("probing", "maximised"),
    **_figure("probing", "baselines"),
    **_figure("probing", "amplification"),
    **_figure("probing", "controlled", "cross_attribute"),
    **_figure("probing", "overlap"),
    **_figure("probing", "shared_magnitude"),
    **_figure("fewshot", "fewshot"),
    **_figure("fewshot", "pull", "pull_by_knowledge", "cross_pull"),
    **_figure("fewshot", "fewshot_layers"),
    **_figure("fewshot", "fewshot_ranks"),
    **_figure("ablation", "fewshot_ablation"),
    **_figure("comparison", "comparison"),
    **_figure("comparison", "comparison_errors"),
    **_figure("comparison", "comparison_probes"),
    **_figure("comparison", "comparison_edits", "comparison"),
    **_figure("steering", "steering"),
    **_figure("steering", "steering_doses"),
    **_figure("steering", "steering_side_effects"),
}


def figures(study: Study) -> list[str]:
    return [name for name, figure in FIGURES.items() if figure.experiment in _experiments(study)]


def tables(study: Study) -> list[str]:
    return [*measured_tables(study), "claims"]


def latex_tables(study: Study) -> list[str]:
    return [name for name in tables(study) if name in _LATEX]


def paths(names: list[str]) -> dict[str, str]:
    return {name: f"<results>/tables/{name}.csv" for name in names}


def resamples(study: Study) -> dict[str, tuple[str, str]]:
    """Return the files of bootstrap draws behind the claims, with each one's model and setting."""
    files = {f"{setting}/resamples": setting for setting in _settings(study)}
    if "fewshot" in study["experiments"]:
        files |= {"fewshot_resamples": "", "fewshot_state_resamples": ""}
    return {
        f"<results>/measures/{model}/{file}.parquet": (model, setting)
        for model in study["models"]
        for file, setting in files.items()
    }


def activations(study: Study) -> list[str]:
    kinds = _settings(study) + [e for e in study["experiments"] if e in ("fewshot", "comparison")]
    return [f"<results>/activations/{model}/{kind}" for model in study["models"] for kind in kinds]


def _settings(study: Study) -> list[str]:
    return study["probes"]["settings"] if "probing" in study["experiments"] else []


def measured_tables(study: Study) -> list[str]:
    parts = [part for part in PARTS.values() if part.experiment in _experiments(study)]
    drawn = [table for name in figures(study) for table in FIGURES[name].tables]
    return list(dict.fromkeys(["splits", "dropped", *drawn, *(t for p in parts for t in p.tables)]))


def _experiments(study: Study) -> list[str]:
    ablation = "fewshot" in study["experiments"] and study["fewshot"]["ablation"]["run"]
    return study["experiments"] + ["ablation"] * ablation
