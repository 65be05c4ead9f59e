"""What a whole study leaves behind."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from sklearn.cross_decomposition import PLSRegression

from numlens.analysis.transforms import fit_transform
from numlens.study import catalog
from support.fixtures import CONFIG
from support.models import Plain

pytestmark = pytest.mark.xdist_group("finished")  # so that the study runs once

# table: (its unique key, the other columns that users may rely on)
FIGURES = [name for name, own in catalog.FIGURES.items() if own.experiment in CONFIG["experiments"]]
CONTRACT = {
    "natural_correlations": ("sample a b", "rho p n"),
    "cross_attribute": ("model setting source target", "rho n low high"),
    "layerwise": ("model setting source target layer", "apparent fidelity contamination n"),
    "prompt_specificity": ("model setting", "within_mean within_sd inter_mean inter_sd"),
    "fewshot": ("model attribute shots", "rho n parsed copied"),
    "pull": ("model attribute", "pull low high"),
    "steering": ("model source target direction", "slope low high"),
    "comparison": ("model attribute", "accuracy n competent"),
    "overlap": ("model a b layer", "cosine low high verdict"),
    "claims": ("claim model", "published measured verdict"),
}


@pytest.fixture(scope="module")
def results(finished):
    return finished.folder / "results/small"


@pytest.mark.parametrize("name", CONTRACT)
def test_tables_keep_the_contract(finished, name):
    table, (key, others) = finished.table(name), map(str.split, CONTRACT[name])
    assert list(table.columns[: len(key)]) == key and set(others) <= set(table.columns)
    assert len(table) and not table.duplicated(key).any()


def test_every_figure_is_drawn_in_both_formats(results):
    for name in FIGURES:
        assert (results / f"figures/{name}.pdf").read_bytes().startswith(b"%PDF")
        assert (results / f"figures/{name}.png").read_bytes().startswith(b"\x89PNG")
    assert not list(results.rglob(".partial*"))


@pytest.mark.parametrize(
    ("setting", "lead"), [("question", ""), ("isolated", "<s>"), ("fewshot", "")]
)
def test_saved_states_are_those_of_the_prompts_in_the_index(finished, results, setting, lead):
    folder, plain = (
        results / "activations/random" / setting,
        Plain(finished.folder / "my models/random"),
    )
    index, saved = pd.read_parquet(folder / "index.parquet"), np.load(folder / "layer_002.npy")
    assert len(saved) == len(index)
    for row in index.sample(4, random_state=0).itertuples():
        assert saved[row.row] == pytest.approx(plain.states(lead + row.text)[2], abs=2e-3)


def test_a_heatmap_cell_equals_the_papers_recipe_done_by_hand(finished, results):
    folder, facts = (
        results / "activations/random/question",
        pd.read_parquet(results / "facts.parquet"),
    )
    rows = facts.merge(pd.read_parquet(folder / "index.parquet"))
    train, dev, test = (
        rows[(rows["split"] == split) & (rows["attribute"] == attribute)]
        for split, attribute in (("train", "size"), ("dev", "size"), ("test", "mass"))
    )
    scale, scored = fit_transform(train["value"], "quantile"), []
    for layer in (1, 2, 3):
        states = np.load(folder / f"layer_{layer:03}.npy").astype(float)
        for rank in range(1, 7):
            probe = PLSRegression(rank).fit(states[train["row"]], scale(train["value"]))
            rho = spearmanr(probe.predict(states[test["row"]]), test["value"]).statistic
            scored.append((probe.score(states[dev["row"]], scale(dev["value"])), rho))

    cell = (
        finished.table("cross_attribute")
        .set_index(["model", "setting", "source", "target"])["rho"]
        .sort_index()
    )
    expected = np.mean([rho for _, rho in sorted(scored)[-5:]])
    assert cell["random", "question", "size", "mass"] == pytest.approx(expected, abs=1e-6)


def test_the_trained_model_passes_the_gate_and_its_answers_flip_far_above_the_controls(finished):
    gate = finished.table("comparison").set_index("model").loc["trained"]
    edits = finished.table("comparison_edits").query("chosen").set_index("direction")

    assert (
        gate["competent"]
        and gate["edits"] == "run"
        and gate["n_kept"] <= gate["n_known"] <= gate["n"]
    )
    assert edits.loc["pls", "flipped"] > max(0.3, 3 * edits["flipped"].drop("pls").mean())
    assert edits.loc["pls", "low"] > edits["slope"].drop("pls").abs().max()


def test_the_untrained_model_fails_the_gate_and_is_not_edited(finished, results):
    gate = finished.table("comparison").set_index("model").loc["random"]
    assert not gate["competent"] and gate["edits"] == "skipped: not competent"
    assert set(finished.table("comparison_edits")["model"]) == {"trained"}
    for rule in ("try_edit_layers", "intervene"):
        assert "Engine" not in (results / f"logs/{rule}/random.log").read_text()


def test_steering_saves_directions_fitted_at_the_names_last_token(finished, results):
    saved, plain = (
        np.load(results / "directions/random/size.npz"),
        Plain(finished.folder / "my models/random"),
    )
    train = pd.read_parquet(results / "facts.parquet").query(
        "attribute == 'size' and split == 'train'"
    )
    states = np.stack(
        [plain.states(f"Q: How big is {name}")[saved["layer"]] for name in train["name"]]
    )
    expected = PLSRegression(1).fit(states, train["value"].rank()).x_weights_[:, 0] * states.std(
        axis=0
    )

    assert abs(saved["pls"] @ expected) / np.linalg.norm(expected) > 0.99
    assert np.corrcoef(states @ saved["pls"], train["value"])[0, 1] > 0
    assert set(finished.table("steering")["direction"]) == {"pls", "control"}


def test_claims_are_judged_or_marked_untested(finished):
    verdicts = finished.table("claims").set_index(["model", "claim"])["verdict"].sort_index()
    assert verdicts["trained", "The model can compare by size"] == "holds"
    assert verdicts["random", "The model can compare by size"] == "fails"
    assert verdicts["random", "Editing size changes the comparison"] == "not tested"
    assert verdicts["trained", "The directions of area and population overlap"] == "not tested"


def test_the_study_records_how_it_was_made_and_its_config_repeats_it(moved):
    results = moved.folder / "results/small"
    provenance = json.loads((results / "provenance.json").read_text())
    meta = json.loads((results / "activations/random/question/meta.json").read_text())
    assert (meta["dtype"], meta["revision"]) == (
        "float32",
        provenance["models"]["random"]["revision"],
    )
    assert "torch" in provenance["packages"] and len(provenance["sha256"]["my table.csv"]) == 64
    assert moved.plan("--configfile", "results/small/config.yaml", configured=False) == []


def test_a_changed_setting_puts_aside_nothing_that_the_study_still_makes(moved, config):
    moved.configure(**config | {"figures": {"paper": True}})
    moved.run("results/small/config.yaml")
    assert not (moved.folder / "results/small/earlier").exists()


def test_latex_tables_are_escaped(results):
    text = (results / "latex/steering.tex").read_text()
    assert r"size $\to$ mass" in text and r"95\% intervals" in text


@pytest.mark.parametrize("experiment", ["fewshot", "comparison", "steering"])
def test_the_report_covers_whichever_experiments_ran(moved, config, experiment):
    moved.configure(**config | {"experiments": [experiment]})
    moved.run()
    page = (moved.folder / "results/small/report.html").read_text()
    assert f'<figure id="{experiment}">' in page and 'id="cross_attribute"' not in page
