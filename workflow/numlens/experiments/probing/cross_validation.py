"""Cross-validate the probes: predict each entity by probes neither fitted nor chosen on it."""

from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd

from numlens.analysis import training_variance
from numlens.analysis.folds import FOLDS, REPEATS, fold_of
from numlens.analysis.kinds import KINDS
from numlens.analysis.probes import best_probes, readout
from numlens.analysis.threads import in_threads
from numlens.analysis.transforms import Transform, fit_transform
from numlens.arrays import Flags, Floats, Ints
from numlens.experiments.probing.fit import ProbingRun
from numlens.experiments.probing.predictions import HeldOutPredictions
from numlens.experiments.probing.shuffled import COLUMNS, chance_levels
from numlens.seeding import generator


def cross_validated(
    probed: ProbingRun, *, top_pairs: int, shuffles: int, seed: int
) -> HeldOutPredictions:
    """Return out-of-fold predictions for all entities."""
    rows = probed.rows.reset_index(drop=True)
    selected, refitted, chance, predicted = {}, {}, [], np.full((2, len(rows)), np.nan)
    for source in probed.probes:
        validation = _CrossValidation(probed, rows, source)
        predict = partial(validation.predict, top_pairs=top_pairs, shuffles=shuffles, seed=seed)
        repeats, refits, values = zip(*in_threads(predict, range(REPEATS)), strict=True)
        readouts = np.concatenate(repeats, axis=1)
        selected[source], refitted[source] = readouts[:, :, 0], refits[0]
        predicted = np.where(rows["attribute"] == source, values[0], predicted)
        if readouts.size:
            chance += chance_levels(
                source, readouts[:, :, 1:].reshape(len(rows), -1), rows, shuffles
            )
    shuffled, by_entity = (
        pd.DataFrame(chance, columns=COLUMNS),
        rows.assign(scaled=predicted[0], predicted=predicted[1], scored=True),
    )
    return HeldOutPredictions(rows, selected, refitted, shuffled, by_entity)


class _CrossValidation:
    def __init__(self, probed: ProbingRun, rows: pd.DataFrame, source: str) -> None:
        self._states, self._rows, self._source = probed.activations.states, rows, source
        self._probes = probed.probes[source]
        self._is_source = (rows["attribute"] == source).to_numpy()
        self._kind = KINDS[self._probes.kind]

    def predict(
        self, repeat: int, *, top_pairs: int, shuffles: int, seed: int
    ) -> tuple[Floats, Floats, Floats]:
        """Return one repeat's out-of-fold predictions: by its probes, their refits, and the best.

        They are (rows, probes, 1 + shuffles), true labels first; (rows, refits); and (2, rows),
        on the probes' scale and in the unit. Only the first repeat gives the last two.
        """
        rows, folds = self._rows, fold_of(self._rows["entity_id"], seed, repeat)
        chosen = [best_probes(scores, top_pairs) for scores in self._inner_scores(folds)]
        count = min(map(len, chosen))
        # One shuffle serves all folds, as one set of true labels does.
        values = rows["value"].to_numpy()[self._is_source]
        rng = generator(seed, "shuffled", self._source)
        labels = np.vstack([values, rng.permuted(np.tile(values, (shuffles, 1)), axis=1)]).T
        readouts = np.empty((len(rows), count, 1 + shuffles))
        refits = np.zeros((len(rows), training_variance.REFITS))
        by_best = np.full((2, len(rows)), np.nan)
        for fold, best in enumerate(chosen):
            train, held = self._is_source & (folds != fold), folds == fold
            scale = self._scale(train)
            scaled = scale(labels[train[self._is_source]])
            for column, (layer, rank) in enumerate(best[:count]):
                states = self._states(layer, rows)
                paths = self._kind.refit(states[train], scaled, [rank], self._probes.r2.shape[1])
                weights = np.array([path.weights[rank - 1] for path in paths])
                readouts[held, column] = self._zscored(readout(states, weights, np.zeros(1)))[held]
                if repeat == column == 0:
                    predicted = paths[0].predict(states[held])[:, rank - 1]
                    by_best[:, held] = predicted, scale.inverse(predicted)
                    halves = training_variance.halves(rows["entity_id"][train], seed)
                    weights = training_variance.refitted_weights(
                        self._probes, rank, states[train], scaled[:, 0], halves
                    )
                    refits[held] = self._zscored(readout(states, weights, np.zeros(1)))[held]
        return readouts, refits, by_best

    def _inner_scores(self, folds: Ints) -> Floats:
        """Return inner cross-validation scores, (folds, layers, ranks), each without its fold."""
        layers, ranks = self._probes.r2.shape
        scores = np.zeros((FOLDS, layers, ranks))
        rows, folds = self._rows[self._is_source], folds[self._is_source]
        for a, b in combinations(range(FOLDS), 2):
            train = (folds != a) & (folds != b)
            scaled = fit_transform(rows["value"][train], self._probes.transform.kind)(rows["value"])
            for layer in range(layers):
                states = self._states(layer, rows)
                (path,) = self._kind.fit(states[train], scaled[train, None], ranks)
                for outer, inner in ((a, b), (b, a)):
                    errors = path.predict(states[folds == inner]) - scaled[folds == inner, None]
                    scores[outer, layer] -= np.sum(errors**2, axis=0)
                    scores[outer, layer, path.rank :] = np.nan
        return scores

    def _scale(self, train: Flags) -> Transform:
        return fit_transform(self._rows["value"][train], self._probes.transform.kind)

    def _zscored(self, predicted: Floats) -> Floats:
        """Standardise a fold's predictions within each attribute's questions.

        Each fold's probe has an offset and a scale of its own, above all on other questions.
        """
        by_question = pd.DataFrame(predicted).groupby(self._rows["attribute"])
        spread = by_question.transform("std").to_numpy()
        centred = predicted - by_question.transform("mean").to_numpy()
        return np.divide(centred, spread, out=np.zeros_like(centred), where=spread > 1e-12)
