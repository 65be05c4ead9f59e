"""Capture the states at the names' last tokens, and answer with them swapped or erased."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd

from numlens.arrays import Floats
from numlens.experiments.interchange.spec import ERASE, UNEDITED, WHOLE
from numlens.lm.holding import answer_held
from numlens.lm.interventions import Hold, part_in_subspace
from numlens.lm.running import run_white_box
from numlens.lm.settings import ModelSettings, Placement
from numlens.paths import Inputs, Outputs
from numlens.store.activations import Activations, read_rows
from numlens.store.named_arrays import read_arrays
from numlens.store.tables import read_frame, write_frames


def capture(input: Inputs, output: Outputs, *, model: ModelSettings, placement: Placement) -> None:
    with run_white_box(input["pin"], model, placement) as session:
        session.save_name_states(output["activations"], session.share(read_frame(input["prompts"])))


def answer(input: Inputs, output: Outputs, *, model: ModelSettings, placement: Placement) -> None:
    """Record the answer of each planned trial."""
    row_of = Activations(input["activations"]).index.set_index(["attribute", "entity_id"])["row"]
    with (
        run_white_box(input["pin"], model, placement) as session,
        read_rows(input["activations"]) as read,
    ):
        trials = session.share(read_frame(input["edits"] / "trials.parquet"), by="entity_id")
        parts = []
        for source, rows in trials.groupby("source", sort=False):
            subspaces = read_arrays(input["edits"] / f"{source}.npz", "edits")
            hold = partial(hold_of, subspaces, lambda target, entity: read(row_of[target, entity]))
            parts.append(answer_held(session, rows, hold))
    write_frames(output, "answers", answers=pd.concat(parts))


def hold_of(
    subspaces: dict[str, Any], states: Callable[[str, str], Floats], trial: Any, name: range
) -> Hold | None:
    """Return a trial's edit. `states` gives those of an entity's name in a target's question."""
    if trial.edit == UNEDITED:
        return None
    if trial.edit == ERASE:
        wanted = subspaces["mean"][subspaces["targets"].tolist().index(trial.target)]
    else:
        wanted = states(trial.target, trial.donor)
    shifts = wanted - states(trial.target, trial.entity_id)
    if trial.edit != WHOLE:
        read, write = (subspaces[side][trial.uses, :, : trial.rank] for side in ("read", "write"))
        shifts = part_in_subspace(shifts, read, write)
    return Hold(name[-1], shifts)
