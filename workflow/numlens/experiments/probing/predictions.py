"""Predictions for held-out entities, by the probes that were best on dev."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from numlens.analysis import training_variance
from numlens.analysis.probes import best_probes, readout
from numlens.analysis.threads import in_threads
from numlens.arrays import Floats
from numlens.experiments.probing.fit import ProbingRun
from numlens.experiments.probing.shuffled import shuffled_probes


@dataclass(frozen=True)
class HeldOutPredictions:
    rows: pd.DataFrame  # entity_id, attribute, value
    selected: dict[str, Floats]  # by source: (rows, selected probes)
    refitted: dict[str, Floats]  # by source: (rows, refits of its best probe)
    shuffled: pd.DataFrame  # the shuffled-label baseline, by source and target
    # All the study's rows, with the prediction of the best probe that was not fitted on the entity:
    # `scaled` as it is, and `predicted` in the unit. `scored` marks those that statistics rest on.
    by_entity: pd.DataFrame


def predict_test(
    probed: ProbingRun, *, top_pairs: int, shuffles: int, seed: int
) -> HeldOutPredictions:
    """Return the predictions for the test entities, by the probes as fitted on train."""
    test = probed.split("test")

    def refitted(source: str) -> Floats:
        probes, train = probed.probes[source], probed.split("train", source)
        if not (best := best_probes(probes.r2, 1)):
            return np.zeros((len(test), training_variance.REFITS))
        (layer, rank), halves = best[0], training_variance.halves(train["entity_id"], seed)
        states, values = probed.activations.states(layer, train), probes.transform(train["value"])
        weights = training_variance.refitted_weights(probes, rank, states, values, halves)
        return readout(probed.activations.states(layer, test), weights, np.zeros(1))

    is_test = probed.rows["split"] == "test"
    by_entity = probed.rows.assign(scaled=np.nan, predicted=np.nan, scored=is_test)
    for source, rows in by_entity.query("split != 'train'").groupby("attribute"):
        for scaled in probed.selected(source, rows, 1).T:
            by_entity.loc[rows.index, "scaled"] = scaled
            by_entity.loc[rows.index, "predicted"] = probed.probes[source].transform.inverse(scaled)
    sources = list(probed.probes)
    selected = in_threads(lambda source: probed.selected(source, test, top_pairs), sources)
    return HeldOutPredictions(
        test,
        dict(zip(sources, selected, strict=True)),
        dict(zip(sources, in_threads(refitted, sources), strict=True)),
        shuffled_probes(probed, top_pairs=top_pairs, shuffles=shuffles, seed=seed),
        by_entity,
    )
