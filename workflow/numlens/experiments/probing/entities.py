"""What the probes predict for each entity, and how well they do in each group of entities."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from numlens.analysis.covariates import groups
from numlens.analysis.resampling import Bootstrap, Estimate
from numlens.analysis.transforms import fit_transform
from numlens.limits import MIN_ENTITIES
from numlens.paths import Inputs, Outputs
from numlens.seeding import generator
from numlens.store.tables import read_frame, write_frames

WORST = 10  # of each attribute
KEYS = ["attribute", "entity_id"]
SHOWN = [*KEYS, "name", "split", "scored", "truth", "predicted", "error", "answered", "known"]
SHOWN += ["scaled"]
BY_GROUP = ["attribute", "covariate", "group", "rho", "low", "high", "n", "error"]


def describe_entities(input: Inputs, output: Outputs, *, draws: int, seed: int) -> None:
    """Write a row for each entity, the worst of those, and the probes' r in each group.

    An entity's `error` is how far its prediction lies from the truth, as a share of all the ranks.
    """
    rows = read_frame(input["predicted"]).rename(columns={"value": "truth"})
    share = rows["effective_share"].iloc[0]
    rows["error"] = pd.concat(_rank_errors(part) for _, part in rows.groupby("attribute"))
    if "known" in input:
        answers = read_frame(input["known"]).rename(columns={"output": "answered"})
        answers = answers[[*KEYS, "answered", "known"]]
        rows = rows.merge(answers, how="left", on=KEYS, validate="one_to_one")
    covariates = read_frame(input["covariates"]).set_index("entity_id")
    rows = rows.reindex(columns=SHOWN).join(covariates, on="entity_id")
    scored = rows[rows["scored"]].dropna(subset="predicted")
    bootstrap = Bootstrap(scored["entity_id"], draws, generator(seed, "bootstrap"), share)
    by_group = [
        {"attribute": attribute, "covariate": name} | row
        for attribute, part in scored.groupby("attribute", sort=False)
        for name in [*covariates, *["known"] * ("known" in input)]
        for row in _by_group(part, name, bootstrap)
    ]
    worst = (
        scored.sort_values("error", ascending=False, kind="stable").groupby("attribute").head(WORST)
    )
    write_frames(
        output,
        predictions=rows,
        worst_misses=worst,
        groups=pd.DataFrame(by_group, columns=BY_GROUP),
    )


def _rank_errors(rows: pd.DataFrame) -> pd.Series:
    scale = fit_transform(rows["truth"], "quantile")
    return pd.Series(abs(scale(rows["predicted"]) - scale(rows["truth"])), rows.index)


def _by_group(rows: pd.DataFrame, covariate: str, bootstrap: Bootstrap) -> Iterator[dict[str, Any]]:
    column = rows[covariate]
    names = (
        column.map({True: "known", False: "unknown"}) if covariate == "known" else groups(column)
    )
    for name, part in rows.groupby(names, observed=True):
        rho, error = Estimate(), np.nan
        if len(part) >= MIN_ENTITIES:
            # Not `predicted`, which ties all that lie beyond the training values.
            predicted, truth = part[["scaled", "truth"]].to_numpy(float).T
            rho = bootstrap.spearman(part["entity_id"], predicted, truth).estimate()
            error = part["error"].mean()
        yield {"group": name, **rho.columns("rho"), "n": len(part), "error": error}
