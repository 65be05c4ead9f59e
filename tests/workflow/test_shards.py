"""A model's jobs in shards, on one machine."""

import re

import pandas as pd
import pytest

from numlens.study import costs
from support.studies import study_with

pytestmark = [pytest.mark.xdist_group("finished"), pytest.mark.slow]


def test_shards_do_all_the_work_and_give_the_same_tables(unrun, finished, config, tmp_path):
    checkout = unrun.copy(tmp_path / "sharded")
    config["model_catalog"]["trained"]["shards"] = 2
    checkout.configure(**config | {"models": ["trained"]})
    names = ["fewshot_answers", "fewshot_layers", "comparison_edits", "steering"]

    checkout.run(*(f"results/small/tables/{name}.csv" for name in names))

    def computed(pattern):
        logs = (checkout.folder / "results/small/logs").glob(pattern)
        return [int(n) for log in logs for n in re.findall(r"Computed (\d+)", log.read_text())]

    assert set(computed("[!s]*/**/*.log") + computed("steer/*.log")) == {0}
    halves = computed("shards/steer/*/*.log")
    assert len(halves) == 2 and min(halves) > 0.3 * sum(halves)
    for name in names:
        whole = finished.table(name).query("model == 'trained'").reset_index(drop=True)
        pd.testing.assert_frame_equal(checkout.table(name), whole, atol=1e-3, check_dtype=False)


def test_the_time_limit_follows_the_work_and_the_shards(tmp_path):
    (tmp_path / "config.json").write_text(
        '{"num_hidden_layers": 80, "hidden_size": 8192, "intermediate_size": 28672, '
        '"num_attention_heads": 64, "num_key_value_heads": 8, "vocab_size": 128256}'
    )

    def limit(rule, **entry):
        catalog = {"big": {"source": str(tmp_path), "gpus": 2, **entry}}
        study = study_with(models=["big"], model_catalog=catalog)
        return costs.time_limit(study, rule, pd.Series({"model": "big"}))

    assert limit("steer") > 120 > limit("steer", shards=8) > limit("capture") > 15
    assert limit("steer", runtime=7) == 7
