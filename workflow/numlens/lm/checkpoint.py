"""A study's model, whose weights are loaded only if they are needed, and once for many jobs."""

import json
import logging
import shutil
import tempfile
from contextlib import ExitStack, suppress
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numlens.errors import InputError
from numlens.lm.hub import ADAPTER, read_config
from numlens.lm.identity import PACKAGES, model_identity
from numlens.lm.settings import Files, ModelSettings, Placement
from numlens.lm.tokens import Encoder, Stop, has_finished, load_tokenizer
from numlens.store.records import read_record
from numlens.store.replies import model_folder

if TYPE_CHECKING:
    from numlens.lm.model import LanguageModel

logger = logging.getLogger(__name__)

NOTES = "model.json"
# The last model on the CPU, by identity, for a process that goes on to another job.
_KEPT: dict[str, "LanguageModel"] = {}


class Checkpoint:
    """`held` keeps the GPUs and scratch space until the job ends. `repair` is an adapter to add."""

    def __init__(
        self,
        pin: Path,
        settings: ModelSettings,
        placement: Placement,
        held: ExitStack,
        repair: Path | None = None,
    ) -> None:
        self.settings, self.placement, self._held = settings, placement, held
        origin = read_record(pin, "pin")
        self.source, self.revision = origin["source"], origin["revision"]
        self.folder = _folder(origin, "config.json")
        adapter = origin.get("adapter", {})
        if repair:
            adapter = {"source": str(repair), "revision": "", "local": True}
        self.adapter = _folder(adapter, ADAPTER) if adapter else None
        self._pins = [part for part in (origin, origin.get("adapter")) if part and part["local"]]
        self._require_pinned_files()
        parts = (origin, self.folder), (adapter, self.adapter)
        files = [folder if own["local"] else own["revision"] for own, folder in parts if folder]
        self.identity = model_identity(files, settings, placement)
        self.cache = model_folder(Path(placement.cache), self.identity) if placement.cache else None
        self._tokens_before: int | None = None
        held.callback(self._disown_if_overwritten)

    def _require_pinned_files(self) -> None:
        """Stop if a local model is no longer the one that the study's other jobs ran."""
        for pin in self._pins:
            now = Files.at(pin["source"], "", weights=True)
            if (now.revision, now.content) != (pin["revision"], pin.get("content", now.content)):
                raise InputError(
                    f"The files in {pin['source']} have changed since this run began, and a study "
                    "must not mix two models. Once they are final, run the same command again."
                )

    def _disown_if_overwritten(self) -> None:
        """Weights are mapped from their files, so a change during the job may be in its replies."""
        try:
            self._require_pinned_files()
        except InputError:
            _KEPT.clear()
            if self.cache and "model" in vars(self):
                shutil.rmtree(self.cache, ignore_errors=True)
            raise

    @cached_property
    def model(self) -> "LanguageModel":
        model = _KEPT.pop(self.identity, None)
        _KEPT.clear()
        model = model or self._load()
        if not (self.placement.gpus or self.placement.offload_above_mb):
            _KEPT[self.identity] = model
        self._tokens_before = model.network.computed_tokens
        return model

    def model_to_change(self) -> "LanguageModel":
        """Return a model that no other job of this process will be given."""
        model = self.model
        _KEPT.clear()
        return model

    def computed_tokens(self) -> int:
        before = self._tokens_before
        return 0 if before is None else self.model.network.computed_tokens - before

    @cached_property
    def encoder(self) -> Encoder:
        if model := vars(self).get("model") or _KEPT.get(self.identity):
            return model.encoder
        from transformers import AutoConfig

        config = AutoConfig.from_pretrained(self.folder).get_text_config()
        context = getattr(config, "max_position_embeddings", None)
        return Encoder(load_tokenizer(self.folder, self.adapter), context)

    def saved_notes(self) -> dict[str, Any]:
        with suppress(OSError, ValueError):
            return json.loads((self.cache / NOTES).read_bytes()) if self.cache else {}
        return {}

    @cached_property
    def notes(self) -> dict[str, Any]:
        """Return what only a loaded model knows, which the cache keeps beside its replies."""
        if saved := self.saved_notes():
            return saved
        model = self.model
        notes = {
            "weights": model.maker.weights if model.maker else None,
            "adapter_digest": model.maker.adapter if model.maker else None,
            "dtype": model.dtype,
            "layers": model.layers,
            "hidden": model.hidden,
            "engine": "packed" if model.packed else "padded",
            "devices": sorted(map(str, _devices(model))),
            "packages": {name: version(name) for name in PACKAGES},
            "end_tokens": sorted(model.end_tokens),
        }
        if self.cache:
            self.cache.mkdir(parents=True, exist_ok=True)
            (self.cache / NOTES).write_text(json.dumps(notes))  # a torn one is as none
        return notes

    @property
    def meta(self) -> dict[str, Any]:
        """Return what is saved beside the model's states."""
        chosen = {"chat": self.settings.chat, "untrained_seed": self.settings.untrained_seed}
        notes = {key: value for key, value in self.notes.items() if key != "end_tokens"}
        return {"source": self.source, "revision": self.revision} | chosen | notes

    def _load(self) -> "LanguageModel":
        from numlens.lm.devices import claim_gpus, free_memory, visible_gpus
        from numlens.lm.loading import load_model
        from numlens.lm.memory import misfit, room_for_weights

        count = self.placement.gpus
        gpus = self._held.enter_context(claim_gpus(count, visible_gpus() if count else []))
        free = free_memory(gpus)
        memory: dict[int | str, int] = {gpu: room_for_weights(size) for gpu, size in free.items()}
        if self.placement.offload_above_mb:
            memory["cpu"] = self.placement.offload_above_mb * 10**6
        options: dict[str, Any] = {"max_memory": memory} if memory else {"device": "cpu"}
        if "cpu" in memory:
            scratch = tempfile.TemporaryDirectory(prefix="numlens-offload-")
            options["offload_folder"] = self._held.enter_context(scratch)
        dtype, seed = self.settings.dtype, self.settings.untrained_seed
        on_gpus_alone = gpus and "cpu" not in memory
        config = read_config(str(self.folder), self.revision)
        if on_gpus_alone and (why := misfit(config, dtype, list(free.values()))):
            raise InputError(f"{self.source}: {why}")
        model = load_model(self.folder, dtype, untrained_seed=seed, adapter=self.adapter, **options)
        if on_gpus_alone and {"cpu", "disk"} & _devices(model):
            raise InputError(f"{self.source} does not fit on its GPUs. Raise `gpus` in its entry.")
        where = ", ".join(sorted(map(str, _devices(model))))
        logger.info("Loaded %s at %s, in %s on %s", self.source, self.revision, model.dtype, where)
        return model


class Deferred:
    """Stands for the `LanguageModel`, and loads it for anything that needs its weights."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint, notes = checkpoint, checkpoint.notes
        self.layers, self.hidden, self.encoder = (
            notes["layers"],
            notes["hidden"],
            checkpoint.encoder,
        )

    def finished(self, new: list[int], stop: Stop) -> bool:
        return has_finished(self.encoder, self._checkpoint.notes["end_tokens"], new, stop)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._checkpoint.model, name)


def _devices(model: "LanguageModel") -> set[object]:
    return set(getattr(model.network.module, "hf_device_map", {"": model.network.device}).values())


def _folder(pin: dict[str, Any], name: str) -> Path:
    """Find the fetched files. Loading from a folder needs no network, which nodes often lack."""
    from huggingface_hub import try_to_load_from_cache

    source, commit = pin["source"], pin["revision"]
    if pin["local"]:
        return Path(source).expanduser()
    config = try_to_load_from_cache(source, name, revision=commit)
    if not isinstance(config, str):
        raise InputError(
            f"{source} is not in this machine's Hugging Face cache. Set HF_HOME to a folder that "
            f"all nodes share, and run `hf download {source} --revision {commit}`."
        )
    return Path(config).parent
