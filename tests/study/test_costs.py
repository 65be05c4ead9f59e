"""How a planned job's time follows its work."""

from types import SimpleNamespace

import pytest

from numlens.lm.settings import Load
from numlens.study import costs
from support.models import save_tiny
from support.studies import study_with


@pytest.fixture
def seconds(tmp_path):
    def planned(load, dtype="float32"):
        catalog = {"tiny": {"source": str(tmp_path), "dtype": dtype}}
        study = study_with(models=["tiny"], model_catalog=catalog)
        rate = {"float32": 1e6, "bfloat16": 4e6}
        return costs.seconds(study, SimpleNamespace(model="tiny"), load, lambda d, _: rate[d])

    save_tiny(tmp_path)
    return planned


def test_a_faster_dtype_speeds_up_the_products_alone(seconds):
    assert 1 < seconds(Load(10_000)) / seconds(Load(10_000), "bfloat16") < 4


def test_long_prompts_cost_more_for_each_token(seconds):
    short, long = (Load(10_000, attended=10_000 * length // 2) for length in (20, 4000))
    assert seconds(long) > 1.5 * seconds(short)
