"""Make the editors on dev: invert the response matrix, correct the side effects, and calibrate."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from numlens.analysis.patterns import Patterns, damped_inverse, fit_power_law, trimmed_slope
from numlens.arrays import Floats
from numlens.experiments.disentangling.changes import both_ways, in_steps, paired, step_scales
from numlens.experiments.disentangling.prompts import with_known_others
from numlens.experiments.disentangling.responses import LARGEST_CHANGE, TRIED_SIZE, load_patterns
from numlens.experiments.disentangling.spec import CONTROLS, UNEDITED, Design
from numlens.lm.editors import Editor, save_editor
from numlens.paths import Inputs, Outputs
from numlens.seeding import generator
from numlens.store import edits
from numlens.store.tables import read_frame

# The largest edits for a change of one step, over the state: of a guess, and of an editor.
LARGEST_GUESS, LARGEST_SIZE = 0.7, 1
TRIED = (0.3, 1.2)  # multiples of a guess
REQUESTED = (0.2, 1)  # steps from the entity's own answer


@dataclass(frozen=True)
class _Source:
    """An attribute to set, with its class's patterns and their responses on dev."""

    name: str
    names: list[str]  # of the class's attributes
    patterns: Patterns
    slopes: Floats  # (attributes,): of its answer on each pattern
    inverse: Floats  # (attributes, attributes): the weights that move each answer alone

    def guess(self, method: str) -> Floats:
        """Return the shifts that would move the answer by a step, if responses were linear."""
        # The states' covariance with one answer, PLS's first component, is a mix of the patterns.
        mixes = self.inverse if method == "pattern" else self.patterns.covariance
        weights = mixes[self.names.index(self.name)]
        return _scaled(
            self.patterns, self.patterns.combined(weights), weights @ self.slopes, LARGEST_GUESS
        )

    def corrected(self, pairs: pd.DataFrame) -> Floats:
        """Return the guess of `pattern`, less the side effects that it had in these trials."""
        by_target = pairs.groupby("target")[["dose", "change"]]
        effects = pd.Series({name: trimmed_slope(*rows.to_numpy().T) for name, rows in by_target})
        effects = effects.reindex(self.names, fill_value=0)
        guess, own = self.guess("pattern"), effects[self.name]
        correction = effects.mask(effects.index == self.name, 0).to_numpy() @ self.inverse
        # With one shared feature, it would take away the intended effect too.
        if not own > max(0, 2 * correction @ self.slopes):
            return guess
        return _scaled(
            self.patterns, guess - self.patterns.combined(correction), own, LARGEST_GUESS
        )


def plan_guesses(input: Inputs, output: Outputs, *, design: Design) -> None:
    """Plan the trials that show each first guess's side effects."""
    prompts, trials, shifts = _dev_prompts(input), [], list[Floats]()
    for source in _sources(input, design):
        asked = prompts[prompts["target"].isin(source.names)].assign(
            source=source.name, method="pattern"
        )
        trials.append(_at_many_sizes(asked, len(shifts), design))
        shifts.append(source.guess("pattern"))
    edits.write_edits(output["edits"], pd.concat(trials), np.stack(shifts))


def plan_calibration(input: Inputs, output: Outputs, *, design: Design) -> None:
    """Plan the trials that show how far each editor's final shifts move its own answer."""
    prompts, pairs = _dev_prompts(input), _dev_pairs(input, "guesses", design)
    trials, shifts = [], list[Floats]()
    for source in _sources(input, design):
        asked = prompts[prompts["target"] == source.name].assign(source=source.name)
        few = asked[asked["place"] < design.control_entities]
        trials.append(_at_many_sizes(asked.assign(method="pattern"), len(shifts), design))
        trials.append(_at_many_sizes(few.assign(method="pls"), len(shifts) + 1, design))
        shifts += [source.corrected(pairs[pairs["source"] == source.name]), source.guess("pls")]
    edits.write_edits(output["edits"], pd.concat(trials), np.stack(shifts))


