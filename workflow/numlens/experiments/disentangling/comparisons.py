"""Whether an edited value generalises to comparisons, in which no editor is calibrated.

The edited entity is compared with a few near the median. The model's margin is its log-odds that
the edited one has the larger value.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from numlens.analysis.resampling import Bootstrap, Estimate, Resampled
from numlens.analysis.transforms import Transform
from numlens.config import Completion
from numlens.experiments.disentangling.spec import COMPARISON, PARTNERS, UNEDITED
from numlens.seeding import generator


def median_entities(train: pd.DataFrame) -> list[str]:
    """Return the names whose values are nearest the median."""
    distance = (train["value"] - train["value"].median()).abs()
    return train.loc[distance.nsmallest(PARTNERS).index, "name"].tolist()


def comparison_prompt(completion: Completion, partner: str, name: str) -> dict[str, Any]:
    """Return the text with `name` in second place, that name's offsets, and the two next words."""
    before, _, after = completion.text.rstrip().rpartition("{second}")
    before, after = (
        name.join(piece.replace("{first}", partner) for piece in side.split("{second}"))
        for side in (before, after)
    )
    place = {"text": before + name + after, "start": len(before), "end": len(before + name)}
    return place | {"larger": completion.larger, "smaller": completion.smaller}


def carry_over(
    margins: pd.DataFrame, scales: dict[str, Transform], *, draws: int, seed: int
) -> Iterator[dict[str, Any]]:
    """Yield each editor's slope: a requested value's effect on the margin over a believed one's.

    `margins` has the value that the unedited model gives each entity, as `own`. True values
    would flatter the editor, by as much as the model is wrong about them. There is no slope unless
    the unedited margin clearly rises with the belief.
    """
    for source, rows in margins.dropna(subset="own").groupby("source", sort=False):
        bootstrap = Bootstrap(rows["entity_id"], draws, generator(seed, "editing"))
        rows = rows.assign(level=scales[source](rows["value"]))
        real = slope_within(
            rows[rows["method"] == UNEDITED], "level", "margin", "source", bootstrap
        )
        for method, edited in rows[rows["method"] != UNEDITED].groupby("method", sort=False):
            asked, slope = slope_within(edited, "level", "margin", "text", bootstrap), Estimate()
            if real.estimate().low > 0:
                slope = Resampled.of(np.divide, asked, real).estimate()
            yield (
                {"source": source, "target": source, "method": method, "control": COMPARISON}
                | slope.columns("slope")
                | {"unit_slope": np.nan, "size": edited["size"].median()}
                | {"n": edited["entity_id"].nunique()}
            )


def slope_within(
    rows: pd.DataFrame, x: str, y: str, within: str, bootstrap: Bootstrap
) -> Resampled:
    """Return the slope of one column on another, among rows that agree in a third."""
    rows = rows.dropna(subset=[x, y])
    dx, dy = ((rows[c] - rows.groupby(within)[c].transform("mean")).to_numpy(float) for c in (x, y))
    return bootstrap.ratio(rows["entity_id"], dx * dy, dx * dx)
