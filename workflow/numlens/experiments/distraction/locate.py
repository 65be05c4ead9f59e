"""Effects of activation patching and ablation, as shares of the low and high arms' logit gap."""

import pandas as pd

from numlens.analysis.heads import gaps, head_ranking
from numlens.analysis.resampling import clustered_ratio
from numlens.paths import Inputs, Outputs
from numlens.store.activations import Activations
from numlens.store.tables import read_frame, write_frames

REMOVALS = ("probe's direction", "control directions")


def measure_patches(input: Inputs, output: Outputs) -> None:
    first, second = (_restored(read_frame(input[name])) for name in ("patched", "confirmed"))
    ranking = head_ranking(first, Activations(input["activations"]).layers[-1])
    singles = second[second["trial"].isin(["best", "random"])]
    heads = _effects(singles, ["layer", "head", "trial"]).rename(columns={"trial": "chosen"})
    heads = heads.merge(ranking.assign(rank=range(1, len(ranking) + 1))).sort_values(
        "effect", ascending=False
    )

    # What is left of the difference is the high arm's margin less the low arm's.
    removed = first[first["trial"].isin(REMOVALS)]
    signed = removed["margin"].where(removed["arm"] == "high", -removed["margin"])
    removed = removed.assign(restored=removed["gap"] - 2 * signed)
    together = pd.concat([second[second["trial"].str.endswith(" heads")], removed])
    write_frames(
        output,
        distraction_layers=_effects(first[first["trial"] == "layer"], ["layer", "position"]),
        distraction_heads=heads[
            ["layer", "head", "effect", "low", "high", "n", "chosen", "estimate", "rank"]
        ],
        distraction_causes=_effects(together, ["trial"]).rename(columns={"trial": "intervention"}),
    )


def _restored(trials: pd.DataFrame) -> pd.DataFrame:
    trials = trials[trials["pair"].isin(gaps(trials).index)].astype({"trial": str})
    low = trials[(trials["trial"] == "none") & (trials["arm"] == "low")].set_index("pair")["margin"]
    return trials.assign(
        restored=trials["margin"] - trials["pair"].map(low).astype(float),
        gap=trials["pair"].map(gaps(trials)).astype(float),
        **{
            key: [int(next(iter(places), -1)) for places in trials[f"{key}s"]]
            for key in ("layer", "head")
        },
    )


def _effects(trials: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    rows = [
        (
            *key,
            *clustered_ratio(patched["restored"], patched["gap"], clusters=patched["entity_id"]),
            patched["pair"].nunique(),
        )
        for key, patched in trials.groupby(keys, sort=False)
    ]
    return pd.DataFrame(rows, columns=[*keys, "effect", "low", "high", "n"])
