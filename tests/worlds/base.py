"""What the worlds share."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from numlens.analysis.judging import judge_claims
from numlens.store.tables import read_frame, write_frame
from numlens.study.catalog import claim_modules

DRAWS, HIDDEN = 300, 24


@dataclass(frozen=True)
class Size:
    splits: dict
    questions: int
    pairs: int
    edited_pairs: int
    steered: int
    layers: int  # that an edit's layer is chosen from


SIZES = {
    "demo": Size({"train": 300, "dev": 100, "test": 150}, 32, 375, 8, 24, 4),
    "paper": Size({"train": 1000, "dev": 1000, "test": 402}, 1000, 5000, 100, 200, 16),
}


def correlated(rng, count, rho, names):
    """Return standard normal values, of which every two correlate at `rho`."""
    shared = rng.normal(size=count)
    return {n: np.sqrt(rho) * shared + np.sqrt(1 - rho) * rng.normal(size=count) for n in names}


def axes(rng, count):
    return np.linalg.qr(rng.normal(size=(HIDDEN, count)))[0].T


def nuisance(rng, count, spared):
    """Return states that hold nothing. As in real models, most of their variance lies elsewhere
    than along the `spared` directions."""
    mixing = rng.normal(0, 0.25, (HIDDEN, HIDDEN))
    return rng.normal(size=(count, HIDDEN)) @ (mixing - 0.7 * mixing @ spared.T @ spared)


def places(rows):
    """Return the numbers of the rows' entities, as `facts_of` names them."""
    return rows["entity_id"].str[1:].astype(int).to_numpy()


def year(sds):
    return np.round(1800 + 50 * sds)


def year_texts(sds):
    return ["no idea" if np.isnan(value) else f" {value:.0f}\n" for value in year(sds)]


def judged(folder, experiment, tables, resamples=(), sized=()):
    """Join each (model, setting)'s tables as a study does, and judge them.

    `tables` maps those keys to frames by name, and `resamples` to the files of their draws.
    """
    joined = {}
    for (model, setting), own in tables.items():
        keys = {key: value for key, value in (("model", model), ("setting", setting)) if value}
        for name, frame in own.items():
            joined.setdefault(name, []).append(frame.assign(**keys))
    inputs = {name: folder / f"{name}.csv" for name in joined}
    for name, parts in joined.items():
        write_frame(inputs[name], pd.concat(parts))
    judge_claims(
        inputs | {"resamples": [path for _, path in resamples], "sized": list(sized)},
        {"claims": folder / "claims.csv"},
        models=list(dict.fromkeys(model for model, _ in tables if model)),
        keys=[key for key, _ in resamples],
        families={model: "m" for model, _ in tables if model},
        pairs=[],
        transform="identity",
        modules=claim_modules([experiment]),
    )
    return read_frame(folder / "claims.csv")
