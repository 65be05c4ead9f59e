"""Put the labels that a config gives its attributes into the report's sentences.

A key may be an ordinary word, such as `size`, so it cannot be replaced in finished text. Sentences
are written from tables that hold a placeholder for it instead.
"""

import re
from collections.abc import Iterable, Mapping

import pandas as pd

from numlens.report.sentences import Tables
from numlens.vocabulary import ATTRIBUTE_COLUMNS

PRIVATE_USE = 0xF0000  # the first code point of a plane that no font or language uses


class Names:
    def __init__(self, labels: Mapping[str, str]) -> None:
        self._labels = labels
        self._placeholders = {key: chr(PRIVATE_USE + n) for n, key in enumerate(labels)}
        self._filled = {ord(self._placeholders[key]): label for key, label in labels.items()}

    def with_placeholders(self, tables: Tables) -> Tables:
        """Return the tables to write sentences from. The claims' own texts get the labels."""
        if not self._labels:
            return tables
        claims = self._claims(tables["claims"])
        texts = dict(zip(tables["claims"]["claim"], claims["claim"], strict=True))
        changes = dict.fromkeys(ATTRIBUTE_COLUMNS, self._placeholders) | {"claim": texts}
        return {name: table.replace(changes) for name, table in tables.items()} | {"claims": claims}

    def word(self, text: str) -> str:
        """Return text with labels for its placeholders, and spaces for keys' underscores."""
        return text.replace("_", " ").translate(self._filled)

    def worded(self, sentences: Iterable[str]) -> list[str]:
        return [
            _capitalised(self.word(s)) if ord(s[0]) in self._filled else self.word(s)
            for s in sentences
        ]

    def _claims(self, claims: pd.DataFrame) -> pd.DataFrame:
        rows = claims.to_dict("records")
        for row in rows:
            about = [key for key in row["about"].split() if key in self._labels]
            for column in ("claim", "measure", "reason") if about else ():
                row[column] = self._labelled(row[column], about)
            row["claim"] = _capitalised(row["claim"])
            kind, *words = row["id"].split()
            row["id"] = " ".join([kind, *self._hidden(words)])
            row["about"] = " ".join(self._hidden(row["about"].split()))
        return pd.DataFrame(rows, claims.index, claims.columns)

    def _hidden(self, keys: list[str]) -> list[str]:
        return [self._placeholders.get(key, key) for key in keys]

    def _labelled(self, text: str, keys: list[str]) -> str:
        """Replace the keys that a claim is about, which it writes with spaces."""
        labels = {key.replace("_", " ").lower(): self._labels[key] for key in keys}
        words = "|".join(map(re.escape, sorted(labels, key=len, reverse=True)))
        return re.sub(rf"\b({words})\b", lambda found: labels[found[0].lower()], text, flags=re.I)


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
