"""A checked config, and the part of it that each rule depends on."""

import copy
import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Any

import yaml

from numlens.paths import DEFAULTS, SAMPLE
from numlens.study import problems
from numlens.study.fingerprints import checkpoint_digest, file_digest, folder_digest
from numlens.study.schema import fill_catalogs, repeated_keys, schema_problems


def load_study(config: Mapping[str, Any], files: Iterable[Path] = ()) -> "Study":
    """Check a config merged from these files. One ValueError lists all that is wrong with it."""
    settings = _in_order(config, yaml.safe_load(DEFAULTS.read_bytes()))
    found = [line for path in files for line in repeated_keys(Path(path))]
    found += schema_problems(settings)
    if not found:
        fill_catalogs(settings)
        found = [*problems.selection_problems(settings), *problems.source_problems(settings)]
        found += problems.style_problems(settings)
    if found:
        raise ValueError("The config needs changing:\n- " + "\n- ".join(dict.fromkeys(found)))
    return Study(settings)


def _in_order(value: Any, default: Any) -> Any:
    """Copy with keys in the defaults' order, so that the order of a user's keys reruns nothing."""
    if not isinstance(value, Mapping):
        return copy.deepcopy(value)
    known = default if isinstance(default, Mapping) else {}
    keys = [key for key in known if key in value] + sorted(set(value) - set(known), key=str)
    return {key: _in_order(value[key], known.get(key)) for key in keys}


class Study:
    """Methods that take `wildcards` are for rules to call per job."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = settings
        self.attributes = {name: self["attribute_catalog"][name] for name in self["attributes"]}
        self.sources = {self["data"]["fit"], self["data"]["test"]}
        self.main_setting = "question" if "question" in self["probes"]["settings"] else "isolated"
        self.analysis_threads = self["probes"]["threads"]

    def __getitem__(self, key: str) -> Any:
        return self.settings[key]

    def each(self, key: str, attributes: list[str] | None = None) -> dict[str, Any]:
        """Return one key of each selected attribute, or of those given."""
        chosen = self.attributes if attributes is None else attributes
        return {name: self.attributes[name][key] for name in chosen}

    def pairs(self) -> list[list[str]]:
        """Return the pairs to draw: those asked for if any is selected, else some of one class."""
        classes = self.each("class")
        asked = [pair for pair in self["probes"]["pairs"] if set(pair) <= set(classes)]
        alike = [[a, b] for a, b in combinations(classes, 2) if classes[a] == classes[b]]
        return asked or alike[:2] or [[name, name] for name in list(classes)[:4]]

    def answer_formats(self) -> dict[str, dict[str, Any]]:
        """Return the arguments of `parse_answer` for each attribute."""
        return {name: {"unit": a["unit"], "axis": a["kind"]} for name, a in self.attributes.items()}

    def resolved(self) -> dict[str, Any]:
        """Return a config that repeats this study, less the contact and unused catalog entries."""
        return self.settings | {
            "wikidata": self["wikidata"] | {"contact": None},
            "model_catalog": {name: self["model_catalog"][name] for name in self["models"]},
            "attribute_catalog": self.attributes,
        }

    def corpus_keys(self) -> dict[str, str]:
        return {name: problems.corpus_key(entry) for name, entry in self.attributes.items()}

    def fetched_sources(self) -> list[str]:
        """Return the files under sources/ that a download or the crawl has to bring."""
        downloaded = "corpus" in self.sources and problems.is_url(self["corpus"]["location"])
        crawled = "wikidata" in self.sources
        return ["corpus"] * downloaded + ["wikidata", "wikidata_dropped"] * crawled

    def data(self) -> dict[str, Any]:
        """Return all that decides the facts, with checksums in place of modification times."""
        data = self["data"] | {"seed": self["seed"], "units": self.each("unit")}
        if "corpus" in self.sources:
            folder = None if "corpus" in self.fetched_sources() else self["corpus"]["location"]
            data["corpus"] = {"keys": self.corpus_keys(), "folder": folder}
        return data | {"checksums": self._checksums}

    @cached_property
    def _checksums(self) -> dict[str, str]:
        checksums = {}
        for source in sorted(self.sources - set(self.fetched_sources())):
            if source == "corpus":
                folder = Path(self["corpus"]["location"]).expanduser()
                checksums[source] = folder_digest(folder, "numprop_*.jsonl")
            else:
                path = SAMPLE if source == "sample" else Path(source).expanduser()
                checksums[source] = file_digest(path)
        return checksums

    def crawl(self) -> dict[str, Any]:
        """Return all that decides what the crawl asks for."""
        classes: dict[str, Any] = {}
        for name, entry in self.attributes.items():
            member = classes.setdefault(
                entry["class"],
                {"members": problems.crawl_class(self.settings, entry["class"]), "attributes": {}},
            )
            kind = entry["kind"] or ("date" if entry["unit"] == "year" else "quantity")
            wanted = {key: entry[key] for key in ("wikidata", "unit", "wikidata_unit")}
            member["attributes"][name] = wanted | {"kind": kind}
        keys = ("endpoint", "language", "min_sitelinks", "snapshot")
        return {key: self["wikidata"][key] for key in keys} | {"classes": classes}

    def connection(self) -> dict[str, Any]:
        """Return how the crawl talks to the service, which changes no result."""
        contact = self["wikidata"]["contact"] or os.environ.get("NUMLENS_CONTACT")
        return {"contact": contact} | {key: self["wikidata"][key] for key in ("timeout", "retries")}

    def model(self, wildcards: Any) -> dict[str, Any]:
        return self["model_catalog"][wildcards.model]

    def model_origin(self, wildcards: Any) -> dict[str, Any]:
        """Return what identifies a model's files."""
        entry = self.model(wildcards)
        folder = Path(entry["source"]).expanduser()
        return {
            "source": entry["source"],
            "local": folder.is_dir(),
            "revision": checkpoint_digest(folder) if folder.is_dir() else entry["revision"],
            "weights": not entry["untrained"],
        }

    def model_settings(self, wildcards: Any) -> dict[str, Any]:
        """Return what, beside its files, decides a model's outputs."""
        entry = self.model(wildcards)
        seed = self["seed"] if entry["untrained"] else None
        on_cpu = not self.model_placement(wildcards)["gpus"]
        dtype = "float32" if entry["dtype"] == "auto" and on_cpu else entry["dtype"]
        return {"dtype": dtype, "chat": entry["chat"], "untrained_seed": seed}

    def model_placement(self, wildcards: Any) -> dict[str, Any]:
        """Return where a model computes, which is no reason to run it again."""
        entry = self.model(wildcards)
        gpus = 0 if entry["device"] == "cpu" else entry["gpus"]
        return {"gpus": gpus, "offload_above_mb": entry["offload_above_mb"]}
