"""A study's local model, loaded lazily on a cache miss."""

import json
import logging
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numlens.errors import InputError
from numlens.lm.interface import Batch, Request, Tokens, WhiteBoxModel
from numlens.lm.local.hub import ADAPTER, read_config
from numlens.lm.local.packing import config_obstacle
from numlens.lm.local.tokens import Encoder, load_tokenizer
from numlens.lm.settings import KERNELS, Files, ModelSettings, Placement
from numlens.store.digests import digest
from numlens.store.replies import KEY_LENGTH, model_folder

if TYPE_CHECKING:
    from numlens.lm.local.engine import Engine

logger = logging.getLogger(__name__)

PACKAGES = ("torch", "transformers")
NOTES = "model.json"  # beside its replies: metadata that needs a loaded model
# The last model on the CPU, by identity, for a process that goes on to another job.
_KEPT: dict[str, "Engine"] = {}


class Checkpoint(WhiteBoxModel):
    """A pinned model, which is loaded at its first request.

    `held` keeps the GPUs and scratch space until the job ends. `adapter` is the folder of one to
    apply in place of the pin's.
    """

    def __init__(
        self,
        pin: dict[str, Any],
        settings: ModelSettings,
        placement: Placement,
        held: ExitStack,
        adapter: Path | None = None,
    ) -> None:
        self.settings, self.placement, self._held = settings, placement, held
        self.source, self.revision = pin["source"], pin["revision"]
        self._pins = [pin, pin["adapter"]] if "adapter" in pin else [pin]
        self._require_pinned_files()
        self.folder = _folder(pin, "config.json")
        self.adapter = adapter or (_folder(pin["adapter"], ADAPTER) if "adapter" in pin else None)
        self.identity = self._identity(adapter)
        self.cache = model_folder(Path(placement.cache), self.identity) if placement.cache else None
        self._tokens_before: int | None = None
        held.callback(self._discard_replies_if_overwritten, self._cached_shards())

    @cached_property
    def engine(self) -> "Engine":
        engine = _KEPT.pop(self.identity, None)
        _KEPT.clear()
        engine = engine or self._load()
        if not (self.placement.gpus or self.placement.offload_above_mb):
            _KEPT[self.identity] = engine
        self._tokens_before = engine.network.computed_tokens
        self._save_metadata(engine)
        return engine

    def exclusive_engine(self) -> "Engine":
        """Return a loaded model that is safe to modify, as no later job will reuse it."""
        engine = self.engine
        _KEPT.clear()
        return engine

    def run(self, requests: Sequence[Request[Any]], label: str = "") -> Iterator[Batch]:
        return self.engine.run(requests, label)

    @cached_property
    def encoder(self) -> Encoder:
        if engine := _KEPT.get(self.identity):
            return engine.encoder
        context = getattr(self._config, "max_position_embeddings", None)
        return Encoder(load_tokenizer(self.folder, self.adapter), context)

    @property
    def has_template(self) -> bool:
        return self.encoder.has_template

    @property
    def layers(self) -> int:
        return self._config.num_hidden_layers

    @property
    def hidden(self) -> int:
        return self._config.hidden_size

    @property
    def computed_tokens(self) -> int:
        before = self._tokens_before
        return 0 if before is None else self.engine.network.computed_tokens - before

    @property
    def meta(self) -> dict[str, Any]:
        """The record that is saved beside the model's states and answers."""
        chosen = {"chat": bool(self.settings.chat), "untrained_seed": self.settings.untrained_seed}
        metadata = self._saved_metadata() or _metadata(self.engine)
        return {"source": self.source, "revision": self.revision} | chosen | metadata

    def order_of(self, prompts: Sequence[Tokens]) -> list[int]:
        """Return the prompts' indices, in the order in which the engine will run them."""
        if config_obstacle(self._config):
            return sorted(range(len(prompts)), key=lambda row: (-len(prompts[row]), prompts[row]))
        return sorted(range(len(prompts)), key=prompts.__getitem__)

    @cached_property
    def _config(self) -> Any:
        from transformers import AutoConfig

        return AutoConfig.from_pretrained(self.folder, trust_remote_code=False).get_text_config()

    def _identity(self, adapter: Path | None) -> str:
        """Return the cache key of the model: all that affects its replies, with files by pin."""
        parts = [pin.get("content") or pin["revision"] for pin in self._pins]
        if adapter:
            parts[1:] = [Files.at(str(adapter), "", weights=True).revision]
        # A GPU rounds differently, and draws other untrained weights from the same seed.
        how = self.settings.dtype, self.settings.untrained_seed, bool(self.placement.gpus)
        code = self.placement.code.shared, os.environ.get(KERNELS) == "0", *map(version, PACKAGES)
        return digest([repr((parts, how, code))])[:KEY_LENGTH]

    def _require_pinned_files(self) -> None:
        """Stop if a local model is no longer the one that the study's other jobs ran."""
        for pin in (pin for pin in self._pins if pin["local"]):
            if Files.at(pin["source"], "", weights=True).revision != pin["content"]:
                raise InputError(
                    f"The files in {pin['source']} have changed since this run began, and a study "
                    "must not mix two models. Once they are final, run the same command again."
                )

    def _cached_shards(self) -> set[Path]:
        return set(self.cache.glob("*/")) if self.cache else set()

    def _discard_replies_if_overwritten(self, earlier: set[Path]) -> None:
        """Delete the replies since the `earlier` ones, if the mapped weights have changed."""
        try:
            self._require_pinned_files()
        except InputError:
            _KEPT.clear()
            for shard in self._cached_shards() - earlier if "engine" in vars(self) else ():
                shutil.rmtree(shard, ignore_errors=True)
            raise

    def _saved_metadata(self) -> dict[str, Any]:
        with suppress(OSError, ValueError):  # a truncated file counts as missing
            return json.loads((self.cache / NOTES).read_bytes()) if self.cache else {}
        return {}

    def _save_metadata(self, engine: "Engine") -> None:
        """Save the metadata. A benchmark picks the kernels, so it lists all that were used."""
        saved, metadata = self._saved_metadata(), _metadata(engine)
        kernels = sorted({*saved.get("kernels", ()), *metadata["kernels"]})
        if self.cache and kernels != saved.get("kernels"):
            self.cache.mkdir(parents=True, exist_ok=True)
            (self.cache / NOTES).write_text(json.dumps(metadata | {"kernels": kernels}))

    def _load(self) -> "Engine":
        from numlens.lm.local.devices import claim_gpus, free_memory, visible_gpus
        from numlens.lm.local.loading import load_engine
        from numlens.lm.local.memory import gpu_fit_error, room_for_weights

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
        if on_gpus_alone and (why := gpu_fit_error(config, dtype, list(free.values()))):
            raise InputError(f"{self.source}: {why}")
        engine = load_engine(
            self.folder, dtype, untrained_seed=seed, adapter=self.adapter, **options
        )
        if on_gpus_alone and {"cpu", "disk"} & set(_devices(engine)):
            raise InputError(f"{self.source} does not fit on its GPUs. Raise `gpus` in its entry.")
        where = ", ".join(_devices(engine))
        logger.info("Loaded %s at %s, in %s on %s", self.source, self.revision, engine.dtype, where)
        return engine


def _metadata(engine: "Engine") -> dict[str, Any]:
    return {
        "weights": engine.model_id.weights if engine.model_id else None,
        "adapter_digest": engine.model_id.adapter if engine.model_id else None,
        "dtype": engine.dtype,
        "layers": engine.layers,
        "hidden": engine.hidden,
        "engine": "packed" if engine.packed else "padded",
        "kernels": ["oneDNN" if engine.fast_kernels else "torch"],
        "devices": _devices(engine),
        "packages": {name: version(name) for name in PACKAGES},
    }


def _devices(engine: "Engine") -> list[str]:
    placed = getattr(engine.network.module, "hf_device_map", {"": engine.network.device})
    return sorted(set(map(str, placed.values())))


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
