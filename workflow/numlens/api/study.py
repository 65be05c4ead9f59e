"""Open a finished or half-finished study from Python. Only `load_model` imports torch."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import pandas as pd
import yaml

from numlens.analysis.detector import Detector, StateDetector, load_detector
from numlens.analysis.probes import load_probes
from numlens.analysis.subspaces import fit_subspaces
from numlens.api.detectors import SavedDetector
from numlens.api.directions import SavedDirection, SavedSubspace
from numlens.api.editors import SavedEditor, SavedTrainedEditor
from numlens.api.probes import SavedProbe
from numlens.arrays import Floats
from numlens.config import Config
from numlens.errors import InputError
from numlens.experiments.probing.spec import Probing
from numlens.lm.editors import Editor, load_editor
from numlens.lm.served.language_model import ServedLanguageModel
from numlens.lm.served.server import ServedModel
from numlens.paths import DEFAULTS, SWEEP
from numlens.settings import suggest
from numlens.store.activations import Activations, layer_path
from numlens.store.configs import read_saved_config, upgraded
from numlens.store.model_ids import ModelId
from numlens.store.named_arrays import read_arrays
from numlens.store.output_records import LAST_RUN, Records, read_last_run
from numlens.store.records import read_record
from numlens.store.tables import frame_version, read_frame
from numlens.study import catalog
from numlens.study.schema import WholeConfig
from numlens.vocabulary import Labels

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FROM_ANSWERS = ("fewshot", "pull", "cross_pull", "comparison", "steering", "claims")
OUTDATED = (
    "This study's answers are of format 1: their prompts ended in a lone space, which distorts "
    "what models say. Run the study again before you rely on them."
)


class SavedStudy:
    """A study's saved tables, figures, probes and other fitted objects.

    Made by `open_study`. `model` may be left out wherever the study has just one.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def __repr__(self) -> str:
        return f"<study {self.folder}: {len(self.tables)} tables on {', '.join(self.models)}>"

    @property
    def tables(self) -> list[str]:
        """The names of the tables that the study's current config has made."""
        saved, records = self._names("tables", ".csv"), Records()
        return [name for name in saved if records.is_current(self.folder / f"tables/{name}.csv")]

    @property
    def figures(self) -> list[str]:
        """The names of the figures whose tables are there."""
        tables = set(self.tables)
        return [name for name, figure in catalog.FIGURES.items() if set(figure.tables) <= tables]

    @property
    def models(self) -> list[str]:
        """The names of the study's models, which other methods take as `model`."""
        saved = self._saved_config
        return list(saved["models"]) if saved else self._names("models", ".json")

    @property
    def config(self) -> Config:
        """The study's settings, or the defaults if it has not got as far as saving them."""
        return msgspec.convert(
            self._saved_config or yaml.safe_load(DEFAULTS.read_bytes()), WholeConfig
        )

    def table(self, name: str) -> pd.DataFrame:
        """Return one of `tables`."""
        name = _select("table", name, self._names("tables", ".csv"))
        path = self._current(f"tables/{name}.csv")
        if name.startswith(FROM_ANSWERS) and self.has_outdated_answers:
            warnings.warn(OUTDATED, stacklevel=2)
        return read_frame(path)

    @cached_property
    def has_outdated_answers(self) -> bool:
        """Whether any answers are of format 1, whose prompts ended in a space."""
        return any(frame_version(path) == 1 for path in self.folder.glob("answers/*/[!.]*.parquet"))

    def figure(self, name: str) -> "Figure":
        """Draw one of `figures` from the saved tables, in the study's style."""
        from matplotlib import rc_context

        from numlens.figures.job import drawn
        from numlens.figures.theme import theme

        figure = catalog.FIGURES[_select("figure", name, self.figures)]
        look, labels = self.config.figures, Labels.of(self.config)
        with rc_context(theme(look)):
            tables, options = map(self.table, figure.tables), figure.options(self.config)
            drawing = drawn(figure.module, tables, options, labels, paper=look.paper)
            drawing.draw_without_rendering()  # ticks take their look when they are first drawn
        return drawing

    def probe(
        self, attribute: str, model: str | None = None, setting: str | None = None
    ) -> SavedProbe:
        """Return an attribute's probes at every layer and rank.

        Args:
            attribute: Such as "birth_year".
            model: One of `models`.
            setting: The prompts that they were fitted on, "question" or "isolated". By default it
                is the first of those that the study has.
        """
        folder = f"probes/{_select('model', model, self.models)}"
        setting = self._setting(folder, setting)
        name = _select("probe", attribute, self._names(f"{folder}/{setting}", ".npz"))
        return SavedProbe(**vars(load_probes(self._current(f"{folder}/{setting}", f"{name}.npz"))))

    def states(
        self,
        attribute: str,
        layer: int | None = None,
        model: str | None = None,
        setting: str | None = None,
    ) -> tuple[pd.DataFrame, Floats]:
        """Return an attribute's rows of `predictions`, and their hidden states, (entities, hidden).

        A study without that table gives the same rows with the facts' columns alone.

        Args:
            attribute: Such as "birth_year".
            layer: 0 is the embedding's output. By default it is that of the best probe.
            model: One of `models`.
            setting: As for `probe`.
        """
        model = _select("model", model, self.models)
        setting = self._setting(f"probes/{model}", setting)
        probe = self.probe(attribute, model, setting)
        folder = f"activations/{model}/{setting}"
        saved = Activations(self._current(folder, "index.parquet").parent)
        if (layer := probe.layer if layer is None else layer) not in saved.layers:
            raise InputError(f"There is no layer {layer}: they run from 0 to {saved.layers[-1]}.")
        self._current(folder, layer_path(saved.folder, layer).name)
        rows = saved.with_facts(read_frame(self._current("facts.parquet")))
        rows = rows[rows["attribute"] == attribute].rename(columns={"value": "truth"})
        frame = rows.drop(columns="row").assign(model=model, setting=setting)
        if "predictions" in self.tables:
            keys = ["model", "setting", "attribute", "entity_id"]
            frame = frame[keys].merge(
                self.table("predictions"), how="left", on=keys, validate="1:1"
            )
        return frame.reset_index(drop=True), saved.states(layer, rows)

    def _setting(self, folder: str, setting: str | None) -> str:
        settings = self._names(folder)
        default = "question" if "question" in settings else None
        return _select("probe setting", setting or default, settings)

    def direction(
        self, attribute: str, model: str | None = None, kind: str = "pls"
    ) -> SavedSubspace:
        """Return an attribute's subspace to `erase` and, if steered, its direction to `edit`.

        Args:
            attribute: One of the study's `interchange` or `steering`.
            model: One of `models`.
            kind: Of steering direction. Studies of formats 1 to 3 also have "pls_half" and "joint".
        """
        model = _select("model", model, self.models)
        steered, swapped = (
            self._names(folder, ".npz")
            for folder in (f"directions/{model}", f"edits/{model}/interchange")
        )
        name = _select("direction", attribute, dict.fromkeys(steered + swapped))
        states = f"activations/{model}/{'steering' if name in steered else 'interchange'}"

        @cache
        def fit(rank: int) -> dict[str, Floats]:
            saved = Activations(self._current(states, "index.parquet").parent)
            facts = read_frame(self._current("facts.parquet"))
            for layer in saved.layers:
                self._current(states, layer_path(saved.folder, layer).name)
            transform = self.config.section(Probing).transform
            return fit_subspaces(saved, facts, name, transform=transform, rank=rank)

        model_id = ModelId.of(self._run_settings(model))
        if name not in steered:
            return SavedSubspace(fit, model_id)
        saved = read_arrays(self._current(f"directions/{model}", f"{name}.npz"), "directions")
        kind = _select("kind of direction", kind, [key for key in saved if f"{key}_sd" in saved])
        return SavedDirection(
            saved[kind], float(saved[f"{kind}_sd"]), fit, model_id, int(saved["layer"])
        )

    def editor(
        self, attribute: str, model: str | None = None, method: str | None = None
    ) -> SavedEditor | SavedTrainedEditor:
        """Return an attribute's editor, which sets it and holds the others.

        Args:
            attribute: One that the study's `disentangling` set.
            model: One of `models`.
            method: "pattern", the default, or "pls". A study of format 3 has "learned", its
                default, and "subspace".
        """
        model = _select("model", model, self.models)
        name = _select("editor", attribute, self._names(f"editors/{model}"))
        # Format 3 keeps a control beside the editors, which was trained at another token.
        methods = [m for m in self._names(f"editors/{model}/{name}", ".npz") if m != "outside"]
        method = _select(
            "method", method or ("learned" if "learned" in methods else "pattern"), methods
        )
        editor = load_editor(self._current(f"editors/{model}", f"{name}/{method}.npz"))
        kind = SavedEditor if isinstance(editor, Editor) else SavedTrainedEditor
        return kind(**vars(editor), model_id=ModelId.of(self._run_settings(model)))

    def detector(self, model: str | None = None) -> SavedDetector | StateDetector:
        """Return the detector of pulled answers that the study fitted for a model."""
        folder = f"detectors/{_select('model', model, self.models)}"
        name = _select("detector", None, self._names(folder, ".npz"))
        detector = load_detector(self._current(folder, f"{name}.npz"))
        return SavedDetector(**vars(detector)) if isinstance(detector, Detector) else detector

    def load_model(
        self, model: str | None = None, source: str | Path | None = None, **placement: Any
    ) -> Any:
        """Return a `LanguageModel` of the revision, dtype and template that the study ran.

        For a served model it returns a client.

        Args:
            model: One of `models`.
            source: The folder that a local model has moved to.
            placement: Options of `lm.load_model`, such as the folder that an `adapter` has moved
                to. A served model takes another `endpoint`.
        """
        model = _select("model", model, self.models)
        pin = read_record(self._current(f"models/{model}.json"), "pin")
        if "endpoint" in pin and not source:
            return ServedLanguageModel(
                ServedModel(
                    pin["source"],
                    overlay=pin.get("request", {}),
                    **{"endpoint": pin["endpoint"]} | placement,
                )
            )

        from numlens.lm import load_model

        run = self._run_settings(model)
        source, revision = (source, None) if source else self._place(run, "source")
        options = {key: run[key] for key in ("dtype", "untrained_seed", "chat")}
        if run.get("adapter") and "adapter" not in placement:
            options["adapter"], options["adapter_revision"] = self._place(run["adapter"], "adapter")
        loaded = load_model(source, revision=revision, **options | placement)
        model_id = ModelId.of(run)
        if model_id and loaded.model_id and "prompts" not in run:
            # No saved states name the adapter.
            model_id = replace(model_id, adapter=loaded.model_id.adapter)
        if model_id and not model_id.matches(loaded.model_id):
            raise InputError(
                f"The study ran {model_id}, and this is {loaded.model_id}. "
                "Give its folder as `source`."
            )
        return loaded

    def _place(self, pin: dict[str, Any], argument: str) -> tuple[str | Path, str | None]:
        if not pin["local"]:
            return pin["source"], pin["revision"]
        # A relative path was written from the folder that holds results/.
        above = self.folder.absolute().parents
        folder = above[3 if above[0].name == SWEEP else 1] / Path(pin["source"]).expanduser()
        if not folder.is_dir():
            raise InputError(
                f"The model is no longer at {folder}. Give its folder as `{argument}`."
            )
        return folder, None

    @property
    def _saved_config(self) -> dict[str, Any] | None:
        if last_run := read_last_run(self.folder):
            return upgraded(last_run["config"])
        path = self.folder / "config.yaml"
        return read_saved_config(path) if path.exists() else None

    def _run_settings(self, model: str) -> dict[str, Any]:
        """Return how a model was run: its pin, dtype, template and seed.

        The newest states' own record is trusted, and the config only in a study that saved none.
        """
        pin = read_record(self._current(f"models/{model}.json"), "pin")
        saved = (self.folder / "activations" / model).glob("[!.]*/meta.json")
        records = [path for path in saved if Records().is_current(path.parent)]
        if records:  # only a study from before there were output records can have some that differ
            return pin | read_record(
                max(records, key=lambda path: path.stat().st_mtime), "activations"
            )
        if not self._saved_config:
            raise InputError(f"{self.folder} has not run {model} yet.")
        entry = self.config.model_catalog[model]
        seed = self.config.seed if entry.untrained else None
        return pin | {"dtype": entry.dtype, "chat": bool(entry.chat), "untrained_seed": seed}

    def _current(self, output: str, file: str = "") -> Path:
        """Return the path of an output, or of a file in it, unless it is outdated or damaged."""
        path, records = self.folder / output, Records()
        if not records.is_current(path):
            raise InputError(
                f"{path} was made under earlier settings. Finish the study's run to renew it."
            )
        if not (path / file).exists():
            raise InputError(f"{path / file} is not in this copy of the study. A run makes it.")
        records.require_intact(path, path / file)
        return path / file

    def _names(self, folder: str, suffix: str = "") -> list[str]:
        paths = (self.folder / folder).glob(f"[!.]*{suffix}")
        return sorted(path.name.removesuffix(suffix) for path in paths)


def open_study(folder: str | Path) -> SavedStudy:
    """Open results/<study>, as any release of numlens saved it."""
    folder = Path(folder).expanduser()
    if not any((folder / name).exists() for name in ("facts.parquet", "tables", LAST_RUN)):
        raise InputError(f"{folder} holds no study. Give a folder such as results/demo.")
    if (provenance := folder / "provenance.json").exists():
        read_record(provenance)  # it holds the version of the CSV files
    return SavedStudy(folder)


def _select(what: str, name: str | None, choices: Iterable[str]) -> str:
    """Return the name if it is a choice, or the only choice if no name is given."""
    choices = list(choices)
    if not choices:
        raise InputError(f"This study has saved no {what}.")
    if name is None and len(choices) > 1:
        raise InputError(f"Say which {what}: {', '.join(choices)}.")
    if name is not None and name not in choices:
        raise InputError(f"This study has no {what} `{name}`. {suggest(name, choices)}")
    return name or choices[0]
