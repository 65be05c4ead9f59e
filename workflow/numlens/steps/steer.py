"""Fit each attribute's directions, choose their layer, and record the steered answers."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from numlens.analysis import directions
from numlens.analysis.directions import Sweep
from numlens.analysis.steering import slopes
from numlens.analysis.transforms import Transform, fit_scales
from numlens.arrays import Floats
from numlens.data.steering import SteeringPlan, plan_steering
from numlens.seeding import generator
from numlens.steps import Inputs, Outputs
from numlens.steps.running import run_model
from numlens.steps.steerer import Steerer
from numlens.steps.steering import score_trials
from numlens.storage import FORMAT, read_frame, write_frames


def steer(
    input: Inputs,
    output: Outputs,
    *,
    model: dict[str, Any],
    placement: dict[str, Any],
    design: dict[str, Any],
) -> None:
    facts = read_frame(input["facts"])
    output["directions"].mkdir()
    with run_model(input["pin"], model, placement) as running:
        steerer = Steerer(running, design["questions"], design["max_new_tokens"])
        trials = [
            _steer_source(steerer, facts, source, design, output["directions"] / f"{source}.npz")
            for source in design["classes"]
        ]
    write_frames(output, trials=pd.concat(trials))


def _steer_source(
    steerer: Steerer, facts: pd.DataFrame, source: str, design: dict[str, Any], saved: Path
) -> pd.DataFrame:
    """Choose the layer on dev, save the directions there, and return the trials of dev and test."""
    scales, doses = fit_scales(facts, design["transform"]), design["doses"]
    sizes = {key: design[key] for key in ("entities", "dev_entities", "seed")}
    plan = plan_steering(facts, source, design["classes"], **sizes)
    layers = directions.spaced_layers(steerer.running.model.layers, design["layers"])
    states, values = steerer.states(source, plan.train, layers), scales[source](plan.train[source])

    strongest = sorted({min(doses), max(doses)})
    candidates = [
        Sweep("pls", layer, directions.pls_direction(own, values), strongest)
        for layer, own in zip(layers, states, strict=True)
    ]
    tried = steerer.trials(source, source, plan.dev, candidates).assign(split="dev")
    by_layer = slopes(score_trials(tried, facts, design), ["layer"])
    best = int(by_layer["slope"].fillna(-np.inf).argmax())
    layer = layers[best]

    sweeps = [replace(candidates[best], doses=doses)]
    sweeps += _half_sweeps(steerer, source, plan, layer, scales, design["joint_doses"] or doses)
    _save_directions(saved, sweeps, plan.held, states[best])
    rng = generator(design["seed"], "steering controls", source)
    drawn = directions.control_directions(states[best], values, design["controls"], rng)
    controls = [Sweep("control", layer, d, doses, control=n) for n, (_, d) in enumerate(drawn, 1)]
    trials = []
    for target, entities in plan.report.items():
        own = sweeps + controls * (target == source or design["controls_on_all_targets"])
        trials.append(steerer.trials(source, target, entities, own).assign(split="test"))
    return pd.concat([*trials, tried])


def _save_directions(path: Path, sweeps: list[Sweep], held: list[str], states: Floats) -> None:
    saved: dict[str, Any] = {
        "format": FORMAT,
        "layer": sweeps[0].layer,
        "held": np.array(held, str),
    }
    saved["state_norm"] = np.linalg.norm(states, axis=1).mean()
    for sweep in sweeps:
        saved |= {sweep.kind: sweep.direction.unit, f"{sweep.kind}_sd": sweep.direction.sd}
    np.savez(path, **saved)


def _half_sweeps(
    steerer: Steerer,
    source: str,
    plan: SteeringPlan,
    layer: int,
    scales: Mapping[str, Transform],
    doses: list[float],
) -> list[Sweep]:
    """Fit the plain and the joint direction on the same entities, to compare the methods."""
    if not plan.held:
        return []
    (states,) = steerer.states(source, plan.half, [layer])
    values = scales[source](plan.half[source])
    held = np.column_stack([scales[name](plan.half[name]) for name in plan.held])
    return [
        Sweep("pls_half", layer, directions.pls_direction(states, values), doses),
        Sweep("joint", layer, directions.joint_direction(states, values, held=held), doses),
    ]
