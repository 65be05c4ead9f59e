"""Fit steering directions, and plan their trials: every layer on dev, the best on test."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from numlens.analysis import directions
from numlens.analysis.directions import Sweep
from numlens.analysis.layer_search import LayerSearch, best_layer
from numlens.analysis.transforms import Transform, fit_scales
from numlens.analysis.trials import Case, plan_trials
from numlens.arrays import Floats
from numlens.config import Answers
from numlens.data.prompts import with_decoding
from numlens.experiments.steering.prompts import SteeringPlan, asking, plan_steering
from numlens.experiments.steering.slopes import score_trials, slopes
from numlens.experiments.steering.spec import Design
from numlens.paths import Inputs, Outputs
from numlens.seeding import generator
from numlens.store.activations import Activations
from numlens.store.edits import write_edits
from numlens.store.named_arrays import write_arrays
from numlens.store.tables import read_frame


@dataclass(frozen=True)
class _Source:
    """One steered attribute."""

    name: str
    plan: SteeringPlan
    design: Design
    activations: Activations
    scales: dict[str, Transform]

    def states(self, layer: int) -> Floats:
        """Return the training entities' states."""
        index = self.activations.index
        rows = index[index["attribute"] == self.name].set_index("entity_id")
        return self.activations.states(layer, rows.loc[self.plan.train.index])

    def search(self) -> LayerSearch:
        return LayerSearch(
            self.states,
            self.scales[self.name](self.plan.train[self.name]),
            directions.spaced_layers(self.activations.layers[-1], self.design.layers),
            self.design.doses,
        )

    def prompts(self, entities: pd.DataFrame, target: str, split: str) -> pd.DataFrame:
        asked = asking(entities, self.design.questions[target], self.design.formats[target])
        return asked.assign(source=self.name, target=target, split=split)


def plan_dev(input: Inputs, output: Outputs, *, design: Design) -> None:
    """Write the trials that try every layer on dev, at the strongest dose of each sign."""
    cases: list[Case] = [
        (source.prompts(source.plan.dev, source.name, "dev"), source.search().on_dev())
        for source in _sources(input, design)
    ]
    _write(input, output, cases, Answers(design.answers.decoding, checked=0))


def plan_test(input: Inputs, output: Outputs, *, design: Design) -> None:
    """Plan the test trials and save the directions, at the layer of best worst-case dev slope."""
    tried = score_trials(read_frame(input["tried"]), read_frame(input["facts"]), design)
    cases = list[Case]()
    output["directions"].mkdir()
    for source in _sources(input, design):
        layer = best_layer(slopes(tried[tried["source"] == source.name], ["layer"]), "worst_low")
        search = source.search()
        sweeps = [search.at(layer)]
        _save(output["directions"] / f"{source.name}.npz", sweeps[0], search.states(layer))
        rng = generator(design.seed, "steering controls", source.name)
        controls = [
            replace(s, kind="control") for s in search.controls(layer, design.controls, rng)
        ]
        for target, entities in source.plan.report.items():
            controlled = target == source.name or design.controls_on_all_targets
            cases.append(
                (
                    source.prompts(entities, target, "test"),
                    sweeps + controls if controlled else sweeps,
                )
            )
    _write(input, output, cases, design.answers)


def _write(input: Inputs, output: Outputs, cases: list[Case], answers: Answers) -> None:
    trials, shifts = plan_trials(cases)
    facts, cell = read_frame(input["facts"]), ["source", "target", "direction"]
    trials = with_decoding(trials, facts, answers, about=["target"], cell=cell)
    trials["checked"] &= trials["direction"] == "pls"
    write_edits(output["edits"], trials, shifts)


def _sources(input: Inputs, design: Design) -> Iterator[_Source]:
    facts, activations = read_frame(input["facts"]), Activations(input["activations"])
    scales = fit_scales(facts, design.transform)
    sizes = {"entities": design.entities, "dev_entities": design.dev_entities}
    for name in design.classes:
        plan = plan_steering(facts, name, design.classes, **sizes, seed=design.seed)
        yield _Source(name, plan, design, activations, scales)


def _save(path: Path, sweep: Sweep, states: Floats) -> None:
    saved = {"layer": sweep.layer, "pls": sweep.direction.unit, "pls_sd": sweep.direction.sd}
    write_arrays(path, saved | {"state_norm": np.linalg.norm(states, axis=1).mean()}, "directions")
