"""Find the token that an editor changes, and capture its hidden state."""

from typing import Any

import pandas as pd

from numlens.arrays import Floats
from numlens.lm.interface import Capture
from numlens.lm.local.tokens import Encoded
from numlens.lm.running import WhiteBoxSession


def position_of(prompt: Encoded, row: Any, *, outside: bool) -> int:
    """Return the last token of a row's name or, if `outside`, the token before the name."""
    name = prompt.span(row.start, row.end)
    return name.start - 1 if outside else name[-1]


def states_at(
    session: WhiteBoxSession, rows: pd.DataFrame, layers: list[int], *, outside: bool = False
) -> list[Floats]:
    """Return each row's state at the edited token, of shape (layers, hidden)."""
    captures = []
    for row in rows.itertuples():
        prompt = session.encode(row.text)
        captures.append(Capture(prompt.tokens[: position_of(prompt, row, outside=outside) + 1]))
    batches = session.model.run(captures, "Names")
    states = {place: reply.states[layers] for batch in batches for place, reply in batch}
    return [states[place] for place in range(len(captures))]
