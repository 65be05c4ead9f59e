"""How a planned job's time follows its work."""

import json
import logging
from types import SimpleNamespace

import pandas as pd
import pytest

from numlens.experiments.declaration import Work
from numlens.study import costs
from numlens.study.catalog import OPERATIONS
from support.models import save_tiny
from support.studies import study_with


@pytest.fixture
def seconds(tmp_path):
    def planned(work, dtype="float32"):
        catalog = {"tiny": {"source": str(tmp_path), "dtype": dtype}}
        study = study_with(models=["tiny"], model_catalog=catalog)
        rate = {"float32": 1e6, "bfloat16": 4e6}
        return costs.seconds(study, SimpleNamespace(model="tiny"), [work], lambda d, _: rate[d])

    save_tiny(tmp_path)
    return planned


def test_a_faster_dtype_speeds_up_the_products_alone(seconds):
    assert 1 < seconds(Work(1000, 10)) / seconds(Work(1000, 10), "bfloat16") < 4


def test_long_prompts_cost_more_for_each_token(seconds):
    short, long = (Work(1000, 10, shared_tokens=length) for length in (20, 4000))
    assert seconds(long) > 1.5 * seconds(short)


def test_a_table_is_counted_and_its_warnings_are_left_to_its_job(tmp_path, caplog):
    rows = [f"Entity {'abcdefghij'[n % 10]}{n},{1500 + n}" for n in range(200)]
    (tmp_path / "t.csv").write_text("\n".join(["name,birth_year", *rows, "Nobody,"]))
    data = dict.fromkeys(["fit", "test"], str(tmp_path / "t.csv"))
    study = study_with(attributes=["birth_year"], data=data)

    assert [part.requests for part in costs.work(study, "capture", counted=True)] == [200]
    logging.getLogger("numlens.data").warning("Heard again.")
    assert caplog.messages == ["Heard again."]


def test_an_audit_is_counted_from_its_table_and_a_server_is_sent_each_prompt_whole(tmp_path):
    prompt = "A line.\n" * 200 + "What is {} times 2?"
    table = pd.DataFrame({"prompt": map(prompt.format, range(10)), "answer": range(0, 20, 2)})
    table.to_csv(tmp_path / "t.csv", index=False)
    audit = {"prompts": str(tmp_path / "t.csv"), "kinds": ["sentence"], "dose_prompts": 0}
    study = study_with(experiments=["distraction"], distraction=audit)
    (arms,) = costs.work(study, "answer_distracted")
    local, served = (costs.tokens([arms], SimpleNamespace(endpoint=url)) for url in (None, "url"))

    assert arms.requests == 10 * 4 and served - local > arms.requests * len(prompt) / 5


def test_statistics_follow_the_attributes_the_entities_and_the_model(tmp_path):
    def seconds(layers=80, attributes=("birth_year", "death_year"), entities=1000):
        (folder := tmp_path / str(layers)).mkdir(exist_ok=True)
        shape = {"num_hidden_layers": layers, "hidden_size": 8192}
        (folder / "config.json").write_text(json.dumps(shape))
        study = study_with(
            models=["large"],
            model_catalog={"large": {"source": str(folder)}},
            attributes=list(attributes),
            data={"sizes": dict.fromkeys(["train", "dev", "test"], entities)},
        )
        model = SimpleNamespace(model="large")
        return sum(costs.statistics_seconds(study, rule, model) for rule in OPERATIONS)

    assert seconds() > 2 * seconds(layers=8)
    assert seconds() > 2 * seconds(attributes=["birth_year"])
    assert seconds(entities=10_000) > 10 * seconds()
