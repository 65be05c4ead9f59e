"""Measure how far each edit hands the answer to the donor."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from numlens.analysis.resampling import Bootstrap, Estimate, Resampled, resampled_frame
from numlens.analysis.transforms import fit_scales
from numlens.answers.tables import decoding_summary, with_outputs
from numlens.experiments.interchange.spec import ERASE, LEAST_CEILING, UNEDITED, WHOLE, Design
from numlens.paths import Inputs, Outputs
from numlens.seeding import generator
from numlens.store.tables import read_frame, write_frames

FEWEST_PAIRS = 10
CELL = ["source", "target", "edit", "rank"]
SHOWN = [*CELL, "entity_id", "name", "donor_name", "known", "own", "donors", "answer", "output"]


def measure_interchange(input: Inputs, output: Outputs, *, design: Design, draws: int) -> None:
    trials = _scored(read_frame(input["answers"]), read_frame(input["facts"]), design)
    cells, statistics = [], dict[str, Resampled]()
    for group, rows in _groups(trials):
        # All edits of a pair of attributes get the same resamples, so that they can be compared.
        bootstrap = Bootstrap(rows["entity_id"], draws, generator(design.seed, "interchange"))
        _, ceiling = _coefficients(rows[rows["edit"] == WHOLE], bootstrap)
        for key, part in rows.groupby(CELL, sort=False):
            own, donor = _coefficients(part, bootstrap)
            effect = Resampled.of(lambda kept: 1 - kept, own) if ERASE in key[2:] else donor
            if group == "all":
                statistics[" ".join(map(str, key))] = effect
            cells.append(
                dict(zip(CELL, key, strict=True))
                | {"group": group, **effect.estimate().columns("effect"), "own": own.value}
                | _share(effect, ceiling)
                | {"parsed": part["is_read"].mean(), "n": len(part)}
            )
    table = pd.DataFrame(cells).merge(decoding_summary(trials, CELL), validate="many_to_one")
    write_frames(
        output,
        interchange=table,
        interchange_answers=trials[SHOWN],
        resamples=resampled_frame(statistics),
    )


def _scored(answers: pd.DataFrame, facts: pd.DataFrame, design: Design) -> pd.DataFrame:
    """Return the edited trials beside the `own` and the `donors` answer, also as `…_level`."""
    rows = with_outputs(answers.assign(attribute=answers["target"]), design.formats)
    quantiles = fit_scales(facts, "quantile")
    rows["level"] = rows.groupby("target")["output"].transform(lambda x: quantiles[x.name](x))
    plain = rows[rows["edit"] == UNEDITED].set_index(["source", "target", "entity_id"])
    own = plain[["output", "level"]].set_axis(["own", "own_level"], axis=1)
    donors = plain[["output", "level", "name"]].set_axis(
        ["donors", "donors_level", "donor_name"], axis=1
    )
    rows = rows[rows["edit"] != UNEDITED].join(own, on=["source", "target", "entity_id"])
    rows = rows.join(donors, on=["source", "target", "donor"])
    # A pair with no unedited answer is lost to every edit alike, and so biases none.
    has_both = rows[["own", "donors"]].notna().all(axis=1)
    return rows.assign(is_read=rows["output"].notna().astype(float).where(has_both))


def _groups(trials: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    for _, rows in trials.groupby(["source", "target"], sort=False):
        yield "all", rows
        for group, is_known in (("known", True), ("unknown", False)):
            if (rows["known"] == is_known).any():
                yield group, rows[rows["known"] == is_known]


def _coefficients(rows: pd.DataFrame, bootstrap: Bootstrap) -> tuple[Resampled, Resampled]:
    """Regress the answer on the entity's own and on the donor's, and return both coefficients.

    A plain slope on their difference would give a half to an edit that only destroys the state.
    Donors are as well known as their entities, so each of those groups has its own intercept.
    """
    rows = rows[rows["is_read"] == 1]
    if len(rows) < FEWEST_PAIRS:
        return Resampled(), Resampled()
    levels = rows[["own_level", "donors_level", "level"]]
    centred = (levels - levels.groupby(rows["known"]).transform("mean")).to_numpy(float)
    own, donor = bootstrap.coefficients(rows["entity_id"], centred[:, :2], centred[:, 2])
    return own, donor


def _share(effect: Resampled, ceiling: Resampled) -> dict[str, Any]:
    """Return the columns of an effect over the whole state's, if that is clearly there."""
    has_ceiling = ceiling.estimate().low > LEAST_CEILING
    share = Resampled.of(np.divide, effect, ceiling).estimate() if has_ceiling else Estimate()
    return share.columns("share", "share_")
