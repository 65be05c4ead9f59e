"""States with planted storage."""

from dataclasses import replace

import numpy as np
import pandas as pd

from numlens.experiments.controls.geometry import measure_geometry
from numlens.experiments.probing.correlate import correlate_probes
from numlens.experiments.probing.fit import fit_probes
from numlens.experiments.probing.measure import summarise_probes
from numlens.experiments.probing.natural import correlate_facts
from numlens.experiments.probing.spelling import probe_spelling
from support.planted import Files, facts_of, save_states, telling_nothing
from worlds.base import DRAWS, HIDDEN, axes, correlated, judged

# In each class, the attribute that the paper finds dominant comes first.
FOUR = {"person": ["birth_year", "work_start"], "place": ["population", "area"]}
EIGHT = {"person": [*FOUR["person"], "c"], "place": [*FOUR["place"], "d", "e", "f"]}


def probed(
    folder,
    rng,
    size,
    store,
    *,
    rho=0.6,
    isolated=None,
    classes=FOUR,
    spoil=None,
    geometry=True,
    blur=0.3,
):
    """`store(known, asked, kind)` gives what a prompt's state holds, as {axis: values}.

    `known` lists the class's values as the model knows them, `asked` is the place of the attribute
    in the question, and `kind` counts the classes. `isolated` is the noise without a question,
    and `blur` that of the model's knowledge. `spoil` may change the facts and the states.
    """
    count, basis, parts, signals = sum(size.splits.values()), axes(rng, 16), [], []
    for kind, names in enumerate(classes.values()):
        values = correlated(rng, count, rho, names)
        facts = facts_of(values, size.splits)
        parts.append(facts.assign(entity_id=f"{kind}" + facts["entity_id"]))
        known = [own + rng.normal(0, blur, count) for own in values.values()]
        nuisance = rng.normal(size=(count, 5)) @ rng.normal(0, 0.3, (5, HIDDEN))
        for asked in range(len(names)):
            held = store(known, asked, kind).items()
            signals.append(nuisance + sum(2 * np.outer(own, basis[axis]) for axis, own in held))
    facts, signal = pd.concat(parts, ignore_index=True), np.vstack(signals)
    if spoil:
        spoil(facts, signal, rng)
    of_class = {name: kind for kind, names in classes.items() for name in names}
    tables, resamples = {}, []
    for setting, noise in ({"question": 1} | ({"isolated": isolated} if isolated else {})).items():
        (own := folder / setting).mkdir()
        layers = [gain * signal + rng.normal(0, noise, signal.shape) for gain in (0.5, 1)]
        states = save_states(own / "states", facts[["entity_id", "attribute"]], layers)
        files = Files(own, probes=own / "probes", activations=states)
        files.write(facts=facts, **telling_nothing(facts))
        if not facts["name"].str.startswith("Name").all():
            probe_spelling(files, files, transform="quantile", draws=DRAWS, seed=0)
        fit_probes(files, files, max_rank=4, transform="quantile")
        correlate_probes(files, files, top_pairs=3, permutations=19, seed=0)
        seed = int(rng.integers(2**31))
        summarise_probes(
            files, files, top_pairs=3, top_ranks=2, shuffles=19, draws=DRAWS, seed=seed
        )
        tables["m", setting] = {
            name: files.read(name)
            for name in ("baselines", "amplification", "dev_r2", "cross_attribute")
        }
        resamples.append((("m", setting), files["resamples"]))
        if setting == "question" and geometry:
            correlate_facts(files, files, classes=of_class, draws=DRAWS, seed=seed)
            measure_geometry(files, files, classes=of_class, shuffles=39, seed=seed)
            tables["", ""] = {"natural_correlations": files.read("natural_correlations")}
            tables["m", ""] = {name: files.read(name) for name in ("overlap", "shared_magnitude")}
    return judged(folder, "probing", tables, resamples)


def _apart(known, asked, kind):
    return {5 * kind + place: own for place, own in enumerate(known)}


def as_published(folder, rng, size):
    """Both attributes, and both classes, share one direction. The first attribute dominates."""
    return probed(folder, rng, size, lambda known, *_: {0: known[0] + 0.5 * known[1]}, isolated=2.5)


def reversed_roles(folder, rng, size):
    """A direction for each class, which the second attribute dominates. Names alone read better."""

    def store(known, asked, kind):
        return {kind: 0.5 * known[0] + known[1]}

    return probed(folder, rng, size, store, isolated=0.3)


def only_what_is_asked(folder, rng, size):
    """Each attribute has a direction of its own, and is there only when it is asked for."""
    return probed(folder, rng, size, lambda known, asked, kind: {5 * kind + asked: known[asked]})