def make_editors(input: Inputs, output: Outputs, *, design: Design) -> None:
    """Save the calibrated editors, and plan the trials that judge them."""
    facts, prompts = (
        read_frame(input["facts"]),
        read_frame(input["prompts"]).query("role == 'test'"),
    )
    (tried, shifts), pairs = (
        edits.read_edits(input["tried"]),
        _dev_pairs(input, "calibration", design),
    )
    prompts, trials = with_known_others(prompts, read_frame(input["train"]), facts, design), []
    for source, method, shift in tried[["source", "method", "shift"]].drop_duplicates().to_numpy():
        patterns = load_patterns(input["patterns"], design.of_class(source))
        gain, power = fit_power_law(
            *pairs.loc[pairs["shift"] == shift, ["dose", "change"]].to_numpy().T
        )
        shifts[shift] = _scaled(patterns, shifts[shift], max(gain, 0) ** (1 / power), LARGEST_SIZE)
        editor = _editor(shifts[shift], power, source, facts, design)
        (folder := output["editors"] / source).mkdir(parents=True, exist_ok=True)
        save_editor(folder / f"{method}.npz", editor)
        rows = _judging_prompts(prompts, source, method, design)
        doses = _draws(rows, REQUESTED, design)
        rows = rows.assign(size=patterns.size(editor.shifts) * editor.multiple(doses))
        trials.append(both_ways(rows, shift, dose=doses, multiple=editor.multiple(doses)))
    plain = prompts[prompts["is_own"] | prompts["text"].isin(pd.concat(trials)["text"])]
    trials.append(plain.assign(method=UNEDITED, shift=edits.UNEDITED, dose=0.0, multiple=0.0))
    edits.write_edits(output["edits"], pd.concat(trials), shifts)


def _sources(input: Inputs, design: Design) -> Iterator[_Source]:
    pairs = _dev_pairs(input, "responses", design)
    cells = (
        pairs["change"]
        .clip(-LARGEST_CHANGE, LARGEST_CHANGE)
        .groupby([pairs["source"], pairs["target"]])
    )
    for source in design.sources:
        names = list(design.of_class(source))
        responses, errors = (
            cells.agg(how).unstack().reindex(index=names, columns=names).fillna(0).to_numpy(float)
            for how in ("mean", "sem")
        )
        patterns = load_patterns(input["patterns"], design.of_class(source))
        tried = patterns.weights_of_size(TRIED_SIZE)
        slopes = np.divide(responses[:, names.index(source)], tried, out=0 * tried, where=tried > 0)
        yield _Source(source, names, patterns, slopes, damped_inverse(responses, errors) * tried)


def _dev_prompts(input: Inputs) -> pd.DataFrame:
    return read_frame(input["prompts"]).query("role == 'dev' and is_edited")


def _dev_pairs(input: Inputs, name: str, design: Design) -> pd.DataFrame:
    answers = read_frame(input[name]).query("role == 'dev'")
    scales = step_scales(read_frame(input["facts"]), design)
    return paired(in_steps(answers, scales, design)).dropna(subset="change")


def _scaled(patterns: Patterns, shifts: Floats, effect: float, most: float) -> Floats:
    """Scale shifts to an effect of 1, or to the size `most`. Without an effect they become 0."""
    return shifts / max(effect, patterns.size(shifts) / most) if effect > 0 else 0 * shifts


def _editor(
    shifts: Floats, power: float, source: str, facts: pd.DataFrame, design: Design
) -> Editor:
    asked, train = design.attributes[source], facts[facts["split"] == "train"]
    values = train.loc[train["attribute"] == source, "value"]
    return Editor(
        shifts,
        power,
        **vars(step_scales(facts, design)[source]),
        question=asked.questions[0],
        unit=asked.format.unit or "",
        axis=asked.format.axis or "",
        least=values.min(),
        most=values.max(),
    )


def _judging_prompts(
    prompts: pd.DataFrame, source: str, method: str, design: Design
) -> pd.DataFrame:
    """Select the new wordings of all entities and, of the first few, whatever else is compared."""
    is_new, is_few = prompts["wording"] == "new", prompts["place"] < design.control_entities
    is_about = prompts["target"].isin(design.of_class(source)) & ~prompts["wording"].isin(CONTROLS)
    wanted = prompts["is_edited"] & (is_new | is_few if method == "pattern" else is_new & is_few)
    return prompts[wanted & (is_about | (prompts["target"] == source))].assign(
        source=source, method=method
    )


def _at_many_sizes(prompts: pd.DataFrame, shift: int, design: Design) -> pd.DataFrame:
    doses = _draws(prompts, TRIED, design)
    return both_ways(prompts, shift, dose=doses, multiple=doses)


def _draws(prompts: pd.DataFrame, between: tuple[float, float], design: Design) -> Floats:
    """Draw a dose for each entity, which all its prompts share."""
    return np.array(
        [generator(design.seed, "doses", e).uniform(*between) for e in prompts["entity_id"]]
    )
