"""Write the prompts that ask which of two entities has the larger value. El-Shangiti et al."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, product
from typing import Any

import pandas as pd

from numlens.config import Comparing, YesNoQuestion
from numlens.data.prompts import ask, format_number
from numlens.data.splits import name_keys
from numlens.experiments.comparison.spec import ROLES, Compared, Wording
from numlens.paths import Inputs, Outputs
from numlens.seeding import stable_hash
from numlens.store.tables import read_frame, write_frames

SHARES = {"train": 0.6, "dev": 0.2, "test": 0.2}
EXAMPLE_ANSWERS = (True, False, False, True)
WORDING = Wording()

Entity = Any  # a row of the facts
Pair = tuple[Entity, Entity]


def write_comparisons(
    input: Inputs,
    output: Outputs,
    *,
    attributes: dict[str, Compared],
    pairs: int,
    seed: int,
    wordings: Sequence[str] = ("question",),
    wording: Wording = WORDING,
) -> None:
    """Write every wording of every pair."""
    facts = read_frame(input["facts"])
    options: dict[str, Any] = {"pairs": pairs, "seed": seed, "wordings": wordings, "words": wording}
    prompts = pd.DataFrame(
        row
        for name, entry in attributes.items()
        for row in comparison_prompts(
            facts, name, entry.comparison, **options, stating=entry.question
        )
    )
    write_frames(output, "prompts", prompts=prompts.reset_index(names="prompt_id"))


def comparison_prompts(
    facts: pd.DataFrame,
    attribute: str,
    comparison: Comparing,
    *,
    pairs: int,
    seed: int,
    wordings: Sequence[str] = ("question",),
    words: Wording = WORDING,
    stating: str | None = None,
) -> Iterator[dict[str, Any]]:
    """Yield each pair in both orders, which balances the answers. A pair stays within one split.

    Given `stating`, the attribute's question, each test pair is also asked with its values stated.
    """
    pools = _pools(facts[facts["attribute"] == attribute], attribute, seed)
    examples: list[Pair] = []
    if "examples" in wordings:  # these entities are in no other pair
        spared = 2 * len(EXAMPLE_ANSWERS)
        ordered = sorted(pools["train"][:spared], key=lambda entity: entity.value)
        examples = list(zip(ordered[: spared // 2], ordered[spared // 2 :], strict=True))
        pools["train"] = pools["train"][spared:]
    forms = [form for name in wordings for form in _forms(name, comparison, words, examples)]
    for split, share in SHARES.items():
        for number, pair in enumerate(islice(_pairs(pools[split]), round(share * pairs))):
            facts_first = [""]
            if stating and split == "test":
                facts_first.append(
                    _qa_blocks((ask(stating, e.name), format_number(e.value)) for e in pair)
                )
            for stated, form, (first, second) in product(facts_first, forms, (pair, pair[::-1])):
                text, ends = _fill(form["text"], first, second)
                row = {"attribute": attribute, "split": split, "pair": f"{split}-{number}"} | form
                for role, entity in zip(ROLES, (first, second), strict=True):
                    row |= {f"{role}_id": entity.entity_id, f"{role}_value": entity.value}
                    row |= {f"{role}_end": ends[role]}
                yes = form["polarity"] * (second.value - first.value) > 0
                yield row | {
                    "yes": yes,
                    "text": text,
                    "lead": form["lead"] + stated,
                    "stated": bool(stated),
                }


def _forms(
    name: str, comparison: Comparing, words: Wording, examples: list[Pair]
) -> Iterator[dict[str, Any]]:
    """Yield a wording's templates. `polarity` is +1 if a larger second value means Yes."""
    if name == "completion":
        if ending := comparison.completion:  # its two words cover both polarities
            form = {
                "text": ending.text,
                "lead": "",
                "yes_word": ending.larger,
                "no_word": ending.smaller,
            }
            yield form | {"wording": name, "primary": True, "polarity": 1}
        return
    primary, words = (comparison.authors, WORDING) if name == "authors" else (comparison, words)
    if primary is None:
        return
    questions: list[YesNoQuestion] = [primary]
    if primary.opposite and primary.opposite.yes_if_first_is != primary.yes_if_first_is:
        questions.append(primary.opposite)
    for asked in questions:
        polarity, shown = 1 if asked.yes_if_first_is == "smaller" else -1, []
        for rising, yes in zip(
            examples if name == "examples" else (), EXAMPLE_ANSWERS, strict=False
        ):
            if rising[0].value != rising[1].value:
                text, _ = _fill(asked.question, *rising[:: polarity if yes else -polarity])
                shown.append((text, words.yes_word if yes else words.no_word))
        form = {
            "text": asked.question,
            "lead": _qa_blocks(shown),
            "yes_word": words.yes_word,
            "no_word": words.no_word,
        }
        yield form | {"wording": name, "primary": asked is primary, "polarity": polarity}


def _pools(facts: pd.DataFrame, attribute: str, seed: int) -> dict[str, list[Entity]]:
    """Return each split's entities in the order of a hash, with no name in two places."""
    facts, seen, pools = facts.assign(key=name_keys(facts["name"])), set[str](), {}
    for split in SHARES:
        pool = facts[(facts["split"] == split) & ~facts["key"].isin(seen)].drop_duplicates("key")
        seen |= set(pool["key"])
        pools[split] = sorted(
            pool.itertuples(), key=lambda e: stable_hash(seed, "pairs", attribute, e.entity_id)
        )
    return pools


def _pairs(ring: list[Entity]) -> Iterator[Pair]:
    """Pair each entity with the next, then the next but one, and so on, if their values differ.

    So all are used about equally, and losing one entity changes few pairs.
    """
    for step in range(1, len(ring) // 2 + 1):
        for place in range(len(ring) if 2 * step < len(ring) else step):
            first, second = ring[place], ring[(place + step) % len(ring)]
            if first.value != second.value:
                yield first, second


def _qa_blocks(answered: Iterable[tuple[str, str]]) -> str:
    return "".join(f"Q: {question}\nA: {answer}\n\n" for question, answer in answered)


def _fill(template: str, first: Entity, second: Entity) -> tuple[str, dict[str, int]]:
    """Return the text, and the character offset at which each name ends."""
    text, ends, names = "", {}, {"first": first.name, "second": second.name}
    for place, part in enumerate(re.split(r"\{(first|second)\}", template.rstrip())):
        text += names[part] if place % 2 else part
        if place % 2:
            ends[part] = len(text)
    return text, ends
