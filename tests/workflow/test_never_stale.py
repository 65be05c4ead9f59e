"""Whatever befalls a study, what `open_study` lists is what a fresh run gives.

NUMLENS_TEST_SEQUENCES=300 draws that many sequences of steps, in place of a few.
"""

import os
import random
import shutil
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
import yaml

import numlens
from support import forked
from support.models import save_tiny
from support.world import CATALOG, invent_entities

pytestmark = [pytest.mark.xdist_group("never stale"), pytest.mark.slow]

SEQUENCES, STEPS = int(os.environ.get("NUMLENS_TEST_SEQUENCES", 3)), 7
FILES = ["facts.parquet", "models/mine.json", "activations/mine/question", "probes/mine/question"]
FILES += ["answers/mine/fewshot.parquet", "tables/pull.csv", "tables/fewshot_layers.csv"]
FILES += ["figures/pull.pdf", "config.yaml"]


class State(NamedTuple):
    """All that a study's results depend on."""

    seed: int = 0
    max_rank: int = 0
    questions: int = 0
    table: int = 0
    weights: int = 0


class Folder:
    """A user's folder, with a table, a model and a config."""

    def __init__(self, path, models):
        self.path, self.models, self.name = path, models, "study"
        path.mkdir()
        self.set(State())

    def set(self, state):
        self.state, table = state, invent_entities()
        table["size"] += state.table * (np.arange(len(table)) % 7)
        table.to_csv(self.path / "table.csv", index=False)
        shutil.copytree(self.models[state.weights], self.path / "model", dirs_exist_ok=True)
        sizes = {"train": 30, "dev": 20, "test": 20}
        config = {
            "study": self.name,
            "seed": state.seed,
            "models": ["mine"],
            "model_catalog": {"mine": {"source": "model"}},
            "attributes": ["size"],
            "attribute_catalog": CATALOG,
            "experiments": ["fewshot"],
            "data": {"fit": "table.csv", "test": "table.csv", "sizes": sizes},
            "probes": {"max_rank": 3 + state.max_rank},
            "answers": {"checked": 0},
            "fewshot": {"questions": 8 + state.questions, "shots": [1], "max_new_tokens": 3}
            | {"pull": {"shots": 1, "cross": []}, "ablation": {"run": False}},
            "statistics": {"bootstrap": 100},
        }
        (self.path / "study.yaml").write_text(yaml.safe_dump(config))

    @property
    def results(self):
        return self.path / "results" / self.name

    def run(self, *files, **options):
        targets = [f"results/{self.name}/{file}" for file in files]
        done = forked.numlens(
            self.path, "run", *targets, "--configfile", "study.yaml", status=None, **options
        )
        assert done.status in (0, -9 if options else 0), done.said
        return done.said

    def listed(self):
        """Return each table that the study lists, and what its probe predicts if it gives one."""
        study = numlens.open_study(self.results)
        listed = {name: study.table(name) for name in study.tables}
        try:
            listed["probe"] = pd.DataFrame(study.probe("size").r2)
        except numlens.InputError as error:
            assert "damaged" not in str(error)
        return listed


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return [save_tiny(tmp_path_factory.mktemp("model"), seed=seed) for seed in (0, 1)]


@pytest.fixture(scope="module")
def fresh(tmp_path_factory, models):
    @cache
    def run(state):
        folder = Folder(tmp_path_factory.mktemp("fresh") / "work", models)
        folder.set(state)
        folder.run()
        return folder

    return run


@pytest.fixture
def folder(tmp_path, models, fresh):
    """A study that has run to its end."""
    folder = Folder(tmp_path / "work", models)
    shutil.copytree(fresh(State()).path / "results", folder.path / "results")
    return folder


def assert_same(listed, right):
    for name, table in listed.items():  # a reply rounds a little differently beside other prompts
        pd.testing.assert_frame_equal(table, right[name], rtol=1e-3, atol=1e-4, obj=name)


def change(folder, draws):
    key = draws.choice(State._fields)
    folder.set(folder.state._replace(**{key: 1 - getattr(folder.state, key)}))


def make_one_file(folder, draws):
    folder.run(draws.choice(FILES))


def kill_a_run(folder, draws):
    folder.run(kill_at=draws.randint(1, draws.choice([10, 50])))


def copy(folder, _):
    """Take the study and its inputs along, and leave Snakemake's own files and the cache."""
    place = folder.path.with_name(f"{folder.path.name}+")
    leave = shutil.ignore_patterns(".snakemake", ".cache")
    folder.path = shutil.copytree(folder.path, place, ignore=leave, copy_function=shutil.copyfile)


def zip_and_unzip(folder, _):
    archive = shutil.make_archive(folder.path, "zip", folder.path)
    shutil.rmtree(folder.path)
    shutil.unpack_archive(archive, folder.path)


def rename(folder, _):
    folder.results.rename(folder.results.with_name(f"{folder.name}2"))
    folder.name += "2"
    folder.set(folder.state)


def scramble_times(folder, draws):
    for path in sorted(folder.path.rglob("*")):
        os.utime(path, (time := draws.uniform(1e9, 3e9), time))


