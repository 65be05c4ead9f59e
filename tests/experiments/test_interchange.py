"""Swaps and erasures, against scikit-learn and on a tiny trained model whose storage is known."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import yaml
from sklearn.cross_decomposition import PLSRegression

import numlens
from numlens.analysis.resampling import Bootstrap
from numlens.analysis.subspaces import fit_subspaces
from numlens.experiments.interchange.findings import headlines
from numlens.experiments.interchange.spec import Design
from numlens.lm.interventions import part_in_subspace
from numlens.store.activations import Activations
from support.editing import pin, run_interchange, study_files
from support.planted import facts_of, save_states
from support.storage import ATTRIBUTES, save_storing_model
from support.studies import study_with
from worlds.base import places

pytestmark = pytest.mark.xdist_group("interchange")


@pytest.fixture(scope="module")
def swapped(tmp_path_factory):
    files = study_files(tmp_path_factory.mktemp("swapped"), "interchange")
    files.write(facts=save_storing_model(files.folder / "m", shared=False, correlation=0))
    pin(files, files.folder / "m")
    design = Design(
        ranks=(1, 5),
        targets={"made": ("made", "sold")},
        questions={name: asked.questions[0] for name, asked in ATTRIBUTES.items()},
        formats={name: asked.format for name, asked in ATTRIBUTES.items()},
        transform="quantile",
        seed=0,
    )
    return files, run_interchange(files, design, lambda rows: places(rows) % 2 == 0)[1]


def test_the_subspace_carries_its_own_answer_and_not_the_other(swapped):
    tables = swapped[1]
    rows = tables["interchange"].query("group == 'all' and rank != 1")
    effects = rows.set_index(["target", "edit"])["effect"]

    assert effects["made"][["whole", "subspace", "erase"]].tolist() == pytest.approx(
        [1] * 3, abs=0.15
    )
    assert effects["sold", "whole"] == pytest.approx(1, abs=0.1)
    assert effects["sold", "subspace"] < 0.3 > effects["made", "random"]
    assert tables["interchange"].groupby("group")["n"].max().to_dict() == {
        "all": 80,
        "known": 40,
        "unknown": 40,
    }
    assert next(headlines(tables)).startswith("The model uses what the made probe reads")


def test_a_study_erases_from_python_as_it_did_in_its_trials(swapped):
    files, _ = swapped
    config = study_with(models=["m"], model_catalog={"m": {"source": str(files.folder / "m")}})
    (files.folder / "config.yaml").write_text(yaml.safe_dump(config.resolved()))
    study = numlens.open_study(files.folder)
    model, direction = study.load_model(), study.direction("made")
    rows = files.read("answers").query("edit == 'erase' and rank == 5 and target == 'made'")

    edits = [direction.erase(model, row.text, row.name) for row in rows.itertuples()]

    erased = model.numbers(rows["text"].tolist(), edits=edits)
    assert erased.tolist() == rows["answer"].astype(float).tolist()
    assert erased.std() < model.numbers(rows["text"].tolist()).std() / 2
    with pytest.raises(numlens.InputError, match="Add `steering`"):
        direction.edit(model, "Bal", "Bal", dose=1)


@pytest.mark.parametrize("rank", [1, 4])
def test_a_swap_gives_the_donors_scores_in_scikit_learns_components(tmp_path, rng, rank):
    states = rng.normal(size=(430, 12)) @ rng.normal(size=(12, 12)) * rng.uniform(0.1, 9, 12)
    facts = facts_of({"a": states[:, 0] + rng.normal(size=430)})
    saved = Activations(save_states(tmp_path / "s", facts[["entity_id", "attribute"]], [states]))
    fitted = fit_subspaces(saved, facts, "a", transform="identity", rank=4)
    pls, (own, donor) = (
        PLSRegression(rank).fit(states[:200], facts["value"][:200]),
        states[-2:, None],
    )

    shift = part_in_subspace(donor - own, fitted["read"][0, :, :rank], fitted["write"][0, :, :rank])

    rebuilt = [pls.inverse_transform(pls.transform(state)) for state in (own, donor)]
    assert shift == pytest.approx(rebuilt[1] - rebuilt[0], abs=1e-3)
    assert pls.predict(own + shift) == pytest.approx(pls.predict(donor), abs=1e-3)
    assert fitted["mean"][0] == pytest.approx(states[:200].mean(axis=0), abs=1e-4)


def test_bootstrapped_coefficients_match_least_squares(rng):
    x, entities = rng.normal(size=(400, 2)) @ [[1, 0.6], [0, 1]], pd.Series(range(400)).astype(str)
    y = x @ [0.3, 0.7] + rng.normal(size=400)
    bootstrap, expected = Bootstrap(entities, 2000, rng), sm.OLS(y, x).fit()

    found = bootstrap.coefficients(entities, x, y)

    assert [c.value for c in found] == pytest.approx(expected.params)
    assert [c.draws.std() for c in found] == pytest.approx(expected.HC0_se, rel=0.1)
    assert np.isnan(bootstrap.coefficients(entities, x[:, [0, 0]], y)[0].value)
