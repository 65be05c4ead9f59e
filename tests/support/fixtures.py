import copy
import tarfile
from pathlib import Path

import pytest

from support.checkout import Checkout
from support.models import save_tiny
from support.world import CATALOG, invent_entities, train_comparer

CONFIG = {
    "study": "small",
    "models": ["trained", "random"],
    "model_catalog": {
        "trained": {"source": "my models/trained"},
        "random": {"source": "my models/random"},
    },
    "attributes": ["size", "mass"],
    "attribute_catalog": CATALOG,
    "knowledge": {"max_new_tokens": 3},
    "experiments": ["probing", "knowledge", "fewshot", "comparison", "steering"],
    "data": {
        "fit": "my table.csv",
        "test": "my table.csv",
        "sizes": {"train": 60, "dev": 20, "test": 40},
    },
    "probes": {"max_rank": 6, "cross_validate": False},
    "fewshot": {
        "questions": 12,
        "shots": [1, 2],
        "max_new_tokens": 6,
        "pull": {"shots": 2, "cross": [["mass", "size"]]},
    },
    "comparison": {
        "pairs": 380,
        "wording_pairs": 20,
        "edits": {"pairs": 20, "doses": [-2, 2], "controls": 19},
    },
    "steering": {
        "entities": 10,
        "dev_entities": 5,
        "doses": [-2, 2],
        "controls": 2,
        "max_new_tokens": 6,
    },
    "statistics": {"bootstrap": 100, "permutations": 99, "shuffles": 19},
}


@pytest.fixture
def config():
    return copy.deepcopy(CONFIG)


@pytest.fixture(scope="session")
def unrun(tmp_path_factory):
    """A clone with an own table and two local models, one of them trained."""
    checkout = Checkout.fresh(tmp_path_factory.mktemp("study") / "a clone")
    table = invent_entities()
    table.to_csv(checkout.folder / "my table.csv", index=False)
    train_comparer(checkout.folder / "my models/trained", table)
    save_tiny(checkout.folder / "my models/random")
    checkout.configure(**CONFIG)
    return checkout


@pytest.fixture(scope="session")
def finished(unrun, tmp_path_factory):
    """The same after running every experiment. Tests that change anything use `moved`."""
    checkout = unrun.copy(tmp_path_factory.mktemp("finished") / "a clone")
    checkout.run()
    return checkout


@pytest.fixture
def moved(finished, tmp_path):
    return finished.copy(tmp_path / "moved")


def _unpacked(number, tmp_path_factory):
    folder = tmp_path_factory.mktemp(f"format {number}")
    with tarfile.open(Path(__file__).parents[1] / f"released/format-{number}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="session")
def format_1(tmp_path_factory):
    """The folder in which the first release ran the studies `small` and `crawled`."""
    return _unpacked(1, tmp_path_factory)


@pytest.fixture(scope="session")
def format_2(tmp_path_factory):
    """The same from the second release, with `audit`, which has a detector and a repair."""
    return _unpacked(2, tmp_path_factory)


@pytest.fixture(scope="session")
def format_3(tmp_path_factory):
    """The same from the third release, with editors in `small`, and the audit `served`."""
    return _unpacked(3, tmp_path_factory)
