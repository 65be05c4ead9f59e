"""Apply, save and load one attribute's probes at every layer and rank."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd

from numlens.analysis.pls import PLSPath
from numlens.analysis.transforms import Transform
from numlens.arrays import Floats, Ints
from numlens.errors import InputError
from numlens.store.activations import Activations
from numlens.store.model_ids import ModelId
from numlens.store.named_arrays import read_arrays, write_arrays
from numlens.store.tables import read_frame

# States are widened to float64 this many at a time, which spares a copy of the whole layer.
BLOCK_ROWS = 384
ARRAYS = ("weights", "intercepts", "ranks", "r2")


class FittedOn(msgspec.Struct, frozen=True):
    """The model and kind of prompt that a probe was fitted on, and is only valid for."""

    model_id: ModelId | None = msgspec.field(default=None, name="maker")  # its key in the file
    question: str | None = None  # with {entity}, which stands alone in the isolated setting
    chat: bool = False
    position: str = "last"


@dataclass(frozen=True, repr=False)
class Probes:
    """Linear readouts of one attribute, on the scale of `transform`."""

    weights: Floats  # (layers + 1, max_rank, hidden), float32
    intercepts: Floats  # (layers + 1, max_rank)
    ranks: Ints  # (layers + 1,) components that each layer supports
    r2: Floats  # (layers + 1, max_rank) on dev; NaN past a layer's rank
    transform: Transform
    fitted_on: FittedOn = field(default_factory=FittedOn)
    kind: str = "pls"

    def __repr__(self) -> str:
        best = [
            f", best at layer {layer} and rank {rank} with dev R² {self.r2[layer, rank - 1]:.2f}"
            for layer, rank in best_probes(self.r2, 1)
        ]
        return f"<{self.kind} probes for {self.fitted_on.question!r}{''.join(best)}>"

    def predict(self, states: Floats, layer: int, ranks: Sequence[int] | None = None) -> Floats:
        """Return (rows, ranks) predictions, on the scale of `transform`.

        Args:
            states: (rows, hidden), of one layer.
            layer: 0 is the embedding's output, and n that of block n.
            ranks: Counted from 1, and by default all.
        """
        if self.fitted_on.model_id:
            self.fitted_on.model_id.require(getattr(states, "model_id", None), "This probe")
        chosen = slice(None) if ranks is None else np.subtract(ranks, 1)
        return readout(states, self.weights[layer, chosen], self.intercepts[layer, chosen])

    def read(self, states: Floats) -> Floats:
        """Return (rows,) values in the attribute's unit, by the probe that did best on dev.

        `states` is (rows, layers + 1, hidden), as `LanguageModel.capture` returns them.
        """
        shape = len(self.weights), self.weights.shape[-1]
        if np.shape(states)[1:] != shape:
            raise InputError(f"These probes read (rows, *{shape}), not {np.shape(states)}.")
        if not (best := best_probes(self.r2, 1)):
            raise InputError("No probe could be fitted to this attribute.")
        layer, rank = best[0]
        return self.transform.inverse(self.predict(states[:, layer], layer, [rank])[:, 0])

    def save(self, path: Path) -> None:
        arrays = {name: getattr(self, name) for name in ARRAYS}
        arrays |= {name: getattr(self.transform, name) for name in ("knots", "levels", "power")}
        arrays["fitted_on"] = msgspec.json.encode(self.fitted_on).decode()
        write_arrays(path, arrays | {"transform": self.transform.kind, "kind": self.kind}, "probes")


def load_probes(path: Path | str) -> Probes:
    """Read a file under `probes/`. `numpy.load` opens it too."""
    saved = read_arrays(Path(path), "probes")
    scale = Transform(
        str(saved["transform"]), saved["knots"], saved["levels"], float(saved["power"])
    )
    if saved["format"] == 1:
        fitted_on = _infer_fitted_on(Path(path).resolve())
    else:
        fitted_on = msgspec.json.decode(str(saved["fitted_on"]), type=FittedOn)
    arrays, kind = {name: saved[name] for name in ARRAYS}, str(saved.get("kind", "pls"))
    return Probes(**arrays, transform=scale, fitted_on=fitted_on, kind=kind)


def _infer_fitted_on(path: Path) -> FittedOn:
    """Infer what a format 1 probe was fitted on, from its study's files."""
    study = (path / "../../../..").resolve()
    folder, facts = (
        study / "activations" / path.parent.parent.name / path.parent.name,
        study / "facts.parquet",
    )
    if not ((folder / "meta.json").exists() and facts.exists()):
        return FittedOn()
    states = Activations(folder)
    rows = states.index.merge(read_frame(facts), on=["entity_id", "attribute"])
    asked = rows.loc[rows["attribute"] == path.stem, ["text", "name"]].to_numpy()
    guesses = dict.fromkeys(text.replace(name, "{entity}") for text, name in asked)
    right = (g for g in guesses if all(g.replace("{entity}", n) == text for text, n in asked))
    return FittedOn(states.model_id, next(right, None), states.meta["chat"])


