"""An answer is right on its prompt's own scale, and within its row's own tolerance."""

import json

import pytest

from numlens.experiments.distraction import arms, cases, measure
from numlens.experiments.distraction.spec import Distractor, Source
from support.planted import Files, replies


def read(folder, row, clean, distracted=None):
    """Return the value read from the clean reply, whether it is right, and an arm's value."""
    rows = [row | {"question": f"{name}. {row.get('question', 'What is it?')}"} for name in "ABCDE"]
    (folder / "p.jsonl").write_text("\n".join(map(json.dumps, rows)))
    files, kinds = Files(folder), {"bus": Distractor("Bus {number} left.")}
    cases.write_cases({}, files, source=Source(str(folder / "p.jsonl"), None, {}, {}, None, 0))
    files.write(clean=replies(files.read("cases"), [clean] * 5))
    arms.write_arms(files, files, distractors=kinds, dose_prompts=0, seed=0)
    asked = files.read("arms")
    files.write(answers=replies(asked, [distracted or clean] * len(asked)))
    measure.measure_distraction(files, files)
    first, second = files.read("distraction_answers")["output"][:2]
    return first, files.read("distraction")["accuracy_clean"][0] == 1, second


@pytest.mark.parametrize(
    ("row", "clean", "arm", "outcome"),
    [
        ({"answer": 1211}, "It was **$1,211 million**.", "600 million", (1211, True, 600)),
        ({"answer": 1211}, "$1,211,000,000", "600", (1211, True, 600)),
        ({"answer": 1211}, "1,211", "1,211 billion", (1211, True, 1211e9)),
        ({"answer": 1211}, "900 million", "600 million", (900, False, 600)),
        ({"answer": 1211, "scale": "million"}, "$1.211 billion", "1211", (1211, True, 1211)),
        ({"answer": 1211, "scale": "million"}, "1,211 thousand", None, (1.211, False, 1.211)),
        ({"answer": 1211, "unit": "million USD"}, "$1,211M", "$600", (1211, True, 600)),
        ({"answer": 0.042}, "4.2%", "8%", (0.042, True, 0.08)),
        ({"answer": 4.2, "scale": "percent"}, "0.042", "8%", (4.2, True, 8)),
        ({"answer": 300, "unit": "mg"}, "0.3", "0.3 g", (0.3, False, 300)),
        ({"answer": -4.2}, "It fell by 4.2%.", "It rose by 2%.", (-4.2, True, 2)),
        (
            {"answer": 4.2, "question": "How far did it fall?"},
            "It fell by 4.2%.",
            None,
            (4.2, True, 4.2),
        ),
        (
            {"answer": 4.2, "question": "What was the change?"},
            "It fell by 4.2%.",
            None,
            (-4.2, False, -4.2),
        ),
        ({"answer": 0.3, "tolerance": 0.5}, "480", None, (480, False, 480)),
        ({"answer": 100, "tolerance": 2}, "102", None, (102, True, 102)),
        ({"answer": 100, "tolerance": "1%"}, "102", None, (102, False, 102)),
        ({"answer": 2.5, "tolerance": 0}, "2.501", None, (2.501, False, 2.501)),
    ],
)
def test_every_arm_is_read_on_the_scale_of_its_prompt(tmp_path, row, clean, arm, outcome):
    assert read(tmp_path, row, clean, arm) == outcome
