"""`numlens audit --repair` on a model whose one copying head is known."""

import itertools
import json
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pandas as pd
import pytest

import numlens
from numlens.study.planning import plan
from support.checkout import audit
from support.copier import HEAD, LAYER, WIDTH, save_copier

pytestmark = pytest.mark.xdist_group("repair")

SETTINGS = """
distraction:
  {kinds: [sentence, examples, anchor], dose_prompts: 0, locate: {pairs: 12, heads: 1}}
repair:
  instructions: [Ignore it.]
  held_out: {attributes: [b]}
  heads: {counts: [1], scales: [0]}
  adapter: {steps: 60, batch: 4, from_depth: 0, learning_rate: 0.02}
statistics: {bootstrap: 200}
"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repair")
    save_copier(folder / "copier")
    names = ["".join(own) for own in itertools.product("BDGKL", "aeio", "lmnrst")]
    table = {"prompt": [f"{name} has some. {{distractor}} How many?" for name in names]}
    table |= {"answer": [3, 4, 4] * 40, "group": ["a", "a", "a", "b"] * 30}
    pd.DataFrame(table).to_csv(folder / "prompts.csv", index=False)
    (folder / "more.yaml").write_text(SETTINGS)
    done = audit(folder, "copier", "prompts.csv", "--repair", "--configfile", "more.yaml")
    assert done.returncode == 0, done.stderr
    return numlens.open_study(folder / "results/audit")


def test_silencing_the_only_copying_head_ends_the_pull_and_is_refused_for_deafness(study):
    table = study.table("repair").set_index(["method", "evaluation", "measure"])
    verdicts = study.table("repair_verdicts").set_index(["method", "evaluation"])

    for evaluation in ("seen", "new_attribute", "new_kind"):
        own = table.loc["heads"].loc[evaluation]
        assert own.loc["pull", ["before", "after", "low", "high"]].tolist() == [1, 0, -1, -1]
        assert own.loc["uses_stated", "before"] == 1 and own.loc["uses_stated", "after"] < 0.2
        assert table.loc[("instruction", evaluation, "pull"), "after"] == 1
    assert verdicts.loc[("heads", "seen"), "verdict"] == "fails"
    assert "relevant number is followed less" in verdicts.loc[("heads", "seen"), "reason"]
    assert "pull is not clearly under half" in verdicts.loc[("instruction", "seen"), "reason"]
    assert not verdicts.loc[["heads", "instruction"], "recommended"].any()
    assert table.loc[("adapter", "seen", "pull"), "after"] < 0.5


def test_the_heads_adapter_changes_the_copying_heads_columns_and_nothing_else(study):
    from safetensors.numpy import load_file

    folder = study.folder / "repairs/copier/heads"
    (first, a), (_, b) = sorted(load_file(folder / "adapter_model.safetensors").items())
    assert f"layers.{LAYER}.self_attn.o_proj" in first
    assert (b @ a).any(axis=0).nonzero()[0].tolist() == list(
        range(HEAD * WIDTH, (HEAD + 1) * WIDTH)
    )


def test_no_test_entity_test_prompt_or_held_out_kind_reaches_training_or_the_choice(study):
    lessons, dev, test = (
        pd.read_parquet(study.folder / f"prompts/copier/repair_{name}.parquet")
        for name in ("lessons", "dev", "test")
    )
    assert {"anchor", "ordinary text"} <= set(test["kind"]) and "b" in set(test["group"])
    for used in (lessons, dev):
        assert not set(used["entity_id"]) & set(test["entity_id"])
        assert not {*used["text"], *used["clean_text"].dropna()} & set(test["text"])
        assert not used["text"].str.contains("more or less").any()
        assert set(used["group"].dropna()) == {"a"}
    assert not set(lessons["entity_id"]) & set(dev["entity_id"])
    assert not lessons["text"].str.contains("records have just been corrected").any()


def test_plain_peft_loads_each_adapter_and_gives_the_answers_behind_the_table(study):
    answers, asked = study.table("repair_answers"), {}
    for method in ("adapter", "heads"):
        own = answers[answers["method"] == method].iloc[::5]
        asked[str(study.folder / "repairs/copier" / method)] = own.to_dict("records")
        card = (study.folder / "repairs/copier" / method / "README.md").read_text()
        assert "uses_stated" in card and f"“{method}”" in card
    script = Path(__file__).parents[1] / "support/plain_peft.py"
    done = subprocess.run(
        [sys.executable, script],
        input=json.dumps(asked),
        cwd=study.folder.parents[1],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {
        key: [row["answer"] for row in own] for key, own in asked.items()
    }


def test_a_repaired_model_is_a_catalog_entry_and_a_plan_trains_nothing(study):
    folder = study.folder.parents[1]
    entry = "{source: copier, adapter: results/audit/repairs/copier/heads}"
    (folder / "second.yaml").write_text(
        f"{{study: second, models: [deaf], model_catalog: {{deaf: {entry}}}}}"
    )
    (folder / "longer.yaml").write_text("repair: {adapter: {steps: 1000000}}")
    options = ["--configfile", "more.yaml", "second.yaml"]

    done = audit(
        folder,
        "copier",
        "sample",
        "results/second/tables/distraction.csv",
        "--questions",
        "5",
        *options,
    )
    refused = audit(folder, "copier", "prompts.csv", "--repair", *options)
    files = [folder / name for name in ("results/audit/config.yaml", "longer.yaml")]
    with chdir(folder):
        jobs = {job.job: job for job in plan(files)}

    assert done.returncode == 0, done.stderr
    assert set(numlens.open_study(folder / "results/second").table("distraction")["pull"]) == {0}
    assert "deaf is adapted" in refused.stderr
    assert jobs["train_adapter"].requests == 8_000_000 and jobs["train_adapter"].estimate
    assert jobs["answer_distracted"].up_to_date and not jobs["test_repairs"].up_to_date
