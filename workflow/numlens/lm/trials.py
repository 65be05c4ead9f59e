"""Turn planned trials into deduplicated requests."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import pandas as pd

from numlens.arrays import Floats, Ints
from numlens.lm.interface import Request
from numlens.lm.interventions import Edit
from numlens.store.edits import UNEDITED

Asked = TypeVar("Asked", bound=Request[Any])


def trial_requests(
    trials: pd.DataFrame,
    shifts: Floats,
    unedited: Callable[[Any], tuple[Asked, int]],
    key: str = "text",
) -> tuple[list[Asked], Ints]:
    """Return the requests for rows of layer and shift, and each row's place among them.

    `unedited` gives a row's request without its edit, and the position of the token to edit. Rows
    with the same `key` have the same prompt.
    """
    distinct = trials.drop_duplicates([key, "shift"])
    prompts = distinct.drop_duplicates(key).itertuples()
    encoded = {getattr(row, key): unedited(row) for row in prompts}
    requests = []
    for prompt, layer, shift in distinct[[key, "layer", "shift"]].itertuples(index=False):
        request, position = encoded[prompt]
        edit = None if shift == UNEDITED else Edit(position, layer, shifts[shift])
        requests.append(replace(request, edits=edit))
    return requests, trials.groupby([key, "shift"], sort=False).ngroup().to_numpy()
