"""A model that compares as planted, and reads its edited states along planted directions."""

import msgspec
import numpy as np
import pandas as pd

from numlens.experiments.comparison import edits
from numlens.experiments.comparison.measure import measure_comparison, measure_edits
from numlens.experiments.comparison.prompts import write_comparisons
from numlens.experiments.comparison.run import COLUMNS
from numlens.experiments.comparison.spec import Compared, Edits, Judging
from numlens.store.edits import read_edits
from support.planted import Files, believing, facts_of, save_states
from worlds.base import HIDDEN, axes, judged, nuisance

QUESTION = {"question": "{first} before {second}?", "yes_if_first_is": "smaller"}
QUESTION["opposite"] = {"question": "{first} after {second}?", "yes_if_first_is": "larger"}
ASKED = {"birth_year": msgspec.convert({"question": "{entity}?", "comparison": QUESTION}, Compared)}
JUDGING = Judging("quantile", ("knowledge", "correctness"))


def compares(first, second, asks):
    return 5 + asks * (second - first)


def compared(
    folder, rng, size, *, margin=compares, noise=0.5, stored=1.0, reads="value", edited=True
):
    """`stored` is the gain of what the states hold, and `reads` the direction in use."""
    values = rng.normal(size=sum(size.splits.values()))
    files = Files(folder).write(
        facts=facts_of({"birth_year": (1000 + 50 * values).round()}, size.splits)
    )
    write_comparisons(files, files, attributes=ASKED, pairs=size.pairs, seed=0)
    prompts = files.read("prompts")
    first, second = ((prompts[f"{role}_value"] - 1000) / 50 for role in ("first", "second"))
    prompts["margin"] = margin(first, second, prompts["polarity"]) + rng.normal(
        0, noise, len(prompts)
    )
    believing(files, lambda truths: truths)
    files.write(margins=prompts[["prompt_id", "margin"]].assign(mass=1))

    along, probed = axes(rng, 1)[0], prompts["primary"] & ~prompts["stated"]
    held = {"first": first, "second": second, "answer": 2 * prompts["yes"] - 1}
    index = pd.concat(prompts.loc[probed, ["prompt_id"]].assign(read=read) for read in held)
    signal = stored * np.outer(np.concatenate([own[probed] for own in held.values()]), along)
    # A name's state is the same in every pair, so a probe could learn it by heart.
    names = pd.factorize(
        np.concatenate([prompts.loc[probed, key] for key in ("first_id", "second_id", "pair")])
    )[0]
    count = size.layers if edited else 1
    layers = [signal + nuisance(rng, names.max() + 1, along[None])[names] for _ in range(count + 1)]
    files["activations"] = save_states(folder / "states", index, layers)
    measure_comparison(files, files, judging=JUDGING)
    tables = {name: files.read(name) for name in ("comparison", "comparison_probes")}
    if edited:
        used = {"value": np.tile(along, (count, 1)), "none": np.zeros((count, HIDDEN))}
        used["random"] = rng.normal(0, HIDDEN**-0.5, (count, HIDDEN))
        tables["comparison_edits"] = _edited(files, rng, size, 0.4 * used[reads])
    return judged(folder, "comparison", {("m", ""): tables})


def _edited(files, rng, size, used):
    def respond():
        trials, shifts = read_edits(files["edits"])
        trials = trials[trials["dose"] != 0]
        push = np.sum(shifts[trials["shift"]] * used[trials["layer"]], axis=1)
        push += rng.normal(0, 0.3, len(trials)) * (trials["direction"] != "zero")
        trials = trials.assign(edited=trials["margin"] + trials["polarity"] * push)
        return trials.reindex(columns=[*COLUMNS, "chosen"])

    settings = {"judging": JUDGING, "edits": Edits(size.edited_pairs, size.layers, (-3, -1, 1, 3))}
    files["edits"] = files.folder / "dev"
    edits.plan_dev(files, files, **settings)
    files.write(tried=respond())["edits"] = files.folder / "test"
    edits.plan_test(files, files, **settings, seed=int(rng.integers(2**31)))
    files.write(trials=pd.concat([files.read("scored"), respond()]))
    measure_edits(files, files)
    return files.read("comparison_edits")


def as_published(folder, rng, size):
    """It compares well but always says Yes, and uses the direction that holds the value."""
    return compared(folder, rng, size)


def guessing(folder, rng, size):
    return compared(folder, rng, size, margin=lambda a, *_: 5 + 0 * a, edited=False)


def order_alone(folder, rng, size):
    """It leans to Yes when the second value is the larger, whatever it is asked."""
    return compared(folder, rng, size, margin=lambda a, b, asks: (b - a) * (2 + asks), edited=False)


def one_name(folder, rng, size):
    return compared(folder, rng, size, margin=lambda a, b, asks: asks * b, noise=0.1, edited=False)


def faint_and_unused(folder, rng, size):
    """The states barely hold the values, and no edit matters."""
    return compared(folder, rng, size, stored=0.01, reads="none")


def names_alone(folder, rng, size):
    """The states tell entities apart and hold no value. Each layer reads a random direction."""
    return compared(folder, rng, size, stored=0, reads="random")
