"""Mistakes in a config that its schema cannot see."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from numlens.config import AXES, CALL, Attribute, Comparing, Members
from numlens.errors import InputError
from numlens.limits import check_table_file
from numlens.paths import SAMPLE
from numlens.settings import suggest, unknown_slots
from numlens.study.experiments import EXPERIMENTS, uses_facts
from numlens.study.schema import WholeConfig
from numlens.units import is_known

NAMED_SOURCES = "corpus, wikidata or sample"
# The unit of each property in the corpus.
CORPUS_UNITS = {"P569": "year", "P570": "year", "P2031": "year", "P2046": "km²", "P2044": "m"}
CORPUS_UNITS |= {"P1082": "count", "P625.lat": "degree", "P625.long": "degree"}

NO_COVARIATES = {"id", "name", "entity_id", "attribute", "value", "split", "model", "setting"}
NO_COVARIATES |= {"truth", "predicted", "error", "scored", "scaled", "answered", "known"}


def all_problems(config: WholeConfig) -> Iterator[str]:
    checks = selection_problems, attribute_problems, model_problems, source_problems, style_problems
    return chain.from_iterable(check(config) for check in (*checks, covariate_problems))


def _comparison_texts(comparison: Comparing) -> Iterator[tuple[str, str]]:
    """Yield each template of a comparison, after its key."""
    for prefix, asked in (("", comparison), ("authors.", comparison.authors)):
        if asked:
            yield f"{prefix}question", asked.question
            if asked.opposite:
                yield f"{prefix}opposite", asked.opposite.question
    if comparison.completion:
        yield "completion", comparison.completion.text


def attribute_problems(config: WholeConfig) -> Iterator[str]:
    attributes = config.selected()
    for name, entry in attributes.items():
        place, texts = f"`attribute_catalog.{name}", {"question": (entry.question, ["entity"])}
        texts |= {f"paraphrases.{n}": (t, ["entity"]) for n, t in enumerate(entry.paraphrases)}
        if config.wording > len(entry.paraphrases):
            yield f"`wording` is {config.wording}, and {name} has fewer `paraphrases`."
        if comparison := entry.comparison:
            texts |= {
                f"comparison.{key}": (text, ["first", "second"])
                for key, text in _comparison_texts(comparison)
            }
        for key, (text, slots) in texts.items():
            yield from (f"{place}.{key}`: {line}" for line in unknown_slots(text, slots))
        unchecked = entry.unit in (None, *CORPUS_UNITS.values()) or entry.wikidata_unit
        if not (unchecked or is_known(str(entry.unit))):
            yield (
                f"{place}.unit`: {entry.unit!r} is not a unit that answers can be converted to. "
                "Correct it, or set it to null to take each number as it stands."
            )
    roles = ["name", "id", "attribute", "value", "split", *config.data.covariates]
    for key in config.data.columns:
        if key not in (*roles, *config.attribute_catalog):
            yield f"Unknown key `data.columns.{key}`. {suggest(key, [*roles, *attributes])}"
    labels = Counter(entry.label or name for name, entry in attributes.items())
    yield from (f"Two attributes have the label {text!r}." for text, n in labels.items() if n > 1)


def model_problems(config: WholeConfig) -> Iterator[str]:
    steps: dict[str | None, list[int | None]] = {}
    for name in config.models:
        steps.setdefault(config.model_catalog[name].family, []).append(
            config.model_catalog[name].step
        )
    for family, its_steps in steps.items():
        if any(step is not None for step in its_steps) and not family:
            yield "A model with a `step` needs a `family`."
        elif set(its_steps) != {None} and (
            None in its_steps or len(set(its_steps)) < len(its_steps)
        ):
            yield f"In the family {family}, give each model a `step` of its own, or none any."
    for name in config.models:
        entry, place = config.model_catalog[name], f"`model_catalog.{name}`"
        if entry.endpoint and (entry.adapter or entry.untrained or entry.shards > 1):
            yield f"{place} is served, so it cannot have an `adapter`, `shards` or `untrained`."
        is_function = (entry.endpoint or "").startswith(CALL)
        if entry.request and (is_function or not entry.endpoint):
            yield f"{place} has a `request`, which only a server's `endpoint` takes."
        for key in entry.request.keys() & {"messages", "prompt", "stream"}:
            yield f"{place}: `request` cannot set `{key}`."
        if is_function and not entry.chat:
            yield f"{place} is a function of turns, so it needs `chat: true`."
        if entry.adapter and entry.untrained:
            yield f"{place} is untrained, so it cannot have an `adapter`."
        if entry.shards > 1 and not config.cache.limit_gb:
            yield f"{place} has `shards`, which meet in the cache. Raise `cache.limit_gb` above 0."


def corpus_key(attribute: Attribute) -> str:
    suffix = {"latitude": ".lat", "longitude": ".long"}.get(attribute.kind or "", "")
    return f"{attribute.wikidata}{suffix}"


def is_url(location: str) -> bool:
    return location.startswith(("http://", "https://"))


def crawl_class(config: WholeConfig, name: str) -> Members | None:
    """Return what the crawl takes a class to be. An item id needs no catalog entry."""
    if name not in config.class_catalog and re.fullmatch("Q[1-9][0-9]*", name):
        return Members(name)
    entry = config.class_catalog.get(name)
    return entry if entry and (entry.wikidata or entry.coordinates) else None


def selection_problems(config: WholeConfig) -> Iterator[str]:
    """Ask each selected experiment whether it can run on this config."""
    for name in config.experiments:
        yield from EXPERIMENTS[name].problems(config)
        served = [model for model in config.models if model not in config.local_models()]
        if served and EXPERIMENTS[name].requires_activations(config):
            yield (
                f"{EXPERIMENTS[name].white_box_work or f'The experiment `{name}`'} needs a model's "
                f"activations, and {', '.join(served)} is served. Leave one of the two out."
            )


def covariate_problems(config: WholeConfig) -> Iterator[str]:
    for name in config.data.covariates:
        if name in config.attributes:
            yield f"`data.covariates`: {name} is one of `attributes`, which are asked about."
        elif name in NO_COVARIATES:
            yield (
                f"`data.covariates`: {name} is a column of numlens's own tables. Call it something "
                "else, and give its header in `data.columns`."
            )


def source_problems(config: WholeConfig) -> Iterator[str]:
    attributes = config.selected()
    for source, role in (
        {config.data.test: "test", config.data.fit: "fit"}.items() if uses_facts(config) else ()
    ):
        lacking = []
        if source == "sample":
            with SAMPLE.open(encoding="utf-8") as file:
                columns = next(csv.reader(file))
            lacking = [name for name in attributes if name not in columns]
        elif source == "corpus":
            lacking = [
                name
                for name, entry in attributes.items()
                if CORPUS_UNITS.get(corpus_key(entry), "") != entry.unit
            ]
            location = config.corpus.location
            if not is_url(location) and not Path(location).expanduser().is_dir():
                yield f"`corpus.location`: {location} is neither a URL nor a folder."
        elif source == "wikidata":
            yield from _crawl_problems(config)
        else:
            try:
                check_table_file(Path(source).expanduser())
            except InputError as error:
                yield f"`data.{role}`: {source}: {error} Give a table, or {NAMED_SOURCES}."
        if lacking:
            yield (
                f"The {source} has no {', '.join(lacking)} in that unit. "
                f"Remove it from `attributes`, or change `data.{role}`."
            )


def _crawl_problems(config: WholeConfig) -> Iterator[str]:
    for name, entry in config.selected().items():
        if not entry.wikidata:
            yield f"To crawl `{name}`, give its `attribute_catalog` entry a `wikidata` property."
        if not crawl_class(config, entry.class_):
            yield (
                f"To crawl the class `{entry.class_}`, say what it is in `class_catalog`, "
                f"as in `{entry.class_}: {{wikidata: Q5}}`."
            )
        if entry.wikidata == "P625" and entry.kind not in AXES:
            yield f"`{name}` is a coordinate. Give it `kind: latitude` or `kind: longitude`."


def style_problems(config: WholeConfig) -> Iterator[str]:
    for key, value in config.figures.style.items():
        import matplotlib  # slow, and needed only by those who restyle

        try:
            matplotlib.RcParams({key: value})
            if key == "image.cmap":
                matplotlib.colormaps[value]
        except (KeyError, TypeError, ValueError) as error:
            yield f"`figures.style`: {key}: {error.args[0][:200]}"
