"""`numlens audit --repair` on a model that copies any digit in its prompt."""

import itertools
import json
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pandas as pd
import pytest

import numlens
from numlens.errors import InputError
from numlens.study.planning import plan
from support import forked
from support.copier import save_copier
from support.studies import study_with

pytestmark = pytest.mark.xdist_group("repair")

SETTINGS = """
distraction: {kinds: [sentence, anchor], dose_prompts: 0}
repair:
  held_out: {kinds: [anchor]}
  adapter: {steps: 60, batch: 4, from_depth: 0, learning_rate: 0.03, label_weight: 0}
statistics: {bootstrap: 100}
"""
ADAPTER = "results/audit/repairs/copier/adapter"


@pytest.fixture(scope="module")
def repaired(tmp_path_factory):
    """The folder of an audit with a repair, and what it printed."""
    folder = tmp_path_factory.mktemp("repair")
    save_copier(folder / "copier")
    names = ["".join(letters) for letters in itertools.product("BDGKL", "aeio", "lmnrs")]
    # A prompt with a numeral gets no documents, which a model this small takes for distractors.
    # The copier knows only the digits 0 to 9.
    prompts = [f"{name} ٣ has some. How many?" for name in names]
    table = {"prompt": prompts, "answer": [3, 4] * 50}
    pd.DataFrame(table).to_csv(folder / "prompts.csv", index=False)
    (folder / "more.yaml").write_text(SETTINGS)
    targets = [ADAPTER, *(f"results/audit/{name}" for name in ("tables/repair.csv", "config.yaml"))]
    words = ["audit", "copier", "prompts.csv", "--repair", *targets, "--configfile", "more.yaml"]
    return folder / "results/audit", forked.numlens(folder, *words)


@pytest.fixture(scope="module")
def study(repaired):
    return numlens.open_study(repaired[0])


def test_the_console_names_the_adapter_and_its_verdict(repaired):
    folder, printed = repaired
    assert f"Adapter: {folder / 'repairs/copier/adapter'}\n" in printed
    assert "never saw, the repair takes pull from 1.00 to 0." in printed


def test_training_lowers_the_pull_on_new_wordings(study):
    table = study.table("repair").set_index(["evaluation", "measure"])

    assert table.loc[("new_wording", "pull"), "before"] == 1
    assert table.loc[("new_wording", "pull"), "after"] < 0.5
    assert table.loc[("new_kind", "pull"), "n"] == 30
    assert (
        "distractor: anchor, sentence."
        in (study.folder.parents[1] / ADAPTER / "README.md").read_text()
    )


def test_plain_peft_loads_the_adapter_and_gives_the_answers_behind_the_table(study):
    rows = study.table("repair_answers").query("method == 'adapter'").iloc[::10]
    done = subprocess.run(
        [sys.executable, Path(__file__).parents[1] / "support/plain_peft.py"],
        input=json.dumps({ADAPTER: rows.to_dict("records")}),
        cwd=study.folder.parents[1],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {ADAPTER: rows["answer"].tolist()}


def test_the_checkpoints_lie_where_another_try_of_the_job_would_look(study):
    saved = (study.folder / "repairs/copier/trained").rglob("*.pt")
    assert {path.parent.name for path in saved} == {"examples_adapter", "examples_held_out"}


def test_a_plan_trains_nothing(study):
    folder = study.folder.parents[1]
    (folder / "longer.yaml").write_text("repair: {adapter: {steps: 100}}")
    with chdir(folder):
        jobs = {
            job.job: job for job in plan([study.folder / "config.yaml", folder / "longer.yaml"])
        }

    assert jobs["train_adapter"].requests >= 800
    assert jobs["answer_clean"].up_to_date and not jobs["test_repair"].up_to_date


@pytest.mark.parametrize(
    ("overlay", "message"),
    [
        ({"model_catalog": {"smollm2-135m": {"adapter": "some/lora"}}}, "135m is adapted"),
        ({"repair": {"held_out": {"kinds": ["bus"]}}}, "bus is not in"),
    ],
)
def test_what_cannot_be_repaired_is_refused(overlay, message):
    with pytest.raises(InputError, match=message):
        study_with(models=["smollm2-135m"], experiments=["repair"], **overlay)
