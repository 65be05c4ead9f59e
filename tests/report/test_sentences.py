"""The report's sentences, from small invented tables."""

import pandas as pd
import pytest

from numlens.experiments.probing.findings import overview
from numlens.report.sections import Part, headlines
from numlens.report.sentences import on_the_verdicts, within_reach

PROBING = Part(
    name="probing", question="", figures=[], module="numlens.experiments.probing.findings"
)


@pytest.mark.parametrize(
    ("needed", "words"),
    [([660, None], "take about 660 entities"), ([1200, 660], "take from 660 to 1,200 entities")],
)
def test_the_data_needed_is_a_range_only_if_it_varies(needed, words):
    claims = pd.DataFrame({"verdict": "undetermined", "needed": needed})
    assert words in list(on_the_verdicts({"claims": claims}))[-1]


@pytest.mark.parametrize(
    ("verdict", "beats", "pair", "reading"),
    [
        ("holds", True, "correlate at 0.70. Probes mix them up", "give away size and mass"),
        ("undetermined", True, "It is not shown that probes mix", "Only the probes for size"),
        ("undetermined", False, "Whether mass and size are tangled cannot", "It is not shown"),
    ],
)
def test_each_opening_finding_follows_its_claims_verdict(verdict, beats, pair, reading):
    ids = ["readable", "mixed mass size", "overlap mass size", "amplified"]
    claims = {"id": ids, "verdict": [verdict] * 3 + ["fails"], "about": "mass size"}
    numbers = {"model": "m", "measured": 0.5, "low": 0.3, "high": 0.8, "bar": 0.1}
    probes = {"attribute": ["mass", "size"], "rho": [0.5, 0.6], "beats_baselines": beats}
    tables = {
        "claims": pd.DataFrame(claims | numbers),
        "amplification": pd.DataFrame(
            [
                {
                    "model": "m",
                    "setting": "question",
                    "source": "mass",
                    "target": "size",
                    "natural": 0.7,
                }
            ]
        ),
        "baselines": pd.DataFrame(probes | {"model": "m", "setting": "question"}),
    }
    found, undetermined = headlines(PROBING, tables)
    first, second = found + undetermined
    assert reading in first and pair in second
    assert len(found) == (verdict == "holds") + beats


def test_claims_about_attributes_that_the_study_lacks_are_left_out():
    claims = pd.DataFrame({"about": ["", "size mass", "size area", "birth_year"]})
    assert within_reach(claims, ["size", "mass"])["about"].tolist() == ["", "size mass"]


def test_the_overview_shows_both_directions_and_judges_no_other_pair():
    pairs = {"setting": "question", "source": list("abacd"), "target": list("bacaa")}
    contamination = [0.5, -0.4, 0.1, -0.9, None]
    claim = {"id": "mixed a b", "about": "a b", "verdict": "holds", "measured": 0.4}
    tables = {
        "cross_attribute": pd.DataFrame(pairs | {"contamination": contamination}),
        "amplification": pd.DataFrame(pairs | {"natural": 0.7}),
        "claims": pd.DataFrame([claim]),
    }
    rows = overview(tables)[["source", "target", "contamination", "mixed"]].to_numpy().tolist()
    assert rows[:2] == [["a", "b", 0.5, "yes"], ["b", "a", -0.4, "yes"]]
    assert rows[2:] == [["c", "a", -0.9, "not judged"], ["a", "c", 0.1, "not judged"]]
