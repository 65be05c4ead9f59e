"""A model whose states hold a value along one direction, and whose answer may read another."""

from types import SimpleNamespace

import numpy as np

from numlens.config import AnswerFormat
from numlens.experiments.interchange.run import hold_of
from numlens.experiments.interchange.spec import Design
from numlens.store.named_arrays import read_arrays
from numlens.store.tables import read_frame
from support.editing import run_interchange, study_files
from support.planted import facts_of, save_states
from worlds.base import axes, nuisance, places, year, year_texts

SOURCE = "birth_year"


def swapped(folder, rng, size, *, reads=0, gains=(2, 1), spoil=None):
    """The states hold the value and an unrelated feature, at these `gains`. The answer `reads` one.

    `spoil(trials, answers)` may change the answers, which are in SDs.
    """
    count, basis = sum(size.splits.values()), axes(rng, 2)
    features = rng.normal(size=(count, 2))
    states = gains * features @ basis + nuisance(rng, count, basis)
    files = study_files(folder, "interchange")
    files.write(
        facts=facts_of({SOURCE: year(features[:, 0] + rng.normal(0, 0.4, count))}, size.splits)
    )

    def capture(input, output):
        index = input.read("prompts")
        save_states(output["activations"], index, [states[places(index)]] * 2)

    def answer(input, output):
        trials = read_frame(input["edits"] / "trials.parquet")
        subspaces, held = (
            read_arrays(input["edits"] / f"{SOURCE}.npz", "edits"),
            states[places(trials)],
        )
        for row, trial in enumerate(trials.itertuples()):
            if hold := hold_of(subspaces, lambda _, e: states[[int(e[1:])] * 2], trial, range(1)):
                held[row] += hold.shifts[0]
        answers = held @ basis[reads] / gains[reads] + rng.normal(0, 0.2, len(trials))
        texts = year_texts(spoil(trials, answers) if spoil else answers)
        output.write(answers=trials.assign(answer=texts, finished=True))

    design = Design(
        pairs=max(60, size.steered),
        ranks=(5,),
        targets={SOURCE: (SOURCE,)},
        questions={SOURCE: "{entity}?"},
        formats={SOURCE: AnswerFormat("year")},
        transform="quantile",
        seed=int(rng.integers(2**31)),
    )
    model = SimpleNamespace(capture=capture, answer=answer)
    return run_interchange(files, design, lambda rows: places(rows) % 3 == 0, model)[0]


def used(folder, rng, size):
    return swapped(folder, rng, size, gains=(0.7, 1))


def unused(folder, rng, size):
    """Probes read the value well, and the answer comes from a faint feature beside it."""
    return swapped(folder, rng, size, reads=1, gains=(2, 0.3))


def any_direction(folder, rng, size):
    """The answer follows the feature that varies most, which any fit of five components holds."""
    return swapped(folder, rng, size, reads=1, gains=(0.1, 8))


def destroyed(folder, rng, size):
    """A swap of the probe's subspace only makes the model guess. A plain slope would be a half."""

    def spoil(trials, answers):
        return np.where(trials["edit"] == "subspace", rng.normal(0, 0.5, len(trials)), answers)

    return swapped(folder, rng, size, spoil=spoil)


def lost_answers(folder, rng, size):
    """After that swap the model guesses, and only a guess like the donor's answer can be read."""

    def spoil(trials, answers):
        guesses = rng.normal(size=len(trials))
        kept = np.where(np.abs(guesses - answers) < 1, guesses, np.nan)
        return np.where(trials["edit"] == "subspace", kept, answers)

    return swapped(folder, rng, size, spoil=spoil)
