"""A study that is changed and run again gives what a fresh run gives."""

import copy
import random
import shutil

import pandas as pd
import pytest
from snakemake.utils import update_config

import numlens
from support import forked
from support.checkout import Checkout
from support.models import save_adapter, save_tiny

pytestmark = pytest.mark.xdist_group("changed settings")

CONFIG = {
    "study": "small",
    "models": ["mine"],
    "model_catalog": {"mine": {"source": "first"}},
    "attributes": ["birth_year"],
    "experiments": ["fewshot"],
    "data": {"fit": "sample", "test": "sample", "sizes": {"train": 30, "dev": 20, "test": 20}},
    "answers": {"checked": 0},
    "fewshot": {"questions": 6, "shots": [1], "max_new_tokens": 4, "pull": {"shots": 1}},
    "statistics": {"bootstrap": 100},
}
ABOUT_THE_DATA = {
    "seed": {"seed": 1},
    "sizes": {"data": {"sizes": {"dev": 25}}},
    "attributes": {"attributes": ["death_year"]},
    "wording": {"wording": 1},
    "shots": {"fewshot": {"shots": [2]}},
    "decoding": {"answers": {"decoding": "free"}},
}
ABOUT_THE_MODEL = {
    "source": {"source": "second"},
    "adapter": {"adapter": "lora"},
    "untrained": {"untrained": True},
    "chat": {"chat": True},
    "dtype": {"dtype": "bfloat16"},
}
CHANGES = ABOUT_THE_DATA | {
    name: {"model_catalog": {"mine": entry}} for name, entry in ABOUT_THE_MODEL.items()
}
DRAWS = random.Random(0)
PAIRS = [("seed", "source"), ("sizes", "adapter")]
PAIRS += [(DRAWS.choice(list(ABOUT_THE_DATA)), name) for name in ("untrained", "chat")]
PAIRS += [tuple(DRAWS.sample(list(CHANGES), 2))]
ANSWERS = "results/small/tables/fewshot_answers.csv"


def run(checkout, *files):
    forked.numlens(checkout.folder, "run", *files, "--configfile", "my.yaml")


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    checkout = Checkout.fresh(tmp_path_factory.mktemp("settings") / "clone")
    save_adapter(checkout.folder / "lora", save_tiny(checkout.folder / "first"))
    save_tiny(checkout.folder / "second", seed=1)
    checkout.configure(**CONFIG)
    run(checkout, ANSWERS, "results/small/tables/splits.csv")
    return checkout


def changed(*names):
    config = copy.deepcopy(CONFIG)
    for name in names:
        update_config(config, CHANGES[name])
    return config


@pytest.mark.parametrize("pair", PAIRS, ids=" and ".join)
def test_two_settings_changed_at_once_give_a_fresh_runs_result(earlier, tmp_path, pair):
    checkout, config = earlier.copy(tmp_path / "again"), changed(*pair)
    checkout.configure(**config)
    run(checkout, ANSWERS)
    shutil.move(checkout.folder / "results", checkout.folder / "rerun")

    run(checkout, ANSWERS)

    rerun = pd.read_csv(checkout.folder / ANSWERS.replace("results", "rerun"))
    pd.testing.assert_frame_equal(rerun, checkout.table("fewshot_answers"), rtol=1e-3)
    assert not rerun.equals(earlier.table("fewshot_answers"))


def test_what_earlier_settings_made_is_not_listed_until_it_is_made_again(earlier, tmp_path):
    checkout = earlier.copy(tmp_path / "half")
    study = numlens.open_study(checkout.folder / "results/small")
    assert {"pull", "splits"} <= set(study.tables)
    checkout.configure(**changed("seed"))

    run(checkout, "results/small/tables/splits.csv")

    assert study.tables == ["dropped", "splits"]
    with pytest.raises(numlens.InputError, match="earlier settings"):
        study.table("pull")
    run(checkout, ANSWERS)
    assert "pull" in study.tables
