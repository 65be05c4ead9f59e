"""The report's sentences, from small invented tables."""

import pandas as pd
import pytest

from numlens.report.sections import Part, headlines
from numlens.report.sentences import on_the_verdicts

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
        ("undetermined", True, "It is not shown that probes mix", "It is not shown"),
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
    first, second = headlines([PROBING], tables, "m")
    assert pair in first and reading in second
    assert ("overlapping directions" in first) == (verdict == "holds")
