"""Find the token of an entity's name to edit in a prompt."""

from typing import TYPE_CHECKING

from numlens.errors import InputError
from numlens.lm.interface import Tokens

if TYPE_CHECKING:
    from numlens.lm import LanguageModel


def tokens_through_name(model: "LanguageModel", prompt: str, name: str) -> Tokens:
    """Return the prompt's tokens, up to the last one of the name's last mention."""
    if not name or name not in prompt:
        raise InputError(f"The prompt {prompt!r} does not hold the name {name!r}.")
    encoded = model.encode(prompt)
    return encoded.tokens[: encoded.token_before(prompt.rindex(name) + len(name)) + 1]
