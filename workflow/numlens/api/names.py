"""Find the tokens of an entity's name in a prompt."""

import re
from typing import TYPE_CHECKING

from numlens.arrays import Floats
from numlens.errors import InputError
from numlens.lm.interface import Capture

if TYPE_CHECKING:
    from numlens.lm import LanguageModel


def name_positions(model: "LanguageModel", prompt: str, name: str) -> range:
    """Return the positions of the tokens of the name's last mention."""
    if not name or name not in prompt:
        raise InputError(f"The prompt {prompt!r} does not hold the name {name!r}.")
    # "B" is not mentioned by "Born", but a name that is only ever a part of a word is taken there.
    whole = re.finditer(rf"(?<![A-Za-z0-9]){re.escape(name)}(?![A-Za-z0-9])", prompt)
    start = max((mention.start() for mention in whole), default=prompt.rindex(name))
    return model.encode(prompt).span(start, start + len(name))


def states_at(model: "LanguageModel", prompt: str, position: int) -> Floats:
    """Return one token's states, (layers + 1, hidden)."""
    return model.states([Capture(model.encode(prompt).tokens[: position + 1])])[0]
