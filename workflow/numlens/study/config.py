"""A checked config, and the part of it that each shared rule depends on."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from numlens.config import AXES, Model
from numlens.data.settings import (
    Connection,
    CorpusPlan,
    CrawledClass,
    CrawlPlan,
    DataPlan,
    Layout,
    Wanted,
)
from numlens.errors import InputError
from numlens.jobs.fingerprints import code_digest
from numlens.lm.local import hub
from numlens.lm.settings import EngineCode, Files, ModelSettings, Placement, Served
from numlens.paths import DEFAULTS, PACKAGE, REPLIES, SAMPLE, SWEEP
from numlens.settings import plain
from numlens.store.configs import upgraded
from numlens.store.digests import content_digest, file_digest
from numlens.store.replies import CACHE
from numlens.study import problems, sweep
from numlens.study.experiments import EXPERIMENTS, uses_facts
from numlens.study.schema import WholeConfig, repeated_keys, schema_problems

JOINT = "__"


def load_study(config: Mapping[str, Any], files: Iterable[Path] = ()) -> "Study":
    """Check a config merged from these files. One InputError lists all that is wrong with it."""
    faults = [line for path in files for line in repeated_keys(Path(path))]
    study, of_the_settings = _checked(upgraded(config))  # it may be one that a study saved
    faults += of_the_settings
    try:
        for variant in sweep.variants(study.settings) if study and not faults else ():
            faults += [f"With {variant.name}: {line}" for line in _checked(variant.settings)[1]]
    except InputError as error:
        faults.append(str(error))
    if faults or not study:
        raise InputError("The config needs changing:\n- " + "\n- ".join(dict.fromkeys(faults)))
    return study


def _checked(config: Mapping[str, Any]) -> tuple["Study | None", list[str]]:
    if faults := schema_problems(config):
        return None, faults
    study = Study(config)
    return study, list(problems.all_problems(study.config))


def study_from(files: Sequence[Path], overrides: dict[str, Any] | None = None) -> "Study":
    """Lay these files over the defaults, and then any `--config`, as Snakemake does."""
    from snakemake.common.configfile import load_configfile
    from snakemake.exceptions import WorkflowError
    from snakemake.utils import update_config

    config: dict[str, Any] = {}
    for path in (DEFAULTS, *files):
        try:
            update_config(config, load_configfile(path))
        except (OSError, WorkflowError) as error:
            raise InputError(f"{path} cannot be read: {error}") from None
    update_config(config, overrides or {})
    return load_study(config, files)


class Study:
    """A checked config, and what the rules derive from it.

    Methods that take `wildcards` are for rules to call per job.
    """

    def __init__(
        self,
        settings: Mapping[str, Any],
        parent: "Study | None" = None,
        variant: sweep.Variant | None = None,
    ) -> None:
        self.parent, self.variant = parent, variant
        # Returns the id of the run that asks a server: see `served_runs`.
        self.run_id: Callable[[], str] = lambda: ""
        # Sorted, so that the order of a user's keys reruns nothing.
        self.config = msgspec.convert(msgspec.to_builtins(settings, order="sorted"), WholeConfig)
        self.settings = plain(self.config)
        # So that all of a run's rules see a local model as it was at the start.
        self._files: Callable[[str, str, bool], Files] = (
            parent._files if parent else cache(Files.at)
        )
        self.attributes = self.config.selected()
        further = (
            EXPERIMENTS[name].further_models(self.config) for name in self.config.experiments
        )
        # All that its jobs ask, such as the reader of an audit.
        self.models = list(dict.fromkeys([*self.config.models, *sorted(chain(*further))]))
        self.uses_facts = uses_facts(self.config)
        self.sources = {self.config.data.fit, self.config.data.test} if self.uses_facts else set()

    @property
    def results(self) -> str:
        if self.parent and self.variant:
            return f"{self.parent.results}/{SWEEP}/{self.variant.folder}"
        return f"results/{self.config.study}"

    @property
    def local_models(self) -> list[str]:
        return [name for name in self.models if not self.config.model_catalog[name].endpoint]

    @property
    def replies(self) -> str:
        """The folder of all that servers have replied, which a sweep's children share."""
        return f"{(self.parent or self).results}/{REPLIES}"

    @cached_property
    def children(self) -> dict[str, "Study"]:
        """Return the sweep's studies, by the prefix of their rules' names."""
        studies = [
            Study(variant.settings, self, variant) for variant in sweep.variants(self.settings)
        ]
        return {f"sweep{number}{JOINT}": child for number, child in enumerate(studies, 1)}

    def owner(self, rule: str) -> tuple["Study", str]:
        """Return the study that a rule belongs to, and the rule's name there."""
        prefix, joint, name = rule.rpartition(JOINT)
        return (self.children.get(prefix + joint, self), name) if joint else (self, rule)

    def inherited_pin(self, wildcards: Any) -> list[str]:
        """Return the parent's pin of the model, if this is a sweep's child with the same one.

        A child takes its parent's revision, though the hub's branch may have moved since.
        """
        parent = self.parent
        same = parent and wildcards.model in parent.models
        if not (parent and same and parent.model_origin(wildcards) == self.model_origin(wildcards)):
            return []
        return [f"{parent.results}/models/{wildcards.model}.json"]

    def without_contact(self) -> dict[str, Any]:
        """Return the settings, less the user's address."""
        return self.settings | {"wikidata": self.settings["wikidata"] | {"contact": None}}

    def resolved(self) -> dict[str, Any]:
        """Return a config that repeats this study, less the contact and unused catalog entries."""
        return self.without_contact() | {
            "model_catalog": {name: self.settings["model_catalog"][name] for name in self.models},
            "attribute_catalog": {
                name: self.settings["attribute_catalog"][name] for name in self.attributes
            },
        }

    def corpus_keys(self) -> dict[str, str]:
        return {name: problems.corpus_key(entry) for name, entry in self.attributes.items()}

    def fetched_sources(self) -> list[str]:
        """Return the files under sources/ that a download or the crawl has to bring."""
        files = []
        if "corpus" in self.sources and problems.is_url(self.config.corpus.location):
            files.append("corpus")
        if "wikidata" in self.sources:
            files += ["wikidata", "wikidata_dropped"]
        return files

    def data(self) -> DataPlan:
        data, corpus = self.config.data, None
        if "corpus" in self.sources:
            folder = None if "corpus" in self.fetched_sources() else self.config.corpus.location
            corpus = CorpusPlan(self.corpus_keys(), folder)
        sources = data.fit, data.test, plain(data.sizes), data.decimal
        columns = {name: entry.column for name, entry in self.attributes.items() if entry.column}
        axes = {
            name: str(entry.kind) for name, entry in self.attributes.items() if entry.kind in AXES
        }
        layout = Layout(data.columns | columns, data.missing, data.real, axes, data.covariates)
        units = self.config.units()
        return DataPlan(*sources, self.config.seed, units, self._checksums, corpus, layout)

    def data_files(self) -> list[Path]:
        """Return the user's own files that the facts are read from."""
        return [path for files in self._source_files.values() for path in files]

    @cached_property
    def _source_files(self) -> dict[str, list[Path]]:
        corpus = Path(self.config.corpus.location).expanduser()
        special = {"corpus": sorted(corpus.glob("numprop_*.jsonl")), "sample": [SAMPLE]}
        own = sorted(self.sources - set(self.fetched_sources()))
        return {source: special.get(source, [Path(source).expanduser()]) for source in own}

    @cached_property
    def _checksums(self) -> dict[str, str]:
        return {
            source: content_digest({path.name: file_digest(path) for path in files})
            if source == "corpus"
            else file_digest(files[0])
            for source, files in self._source_files.items()
        }

    def crawl(self) -> CrawlPlan:
        classes: dict[str, CrawledClass] = {}
        for name, entry in self.attributes.items():
            if (members := problems.crawl_class(self.config, entry.class_)) and entry.wikidata:
                kind = entry.kind or ("date" if entry.unit == "year" else "quantity")
                crawled = classes.setdefault(entry.class_, CrawledClass(members, {}))
                crawled.attributes[name] = Wanted(
                    entry.wikidata, kind, entry.unit, entry.wikidata_unit
                )
        service = self.config.wikidata
        return CrawlPlan(
            service.endpoint, service.language, service.min_sitelinks, service.snapshot, classes
        )

    def connection(self) -> Connection:
        service = self.config.wikidata
        contact = service.contact or os.environ.get("NUMLENS_CONTACT")
        return Connection(contact, service.timeout, service.retries)

    def model(self, wildcards: Any) -> Model:
        return self.config.model_catalog[wildcards.model]

    def model_origin(self, wildcards: Any) -> Files | Served:
        entry = self.model(wildcards)
        if entry.endpoint:
            stated = entry.revision != Model("").revision
            run = "" if stated else (self.parent or self).run_id()
            return Served(entry.source, entry.endpoint, entry.revision, stated, run, entry.request)
        if Path(entry.source).expanduser().is_dir():  # a hub's model is looked into when fetched
            entry = hub.resolve_adapter_base(entry)
        files = self._files(entry.source, entry.revision, not entry.untrained)
        if not entry.adapter:
            return files
        return replace(files, adapter=self._files(entry.adapter, entry.adapter_revision, True))

    def model_settings(self, wildcards: Any) -> ModelSettings:
        entry, on_cpu = self.model(wildcards), not self.model_gpus(wildcards)
        dtype = "float32" if entry.dtype == "auto" and on_cpu else entry.dtype
        seed = self.config.seed if entry.untrained else None
        drawn_on_gpu = entry.untrained and not on_cpu
        return ModelSettings(dtype, entry.chat, seed, drawn_on_gpu)

    def model_gpus(self, wildcards: Any) -> int:
        """Return the GPUs that it computes on, which may be fewer than its jobs ask for."""
        entry = self.model(wildcards)
        return 0 if entry.device == "cpu" or entry.endpoint else entry.gpus

    def model_placement(self, wildcards: Any) -> Placement:
        entry, gpus = self.model(wildcards), self.model_gpus(wildcards)
        folder = str(CACHE) if self.config.cache.limit_gb else None
        replies = self.replies if entry.endpoint else None
        code = EngineCode() if entry.endpoint else _engine_code()
        return Placement(gpus, entry.offload_above_mb, folder, code, replies, entry.concurrency)


@cache
def _engine_code() -> EngineCode:
    """Only generation runs the code that says where a reply ends, and only a capture is stored."""
    training = (PACKAGE / "lm/local/training").glob("*.py")
    return EngineCode(
        shared=code_digest(["numlens.lm.local.loading"], without="numlens.answers"),
        by_request={
            "Generate": code_digest(["numlens.answers.endings"]),
            "Capture": code_digest(["numlens.store.shared_states"]),
        },
        training=code_digest(f"numlens.lm.local.training.{path.stem}" for path in training),
    )
