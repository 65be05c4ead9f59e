"""Fit each source's subspaces, and plan the swaps."""

import numpy as np
import pandas as pd

from numlens.analysis.subspaces import fit_subspaces, training_mean
from numlens.data.prompts import with_decoding
from numlens.experiments.interchange.spec import ERASE, RANDOM, SUBSPACE, UNEDITED, WHOLE, Design
from numlens.paths import Inputs, Outputs
from numlens.seeding import generator
from numlens.store.activations import Activations
from numlens.store.named_arrays import write_arrays
from numlens.store.tables import read_frame, write_frame


def plan(input: Inputs, output: Outputs, *, design: Design) -> None:
    """Write `trials.parquet` and, for each source, its subspaces and its targets' mean states."""
    facts, activations = read_frame(input["facts"]), Activations(input["activations"])
    output["edits"].mkdir()
    for source, targets in design.targets.items():
        shuffles = [generator(design.seed, "subspace", source, n) for n in range(design.controls)]
        fitted = fit_subspaces(
            activations,
            facts,
            source,
            transform=design.transform,
            rank=max(design.ranks),
            shuffles=shuffles,
        )
        # Another question's words shift all states alike, so each has a mean of its own.
        means = [training_mean(activations, facts, target) for target in targets]
        saved = fitted | {"mean": np.array(means), "targets": np.array(targets)}
        write_arrays(output["edits"] / f"{source}.npz", saved, "edits")
    trials = plan_trials(
        read_frame(input["prompts"]), read_frame(input["known"]), design, activations.meta["hidden"]
    )
    trials = with_decoding(
        trials, facts, design.answers, about=["target"], cell=["source", "target", "edit"]
    )
    trials["checked"] &= trials["edit"] == SUBSPACE
    write_frame(output["edits"] / "trials.parquet", trials, "edits")


def plan_trials(
    prompts: pd.DataFrame, known: pd.DataFrame, design: Design, hidden: int
) -> pd.DataFrame:
    """Return each prompt under each edit, with its `donor`, and the subspace that it `uses`.

    The donor is the next entity in the draw of which the model knows as much. Subspace 0 is the
    probe's, and the others are shuffled.
    """
    rows = prompts.merge(known[["entity_id", "attribute", "known"]], validate="many_to_one")
    rows = rows.rename(columns={"attribute": "source"})
    alike = rows.groupby(["source", "target", "known"])
    rows["donor"] = alike["entity_id"].transform(lambda entities: np.roll(entities, -1))
    rows["uses"] = 1 + alike.cumcount() % design.controls
    edits = [(UNEDITED, 0), (WHOLE, hidden)]
    edits += [(edit, rank) for edit in (SUBSPACE, RANDOM, ERASE) for rank in sorted(design.ranks)]
    trials = rows[rows["donor"] != rows["entity_id"]].merge(
        pd.DataFrame(edits, columns=["edit", "rank"]), how="cross"
    )
    return trials.assign(uses=trials["uses"].where(trials["edit"] == RANDOM, 0))
