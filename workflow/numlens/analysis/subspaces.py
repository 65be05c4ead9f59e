"""The subspace that a PLS probe's components span, at a name's last token in every layer."""

import numpy as np
import pandas as pd

from numlens.analysis.pls import PLSPath, fit_pls_many
from numlens.analysis.transforms import fit_transform
from numlens.arrays import Floats
from numlens.store.activations import Activations


def fit_subspaces(
    activations: Activations,
    facts: pd.DataFrame,
    attribute: str,
    *,
    transform: str,
    rank: int,
    shuffles: list[np.random.Generator] | None = None,
) -> dict[str, Floats]:
    """Fit the components on train: for the true labels, and then for each shuffle of them.

    Returns:
        `read` and `write`, each (1 + shuffles, layers + 1, rank, hidden), and the training `mean`,
        (layers + 1, hidden). A state's part in the subspace is write.T @ read @ (state − mean).
    """
    rows = _training_rows(activations, facts, attribute)
    values = fit_transform(rows["value"], transform)(rows["value"])
    labels = np.column_stack([values, *(rng.permutation(values) for rng in shuffles or ())])
    shape = labels.shape[1], len(activations.layers), rank, activations.meta["hidden"]
    read, write = np.zeros((2, *shape), np.float32)
    for layer in activations.layers:
        states = np.asarray(activations.states(layer, rows))
        for fit, path in enumerate(fit_pls_many(states, labels, rank)):
            read[fit, layer], write[fit, layer] = _components(path, states)
    return {"read": read, "write": write, "mean": training_mean(activations, facts, attribute)}


def training_mean(activations: Activations, facts: pd.DataFrame, attribute: str) -> Floats:
    """Return the mean state of an attribute's training names, (layers + 1, hidden)."""
    rows = _training_rows(activations, facts, attribute)
    states = (activations.states(layer, rows) for layer in activations.layers)
    return np.array([layer.mean(axis=0, dtype=np.float64) for layer in states], np.float32)


def _training_rows(activations: Activations, facts: pd.DataFrame, attribute: str) -> pd.DataFrame:
    """Return an attribute's training facts, each with the `row` of its state."""
    train = facts[(facts["attribute"] == attribute) & (facts["split"] == "train")]
    return train.merge(activations.index[["entity_id", "attribute", "row"]], validate="one_to_one")


def _components(path: PLSPath, states: Floats) -> tuple[Floats, Floats]:
    """Return the rotations and the loadings, each (rank, hidden), for scores of unit length.

    A probe of one more rank adds a multiple of the next rotation, so the path holds them all.
    """
    rotations, centred = np.diff(path.weights, axis=0, prepend=0), states - path.mean
    scores = rotations @ centred.T
    lengths = np.linalg.norm(scores, axis=1, keepdims=True)
    scale = np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 0)
    return scale * rotations, scale * scores @ centred
