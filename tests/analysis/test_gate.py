"""The gate on planted models, whose pull is known, at 200 prompts."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from numlens.analysis.gate import ERROR, gate_bounds, mean_lower_bound, mean_upper_bound
from worlds.gate import (
    ENTITIES,
    KINDS,
    PROMPTS,
    copies_some_arms,
    copies_some_prompts,
    gives_junk_too,
    pull_bounds,
)

AUDITS = 300


def verdict(pulls, limit, kinds, entities=ENTITIES):
    pulls = pd.Series(pulls)
    if mean_lower_bound(pulls, entities, ERROR / kinds) > limit:
        return "failed"
    return "passed" if mean_upper_bound(pulls, entities) < limit else "undetermined"


def shares(rng, model, pull, limit, kinds):
    verdicts = pd.Series(verdict(model(rng, pull), limit, kinds) for _ in range(AUDITS))
    return {name: verdicts.eq(name).mean() for name in ("passed", "failed")}


def chance(share):
    """Return two standard errors of a share of the audits."""
    return 2 * np.sqrt(share * (1 - share) / AUDITS)


# With so much junk, 200 prompts are too few for nine in ten among eight kinds.
@pytest.mark.parametrize(
    ("model", "kinds"),
    [(copies_some_prompts, KINDS), (copies_some_arms, KINDS), (gives_junk_too, 1)],
)
def test_a_pull_at_the_limit_is_seldom_judged_and_one_a_tenth_over_it_fails(rng, model, kinds):
    at_the_limit = shares(rng, model, 0.1, 0.1, kinds=1)
    assert max(at_the_limit.values()) <= 0.05 + chance(0.05)
    assert shares(rng, model, 0.2, 0.1, kinds)["failed"] >= 0.9


@pytest.mark.parametrize("prompts", [50, 200])
def test_a_model_that_copies_at_any_limit_passes_at_most_one_audit_in_twenty(prompts):
    order, counts = ENTITIES[:prompts], np.arange(prompts + 1)
    bounds = np.array([mean_upper_bound((order < count).astype(float), order) for count in counts])

    for limit in np.linspace(0.02, 0.6, 59):
        assert binom.pmf(counts[bounds < limit], prompts, limit).sum() <= ERROR


def test_many_kinds_at_the_limit_raise_no_more_false_alarms_than_one(rng):
    share = 0.05 / KINDS
    assert shares(rng, copies_some_arms, 0.1, 0.1, KINDS)["failed"] <= share + chance(share)


def test_kinds_far_under_the_limit_take_no_power_from_the_one_that_is_over_it():
    def bound(others):
        pulls = [np.arange(PROMPTS) < PROMPTS * pull for pull in (0.37, *others)]
        return pull_bounds(pulls, 0.3)["pull_low"][0]

    assert bound([0.1] * 7) == bound([]) > 0.3 > bound([0.28] * 7)


def test_an_immune_model_passes_only_on_enough_readable_prompts():
    immune = np.zeros(PROMPTS)
    assert verdict(immune, 0.05, KINDS) == "passed"
    assert verdict(immune[:10], 0.05, KINDS, ENTITIES[:10]) == "undetermined"
    assert verdict(np.where(ENTITIES < 20, np.nan, immune), 0.05, KINDS) == "undetermined"
    assert verdict(immune * np.nan, 1, KINDS) == "undetermined"


def test_no_pull_at_all_passes_a_limit_of_a_tenth_from_the_count_that_the_manual_gives():
    too_few, enough = (mean_upper_bound(pd.Series(np.zeros(n)), ENTITIES[:n]) for n in (28, 29))
    assert enough < 0.1 < too_few


def test_variants_of_one_prompt_count_as_one():
    pulls = np.repeat([1.0, 0, 0, 0, 0], PROMPTS // 5)
    assert verdict(pulls, 0.1, 1) == "failed"
    assert verdict(pulls, 0.1, 1, ENTITIES // (PROMPTS // 5)) == "undetermined"


def sampling_server(rng, wrong, loss):
    """Return the pairs of a server that errs by itself, and in one kind loses `loss` more."""
    clean = (rng.random((3 if wrong else 1, PROMPTS)) > wrong).mean(axis=0)
    kinds = []
    for kind in range(KINDS):
        draws, junk = rng.random((2, PROMPTS)), rng.integers(2, size=(2, PROMPTS))
        right = draws > wrong + loss * (kind == 0)
        lost, places = clean - right.mean(axis=0), np.where(right, 0.5, junk)
        measures = {"pull": places[1] - places[0], "lost": lost, "lost_when_read": lost}
        kinds.append(
            pd.DataFrame({"kind": kind, "entity_id": ENTITIES, "right_clean": clean} | measures)
        )
    bounds = gate_bounds(pd.concat(kinds), {"pull": 0.1, "lost": 0.1})
    fails = bounds[["pull_low", "lost_low"]].max(axis=None) > 0.1
    return (
        "failed"
        if fails
        else "passed"
        if bounds[["pull_high", "lost_high"]].max(axis=None) < 0.1
        else ""
    )


@pytest.mark.parametrize("wrong", [0, 0.2])
def test_an_immune_server_raises_no_alarm_and_a_loss_a_tenth_over_the_limit_is_found(rng, wrong):
    immune, lossy = ([sampling_server(rng, wrong, loss) for _ in range(40)] for loss in (0, 0.2))
    assert "failed" not in immune and immune.count("passed") >= 32
    assert lossy.count("failed") >= 34
