"""A small and a large model, whose answers and states follow the examples as planted."""

from dataclasses import dataclass

import numpy as np

from numlens.config import AnswerFormat
from numlens.experiments.fewshot.correlations import example_mean
from numlens.experiments.fewshot.measure import measure_answers, measure_states
from numlens.experiments.fewshot.prompts import write_fewshot
from numlens.experiments.fewshot.spec import Design, Pull, Styling
from numlens.experiments.probing.fit import fit_probes
from support.planted import Files, believing, facts_of, save_states
from worlds.base import DRAWS, judged

ATTRIBUTES, SHOTS, LAYERS = ["a", "b"], [0, 1, 2, 4, 8], 4


@dataclass(frozen=True)
class Answerer:
    follows: tuple = (0.5,) * 4  # the examples' weight in the answer, at 1, 2, 4 and 8 shots
    middle: float = 0  # their weight in the states of the intermediate layers
    last: float = 0
    aside: float = 0  # their weight along a direction that has nothing to do with the value
    uses_state: float = 0  # the weight in the answer of the state's own noise
    unreadable: float = 0  # the share of answers lost, of those furthest from the examples


def answered(folder, rng, size, small, large):
    count, formats = sum(size.splits.values()), dict.fromkeys(ATTRIBUTES, AnswerFormat())
    facts = facts_of({a: rng.normal(1000, 30, count).round() for a in ATTRIBUTES}, size.splits)
    shared, seed = Files(folder).write(facts=facts), int(rng.integers(2**31))
    design = Design(
        ATTRIBUTES, dict.fromkeys(ATTRIBUTES, "{entity}?"), size.questions, SHOTS, 16, seed
    )
    write_fewshot(shared, shared, design=design, style=Styling(), pull=Pull(1, 8, ()))
    prompts = shared.read("prompts")
    shown, truth = np.nan_to_num(example_mean(prompts) - 1000), prompts["truth"].to_numpy()
    longest = ((prompts["arm"] == "shots") & (prompts["shots"] == 8)).to_numpy()
    tables, resamples, sized = {}, [], []
    for hidden, (model, own) in enumerate({"m-1b": small, "m-8b": large}.items(), 1):
        (place := folder / model).mkdir()
        quirk, noise, *by_layer = rng.normal(0, 30, (3 + LAYERS, len(prompts)))
        weight = prompts["shots"].map(dict(zip(SHOTS, (0, *own.follows), strict=True))).to_numpy()
        output = truth + weight * shown + own.uses_state * quirk + noise
        texts = np.array([f"{value:.0f}" for value in output], object)
        distance = np.abs(output - 1000 - shown)
        for rows in (longest, (prompts["arm"] != "shots").to_numpy()):
            texts[rows & (distance > np.quantile(distance[rows], 1 - own.unreadable))] = "?"
        carried = [0, *[own.middle] * (LAYERS - 1), own.last]
        layers = [
            np.column_stack([truth + w * shown + quirk + 0.3 * n, *[own.aside * shown] * hidden])[
                longest
            ]
            for w, n in zip(carried, by_layer, strict=True)
        ]
        states = save_states(place / "states", prompts.loc[longest, ["prompt_id"]], layers)
        # The last layer's probe is the best on dev. The other directions hold noise.
        others = rng.normal(0, 30, (hidden, len(facts)))
        layers = [
            np.column_stack([facts["value"] + rng.normal(0, blur, len(facts)), *others])
            for blur in np.linspace(40, 10, LAYERS + 1)
        ]
        questions = save_states(place / "questions", facts[["entity_id", "attribute"]], layers)
        files = Files(
            place, facts=shared["facts"], prompts=shared["prompts"], probes=place / "probes"
        )
        fit_probes(files | {"activations": questions}, files, max_rank=1, transform="identity")
        files |= {"activations": states, "question_states": questions}
        files.write(answers=prompts[["prompt_id"]].assign(answer=texts, finished=True))
        believing(files, lambda truths: truths)
        common = {"formats": formats, "draws": DRAWS, "seed": seed}
        measure_answers(files, files, transform="quantile", **common)
        resamples.append(((model, ""), files["resamples"]))
        files["resamples"] = place / "state_resamples.parquet"
        measure_states(files, files, top_ranks=1, **common)
        resamples.append(((model, ""), files["resamples"]))
        tables[model, ""] = {name: files.read(name) for name in ("fewshot", "pull")}
        sized.append(states)
    return judged(folder, "fewshot", tables, resamples, sized).query("model == 'm-1b'")


def as_published(folder, rng, size):
    small = Answerer((0.1, 0.3, 0.6, 1), middle=1.5, last=0.5)
    return answered(folder, rng, size, small, Answerer((0, 0.1, 0.15, 0.2), middle=1.5, last=0.5))


def the_opposite(folder, rng, size):
    """Distraction falls with shots and grows with size, and states shrink from the examples."""
    small = Answerer((1, 0.6, 0.3, 0), middle=-0.5, uses_state=0.5)
    return answered(folder, rng, size, small, Answerer((2,) * 4, middle=-0.7, uses_state=6))


def last_layer_alone(folder, rng, size):
    """Two equal models, equally distracted at every count, whose last layer alone shows it."""
    both = Answerer((0, 0, 0, 0), last=3)
    return answered(folder, rng, size, both, both)


def rise_and_fall(folder, rng, size):
    """Two equal models, whose distraction peaks at four shots."""
    both = Answerer((0, 1, 3, 0.3), middle=1)
    return answered(folder, rng, size, both, both)


def lost_answers(folder, rng, size):
    """No distraction, but the small model's answers far from the examples are unreadable."""
    return answered(folder, rng, size, Answerer((0,) * 4, unreadable=0.4), Answerer((0,) * 4))


def chance_loading(folder, rng, size):
    """The states hold the examples elsewhere, where a probe has some weight by luck."""
    both = Answerer((0,) * 4, aside=15)
    return answered(folder, rng, size, both, both)
