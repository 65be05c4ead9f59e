"""Compare the verdicts of a sweep's child studies with the base study's."""

import pandas as pd

from numlens.paths import Inputs, Outputs
from numlens.store.tables import read_frame, write_frame

KEY, BASE = ["claim", "model"], "base"
MEASURED = ["measured", "low", "high", "verdict"]


def compare_verdicts(input: Inputs, output: Outputs, *, variants: list[tuple[str, str]]) -> None:
    """Write the `robustness` table. `variants` holds the factor and the name of each child."""
    tables = map(read_frame, [input["claims"], *input["children"]])
    studies = dict(zip([("", BASE), *map(tuple, variants)], tables, strict=True))
    write_frame(output["robustness"], robustness(studies))


def robustness(studies: dict[tuple[str, ...], pd.DataFrame]) -> pd.DataFrame:
    """Return a row for each tested claim, model and variant.

    A verdict has `flipped` if it is not the study's own, and a claim is `fragile` if any has.
    """
    rows = pd.concat(
        claims.assign(factor=factor, variant=name) for (factor, name), claims in studies.items()
    )
    rows = rows[rows["verdict"] != "not tested"]
    base = rows.loc[rows["variant"] == BASE, [*KEY, "verdict"]]
    rows = rows.merge(base, on=KEY, how="left", suffixes=("", "_base"), validate="many_to_one")
    rows["flipped"] = rows["verdict_base"].notna() & (rows["verdict"] != rows["verdict_base"])
    rows["fragile"] = rows.groupby(KEY)["flipped"].transform("any")
    rows = rows.iloc[rows.groupby(KEY, sort=False).ngroup().argsort(kind="stable")]
    return rows[[*KEY, "variant", *MEASURED, "factor", "flipped", "fragile"]]
