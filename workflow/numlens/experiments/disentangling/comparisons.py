"""Whether an edited value generalises to comparisons, on which the editor was never trained.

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
from numlens.experiments.disentangling.spec import PARTNERS, UNEDITED
from numlens.seeding import generator

COLUMNS = ["source", "entity_id", "value", "text", "start", "end", "larger", "smaller"]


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

    `margins` has the value that the unedited model gives each entity, as `believed`. True values
    would flatter the editor, by as much as the model is wrong about them. There is no slope unless
    the unedited margin clearly rises with the belief.
    """
    for source, rows in margins.dropna(subset="believed").groupby("source", sort=False):
        bootstrap = Bootstrap(rows["entity_id"], draws, generator(seed, "editing"))
        rows = rows.assign(level=scales[source](rows["value"].fillna(rows["believed"])))
        real = _slope(rows[rows["method"] == UNEDITED], bootstrap, within="source")
        for method, edited in rows[rows["method"] != UNEDITED].groupby("method", sort=False):
            asked, slope = _slope(edited, bootstrap, within="text"), Estimate()
            if real.estimate().low > 0:
                slope = Resampled(asked.value / real.value, asked.draws / real.draws).estimate()
            yield (
                {"source": source, "target": source, "method": method, "control": "comparison"}
                | slope.columns("slope")
                | {"unit_slope": np.nan, "size": edited["size"].median()}
                | {"n": edited["entity_id"].nunique()}
            )


def _slope(rows: pd.DataFrame, bootstrap: Bootstrap, *, within: str) -> Resampled:
    x, y = (rows[c] - rows.groupby(within)[c].transform("mean") for c in ("level", "margin"))
    return bootstrap.ratio(rows["entity_id"], (x * y).to_numpy(float), (x * x).to_numpy(float))
