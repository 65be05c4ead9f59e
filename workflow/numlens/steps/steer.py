"""Steer a name's last token along an attribute's direction, and record the model's answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from numlens.analysis import directions
from numlens.analysis.directions import Direction
from numlens.analysis.steering import slopes
from numlens.analysis.transforms import Transform
from numlens.arrays import Floats
from numlens.data.answers import ANSWER_ENDS
from numlens.data.prompts import direct_prompt
from numlens.data.steering import SteeringPlan, plan_steering
from numlens.lm.requests import Edit, Request
from numlens.seeding import generator
from numlens.steps import Inputs, Outputs
from numlens.steps.parsing import fit_scales
from numlens.steps.running import Running, run_model
from numlens.steps.steering import score_trials
from numlens.storage import FORMAT, read_frame, write_frames

# direction, number among the controls, layer, the direction itself, doses
Sweep = tuple[str, int, int, Direction, Sequence[float]]


@dataclass(frozen=True)
class Steerer:
    running: Running
    questions: Mapping[str, str]
    max_new_tokens: int

    def states(self, attribute: str, entities: pd.DataFrame, layers: list[int]) -> Floats:
        """Return (layers, entities, hidden) at the very token that `trials` edits."""
        encoded = (self._encode(attribute, name) for name in entities["name"])
        requests = [Request(tokens[: place + 1], capture=True) for tokens, place in encoded]
        states = np.empty((len(layers), len(requests), self.running.model.hidden), np.float32)
        for reply in self.running.model.run(requests):
            assert reply.states is not None
            states[:, reply.row] = reply.states[layers]
        return states

    def trials(
        self, source: str, target: str, entities: pd.DataFrame, sweeps: list[Sweep]
    ) -> pd.DataFrame:
        """Ask about `target` under each sweep. Equal requests, such as dose 0, are asked once."""
        rows, requests = [], list[Request]()
        shifts = [
            {dose: direction.shift(dose) for dose in doses} for *_, direction, doses in sweeps
        ]
        for entity, name in entities["name"].items():
            tokens, place = self._encode(target, name)
            unedited = len(requests)
            requests.append(Request(tokens, new_tokens=self.max_new_tokens))
            for (kind, number, layer, *_), vectors in zip(sweeps, shifts, strict=True):
                rows.append((kind, number, layer, entity, name, 0.0, unedited))
                for dose, vector in vectors.items():
                    rows.append((kind, number, layer, entity, name, dose, len(requests)))
                    edit = Edit(place, layer, vector)
                    requests.append(Request(tokens, new_tokens=self.max_new_tokens, edit=edit))
        replies = self.running.model.replies(
            requests, stop=ANSWER_ENDS, label=f"{source} → {target}"
        )
        columns = ["direction", "control", "layer", "entity_id", "name", "dose", "request"]
        table = pd.DataFrame(rows, columns=columns).assign(source=source, target=target)
        answers = pd.DataFrame(self.running.answers(replies, ANSWER_ENDS))
        return table.join(answers, on="request").drop(columns="request")

    def _encode(self, attribute: str, name: str) -> tuple[tuple[int, ...], int]:
        text, end = direct_prompt(self.questions[attribute], name)
        encoded = self.running.to_answer(text)
        return encoded.tokens, encoded.token_before(end)


def steer(
    input: Inputs,
    output: Outputs,
    *,
    model: dict[str, Any],
    placement: dict[str, Any],
    design: dict[str, Any],
) -> None:
    facts = read_frame(input["facts"])
    scales, trials = fit_scales(facts, design["transform"]), []
    sizes = {key: design[key] for key in ("entities", "dev_entities", "seed")}
    output["directions"].mkdir()
    with run_model(input["pin"], model, placement) as running:
        steerer = Steerer(running, design["questions"], design["max_new_tokens"])
        layers = directions.spaced_layers(running.model.layers, design["layers"])
        for source in design["classes"]:
            plan = plan_steering(facts, source, design["classes"], **sizes)
            states, values = (
                steerer.states(source, plan.train, layers),
                scales[source](plan.train[source]),
            )
            fitted = [directions.pls_direction(own, values) for own in states]
            strongest = sorted({min(design["doses"]), max(design["doses"])})
            sweeps: list[Sweep] = [
                ("pls", 0, n, d, strongest) for n, d in zip(layers, fitted, strict=True)
            ]
            tried = steerer.trials(source, source, plan.dev, sweeps).assign(split="dev")
            by_layer = slopes(score_trials(tried, facts, design), ["layer"])
            best = int(by_layer["slope"].fillna(-np.inf).argmax())
            layer = layers[best]

            sweeps = [("pls", 0, layer, fitted[best], design["doses"])]
            sweeps += _half_sweeps(
                steerer, source, plan, layer, scales, design["joint_doses"] or design["doses"]
            )
            rng = generator(design["seed"], "steering controls", source)
            drawn = directions.control_directions(states[best], values, design["controls"], rng)
            controls = [
                ("control", n, layer, d, design["doses"]) for n, (_, d) in enumerate(drawn, 1)
            ]
            for target, entities in plan.report.items():
                own = sweeps + controls * (target == source or design["controls_on_all_targets"])
                trials.append(steerer.trials(source, target, entities, own).assign(split="test"))
            trials.append(tried)

            saved: dict[str, Any] = {
                "format": FORMAT,
                "layer": layer,
                "held": np.array(plan.held, str),
            }
            saved["state_norm"] = np.linalg.norm(states[best], axis=1).mean()
            for kind, _, _, direction, _ in sweeps:
                saved |= {kind: direction.unit, f"{kind}_sd": direction.sd}
            np.savez(output["directions"] / f"{source}.npz", **saved)
    write_frames(output, trials=pd.concat(trials))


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
    (states,), values = (
        steerer.states(source, plan.half, [layer]),
        scales[source](plan.half[source]),
    )
    held = np.column_stack([scales[name](plan.half[name]) for name in plan.held])
    return [
        ("pls_half", 0, layer, directions.pls_direction(states, values), doses),
        ("joint", 0, layer, directions.joint_direction(states, values, held=held), doses),
    ]
