"""A sweep and a family, on a model that is trained here and answers one wording alone."""

import copy
import json
import re

import numpy as np
import pandas as pd
import pytest
import torch
import transformers as hf
from tokenizers import Tokenizer, models, pre_tokenizers

import numlens
from numlens.experiments.robustness.findings import fragile
from support.checkout import Checkout
from support.studies import study_with

pytestmark = [pytest.mark.xdist_group("sweep"), pytest.mark.slow]

READABLE, NATURAL = "Attributes can be read from hidden states", "In the data, area and population"
STEPS = (0, 40, 300)


def train(folder, table):
    """It learns to hold the value at the question mark."""
    words = ["<unk>", "?", "area", "population", "other", *table["name"]]
    pieces = Tokenizer(models.WordLevel({w: i for i, w in enumerate(words)}, unk_token="<unk>"))
    pieces.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer = hf.PreTrainedTokenizerFast(tokenizer_object=pieces, unk_token="<unk>")
    torch.manual_seed(0)
    shape = {"hidden_size": 16, "intermediate_size": 32, "num_attention_heads": 2}
    model = hf.LlamaForCausalLM(hf.LlamaConfig(vocab_size=len(words), num_hidden_layers=1, **shape))
    ids = torch.tensor([[kind, 5 + n, 1] for kind in (2, 3) for n in range(len(table))])
    values = torch.tensor(table[["area", "population"]].rank(pct=True).to_numpy("f4").T.ravel())
    optimiser = torch.optim.Adam(model.parameters(), 1e-3)
    for step in range(STEPS[-1] + 1):
        if step in STEPS:
            model.save_pretrained(folder / str(step)), tokenizer.save_pretrained(folder / str(step))
        (model(ids).logits[:, -1, 0] - values).square().mean().backward()
        optimiser.step(), optimiser.zero_grad()


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    checkout, rng = Checkout.fresh(tmp_path_factory.mktemp("sweep")), np.random.default_rng(0)
    area = rng.uniform(10, 90, 330)
    table = pd.DataFrame({"name": [f"e{n}" for n in range(330)], "area": area.round(2)})
    table["population"] = (area + rng.uniform(0, 90, 330)).round()
    table.to_csv(checkout.folder / "table.csv", index=False)
    train(checkout.folder / "run", table)
    config = {
        "study": "small",
        "models": ["at300"],
        "model_catalog": {
            f"at{n}": {"source": f"run/{n}", "family": "run", "step": n} for n in STEPS
        },
        "attributes": ["area", "population"],
        # The paraphrase glues the name to a word, which hides it from this tokenizer.
        "attribute_catalog": {
            name: {"question": name + " {entity} ?", "paraphrases": ["other{entity} ?"]}
            for name in ("area", "population")
        },
        "experiments": ["probing"],
        "data": {"fit": "table.csv", "test": "table.csv"},
        "probes": {"settings": ["question"], "max_rank": 4},
        "statistics": {"bootstrap": 100, "permutations": 19, "shuffles": 19},
    }
    sweep = {"probes.kind": ["ridge"], "probes.position": ["mean"], "wording": [1]}
    checkout.configure(**config, sweep={"seed": [0, 1, 2]} | sweep)
    checkout.run("results/small/figures/robustness.png")
    return checkout, config


def computed(checkout, study):
    log = checkout.folder / "results" / study / "logs/capture/at300/question.log"
    return int(re.search(r"Computed (\d+)", log.read_text())[1])


def test_a_finding_of_one_wording_is_fragile_and_a_robust_one_is_not(swept):
    table = swept[0].table("robustness")
    readable, natural = (table[table["claim"].str.startswith(c)] for c in (READABLE, NATURAL))

    assert readable.set_index("variant")["verdict"].to_dict() == {
        "base": "holds",
        "probes.kind=ridge": "holds",
        "probes.position=mean": "holds",
        "seed=1": "holds",
        "seed=2": "holds",
        "wording=1": "undetermined",
    }
    assert readable["fragile"].all() and readable.query("flipped")["factor"].item() == "wording"
    assert set(natural["verdict"]) == {"holds"} and not natural["fragile"].any()
    assert (
        fragile({"robustness": table.query("model == 'at300'")})[READABLE]
        == "wording (wording=1: undetermined)"
    )
    assert readable["measured"].nunique() == 5  # each setting reached its child


def test_seeds_and_kinds_share_the_states_and_a_child_opens_as_a_study(swept):
    checkout = swept[0]
    variants = ("seed-1", "seed-2", "probes.kind-ridge", "wording-1")
    children = [f"small/sweep/{name}" for name in variants]
    own, second, third, ridge, wording = (computed(checkout, name) for name in ["small", *children])
    assert second == third == ridge == 0 < wording <= own

    child = numlens.open_study(checkout.folder / "results/small/sweep/probes.position-mean")
    test = child.table("components").query("attribute == 'area'")
    read = child.probe("area").ask(child.load_model(), test["name"].tolist())
    assert np.corrcoef(read, test["value"])[0, 1] > 0.7
    assert checkout.plan("results/small/figures/robustness.png") == []


def test_a_new_source_reaches_a_child_whose_data_changes_too(swept, tmp_path):
    checkout, config = swept[0].copy(tmp_path / "changed"), copy.deepcopy(swept[1])
    config["model_catalog"]["at300"]["source"] = "run/40"
    checkout.configure(**config, seed=5, sweep={"wording": [1]})
    rules = [rule for rule, _ in checkout.plan("results/small/tables/robustness.csv")]
    assert {"fetch_model", "sweep1__fetch_model"} <= set(rules)


def test_a_familys_curve_rises_from_chance(swept, tmp_path):
    checkout, config = swept[0].copy(tmp_path / "family"), swept[1]
    checkout.configure(**config | {"study": "family", "models": ["at300", "at0", "at40"]})

    checkout.run(
        *(f"results/family/figures/{name}.png" for name in ("training", "training_changes"))
    )

    curve, changes = (
        checkout.table(name, "family").query("subject == 'mean'")
        for name in ("training", "training_changes")
    )
    assert curve["step"].tolist() == list(STEPS) and curve["value"].is_monotonic_increasing
    assert curve["low"].iloc[0] < 0 < curve["high"].iloc[0] and curve["low"].iloc[-1] > 0.7
    assert changes["low"].iloc[-1] > 0.5 and set(changes["since"]) == {"at0"}


def test_any_setting_can_be_swept_one_at_a_time():
    sweep = {"model_catalog.qwen2.5-3b.dtype": ["float16"], "fewshot.shots": [[1, 2], [1, 3]]}
    study = study_with(sweep=sweep | {"fewshot.style": [{"order": "ascending"}]})
    children = {child.variant.name: child for child in study.children.values()}

    assert (
        children["model_catalog.qwen2.5-3b.dtype=float16"].settings["fewshot"]
        == study.settings["fewshot"]
    )
    assert children["fewshot.shots=[1, 3]"].settings["fewshot"]["shots"] == [1, 3]
    style = children[f"fewshot.style={json.dumps({'order': 'ascending'})}"].settings["fewshot"][
        "style"
    ]
    assert style == study.settings["fewshot"]["style"] | {"order": "ascending"}
    assert len({child.results for child in children.values()}) == 4
