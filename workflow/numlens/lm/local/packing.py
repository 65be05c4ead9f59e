"""Merge prompts that share a prefix into trees, so that each shared token is computed once."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from numlens.arrays import Flags, Ints
from numlens.lm.interventions import Intervention
from numlens.lm.local.tasks import UNEDITED, Origin, Task

WINDOWS = ("sliding_window", "window_size", "attention_chunk_size", "attention_window_size")


@dataclass(frozen=True)
class Visibility:
    """A tree's attention mask. Rows are made as needed, as all could take gigabytes."""

    subtree_ends: Ints  # for each node, the first one after its descendants

    def __len__(self) -> int:
        return len(self.subtree_ends)

    def __getitem__(self, rows: Any) -> Flags:
        """Return (rows, nodes), true where the column is the row or one of its ancestors."""
        nodes = np.arange(len(self))
        seeing = nodes[rows, None]
        return (seeing >= nodes) & (seeing < self.subtree_ends)

    @property
    def trunk(self) -> int:
        """How many of the first nodes form one chain, in which each sees all before it."""
        return int(self.subtree_ends.min())


@dataclass
class Tree:
    """Token nodes in depth-first order, and the node at which each task ends."""

    tokens: list[int] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)
    edits: dict[int, list[Intervention]] = field(default_factory=dict)  # by node
    tasks: list[Task] = field(default_factory=list)
    ends: list[int] = field(default_factory=list)

    def pad(self, step: int) -> int:
        """Add padding tokens, which no other sees, up to a multiple of `step`. Return how many."""
        count = -len(self.tokens) % step
        self.tokens += self.tokens[:1] * count
        self.positions += [0] * count
        return count

    def visibility(self) -> Visibility:
        subtree_ends = np.full(len(self.tokens), len(self.tokens))
        path: list[int] = []
        for node, position in enumerate(self.positions):
            subtree_ends[path[position:]] = node
            path[position:] = [node]
        return Visibility(subtree_ends)

    def origins(self) -> list[Origin]:
        """Return each node's prefix id, and the lowest layer edited up to it."""
        texts: dict[tuple[Hashable, int], int] = {}
        path: list[Origin] = [(-1, UNEDITED)]
        origins: list[Origin] = []
        for node, (token, position) in enumerate(zip(self.tokens, self.positions, strict=True)):
            text_before, layer = path[position]
            layer = min([layer, *(edit.layer for edit in self.edits.get(node, ()))])
            origins.append((texts.setdefault((text_before, token), node), layer))
            path[position + 1 :] = origins[-1:]
        return origins


def pass_budget(hidden: int, *, on_cpu: bool) -> int:
    """Return about how many tokens a pass takes.

    Attention over a tree is quadratic, and wider models can afford more of it.
    """
    return max(512, hidden // 2) if on_cpu else 2048


def config_obstacle(config: Any) -> str | None:
    """Return why a model's config rules packing out. A short check would pass a long window."""
    if any(getattr(config, name, None) for name in WINDOWS):
        return "it attends within a window"
    if getattr(config, "alibi", False) or getattr(getattr(config, "attn_config", 0), "alibi", 0):
        return "it uses ALiBi"
    if rotary_thresholds(config):
        return "its rotary factors depend on the longest prompt of a pass"
    return None


def rotary_thresholds(config: Any) -> list[int]:
    """Return the lengths above which a whole pass gets other rotary factors, as under LongRoPE."""
    rotary = getattr(config, "rope_parameters", None) or {}
    kinds = [rotary, *(part for part in rotary.values() if isinstance(part, dict))]
    switching = (
        kind for kind in kinds if kind.get("rope_type") == "longrope" or "long_mscale" in kind
    )
    return [kind["original_max_position_embeddings"] for kind in switching]


def pack(tasks: Sequence[Task], budget: int) -> Iterator[Tree]:
    """Yield trees of about `budget` nodes that together hold every task."""
    tree, path = Tree(), list[int]()
    previous: tuple[int, ...] = ()
    for key, task in sorted(zip(_keys(tasks), tasks, strict=True), key=lambda pair: pair[0]):
        shared, size = _shared_length(previous, key), len(tree.tokens)
        # A cut recomputes the shared prefix, so a full tree grows a while to find a short one.
        full = size >= 2 * (budget + shared) or (size >= budget and shared <= budget // 16)
        if (full and shared < len(key)) or len(tree.tasks) >= 4 * budget:
            yield tree
            tree, shared, size = Tree(), 0, 0
        path[shared:] = range(size, size + len(key) - shared)
        tree.tokens += task.tokens[shared:]
        tree.positions += range(shared, len(key))
        tree.edits |= {path[place]: edits for place, edits in task.edits_by_position().items()}
        tree.tasks.append(task)
        tree.ends.append(path[-1])
        previous = key
    if tree.tasks:
        yield tree


def _keys(tasks: Sequence[Task]) -> list[tuple[int, ...]]:
    """Give an edited token an id of its own, so that only the same edit can share its node."""
    edited: dict[Hashable, int] = {}
    keys = []
    for task in tasks:
        tokens = task.tokens
        for place, edits in task.edits_by_position().items():
            identity = tokens[place], *(edit.identity() for edit in edits)
            marker = edited.setdefault(identity, -1 - len(edited))
            tokens = (*tokens[:place], marker, *tokens[place + 1 :])
        keys.append(tokens)
    return keys


def _shared_length(a: tuple[int, ...], b: tuple[int, ...]) -> int:
    differing = (i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y)
    return next(differing, min(len(a), len(b)))
