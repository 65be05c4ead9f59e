"""What typed settings are made of. The config's schema is derived from their annotations."""

import difflib
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Any

import msgspec
from msgspec import Meta


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A frozen value whose fields are keys of the config, or of what a rule hands to its job."""


def plain(value: object) -> Any:
    """Return the value as the mappings, lists and scalars of JSON."""
    return msgspec.json.decode(msgspec.json.encode(value))


def unknown_slots(text: str, slots: Sequence[str]) -> Iterator[str]:
    """Word each `{name}` in a template that nothing would fill in. Other braces are text."""
    known = " and ".join(f"{{{slot}}}" for slot in slots)
    for name in dict.fromkeys(re.findall(r"\{\s*[^\W\d]\w*\s*\}", text)):
        if name[1:-1] not in slots:
            yield f"{name} would not be filled in. It can hold {known}."


def suggest(word: object, choices: Iterable[str]) -> str:
    choices = list(choices)
    close = difflib.get_close_matches(str(word), choices, n=1)
    return f"Did you mean `{close[0]}`?" if close else f"The choices are {', '.join(choices)}."


def matching(pattern: str, description: str) -> Meta:
    """Require a text to fit a pattern. The description ends "It must be …" in an error."""
    return Meta(pattern=pattern, description=description)


def other_than(*values: object, since: str) -> Meta:
    """Rule these values out. The reason ends the sentence "It is …" in an error."""
    return Meta(extra_json_schema={"not": {"enum": list(values), "description": since}})


def entry_of(catalog: str) -> Meta:
    return Meta(extra_json_schema={"catalog": catalog})


UNIQUE = Meta(extra_json_schema={"uniqueItems": True})
SOME = Meta(min_length=1)

Text = Annotated[str, SOME]
Name = Annotated[
    str, matching(r"^\w[\w.-]*\Z", "a name made of letters, digits, dots, dashes and underscores")
]
Whole = Annotated[int, Meta(ge=0)]
Count = Annotated[int, Meta(ge=1)]
Several = Annotated[int, Meta(ge=5)]
Selection = Annotated[tuple[str, ...], SOME, UNIQUE]
AttributeName = Annotated[str, entry_of("attribute_catalog")]
Attributes = Annotated[tuple[AttributeName, ...], UNIQUE]
Pairs = Annotated[tuple[Annotated[Attributes, Meta(min_length=2, max_length=2)], ...], UNIQUE]
Dose = Annotated[float, other_than(0, since="always measured and need not be listed")]
Doses = Annotated[tuple[Dose, ...], SOME, UNIQUE]
