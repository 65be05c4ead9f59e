"""What a rule tells a job about its model."""

from pathlib import Path

from numlens.settings import Settings
from numlens.store.digests import checkpoint_digest, weights_digest

KERNELS = "NUMLENS_FAST_KERNELS"  # 0 leaves every product to torch's public functions


class Files(Settings, frozen=True):
    """What identifies a model's files."""

    source: str
    local: bool
    revision: str
    weights: bool  # an untrained model needs none
    content: str | None = None  # a digest of every byte of a local model's large files
    adapter: "Files | None" = None

    @classmethod
    def at(cls, source: str, revision: str, weights: bool) -> "Files":
        """Describe a model on the hub by its revision, and a folder by what it holds now."""
        folder = Path(source).expanduser()
        if not folder.is_dir():
            return cls(source, False, revision, weights)
        return cls(source, True, checkpoint_digest(folder), weights, weights_digest(folder))


class ModelSettings(Settings, frozen=True):
    """What, beside its files, decides a model's outputs."""

    dtype: str
    chat: bool
    untrained_seed: int | None
    chat_for_choices: bool = True  # whether Yes/No questions use a template, if there is one
    drawn_on_gpu: bool = False  # where the same seed gives other untrained weights


class Placement(Settings, frozen=True):
    """Where a model computes, which is no reason to run it again."""

    gpus: int
    offload_above_mb: int | None
    cache: str | None = None  # the reply cache's folder
    engine: str = ""  # a digest of the code behind a reply, so that a fix there misses the cache


class Reading(Settings, frozen=True):
    """Where in a question a probe reads, if not at its end."""

    position: str  # entity or mean
    questions: dict[str, str]  # by attribute


class Manner(Settings, frozen=True):
    """How an audit asks its prompts."""

    chat: bool | None  # None uses the template if there is one, but not for an open sentence
    decoding: str  # of plain prompts. A chat's reply is always free
    max_new_tokens: int
    reasoning: int  # tokens to think in
