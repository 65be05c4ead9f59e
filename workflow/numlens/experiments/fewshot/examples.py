"""Build few-shot prompts: a question after true examples. Takagi et al., §4.1 and Appendix A."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from numlens.config import AnswerFormat
from numlens.data.prompts import NO_UNIT, answer_label, ask, format_number
from numlens.data.splits import name_keys
from numlens.errors import InputError
from numlens.seeding import Hashes, hashes, lottery, stable_hash

# What goes between a question and its answer, and between one example and the next.
LAYOUTS = {"lines": ("\n", "\n\n"), "compact": (" ", " ")}


class Style(NamedTuple):
    layout: str = "lines"  # or compact
    order: str = "random"  # or ascending
    diversity: str = "narrow"  # or wide


ALL_STYLES = [Style(*s) for s in product(LAYOUTS, ("random", "ascending"), ("narrow", "wide"))]


class Example(NamedTuple):
    entity_id: str
    name: str
    value: float  # as the prompt shows it
    key: str  # the normalised name, which namesakes share


@dataclass(frozen=True)
class FewShot:
    """Builds few-shot prompts as rows. Sampling is by hash, so a changed fact changes few."""

    facts: pd.DataFrame
    questions: Mapping[str, str]
    seed: int
    formats: Mapping[str, AnswerFormat] = field(default_factory=dict)

    def by_shots(
        self, attribute: str, count: int, shots: Sequence[int], style: Style, window: int
    ) -> Iterator[dict[str, Any]]:
        """Ask each question after the first k examples of one draw, for each k in `shots`."""
        train, most = _Pool.of(self._train(attribute), self.seed), max(shots)
        for target in self._targets(attribute, count):
            pool = train.without([target])
            if len(pool) < most:
                raise InputError(
                    f"{attribute}: {most} shots need as many training entities, and there are "
                    f"{len(pool)}. Lower `fewshot.shots`."
                )
            label = "examples", attribute, target.entity_id, style.diversity
            if style.diversity == "narrow":
                width = min(max(window, most), len(pool))
                starts = pool.tickets[: len(pool) - width + 1]
                start = lottery(starts, self.seed, *label, "window")[0]
                pool = pool[start : start + width]
            drawn = pool.draw(most, *label)
            for k in shots:
                row = self._row(attribute, target, attribute, drawn[:k], style)
                yield row | {"arm": "shots", "context": target.entity_id}

    def by_arm(
        self,
        attribute: str,
        count: int,
        *,
        examples: str,
        shots: int,
        group: int,
        layout: str,
        swapped: bool = False,
    ) -> Iterator[dict[str, Any]]:
        """Ask each question after examples from the lowest third of values, and from the highest.

        `examples` is the attribute that they state, and `group` questions share a context. With
        `swapped`, a third arm has one arm's names, chosen by hash, with the other's values.
        """
        train = _Pool.of(self._train(examples), self.seed)
        third = len(train) // 3
        thirds = {"low": train[:third], "high": train[-third:]}
        for context, asked in self._groups(self._targets(attribute, count), group).items():
            pools = {arm: pool.without(asked) for arm, pool in thirds.items()}
            k = min(shots, *map(len, pools.values()))
            label = "pull", attribute, examples, context
            drawn = {arm: pool.draw(k, *label, arm) for arm, pool in pools.items()}
            if swapped:
                turn = stable_hash(self.seed, "swap", context) % 2
                names, values = ("low", "high") if turn else ("high", "low")
                both = zip(drawn[names], drawn[values], strict=True)
                drawn[f"{values} values"] = [
                    named._replace(value=other.value) for named, other in both
                ]
            for (arm, shown), target in product(drawn.items(), asked):
                row = self._row(
                    attribute, target, examples, shown, Style(layout, "random", "third")
                )
                yield row | {"arm": arm, "context": context}

    def _groups(self, targets: list[Example], size: int) -> dict[str, list[Example]]:
        """Group questions by context: each joins the first with room, in its hashed order."""
        if size == 1:
            return {target.entity_id: [target] for target in targets}
        names = [f"context {number}" for number in range(-(-len(targets) // size))]
        tickets, groups = hashes(self.seed, names), dict[str, list[Example]]()
        for target in targets:
            drawn = (names[place] for place in lottery(tickets, self.seed, target.entity_id))
            name = next(name for name in drawn if len(groups.get(name, ())) < size)
            groups.setdefault(name, []).append(target)
        return groups

    def _row(
        self,
        attribute: str,
        target: Example,
        example_of: str,
        examples: list[Example],
        style: Style,
    ) -> dict[str, Any]:
        """Return one prompt's row: its `text`, and the true and shown values that measures need."""
        if style.order == "ascending":
            examples = sorted(examples, key=lambda example: example.value)
        joint, separator = LAYOUTS[style.layout]
        blocks = [
            f"Q: {ask(self.questions[example_of], e.name)}{joint}A: {format_number(e.value)}"
            for e in examples
        ]
        question = separator.join([*blocks, f"Q: {ask(self.questions[attribute], target.name)}"])
        label = answer_label(NO_UNIT if examples else self.formats.get(attribute, NO_UNIT))
        return {
            "attribute": attribute,
            "entity_id": target.entity_id,
            "name": target.name,
            "truth": target.value,
            "examples": example_of,
            "shots": len(examples),
            **style._asdict(),
            "example_ids": [example.entity_id for example in examples],
            "example_values": [example.value for example in examples],
            "question_end": len(question),
            "text": question + joint + label,
        }

    def _train(self, attribute: str) -> list[Example]:
        """Return the training entities in value order, one for each name."""
        distinct = {example.key: example for example in self._split(attribute, "train")}
        shown = (e._replace(value=float(format_number(e.value))) for e in distinct.values())
        return sorted(shown, key=lambda example: example.value)

    def _targets(self, attribute: str, count: int) -> list[Example]:
        """Return the entities to ask about: dev's first, and then test's."""
        return [*self._split(attribute, "dev"), *self._split(attribute, "test")][:count]

    def _split(self, attribute: str, split: str) -> list[Example]:
        rows = self.facts[(self.facts["attribute"] == attribute) & (self.facts["split"] == split)]
        columns = rows["entity_id"], rows["name"], rows["value"], name_keys(rows["name"])
        examples = map(Example, *columns)
        return sorted(
            examples, key=lambda e: stable_hash(self.seed, "fewshot", attribute, e.entity_id)
        )


@dataclass(frozen=True)
class _Pool:
    """Examples to draw from, with the hashes of their ids (their tickets) and of their names."""

    examples: np.ndarray
    tickets: Hashes
    names: Hashes
    seed: int

    @classmethod
    def of(cls, examples: Sequence[Example], seed: int) -> "_Pool":
        tickets, names = (
            hashes(seed, [getattr(e, f) for e in examples]) for f in ("entity_id", "key")
        )
        return cls(np.fromiter(examples, object), tickets, names, seed)

    def __len__(self) -> int:
        return len(self.examples)

    def __getitem__(self, rows: Any) -> "_Pool":
        return _Pool(self.examples[rows], self.tickets[rows], self.names[rows], self.seed)

    def without(self, targets: Sequence[Example]) -> "_Pool":
        asked = _Pool.of(targets, self.seed)
        return self[~(np.isin(self.tickets, asked.tickets) | np.isin(self.names, asked.names))]

    def draw(self, count: int, *labels: object) -> list[Example]:
        return list(self.examples[lottery(self.tickets, self.seed, *labels)[:count]])
