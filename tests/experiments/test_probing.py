"""From planted states to the probing tables and claims, beside the same done by hand."""

import numpy as np
import pandas as pd
import pingouin
import pytest
from scipy.stats import bootstrap, spearmanr
from sklearn.cross_decomposition import PLSRegression

from numlens.analysis.judging import judge_claims
from numlens.analysis.probes import best_probes, load_probes
from numlens.experiments.probing.correlate import correlate_probes
from numlens.experiments.probing.fit import fit_probes
from numlens.experiments.probing.measure import summarise_probes
from numlens.seeding import generator
from numlens.study.catalog import claim_modules
from support.planted import SPLITS, Files, facts_of, save_states, telling_nothing

pytestmark = pytest.mark.xdist_group("planted probing")

COUNT, SHUFFLES, TOP = sum(SPLITS.values()), 19, 2


def probe(folder, strong, weak):
    """Every prompt's state holds the `strong` attribute clearly, and the `weak` one in noise."""
    rng = np.random.default_rng(0)
    first = rng.normal(size=COUNT)
    second = 0.7 * first + 0.7 * rng.normal(size=COUNT)
    facts = facts_of({strong: first, weak: second})
    stored = np.column_stack([first + rng.normal(0, 0.2, COUNT), second + rng.normal(0, 3, COUNT)])
    layers = [rng.normal(0, noise, (2 * COUNT, 6)) for noise in (1, 0.3, 0.1)]
    for states in layers[1:]:
        states[:, :2] += np.tile(stored, (2, 1))
    index = facts[["entity_id", "attribute"]].assign(text=facts["name"])
    files = Files(folder, probes=folder / "probes")
    files["activations"] = save_states(folder / "states", index, layers)
    files.write(facts=facts, **telling_nothing(facts))

    fit_probes(files, files, max_rank=3, transform="identity")
    correlate_probes(files, files, top_pairs=TOP, permutations=19, seed=0)
    counts = {"top_pairs": TOP, "top_ranks": 2, "shuffles": SHUFFLES, "draws": 2000}
    summarise_probes(files, files, **counts, seed=0)
    return files, facts, layers


@pytest.fixture(scope="module")
def probed(tmp_path_factory):
    return probe(tmp_path_factory.mktemp("probed"), "population", "area")


def readings(probed, source, target, labels=None):
    """Return scikit-learn's test predictions at each chosen layer and rank, and the true values."""
    files, facts, layers = probed
    train = facts.query("attribute == @source and split == 'train'")
    test = facts.query("attribute == @target and split == 'test'")
    labels = train["value"] if labels is None else labels
    return [
        PLSRegression(rank).fit(layers[n][train.index], labels).predict(layers[n][test.index])
        for n, rank in best_probes(load_probes(files["probes"] / f"{source}.npz").r2, TOP)
    ], test["value"].to_numpy()


def cell(probed, source, target):
    return (
        probed[0].read("cross_attribute").query("source == @source and target == @target").iloc[0]
    )


def test_the_shuffled_baseline_refits_the_chosen_probes_to_shuffled_labels(probed):
    values = probed[1].query("attribute == 'population' and split == 'train'")["value"]
    rng = generator(0, "shuffled", "population")
    sizes = []
    for labels in rng.permuted(np.tile(values, (SHUFFLES, 1)), axis=1):
        predicted, truth = readings(probed, "population", "area", labels)
        sizes.append(abs(np.mean([spearmanr(own, truth).statistic for own in predicted])))

    found = cell(probed, "population", "area")[["shuffled", "shuffled_95"]]

    assert found.tolist() == pytest.approx([np.mean(sizes), np.quantile(sizes, 0.95)], abs=1e-4)


def test_a_cells_interval_is_scipys_bootstrap_of_the_entities(probed):
    predicted, truth = readings(probed, "area", "population")

    def statistic(rows):
        return np.mean([spearmanr(own[rows], truth[rows]).statistic for own in predicted])

    options = {"method": "percentile", "n_resamples": 1000, "rng": 0}
    interval = bootstrap([np.arange(len(truth))], statistic, **options).confidence_interval
    found = cell(probed, "area", "population")

    assert found["rho"] == pytest.approx(statistic(slice(None)), abs=1e-6)
    assert found[["low", "high"]].tolist() == pytest.approx(list(interval), abs=0.01)


@pytest.mark.parametrize(
    ("measure", "read", "held"),
    [("fidelity", "area", "population"), ("contamination", "population", "area")],
)
def test_a_partial_correlation_and_its_interval_are_pingouins(probed, measure, read, held):
    (predicted, y), (_, z) = readings(probed, "area", read), readings(probed, "area", held)
    tests = pd.concat(
        pingouin.partial_corr(pd.DataFrame({"x": x, "y": y, "z": z}), *"xyz", method="spearman")
        for x in predicted
    )
    found = cell(probed, "area", "population")

    assert found[measure] == pytest.approx(tests["r"].mean(), abs=1e-6)
    assert found[[f"{measure}_low", f"{measure}_high"]].tolist() == pytest.approx(
        np.mean(tests.filter(like="CI95").iloc[:, 0].tolist(), axis=0), abs=0.04
    )


def test_the_within_attribute_mean_lies_inside_an_interval_narrower_than_its_cells(probed):
    own = probed[0].read("baselines")
    row = probed[0].read("prompt_specificity").iloc[0]
    assert row["within_low"] < row["within_mean"] == own["rho"].mean() < row["within_high"]
    assert own["low"].mean() < row["within_low"] and row["within_high"] < own["high"].mean()


@pytest.mark.parametrize(
    ("strong", "weak", "verdict"),
    [
        ("population", "area", "holds"),
        ("area", "population", "fails"),
        ("birth_year", "work_start", "holds"),
        ("work_start", "birth_year", "fails"),
    ],
)
def test_the_asymmetry_claims_follow_the_attribute_that_dominates(tmp_path, strong, weak, verdict):
    files, *_ = probe(tmp_path, strong, weak)
    inputs = {"resamples": [files["resamples"]], "sized": [], "cross_attribute": files["cells"]}
    files.write(cells=files.read("cross_attribute").assign(setting="question"))
    options = {"models": ["m"], "keys": [("m", "question")], "families": {}, "pairs": []}

    judge_claims(inputs, files, **options, transform="identity", modules=claim_modules())

    claims = files.read("claims").query("claim.str.contains('contaminat')")
    assert claims.loc[claims["verdict"] != "not tested", "verdict"].tolist() == [verdict] * 2
