"""The tables, figures and states of a study, from what its experiments declare."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numlens.config import Config
from numlens.experiments.declaration import Experiment, Measures, Section
from numlens.paths import PACKAGE
from numlens.study.config import Study
from numlens.study.experiments import EXPERIMENTS
from numlens.tables import Table, all_tables, declared


@dataclass(frozen=True)
class Part:
    """Tables that are measured model by model, under measures/, and then joined.

    For each of `PARTS`, publish.smk makes the rule `gather_<name>` that joins them.
    """

    tables: tuple[str, ...]
    how: Measures

    def keys(self, study: Study) -> list[dict[str, str]]:
        """Return the leading columns of each file in `measures`."""
        each = (
            [{"setting": s} for s in self.how.settings(study.config)] if self.how.settings else [{}]
        )
        models = (
            study.config.local_models() if self.how.requires_activations else study.config.models
        )
        return [{"model": model} | setting for model in models for setting in each]

    def outputs(self) -> dict[str, str]:
        """Return the output patterns of the rule that measures one model."""
        folder = "{model}/{setting}" if self.how.settings else "{model}"
        return {table: f"<results>/measures/{folder}/{table}.parquet" for table in self.tables}

    def measures(self, study: Study, table: str) -> list[str]:
        folders = ("/".join(key.values()) for key in self.keys(study))
        return [f"<results>/measures/{folder}/{table}.parquet" for folder in folders]


@dataclass(frozen=True)
class Figure:
    """The module's `draw` is called with these tables and options."""

    experiment: str
    module: str
    tables: tuple[str, ...]
    options: Callable[[Config], Mapping[str, object]] = lambda _: {}


def tables_of(experiment: str) -> list[Table]:
    module = f"numlens.experiments.{experiment}.tables"
    return [table for table in all_tables().values() if table.module == module]


PARTS = {
    part: Part(
        tuple(table.name for table in tables_of(name) if table.part == part),
        experiment.measures.get(part, Measures()),
    )
    for name, experiment in EXPERIMENTS.items()
    for part in dict.fromkeys(table.part for table in tables_of(name) if table.part)
}
FIGURES = {
    figure: Figure(
        experiment.runs_with or name,
        f"numlens.experiments.{name}.figures.{declared.module or figure}",
        declared.tables or (figure,),
        declared.options,
    )
    for name, experiment in EXPERIMENTS.items()
    for figure, declared in experiment.figures.items()
}
CAPTIONS = {
    figure: {
        "title": declared.title,
        "reading": declared.reading,
        "charts": list(map(vars, declared.charts)),
    }
    for experiment in EXPERIMENTS.values()
    for figure, declared in experiment.figures.items()
}
MODEL_JOBS = {rule: job for e in EXPERIMENTS.values() for rule, job in e.model_jobs.items()}
OPERATIONS = {rule: count for e in EXPERIMENTS.values() for rule, count in e.operations.items()}
SHARDED_JOBS = [
    rule for rule, job in MODEL_JOBS.items() if job.has_shards and not job.makes_weights
]
ACROSS_MODELS = {
    words: column for e in EXPERIMENTS.values() for words, column in e.across_models.items()
}


def selected(study: Study) -> dict[str, Experiment]:
    """Return the experiments that the study runs, in the report's order."""
    config = study.config
    return {
        name: e
        for name, e in EXPERIMENTS.items()
        if (e.needed(config) if e.needed else (e.runs_with or name) in config.experiments)
    }


def claim_modules(selection: Iterable[str] = EXPERIMENTS) -> list[str]:
    return [
        _claim_module(name)
        for name, e in EXPERIMENTS.items()
        if e.claims and (e.runs_with or name) in selection
    ]


def report_parts(study: Study) -> list[dict[str, Any]]:
    """Return the section of each experiment that has a figure in this study."""
    shown, parts = figures(study), []
    for name, e in EXPERIMENTS.items():
        if its_figures := [figure for figure in e.figures if figure in shown]:
            section = e.report or Section(name.capitalize())
            its_own = {"name": name, "figures": its_figures, "module": _findings_module(name)}
            parts.append(vars(section) | its_own | {"subject": section.subject(study.config)})
    return parts


def _claim_module(experiment: str) -> str:
    return f"numlens.experiments.{experiment}.claims"


def _findings_module(experiment: str) -> str | None:
    exists = (PACKAGE / "experiments" / experiment / "findings.py").exists()
    return f"numlens.experiments.{experiment}.findings" if exists else None


def figures(study: Study) -> list[str]:
    """Return the names of the figures whose tables the study makes."""
    made = set(tables(study))
    return [
        name
        for e in selected(study).values()
        for name in e.figures
        if made >= set(FIGURES[name].tables)
    ]


def tables(study: Study) -> list[str]:
    """Return the names of all that the study writes under tables/."""
    shared = [table for table in all_tables().values() if table.module == "numlens.study.tables"]
    candidates = [*shared, *(table for name in selected(study) for table in tables_of(name))]
    return [
        table.name
        for table in candidates
        if table.wanted(study.config) and (not table.part or PARTS[table.part].keys(study))
    ]


def measured_tables(study: Study) -> list[str]:
    """Return the names of the tables that come before the verdicts."""
    return [name for name in tables(study) if not declared(name).after_verdicts]


def latex_tables(study: Study) -> list[str]:
    return [name for name in tables(study) if declared(name).latex]


def products(study: Study) -> list[str]:
    patterns = [
        path
        for experiment in selected(study).values()
        for path in experiment.products(study.config)
    ]
    return [f"<results>/{p.format(model=model)}" for model in study.config.models for p in patterns]


def checked_first(study: Study) -> list[str]:
    names = [name for experiment in selected(study).values() for name in experiment.checked_first]
    facts = ["facts.parquet"] if study.uses_facts else []
    return [f"<results>/{name}" for name in facts + names]


def own_files(config: Config) -> list[Path]:
    """Return the user's files that the experiments read, beside those of `data`."""
    return sorted(
        {path for name in config.experiments for path in EXPERIMENTS[name].own_files(config)}
    )


def paths(names: list[str]) -> dict[str, str]:
    return {name: f"<results>/tables/{name}.csv" for name in names}


def resamples(study: Study) -> dict[str, tuple[str, str]]:
    """Return the files of bootstrap draws behind the claims, with each one's model and setting."""
    return {
        f"<results>/measures/{model}/{file}.parquet": (model, setting)
        for model in study.config.models
        for experiment in selected(study).values()
        for file, setting in experiment.resamples(study.config, model).items()
    }


def activations(study: Study, most: int | None = None) -> list[str]:
    """Return each local model's folders of states, or the first `most` of them."""
    jobs = [
        job for experiment in selected(study).values() for job in experiment.model_jobs.values()
    ]
    kinds = [kind for job in jobs for kind in job.states(study.config)][:most]
    return [
        f"<results>/activations/{m}/{kind}" for m in study.config.local_models() for kind in kinds
    ]
