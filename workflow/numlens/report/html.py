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
from numlens.report import cards, embedding, sentences, views
from numlens.report.downloads import packed_file
from numlens.report.methods import as_latex, methods
from numlens.report.names import Names
from numlens.report.sections import Part, headlines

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
    names = Names(labels.attributes)
    environment.filters |= {"word": names.word, "worded": names.worded, "fitting": cards.fitting}
    environment.globals |= {"header": vocabulary.header}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    models, shown = config["models"], {figure.name: figure for figure in figures}
    dropped = tables.get("dropped", pd.DataFrame(columns=["attribute", "reason"]))
    listed = [name for figure in figures for name in figure.tables]
    listed += [
        name
        for p in parts
        for name in (p.answers or "", *p.open_tables, *p.tables)
        if name in tables
    ]
    # What the sentences are made from. The page's own tables are embedded as they were saved.
    described = names.with_placeholders({name: labels.with_units(t) for name, t in tables.items()})
    within_reach = sentences.within_reach(tables["claims"], config["attributes"])
    model_names = {model: labels.models.get(model, model) for model in models}
    by_model = {model: sentences.of_model(described, model) for model in models}
    opening = {(p.name, model): headlines(p, by_model[model]) for p in parts for model in models}
    paragraph = methods(parts, config, provenance, tables)
    files = {**files, "methods.tex": packed_file("methods.tex", as_latex(*paragraph).encode())}
    if tables["claims"]["verdict"].eq("not tested").all():
        files = {name: file for name, file in files.items() if Path(name).stem != "claims"}
    return environment.get_template("report.html").render(
        config=config,
        config_text=yaml.safe_dump(config, allow_unicode=True, sort_keys=False),
        provenance=provenance,
        tables=tables,
        labels=labels,
        model_names=model_names,
        attribute_names=[
            labels.attributes.get(name) or vocabulary.label(name) for name in config["attributes"]
        ],
        parts=parts,
        cautions=sentences.cautions(tables, model_names, [part.words.cautions for part in parts]),
        found={key: found for key, (found, _) in opening.items() if found},
        undetermined={m: [line for p in parts for line in opening[p.name, m][1]] for m in models},
        by_model=by_model,
        tallies={model: _on_the_verdicts(parts, by_model[model]) for model in models},
        across=[
            *_paired(parts, described, labels),
            *sentences.across_models(tables, across, model_names),
        ],
        claims=described["claims"].loc[within_reach.index],
        fragile={
            (model, claim): cause
            for model, part in product(models, parts)
            for claim, cause in part.words.fragile(by_model[model]).items()
        },
        figures=shown,
        captions=captions,
        methods=paragraph,
        drops=dropped.groupby(["attribute", "reason"]).size().reset_index(name="entities"),
        prompts=_sample_prompts(captures),
        runs=_runs(captures),
        plotly=embedding.plotting_library() if any(c["charts"] for c in captions.values()) else "",
        data={
            "tables": {name: views.view(name, tables[name]) for name in dict.fromkeys(listed)},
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
    return [line for part in parts for line in part.words.across(named)]


def _on_the_verdicts(parts: Sequence[Part], tables: sentences.Tables) -> list[str]:
    writers = [sentences.on_the_verdicts, *(part.words.on_verdicts for part in parts)]
    return [line for write in writers for line in write(tables)]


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
