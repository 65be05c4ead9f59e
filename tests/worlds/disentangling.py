"""A model whose two answers read planted directions of its states, and follow edits as told."""

from types import SimpleNamespace

import numpy as np

from numlens.config import AnswerFormat, Answers
from numlens.experiments.disentangling.spec import Asked, Design
from numlens.store.edits import read_edits
from numlens.store.tables import write_frame
from support.editing import run_disentangling, study_files
from support.planted import facts_of, save_states
from worlds.base import axes, correlated, nuisance, places, year, year_texts

NAMES = ["birth_year", "death_year"]
ASKED = {
    name: Asked("person", name, (f"{name} of {{entity}}?",), AnswerFormat("year"), None)
    for name in NAMES
}


def edited(folder, rng, size, answers, *, shared=False, knows=True):
    """`answers(beliefs, push)` gives both answers, from two (trials, 2) arrays in SDs.

    If the attributes are `shared`, both beliefs are one stored feature and a slip of the tongue.
    The labels are noisy copies of the beliefs.
    """
    count, basis = sum(size.splits.values()), axes(rng, 2)
    stored = beliefs = np.column_stack(list(correlated(rng, count, 0.8, NAMES).values()))
    if shared:
        stored, beliefs = stored * [1, 0], stored[:, [0, 0]] + rng.normal(0, 0.3, (count, 2))
    labels = year(beliefs + rng.normal(0, 0.4, (count, 2)))
    if not knows:
        labels[:, 1] = rng.permutation(labels[:, 1])
    files = study_files(folder, "disentangling")
    files.write(facts=facts_of(dict(zip(NAMES, labels.T, strict=True)), size.splits))

    def said(rows, values):
        picked = values[range(len(rows)), rows["target"].map(NAMES.index)]
        return rows.assign(answer=year_texts(picked + rng.normal(0, 0.1, len(rows))), finished=True)

    def capture(input, output):
        rows = input.read("prompts").query("role == 'train' and is_own")
        index = rows[["entity_id"]].drop_duplicates().assign(part=0)
        states = stored[places(index)] @ basis + nuisance(rng, len(index), basis) + 1
        save_states(output["activations"], index, [states, states])
        write_frame(output["answers"], said(rows, beliefs[places(rows)]))

    def answer(input, output):
        trials, shifts = read_edits(input["edits"])
        push = trials[["multiple"]].to_numpy() * (shifts[trials["shift"], 0, 0] @ basis.T)
        push = push[:, [0, 0]] if shared else push
        write_frame(output["answers"], said(trials, answers(beliefs[places(trials)], push)))

    design = Design(
        entities=2 * size.steered,
        control_entities=5,
        sources=("birth_year",),
        attributes=ASKED,
        answers=Answers(),
        seed=int(rng.integers(2**31)),
    )
    return run_disentangling(files, design, SimpleNamespace(capture=capture, answer=answer))[0]


def following(beliefs, push):
    return beliefs + 0.7 * push


def kept_apart(folder, rng, size):
    return edited(folder, rng, size, following)


def one_feature(folder, rng, size):
    return edited(folder, rng, size, following, shared=True)


def curved_readouts(folder, rng, size):
    """One feature, which one answer follows in proportion, and the other late and then steeply."""

    def answers(beliefs, push):
        return beliefs + np.column_stack([0.7 * push[:, 0], push[:, 1] * np.abs(push[:, 1])])

    return edited(folder, rng, size, answers, shared=True)


def destroyed(folder, rng, size):
    """Any edit ruins both answers, and the more so the larger it is."""

    def answers(beliefs, push):
        damage = np.abs(push).sum(axis=1, keepdims=True).clip(max=1)
        return (1 - damage) * beliefs + damage * rng.normal(1, 1, beliefs.shape)

    return edited(folder, rng, size, answers)


def scrambled(folder, rng, size):
    """The held answers do not follow the request, and are ruined all the same."""

    def answers(beliefs, push):
        held = np.where(push.any(axis=1), rng.permutation(beliefs[:, 1]), beliefs[:, 1])
        return np.column_stack([following(beliefs, push)[:, 0], held])

    return edited(folder, rng, size, answers)


def never_known(folder, rng, size):
    """The held answers stay, and have nothing to do with the truth."""
    return edited(folder, rng, size, following, knows=False)


def silenced(folder, rng, size):
    """One feature, and the second answer cannot be read where a push would move it far."""

    def answers(beliefs, push):
        return np.where(np.abs(push) * [0, 1] > 0.3, np.nan, following(beliefs, push))

    return edited(folder, rng, size, answers, shared=True)
