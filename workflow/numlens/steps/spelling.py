"""The baseline that needs no model: a probe on the letters of the name."""

import pandas as pd

from numlens.analysis.baselines import spelling_readout
from numlens.analysis.resampling import Bootstrap
from numlens.analysis.transforms import fit_scales
from numlens.seeding import generator
from numlens.steps import Inputs, Outputs
from numlens.storage import read_frame, write_frames


def probe_spelling(
    input: Inputs, output: Outputs, *, transform: str, draws: int, seed: int
) -> None:
    facts, rows = read_frame(input["facts"]), []
    scales = fit_scales(facts, transform)
    for attribute, own in facts.groupby("attribute", sort=False):
        train, dev, test = (own[own["split"] == split] for split in ("train", "dev", "test"))
        scale = scales[attribute]
        predicted = spelling_readout(
            (train["name"], scale(train["value"])), (dev["name"], scale(dev["value"])), test["name"]
        )
        bootstrap = Bootstrap(test["entity_id"], draws, generator(seed, "spelling", attribute))
        found = bootstrap.spearman(test["entity_id"], predicted, test["value"].to_numpy())
        rows.append((attribute, *found.estimate(), len(test)))
    write_frames(
        output, spelling=pd.DataFrame(rows, columns=["attribute", "rho", "low", "high", "n"])
    )