RUNS = [make_one_file, make_one_file, kill_a_run, kill_a_run]
KINDS_OF_STEP = [change, change, change, *RUNS, copy, zip_and_unzip, rename, scramble_times]


@pytest.mark.parametrize("seed", range(SEQUENCES))
def test_after_any_steps_a_study_lists_only_what_a_fresh_run_gives(folder, fresh, seed):
    draws, last_run = random.Random(seed), folder.state
    for step in [change, *draws.choices(KINDS_OF_STEP, k=STEPS - 1)]:
        print(step.__name__)
        step(folder, draws)
        # A study cannot know of a change until a run has been started on it.
        last_run = folder.state if step in RUNS else last_run
        assert_same(folder.listed(), fresh(last_run).listed())

    folder.run()

    listed, right = folder.listed(), fresh(folder.state).listed()
    assert listed.keys() == right.keys() >= {"pull", "probe"}
    assert_same(listed, right)
    assert "Nothing to be done" in folder.run()
    shutil.rmtree(folder.path.parent)


def test_every_part_of_the_state_changes_the_results(fresh):
    """Or a stale result could pass for a fresh one."""
    for key in State._fields:
        with pytest.raises(AssertionError):
            assert_same(fresh(State(**{key: 1})).listed(), fresh(State()).listed())


def test_a_study_that_was_zipped_half_way_goes_on_to_the_new_models_tables(folder, fresh):
    folder.set(State(weights=1))
    folder.run("answers/mine/fewshot.parquet", "activations/mine/question")
    zip_and_unzip(folder, None)
    for path in folder.path.rglob("*"):
        os.utime(path, (1e9, 1e9))

    folder.run()

    assert_same(folder.listed(), fresh(State(weights=1)).listed())


@pytest.mark.parametrize(
    "options",
    [
        ["--rerun-triggers", "mtime"],
        ["--persistence-backend", "db"],
        ["--no-hooks", "--nolock", "--drop-metadata"],
        ["--consider-ancient", "answer_fewshot=pin,prompts", "write_fewshot_prompts=facts"],
    ],
    ids=" ".join,
)
def test_no_option_of_snakemake_hides_a_change(folder, fresh, options):
    words = ["run", "results/study/tables/pull.csv", *options, "--configfile", "study.yaml"]
    forked.numlens(folder.path, *words)
    folder.set(State(weights=1))

    forked.numlens(folder.path, *words)

    assert_same({"pull": folder.listed()["pull"]}, fresh(State(weights=1)).listed())


def test_touch_is_refused_by_name(folder):
    words = ["run", "--touch", "--configfile", "study.yaml"]
    assert "--touch can do nothing" in forked.numlens(folder.path, *words, status=1)


def test_a_renamed_study_with_an_edited_table_lists_only_what_is_made_again(folder):
    rename(folder, None)
    folder.set(State(table=1))

    folder.run("facts.parquet")

    study = numlens.open_study(folder.results)
    assert study.tables == ["dropped", "splits"]
    with pytest.raises(numlens.InputError, match="earlier settings"):
        study.table("pull")


def test_a_setting_that_is_changed_and_changed_back_outdates_nothing(folder):
    whole = folder.listed().keys()
    folder.set(State(max_rank=1))
    folder.run("facts.parquet")
    assert whole - folder.listed().keys() >= {"probe", "fewshot_layers"}
    assert "pull" in folder.listed()

    folder.set(State())

    assert "Nothing to be done" in folder.run() and folder.listed().keys() == whole


@pytest.mark.parametrize("file", ["activations/mine/question/layer_002.npy", "tables/pull.csv"])
def test_a_file_whose_tail_is_zeros_is_called_damaged(folder, fresh, file):
    content = (folder.results / file).read_bytes()
    (folder.results / file).write_bytes(content[:-100] + bytes(100))
    folder.set(State(max_rank=1))

    said = forked.numlens(folder.path, "run", "--configfile", "study.yaml", status=1)

    assert f"{file} is damaged" in said
    if file.endswith(".csv"):
        with pytest.raises(numlens.InputError, match="damaged"):
            numlens.open_study(folder.results).table("pull")
    advised = said.split("or delete ")[1].split(" and run")[0]
    (folder.results / file).unlink() if advised == "it" else shutil.rmtree(folder.path / advised)
    folder.run()
    assert_same(folder.listed(), fresh(State(max_rank=1)).listed())


def test_deleting_the_states_outdates_nothing(folder):
    whole = folder.listed().keys()
    shutil.rmtree(folder.results / "activations")
    assert "Nothing to be done" in folder.run() and folder.listed().keys() == whole


def test_a_score_beside_the_weights_reruns_nothing_and_another_template_does(folder):
    (folder.path / "model/eval_results.json").write_text("{}")
    assert "Nothing to be done" in folder.run()
    assert numlens.open_study(folder.results).load_model().layers == 3

    (folder.path / "model/additional_chat_templates").mkdir()
    (folder.path / "model/additional_chat_templates/default.jinja").write_text("{{ messages }}")
    folder.run("facts.parquet")

    assert "pull" not in folder.listed()