def unrelated(folder, rng, size):
    """Nothing correlates, each attribute has its own direction, and a question adds nothing."""
    return probed(folder, rng, size, _apart, rho=0, isolated=1)


def equal_partners(folder, rng, size):
    """The two attributes share a direction equally, so their probes are contaminated alike."""
    return probed(
        folder, rng, size, lambda known, _, kind: {kind: known[0] + known[1]}, geometry=False
    )


def age_feature(folder, rng, size):
    """The states hold the difference of the two values, as an age is that of two years."""
    return probed(folder, rng, size, lambda known, _, kind: {kind: 2 * (known[1] - known[0])})


def empty_states(folder, rng, size):
    return probed(folder, rng, size, lambda *_: {}, geometry=False)


def memorised(folder, rng, size):
    """The states hold the values of train and dev, and nothing of test."""

    def spoil(facts, signal, rng):
        test = np.flatnonzero(facts["split"] == "test")
        signal[test] = signal[rng.permutation(test)]

    return probed(folder, rng, size, _apart, spoil=spoil, geometry=False)


def noisy_birth_years(folder, rng, size):
    """Birth years are mostly wrong outside test, so another attribute's probe reads them better."""

    def spoil(facts, signal, rng):
        wrong = (facts["attribute"] == "birth_year") & (facts["split"] != "test")
        facts.loc[wrong, "value"] += rng.normal(0, 30, wrong.sum())

    return probed(
        folder, rng, size, lambda known, _, kind: {kind: sum(known)}, spoil=spoil, geometry=False
    )


def one_amplified_cell(folder, rng, size):
    """Of 26 cells, one has the target written along the source's direction."""

    def store(known, asked, kind):
        held = {
            5 * kind + place: own * (0.6 if place != asked else 1)
            + rng.normal(0, 1, len(own)) * (place != asked)
            for place, own in enumerate(known)
        }
        return held | ({5: held[5] + 2 * known[1]} if (kind, asked) == (1, 1) else {})

    return probed(folder, rng, size, store, rho=0.4, classes=EIGHT, geometry=False)


def few_entities(folder, rng, size):
    """One direction serves all attributes, but weakly, and each split has 20 entities."""
    few = replace(size, splits=dict.fromkeys(size.splits, 20))
    return probed(folder, rng, few, lambda known, asked, _: {0: 0.4 * known[asked]})


def anticorrelated(folder, rng, size):
    """The second attribute falls as the first rises, and probes tie them the other way."""

    def spoil(facts, signal, rng):
        facts.loc[facts["attribute"].isin(["work_start", "area"]), "value"] *= -1

    return probed(
        folder,
        rng,
        size,
        lambda known, asked, kind: {kind: (1 - 2 * asked) * known[asked]},
        spoil=spoil,
    )


def letters_only(folder, rng, size):
    """The names' letters give both values away, and the states hold nothing but those letters."""

    def spoil(facts, signal, rng):
        entities, names = pd.factorize(facts["entity_id"])
        letters = rng.integers(12, size=(len(names), 8))
        counts = np.eye(12)[letters].sum(axis=1)[entities]
        facts["name"] = np.array(["".join(chr(97 + n) for n in row) for row in letters])[entities]
        facts["value"] = 0.5 * facts["value"] + 0.4 * counts @ rng.normal(size=12)
        signal[:, :12] += 3 * counts

    return probed(folder, rng, size, lambda *_: {}, rho=0, isolated=3, spoil=spoil)


def _with_noisy_labels(facts, signal, rng):
    facts["value"] += rng.normal(0, 0.3, len(facts))


def noisy_labels(folder, rng, size):
    """Each attribute is stored exactly, at a right angle to the other, and its label is noisy."""

    def store(known, asked, kind):
        return {axis: 8 * values for axis, values in _apart(known, asked, kind).items()}

    return probed(folder, rng, size, store, rho=0.7, blur=0, spoil=_with_noisy_labels)


def second_not_stored(folder, rng, size):
    """The model knows nothing of the second attribute, and the labels are noisy."""

    def store(known, asked, kind):
        return {kind: 2 * known[0]}

    return probed(folder, rng, size, store, rho=0.7, blur=0, spoil=_with_noisy_labels)


def random_labels(folder, rng, size):
    """The first attribute's labels are noise, so its probe leans on the second by luck."""

    def store(known, asked, kind):
        return {kind: 3 * known[1]}

    return probed(folder, rng, size, store, rho=0, geometry=False)


def dominant_other(folder, rng, size):
    """Nothing correlates. The first is faint, so its probe leans on the second by luck."""

    def store(known, asked, kind):
        return {2 * kind: 0.5 * known[0], 2 * kind + 1: 3 * known[1]}

    return probed(folder, rng, size, store, rho=0, geometry=False)
