"""The key and the headers, which come from the environment alone, and reach no file."""

import json
import os
import re
from contextlib import suppress

from numlens.errors import InputError
from numlens.lm.settings import HEADERS, KEY

SHORTEST_SECRET = 8  # characters. A key such as "1234" may well be a part of an honest answer
SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSW|CREDENTIAL|AUTH", re.I)


def headers() -> dict[str, str]:
    """Return the headers of every request."""
    key, own = os.environ.get(KEY, "").strip(), _own_headers()
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{KEY} holds a character that no key has.")
    if own is None:
        raise InputError(f'{HEADERS} must be JSON of names and ASCII texts: {{"api-key": "…"}}.')
    return ({"authorization": f"Bearer {key}"} if key else {}) | own


def redacted_reply(text: str) -> str:
    """Replace the key and the headers' values, unless they are so short as to be an answer."""
    return _redacted(text, {s: name for s, name in _sent().items() if len(s) >= SHORTEST_SECRET})


def redacted_error(text: str) -> str:
    """Replace those, and each variable that is named as a secret, which a function may use."""
    named = {
        value.strip(): name
        for name, value in os.environ.items()
        if SECRET_NAME.search(name) and len(value.strip()) >= SHORTEST_SECRET
    }
    # A header such as a version of 1 is no secret, and would garble every number.
    sent = {secret: name for secret, name in _sent().items() if name == KEY or len(secret) > 3}
    return _redacted(text, named | sent)


def _own_headers() -> dict[str, str] | None:
    with suppress(ValueError, AttributeError):
        own = {
            name.lower(): v.strip()
            for name, v in json.loads(os.environ.get(HEADERS) or "{}").items()
        }
        if all(re.fullmatch(r"[\w-]+:[ -~]*", f"{name}:{own[name]}", re.ASCII) for name in own):
            return own
    return None


def _sent() -> dict[str, str]:
    """Return the name of the variable that holds each secret. One may follow "Bearer"."""
    parts = (
        part for value in (_own_headers() or {}).values() for part in (value, *value.split()[-1:])
    )
    return dict.fromkeys(parts, HEADERS) | {os.environ.get(KEY, "").strip(): KEY}


def _redacted(text: str, secrets: dict[str, str]) -> str:
    """Replace each secret by its name, also if it is JSON-, HTML- or URL-escaped."""

    def spellings(character: str) -> str:
        code = ord(character)
        coded = rf"\\{{1,8}}u00{code:02x}|%(?:25)?{code:02x}|&#0*{code};|&#x0*{code:x};"
        plain = character if character.isalnum() else rf"\\{{0,8}}{re.escape(character)}"
        return f"(?:{plain}|(?i:{coded}))"

    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        text = re.sub("".join(map(spellings, secret)), secrets[secret], text)
    return text
