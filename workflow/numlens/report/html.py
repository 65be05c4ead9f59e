"""Fill the report's template. Everything that goes into it is escaped."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
import yaml

from numlens import vocabulary
from numlens.report import embedding, sentences, views
from numlens.report.methods import methods
from numlens.report.sections import Part, headlines, worded

TEMPLATES = Path(__file__).with_name("templates")
# Columns whose cells are keys, which are shown with spaces for their underscores.
KEY_COLUMNS = [*vocabulary.ATTRIBUTE_COLUMNS, "kind", "evaluation", "measure"]

# The index and the meta record of each (model, setting).
Captures = Mapping[tuple[str, str], tuple[pd.DataFrame, dict[str, Any]]]


@dataclass(frozen=True)
class Shown:
    name: str
    png: bytes
    pdf: str  # as a data address
    tables: list[str]

    @property
    def reason(self) -> str:
        return embedding.reason_for_blank(self.png)


def render(
    *,
    config: dict[str, Any],
    provenance: dict[str, Any],
    tables: Mapping[str, pd.DataFrame],
    files: Mapping[str, Mapping[str, str]],
    labels: vocabulary.Labels,
    figures: list[Shown],
    captures: Captures,
    captions: Mapping[str, Mapping[str, Any]],
    parts: Sequence[Part],
    across: sentences.Across,
) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {"cell": _cell, "image": embedding.image, "quote": shlex.quote}
    environment.filters |= {"listed": sentences.listed, "two_places": _two_places}
    environment.filters |= {"worded": worded}
    environment.globals |= {"header": vocabulary.header}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    models, shown = config["models"], {figure.name: figure for figure in figures}
    dropped = tables.get("dropped", pd.DataFrame(columns=["attribute", "reason"]))
    listed = [name for figure in figures for name in figure.tables]
    listed += [
        name
        for p in parts
        for name in (p.answers or "", p.worst or "", *p.open_tables, *p.tables)
        if name in tables
    ]
    claims = sentences.within_reach(tables["claims"], config["attributes"])
    # What the sentences are made from. The page's own tables are embedded as they were saved.
    described = {name: labels.with_units(table) for name, table in tables.items()}
    names = {model: labels.models.get(model, model) for model in models}
    by_model = {model: sentences.of_model(described, model) for model in models}
    return environment.get_template("report.html").render(
        config=config,
        config_text=yaml.safe_dump(config, allow_unicode=True, sort_keys=False),
        provenance=provenance,
        tables=described,
        labels=labels,
        model_names=list(names.values()),
        attribute_names=[
            labels.attributes.get(name) or vocabulary.label(name) for name in config["attributes"]
        ],
        parts=parts,
        cautions=sentences.cautions(tables, names, [part.words.cautions for part in parts]),
        headlines={model: headlines(parts, described, model) for model in models},
        by_model=by_model,
        tallies={model: _on_the_verdicts(parts, by_model[model]) for model in models},
        across=[
            *_paired(parts, tables, labels),
            *worded(sentences.across_models(tables, across, names)),
        ],
        claims=claims,
        fragile={
            (model, claim): cause
            for model, part in product(models, parts)
            for claim, cause in part.words.fragile(by_model[model]).items()
        },
        figures=shown,
        main=next((part.main_figure for part in parts if part.main_figure in shown), None),
        captions=captions,
        methods=methods(parts, config, provenance, tables),
        drops=dropped.groupby(["attribute", "reason"]).size().reset_index(name="entities"),
        prompts=_sample_prompts(captures),
        runs=_runs(captures),
        plotly=embedding.plotting_library() if any(c["charts"] for c in captions.values()) else "",
        data={
            "tables": {name: views.view(name, tables) for name in dict.fromkeys(listed)},
            "files": files,
            "labels": labels.by_column(),
            "keyColumns": KEY_COLUMNS,
            "measureColours": vocabulary.MEASURE_COLOURS,
        },
    )


def _paired(
    parts: Sequence[Part], tables: sentences.Tables, labels: vocabulary.Labels
) -> list[str]:
    named = {name: labels.renamed(table) for name, table in tables.items() if "baseline" in table}
    return worded(line for part in parts for line in part.words.across(named))


def _on_the_verdicts(parts: Sequence[Part], tables: sentences.Tables) -> list[str]:
    writers = [sentences.on_the_verdicts, *(part.words.on_verdicts for part in parts)]
    return worded(line for write in writers for line in write(tables))


def _sample_prompts(captures: Captures) -> pd.DataFrame:
    rows = [
        (model, setting, row.text, row.token)
        for (model, setting), (index, _) in captures.items()
        for row in index.drop_duplicates("attribute").drop_duplicates("text").head(2).itertuples()
    ]
    return pd.DataFrame(rows, columns=["model", "setting", "prompt", "token read"])


def _runs(captures: Captures) -> pd.DataFrame:
    rows = [
        (*key, meta["dtype"], meta["engine"], meta["prompts"], " ".join(meta["devices"]))
        for key, (_, meta) in captures.items()
    ]
    return pd.DataFrame(rows, columns=["model", "setting", "dtype", "engine", "prompts", "devices"])


def _two_places(value: float) -> str:
    return "" if pd.isna(value) else f"{value:z.2f}".replace("-", "−")


def _cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        if value.is_integer() and abs(value) < 1e15:
            return f"{value:z.0f}"
        return f"{value:.3f}" if 0.001 <= abs(value) < 1e15 else f"{value:.1e}"
    return str(value)
