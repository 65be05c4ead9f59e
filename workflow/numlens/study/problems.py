"""Mistakes in a config that its schema cannot see."""

import csv
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from numlens.limits import check_table_file
from numlens.paths import SAMPLE
from numlens.study.schema import suggest

NAMED_SOURCES = "corpus, wikidata or sample"
# The unit of each property in the corpus.
CORPUS_UNITS = {"P569": "year", "P570": "year", "P2031": "year", "P2046": "km²", "P2044": "m"}
CORPUS_UNITS |= {"P1082": "count", "P625.lat": "degree", "P625.long": "degree"}


def corpus_key(attribute: dict[str, Any]) -> str:
    suffix = {"latitude": ".lat", "longitude": ".long"}.get(attribute["kind"], "")
    return f"{attribute['wikidata']}{suffix}"


def is_url(location: str) -> bool:
    return location.startswith(("http://", "https://"))


def crawl_class(config: dict[str, Any], name: str) -> dict[str, Any] | None:
    """Return what the crawl takes a class to be. An item id needs no catalog entry."""
    if name not in config["class_catalog"] and re.fullmatch("Q[1-9][0-9]*", name):
        return {"wikidata": name, "subclasses": False, "coordinates": None}
    entry = config["class_catalog"].get(name)
    return entry if entry and (entry["wikidata"] or entry["coordinates"]) else None


def selection_problems(config: dict[str, Any]) -> Iterator[str]:
    named = {
        "models": config["models"],
        "attributes": config["attributes"],
        "probes.pairs": chain(*config["probes"]["pairs"]),
        "fewshot.attributes": config["fewshot"]["attributes"] or [],
        "fewshot.pull.cross": chain(*config["fewshot"]["pull"]["cross"]),
        "comparison.attributes": config["comparison"]["attributes"] or [],
        "steering.attributes": config["steering"]["attributes"] or [],
    }
    for key, names in named.items():
        catalog = "model_catalog" if key == "models" else "attribute_catalog"
        for name in names:
            if name not in config[catalog]:
                yield (
                    f"`{key}` names `{name}`, which is not in `{catalog}`. "
                    f"{suggest(name, config[catalog])} A new one needs an entry there."
                )
    entries = [config["attribute_catalog"].get(name, {}) for name in config["attributes"]]
    if "comparison" in config["experiments"] and not any(e.get("comparison") for e in entries):
        yield (
            "No selected attribute can be compared. Give one a `comparison` in "
            "`attribute_catalog`, or remove comparison from `experiments`."
        )


def source_problems(config: dict[str, Any]) -> Iterator[str]:
    catalog = config["attribute_catalog"]
    attributes = {name: catalog[name] for name in config["attributes"] if name in catalog}
    for source, role in {config["data"][role]: role for role in ("test", "fit")}.items():
        lacking = []
        if source == "sample":
            with SAMPLE.open(encoding="utf-8") as file:
                columns = next(csv.reader(file))
            lacking = [name for name in attributes if name not in columns]
        elif source == "corpus":
            lacking = [
                name
                for name, entry in attributes.items()
                if CORPUS_UNITS.get(corpus_key(entry), "") != entry["unit"]
            ]
            location = config["corpus"]["location"]
            if not is_url(location) and not Path(location).expanduser().is_dir():
                yield f"`corpus.location`: {location} is neither a URL nor a folder."
        elif source == "wikidata":
            yield from _crawl_problems(config, attributes)
        else:
            try:
                check_table_file(Path(source).expanduser())
            except ValueError as error:
                yield f"`data.{role}`: {source}: {error} Give a table, or {NAMED_SOURCES}."
        if lacking:
            yield (
                f"The {source} has no {', '.join(lacking)} in that unit. "
                f"Remove it from `attributes`, or change `data.{role}`."
            )


def _crawl_problems(config: dict[str, Any], attributes: dict[str, Any]) -> Iterator[str]:
    for name, entry in attributes.items():
        if not entry["wikidata"]:
            yield f"To crawl `{name}`, give its `attribute_catalog` entry a `wikidata` property."
        if not crawl_class(config, entry["class"]):
            yield (
                f"To crawl the class `{entry['class']}`, say what it is in `class_catalog`, "
                f"as in `{entry['class']}: {{wikidata: Q5}}`."
            )
        if entry["wikidata"] == "P625" and entry["kind"] not in ("latitude", "longitude"):
            yield f"`{name}` is a coordinate. Give it `kind: latitude` or `kind: longitude`."


def style_problems(config: dict[str, Any]) -> Iterator[str]:
    for key, value in config["figures"]["style"].items():
        import matplotlib  # slow, and needed only by those who restyle

        try:
            matplotlib.RcParams({key: value})
            if key == "image.cmap":
                matplotlib.colormaps[value]
        except (KeyError, TypeError, ValueError) as error:
            yield f"`figures.style`: {key}: {error.args[0][:200]}"
