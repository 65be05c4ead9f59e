"""A model whose answers read its edited states along planted directions."""

import numpy as np
import pandas as pd

from numlens.config import AnswerFormat
from numlens.experiments.steering import edits
from numlens.experiments.steering.measure import measure_steering
from numlens.experiments.steering.prompts import write_prompts
from numlens.experiments.steering.spec import Design
from numlens.store.edits import UNEDITED, read_edits
from support.planted import Files, facts_of, save_states
from worlds.base import axes, correlated, judged, nuisance, places

CLASSES = {"birth_year": "person", "area": "place", "population": "place"}


def steered(folder, rng, size, reads, *, gain=0.7, spoil=None):
    """`reads(basis, rng)` gives, for a layer, the direction that each attribute's answer follows.

    `spoil(trials, along, noise)` may change the answers, given each edit's size along the value's
    direction.
    """
    count, basis = sum(size.splits.values()), axes(rng, 3)
    values = {"birth_year": rng.normal(size=count)} | correlated(
        rng, count, 0.6, ["area", "population"]
    )
    facts = facts_of({name: (1000 + 20 * own).round() for name, own in values.items()}, size.splits)
    files = Files(folder, directions=folder / "directions").write(facts=facts)
    design = Design(
        entities=size.steered,
        dev_entities=size.steered // 2,
        layers=size.layers,
        doses=(-3, -1, 1, 3),
        classes=CLASSES,
        questions=dict.fromkeys(CLASSES, "{entity}?"),
        formats=dict.fromkeys(CLASSES, AnswerFormat()),
        transform="quantile",
        seed=int(rng.integers(2**31)),
    )
    write_prompts(files, files, classes=CLASSES, questions=design.questions, seed=design.seed)
    index, stored = files.read("prompts"), np.column_stack(list(values.values()))
    person = (index["attribute"] == "birth_year").to_numpy()[:, None] == [True, False, False]
    signal = gain * (stored[places(index)] * person) @ basis
    layers = [signal + nuisance(rng, len(signal), basis) for _ in range(size.layers + 1)]
    files["activations"] = save_states(folder / "states", index, layers)
    used = np.array([reads(basis, rng) for _ in layers])

    def respond():
        trials, shifts = read_edits(files["edits"])
        shifts = np.where(
            (trials["shift"] == UNEDITED).to_numpy()[:, None], 0, shifts[trials["shift"]]
        )
        target = trials["target"].map(list(CLASSES).index).to_numpy()
        push, noise = (
            np.sum(shifts * used[trials["layer"], target], axis=1),
            rng.normal(0, 0.5, len(trials)),
        )
        answers = (1000 + 20 * (0.7 * stored[places(trials), target] + 0.25 * push + noise)).round()
        trials = trials.assign(answer=answers.astype(int).astype(str), finished=True)
        return spoil(trials, np.sum(shifts * basis[target], axis=1), noise) if spoil else trials

    files["edits"] = folder / "dev"
    edits.plan_dev(files, files, design=design)
    files.write(tried=respond())["edits"] = folder / "test"
    edits.plan_test(files, files, design=design)
    files.write(trials=pd.concat([respond(), files.read("tried")]))
    measure_steering(files, files, design=design)
    return judged(folder, "steering", {("m", ""): {"steering": files.read("steering")}})


def as_published(folder, rng, size):
    """Each answer follows its own attribute's direction. PLS mixes in that of a correlated one."""
    return steered(folder, rng, size, lambda basis, _: basis)


def unused(folder, rng, size):
    return steered(folder, rng, size, lambda basis, _: 0 * basis)


def random_direction(folder, rng, size):
    """The states hold no value, and answers follow a random direction at each layer."""
    return steered(folder, rng, size, lambda basis, rng: rng.normal(0, 0.5, basis.shape), gain=0)


def lost_answers(folder, rng, size):
    """An edit moves no answer, and only makes the low ones unreadable."""

    def spoil(trials, along, noise):
        return trials.assign(answer=trials["answer"].mask((noise < 0) & (along > 1.5), "?"))

    return steered(folder, rng, size, lambda basis, _: 0 * basis, spoil=spoil)


def _forced(trials, free, capped=False):
    return trials.assign(mass=0.9, capped=capped, free_answer=free, free_finished=True)


def running_on(folder, rng, size):
    """An edit moves no answer, and only makes digits run on until they are stopped."""

    def spoil(trials, along, noise):
        texts = trials["answer"].mask(along > 1.5, "1000000000")
        return _forced(trials.assign(answer=texts), texts, capped=along > 1.5)

    return steered(folder, rng, size, lambda basis, _: 0 * basis, spoil=spoil)


def rising_either_way(folder, rng, size):
    """Answers rise under both signs of dose, and more under the positive one."""

    def spoil(trials, along, noise):
        risen = trials["answer"].astype(int) + np.where(along > 0, 14, -2) * along
        return trials.assign(answer=risen.round().astype(int).astype(str))

    return steered(folder, rng, size, lambda basis, _: 0 * basis, spoil=spoil)


def moved_only_when_forced(folder, rng, size):
    """Forced answers move with the edit, and those that the model gives freely do not."""
    return steered(
        folder, rng, size, lambda basis, _: basis, spoil=lambda t, *_: _forced(t, "1000")
    )
