"""Model settings that a rule passes to its job."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from numlens.settings import Settings
from numlens.store.digests import content_digest, named_digests

KEY = "NUMLENS_API_KEY"  # the only source of a server's key
HEADERS = "NUMLENS_HEADERS"  # and of further headers, as JSON
IMPORT_FROM = "NUMLENS_IMPORT_FROM"  # the folder in which a command with `--directory` began
RESCORE = "NUMLENS_RESCORE"  # set by `--rescore`, to reuse a server's last replies
KERNELS = "NUMLENS_FAST_KERNELS"  # 0 restricts matmuls to torch's public functions


# What transformers and PEFT may load from a folder. A log or a score beside them changes nothing.
LOADED_FILES = """
    config.json generation_config.json adapter_config.json *.index.json *.safetensors
    pytorch_model*.bin adapter_model.bin tokenizer* special_tokens_map.json added_tokens.json
    vocab* merges.txt *.model *.spm *.tiktoken tekken.json bpe.codes chat_template.*
    additional_chat_templates/*
""".split()  # noqa: SIM905


class Files(Settings, frozen=True):
    """What identifies a model's files."""

    source: str
    local: bool
    revision: str  # on the hub or, for a folder, a digest of every byte that may be loaded
    weights: bool  # an untrained model needs none
    adapter: "Files | None" = None

    @classmethod
    def at(cls, source: str, revision: str, weights: bool) -> "Files":
        """Describe a model on the hub by its revision, and a folder by what it holds now."""
        folder = Path(source).expanduser()
        if not folder.is_dir():
            return cls(source, False, revision, weights)
        files = {path for pattern in LOADED_FILES for path in folder.glob(pattern)}
        for index in folder.glob("*.index.json"):  # it may give its shards any name
            with suppress(ValueError, LookupError):  # which the loader will report
                files |= {folder / n for n in json.loads(index.read_bytes())["weight_map"].values()}
        digests = named_digests(folder, filter(Path.is_file, files))
        return cls(source, True, content_digest(digests), weights)


class Served(Settings, frozen=True):
    """What identifies a served model's replies."""

    source: str  # its name on the server
    endpoint: str
    # The user's label for its weights or else, once pinned, the name of its reply series.
    revision: str
    stated: bool
    run: str = ""  # without a stated revision, the id of the run that asks it
    request: dict[str, Any] = msgspec.field(default_factory=dict)  # laid over each body


class ModelSettings(Settings, frozen=True):
    """Settings that affect a model's outputs, beside its files."""

    dtype: str
    # None uses the chat template only for audits and for Yes/No questions.
    chat: bool | None
    untrained_seed: int | None
    drawn_on_gpu: bool = False  # where the same seed gives other untrained weights


class EmptyShard(Exception):
    """A shard was assigned no prompts."""


class EngineCode(Settings, frozen=True):
    """Digests of the code behind a local model's replies, so that a fix there misses the cache."""

    shared: str = ""  # by every kind of request
    by_request: dict[str, str] = msgspec.field(default_factory=dict)  # code specific to one kind
    training: str = ""


class Placement(Settings, frozen=True):
    """Devices, caching and sharding. Changing them triggers no rerun."""

    gpus: int
    offload_above_mb: int | None
    cache: str | None = None  # the reply cache's folder
    code: EngineCode = EngineCode()
    replies: str | None = None  # for a served model, the study's folder of them
    concurrency: int = 8  # requests to a server at once
    shard: tuple[int, int] | None = None  # this job's share, from 0, and the number of shares


class Reading(Settings, frozen=True):
    """The token position that a probe reads, if not the question's last."""

    position: str  # entity or mean
    questions: dict[str, str]  # by attribute


class GenerationSettings(Settings, frozen=True):
    """Prompt format and decoding settings of an audit."""

    chat: bool | None  # None uses the template if there is one, but not for an open sentence
    decoding: str  # of plain prompts. A chat's reply is always free
    max_new_tokens: int
    reasoning: int  # token budget for reasoning


class Reader(Settings, frozen=True):
    """Answer extraction settings of an audit, beside the parsing rules."""

    extract: str | None
    points: bool  # whether the job's model reads the replies that stay unparsed
