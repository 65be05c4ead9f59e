"""Bootstrap intervals, tests and controls for the probes that were best on dev."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from numlens.analysis.amplification import judge_cells
from numlens.analysis.correlations import mean_defined, p_value, partial_spearman
from numlens.analysis.covariates import design
from numlens.analysis.label_noise import noise_contamination
from numlens.analysis.resampling import Bootstrap, Resampled
from numlens.analysis.significance import holm, partial_p
from numlens.analysis.training_variance import noise_of_the_test, with_training_variance
from numlens.arrays import Floats, Ints
from numlens.experiments.probing.grid import Pair, pair_rows
from numlens.limits import MIN_ENTITIES

Cell = tuple[str, str]


@dataclass(frozen=True)
class ProbeStatistics:
    """The statistics of the selected probes, each with its interval.

    Every statistic shares one bootstrap of the test entities, so differences are paired.
    """

    test: pd.DataFrame  # entity_id, attribute, value
    readouts: Mapping[str, Floats]  # by source: (test rows, selected probes)
    refitted: Mapping[str, Floats]  # by source: (test rows, refits), for training-set variance
    spelled: Mapping[str, Floats]  # by source: (test rows,), the spelling baseline
    bootstrap: Bootstrap
    covariates: pd.DataFrame = field(default_factory=pd.DataFrame)  # indexed by entity_id
    _done: dict[tuple[object, ...], Resampled] = field(default_factory=dict)

    @cached_property
    def pairs(self) -> dict[Cell, Pair]:
        return pair_rows(self.test)

    @cached_property
    def shared(self) -> dict[Cell, Pair]:
        """The pairs of different attributes with enough entities in common."""
        return {c: p for c, p in self.pairs.items() if c[0] != c[1] and len(p.shared_source) > 4}

    @cached_property
    def apparent(self) -> dict[Cell, Resampled]:
        return {cell: self._correlate(cell[0], pair.target) for cell, pair in self.pairs.items()}

    @cached_property
    def partials(self) -> dict[str, dict[Cell, Resampled]]:
        shared = self.shared.items()
        return {
            "fidelity": {
                c: self._correlate(c[0], p.shared_source, self._values[p.shared_target])
                for c, p in shared
            },
            "contamination": {
                c: self._correlate(c[0], p.shared_target, self._values[p.shared_source])
                for c, p in shared
            },
        }

    @cached_property
    def amplified(self) -> dict[Cell, tuple[Resampled, Resampled]]:
        """Each cross-attribute correlation, and the natural one of the same entities."""
        by_cell = {}
        for cell, pair in self.shared.items():
            rows = pair.shared_target
            source, target = self._values[pair.shared_source], self._values[rows]
            natural = self.bootstrap.spearman(self._entities[rows], source, target)
            whole = len(rows) == len(pair.target)
            by_cell[cell] = (
                self.apparent[cell] if whole else self._correlate(cell[0], rows),
                natural,
            )
        return by_cell

    def intervals(self) -> pd.DataFrame:
        """Return intervals and p-values for `cross_attribute`, Holm-corrected within the matrix.

        They describe the probes as fitted, and so leave out training-set variance.
        """
        rows = []
        for cell, pair in self.pairs.items():
            rho, low, high = self._fixed_probe_r(cell[0], pair.target).estimate()
            row: dict[str, Any] = {"source": cell[0], "target": cell[1], "low": low, "high": high}
            row["p"] = float(p_value(rho, len(pair.target)))
            sides = pair.shared_source, pair.shared_target
            for name, (read, held) in (("fidelity", sides), ("contamination", sides[::-1])):
                row |= dict.fromkeys([f"{name}_low", f"{name}_high", f"{name}_p"], np.nan)
                if cell in self.shared and self.readouts[cell[0]].size:
                    bounds = self._fixed_probe_r(cell[0], read, self._values[held]).estimate()
                    row |= {f"{name}_low": bounds.low, f"{name}_high": bounds.high}
                    mean = self.readouts[cell[0]][read].mean(axis=1)
                    row[f"{name}_p"] = partial_p(mean, self._values[read], given=self._values[held])
            rows.append(row)
        table, tests = pd.DataFrame(rows), ["p", "fidelity_p", "contamination_p"]
        if self.bootstrap.share < 1:  # as if on that share of the entities
            table[tests] = 2 * ndtr(ndtri(table[tests] / 2) * np.sqrt(self.bootstrap.share))
        return table.assign(**{f"{p}_holm": holm(table[p]) for p in tests})

    def cells(self) -> pd.DataFrame:
        """Return the cells of `cross_attribute`, from these predictions in place of the grid."""
        rows = []
        for cell, pair in self.pairs.items():
            row = {"source": cell[0], "target": cell[1], "rho": self.apparent[cell].value}
            partials = {
                name: by_cell.get(cell, Resampled()).value
                for name, by_cell in self.partials.items()
            }
            rows.append(
                row | {"n": len(pair.target), **partials, "n_both": len(pair.shared_target)}
            )
        return pd.DataFrame(rows)

    def confounds(self) -> pd.DataFrame:
        """Return each cell's spelling baseline, and the contamination due to label noise."""
        rows = []
        for (source, target), pair in self.pairs.items():
            spelling = partial_spearman(
                self.spelled[source][pair.target], self._values[pair.target]
            )
            noise = np.nan
            if (source, target) in self.shared:
                readouts = self.readouts[source][pair.shared_target]
                held = self._values[pair.shared_source]
                noise = noise_contamination(
                    with_source=mean_defined(partial_spearman(readouts, held)),
                    natural=self.amplified[source, target][1].value,
                )
            rows.append((source, target, spelling, noise))
        return pd.DataFrame(rows, columns=["source", "target", "spelling", "noise_contamination"])

    def against_baselines(self) -> pd.DataFrame:
        """Return the bounds of each probe's r, and that r holding spelling or covariates fixed."""
        rows = []
        for source in self.readouts:
            places = self.pairs[source, source].target
            spelled = self.spelled[source][places]
            rho = self._correlate(source, places, spelled if np.ptp(spelled) else None)
            _, low, high = self.apparent[source, source].estimate()
            beyond = rho.estimate().columns("beyond_spelling", "beyond_spelling_")
            held = self._held(places)
            rho = Resampled() if held is None else self._correlate(source, places, held)
            beyond |= rho.estimate().columns("beyond_covariates", "beyond_covariates_")
            rows.append({"attribute": source, "low": low, "high": high} | beyond)
        return pd.DataFrame(rows)

    def amplification(self, readable: Container[str]) -> pd.DataFrame:
        """Return the probe's r minus the natural r, in the direction of the natural one.

        Only the probes of the `readable` attributes can count.
        """
        strengths, counted = [], []
        for (source, target), pair in self.shared.items():
            sources, targets = pair.shared_source, pair.shared_target
            strengths.append(
                mean_defined(
                    partial_spearman(self.readouts[source][sources], self._values[sources])
                )
            )
            spelling = partial_spearman(self.spelled[source][targets], self._values[targets])
            probe, natural = self.amplified[source, target]
            by_name = abs(spelling) >= abs(probe.value) > abs(natural.value)
            counted.append(source in readable and not by_name)
        probes, naturals = ([both[side] for both in self.amplified.values()] for side in (0, 1))
        cells = pd.DataFrame(list(self.shared), columns=["source", "target"])
        return cells.join(judge_cells(probes, naturals, strengths, counted).table)

    def controlled(self) -> pd.DataFrame:
        """Return fidelity and contamination, holding all other attributes and covariates fixed.

        An attribute is left out of `held` if it would leave too few entities.
        """
        places = self.test.assign(place=np.arange(len(self.test)))
        wide = places.pivot(index="entity_id", columns="attribute", values="place")
        rows = []
        for source, target in self.shared:
            names = [source, target]
            for name in self.readouts:
                if name not in names and len(wide[[*names, name]].dropna()) >= MIN_ENTITIES:
                    names.append(name)
            complete = wide[names].dropna().astype(int)
            row: dict[str, Any] = {"source": source, "target": target}
            for measure, read in (("fidelity", source), ("contamination", target)):
                read_rows, held = complete[read].to_numpy(), complete.drop(columns=read).to_numpy()
                given, covariates = self._values[held], self._held(read_rows)
                given = given if covariates is None else np.hstack([given, covariates])
                given = given[:, 0] if given.shape[1] == 1 else given
                rho = self._fixed_probe_r(source, read_rows, given)
                row |= rho.estimate().columns(measure, f"{measure}_")
            rows.append(
                row | {"n": len(complete), "held": " ".join([*names[2:], *self.covariates])}
            )
        measures = [m + end for m in ("fidelity", "contamination") for end in ("", "_low", "_high")]
        return pd.DataFrame(rows, columns=["source", "target", *measures, "n", "held"])

    def statistics(self) -> dict[str, Resampled]:
        """Return the bootstrapped statistics that verdicts use, by name."""
        cells = list(self.amplified.values())
        clear = holm([p_value(natural.value, natural.n) for _, natural in cells]) < 0.05
        spelled = self.confounds().set_index(["source", "target"])["spelling"]
        signs = {
            cell: np.sign(self.amplified[cell][1].value) for cell in compress(self.amplified, clear)
        }
        statistics = {
            "within": Resampled.mean(abs(r) for (s, t), r in self.apparent.items() if s == t),
            "signs": Resampled.mean(self.amplified[cell][0] * sign for cell, sign in signs.items()),
            "signs by spelling": Resampled.mean(
                Resampled(spelled[cell] * sign) for cell, sign in signs.items()
            ),
        }
        for name, by_cell in (self.partials | {"apparent": self.apparent}).items():
            statistics |= {
                f"{name} {source} {target}": r for (source, target), r in by_cell.items()
            }
        return statistics

    @cached_property
    def _values(self) -> Floats:
        return self.test["value"].to_numpy()

    @cached_property
    def _entities(self) -> np.ndarray:
        return self.test["entity_id"].to_numpy()

    def _held(self, rows: Ints) -> Floats | None:
        """Return the columns that hold these rows' covariates fixed, if any vary among them."""
        columns = design(self.covariates.reindex(self._entities[rows]))
        return columns if columns.size else None

    def _correlate(self, source: str, rows: Ints, given: Floats | None = None) -> Resampled:
        """Return a bootstrapped correlation that includes training-set variance, for verdicts."""
        by_refit = partial_spearman(self.refitted[source][rows], self._values[rows], given)
        rho = self._fixed_probe_r(source, rows, given)
        if np.isnan(rho.value):
            return rho
        noise = noise_of_the_test(self.refitted[source][rows], self._values[rows], given)
        return with_training_variance(rho, by_refit, noise)

    def _fixed_probe_r(self, source: str, rows: Ints, given: Floats | None = None) -> Resampled:
        key = source, rows.tobytes(), None if given is None else given.tobytes()
        if key not in self._done:
            entities, readouts = self._entities[rows], self.readouts[source][rows]
            self._done[key] = self.bootstrap.spearman(entities, readouts, self._values[rows], given)
        return self._done[key]
