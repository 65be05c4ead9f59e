"""Log-odds between two answer words, from the logits of their first tokens."""

from dataclasses import dataclass

import numpy as np

from numlens.lm.interface import Choice
from numlens.lm.local.tokens import Encoder


@dataclass(frozen=True)
class WordPair:
    """First-token ids unique to each of two words, over their spellings."""

    yes: tuple[int, ...]
    no: tuple[int, ...]

    @classmethod
    def of(cls, encoder: Encoder, yes_word: str, no_word: str) -> "WordPair | None":
        """Return None if the first token does not tell the words apart."""
        yes, no = encoder.first_tokens(yes_word), encoder.first_tokens(no_word)
        if not yes - no or not no - yes:
            return None
        return cls(tuple(sorted(yes - no)), tuple(sorted(no - yes)))

    @property
    def choices(self) -> tuple[int, ...]:
        return self.yes + self.no

    def margin(self, reply: Choice) -> float:
        """Return the log-odds of the first word over the second, given a reply to `choices`."""
        yes, no = np.split(reply.logits, [len(self.yes)])
        return float(np.logaddexp.reduce(yes) - np.logaddexp.reduce(no))