def collect_probes(paths: Sequence[PLSPath], r2: Sequence[Floats], transform: Transform) -> Probes:
    """Stack one path per layer."""
    weights = np.stack([path.weights.astype(np.float32) for path in paths])
    # Rounding the weights would shift every prediction, so the intercept takes that up.
    intercepts = [
        path.intercepts + (path.weights - rounded) @ path.mean
        for path, rounded in zip(paths, weights, strict=True)
    ]
    ranks = np.array([path.rank for path in paths])
    return Probes(weights, np.stack(intercepts), ranks, np.stack(r2), transform)


def readout(states: Floats, weights: Floats, intercepts: Floats) -> Floats:
    """Apply probes so that equal states get equal predictions.

    A matrix product's rounding depends on row position, and ranking would turn that into a
    correlation with row order. So each distinct state is multiplied once.
    """
    places: dict[bytes, int] = {}
    first = np.array([places.setdefault(row.tobytes(), i) for i, row in enumerate(states)], int)
    distinct, inverse = np.unique(first, return_inverse=True)
    wide, products = weights.T.astype(np.float64), np.empty((len(distinct), len(weights)))
    for start in range(0, len(distinct), BLOCK_ROWS):
        block = slice(start, start + BLOCK_ROWS)
        products[block] = states[distinct[block]].astype(np.float64) @ wide
    return (products + intercepts)[inverse]


def predict_each(probes: Mapping[str, Probes], states: Floats, layer: int) -> dict[str, Floats]:
    """Apply several attributes' probes to the same states, in one product."""
    weights = np.concatenate([fitted.weights[layer] for fitted in probes.values()])
    intercepts = np.concatenate([fitted.intercepts[layer] for fitted in probes.values()])
    parts = np.split(readout(states, weights, intercepts), len(probes), axis=1)
    return dict(zip(probes, parts, strict=True))


def dev_r2(path: PLSPath, states: Floats, values: Floats) -> Floats:
    """Return R² at each rank, and NaN at the ranks that only repeat a lower one."""
    errors = np.sum((path.predict(states) - values[:, None]) ** 2, axis=0)
    total = np.sum((values - values.mean()) ** 2) if np.ptp(values) > 0 else np.nan
    return np.where(np.arange(len(errors)) < path.rank, 1 - errors / total, np.nan)


def best_probes(r2: Floats, count: int) -> list[tuple[int, int]]:
    """Return the best (layer, rank) pairs by dev R², best first. Ranks count from 1."""
    order = np.argsort(-r2, axis=None, kind="stable")[: min(count, np.isfinite(r2).sum())]
    return [(int(place // r2.shape[1]), int(place % r2.shape[1]) + 1) for place in order]


def component_scores(probes: Probes, layer: int, states: Floats) -> Floats:
    """Return (rows, 2): what PLS components 1 and 2 each add to the prediction.

    These are the component scores up to scale and offset, oriented so that positive is larger.
    """
    predicted = probes.predict(states, layer)
    return np.column_stack([predicted[:, 0], predicted[:, :2][:, -1] - predicted[:, 0]])


def best_probe_predictions(
    probes: Probes, activations: Activations, rows: pd.DataFrame, count: int
) -> Floats:
    """Return (rows, count) predictions of the best probes on dev, on the transformed scale."""
    chosen = best_probes(probes.r2, count)
    readouts = np.empty((len(rows), len(chosen)))
    for layer in {layer for layer, _ in chosen}:
        columns = [column for column, (its_layer, _) in enumerate(chosen) if its_layer == layer]
        ranks = [chosen[column][1] for column in columns]
        readouts[:, columns] = probes.predict(activations.states(layer, rows), layer, ranks)
    return readouts
