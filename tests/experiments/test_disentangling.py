"""Editors trained on tiny models whose storage is known."""

import numpy as np
import pandas as pd
import pytest
import yaml
from numlens.experiments.disentangling.run.train import train_editors
from numlens.experiments.disentangling.run.trials import try_editors
from numlens.lm.local.training.editing import Editing

import numlens
from numlens.analysis.transforms import fit_transform
from numlens.errors import InputError
from numlens.experiments.disentangling import comparisons, prompts, wordings
from numlens.experiments.disentangling.findings import findings
from numlens.experiments.disentangling.measure import measure_editors
from numlens.experiments.disentangling.spec import Recipe, design
from numlens.lm.editors import load_editor
from numlens.lm.local.fetch import fetch_model
from numlens.lm.settings import Files as ModelFiles
from numlens.lm.settings import ModelSettings, Placement
from support.planted import Files, facts_of
from support.storage import ATTRIBUTES, DESIGN, save_storing_model
from support.studies import study_with
from worlds.base import judged

pytestmark = pytest.mark.xdist_group("disentangling")

RECIPE = Recipe(depths=(0,), ranks=(4,), steps=90, subspace_steps=90, batch=5, learning_rate=0.04)
MODEL = {"model": ModelSettings("float32", None, None), "placement": Placement(0, None)}


def run(folder, shared):
    files = Files(folder, pin=folder / "models/m.json", editors=folder / "editors/m")
    files.write(facts=save_storing_model(folder / "m", shared=shared))
    files["pin"].parent.mkdir()
    fetch_model({}, files, origin=ModelFiles.at(str(folder / "m"), "", True))
    prompts.write_examples(files, files, design=DESIGN, steps=RECIPE.steps, batch=RECIPE.batch)
    prompts.write_trials(files, files, design=DESIGN, entities=40, judged_on="test")
    train_editors(files, files, recipe=RECIPE, seed=0, **MODEL)
    try_editors(files, files, **MODEL)
    formats = {name: asked.format for name, asked in ATTRIBUTES.items()}
    measure_editors(files, files, formats=formats, draws=200, seed=0)
    tables = {name: files.read(name) for name in ("disentangling", "disentangling_controls")}
    claims = judged(folder, "disentangling", {("m", ""): tables}, [(("m", ""), files["resamples"])])
    return files, tables | {"claims": claims}


@pytest.fixture(scope="module")
def apart(tmp_path_factory):
    return run(tmp_path_factory.mktemp("apart"), shared=False)


def slopes(tables, method):
    rows = tables["disentangling"].query("method == @method and wording == 'new'")
    return rows.set_index("target")["slope"]


def test_separate_storage_is_found_where_the_pls_edit_drags_the_other_attribute(apart):
    _, tables = apart

    verdicts = tables["claims"].set_index("id")["verdict"]
    assert verdicts["stored apart made"] == verdicts["set alone made"] == "holds", tables
    assert slopes(tables, "pls")["sold"] > 0.3 > 2 * abs(slopes(tables, "subspace")["sold"])
    assert next(findings(tables)).startswith("Made can be set without moving the other attributes")


def test_a_job_that_is_tried_again_under_another_name_repeats_no_step(apart, monkeypatch):
    files = apart[0]
    again = Files(files.folder, editors=files.folder / "editors/.partial.m")
    monkeypatch.setattr(Editing, "learn", lambda *_: pytest.fail("It trained again."))

    train_editors(files, again, recipe=RECIPE, seed=0, **MODEL)

    first, second = (load_editor(f["editors"] / "made/learned.npz") for f in (files, again))
    assert first.write.any() and (first.write == second.write).all()


def test_one_shared_feature_is_not_called_separate(tmp_path):
    _, tables = run(tmp_path, shared=True)

    assert tables["claims"].set_index("id")["verdict"]["stored apart made"] != "holds"
    assert slopes(tables, "subspace")["sold"] == pytest.approx(
        slopes(tables, "subspace")["made"], abs=0.1
    )


def test_no_test_entity_or_new_wording_reaches_training_and_no_question_precedes_the_name(apart):
    examples, trials = apart[0].read("examples"), apart[0].read("trials")

    def parts(rows):
        return {(r.text[: r.start], r.text[r.end :]) for r in rows.itertuples()}

    assert not set(examples["entity_id"]) & set(trials["entity_id"])
    assert examples.groupby("entity_id")["split"].nunique().max() == 1
    trained, new = parts(examples), parts(trials.query("wording == 'new'"))
    for side in (0, 1):
        assert not {part[side] for part in trained} & {part[side] for part in new}
    starts = examples.assign(start=[r.text[: r.end] for r in examples.itertuples()])
    assert starts.groupby(["split", "step", "start"])["target"].nunique().eq(2).all()


def test_a_saved_editor_gives_the_studys_answers_and_refuses_a_value_out_of_range(apart):
    files, _ = apart
    config = study_with(models=["m"], model_catalog={"m": {"source": str(files.folder / "m")}})
    (files.folder / "config.yaml").write_text(yaml.safe_dump(config.resolved()))
    study = numlens.open_study(files.folder)
    model, editor = study.load_model(), study.editor("made")
    rows = files.read("disentangling_answers").query("method == 'learned' and wording == 'new'")

    edits = [editor.edit(model, r.text, r.name, value=r.value) for r in rows[:20].itertuples()]

    numbers = model.numbers(rows["text"][:20].tolist(), unit="year", edits=edits)
    pd.testing.assert_series_equal(
        pd.Series(numbers), rows["output"][:20], check_names=False, check_index=False
    )
    with pytest.raises(InputError, match="trained on 1 to 9, and not 1850"):
        editor.edit(model, "Bal", "Bal", value=1850)


def test_an_attribute_needs_only_its_question_and_something_to_hold(tmp_path):
    (table := tmp_path / "people.csv").touch()
    entry = {"class": "person", "question": "When did {entity} win?", "unit": "year"}
    overlay = {"experiments": ["disentangling"], "attribute_catalog": {"award_year": entry}}
    overlay["data"] = {"fit": str(table), "test": str(table)}
    plan = design(study_with(attributes=["award_year", "birth_year", "area"], **overlay).config)

    assert plan.sources == ("award_year", "birth_year") and plan.held("birth_year") == [
        "award_year"
    ]
    assert [
        prompt.text for prompt in wordings.new_prompts(plan.attributes["award_year"], "Al")
    ] == [
        "Q: When did Al win?\nA (year):",
        "Q: Now consider Al. Can you tell me the award year for this person?\nA (year):",
    ]
    with pytest.raises(InputError, match="two of `attributes` in one class"):
        study_with(attributes=["award_year", "area"], **overlay)


def test_each_entity_is_compared_with_middling_ones_under_a_low_and_a_high_request(tmp_path):
    years = np.arange(1500.0, 1930)
    files = Files(tmp_path).write(facts=facts_of({"birth_year": years, "death_year": years + 70}))
    study = study_with(attributes=["birth_year", "death_year"], experiments=["disentangling"])

    prompts.write_trials(files, files, design=design(study.config), entities=10, judged_on="test")

    rows = files.read("comparisons").query("source == 'birth_year'")
    assert len(rows) == 10 * 3 * 2 and rows.groupby("text")["value"].nunique().eq(2).all()
    assert {*rows["larger"], *rows["smaller"]} == {"later", "earlier"}
    for row in rows.itertuples():
        before, name, after = row.text[: row.start], f"Name {row.entity_id}", row.text[row.end :]
        assert (row.text[row.start : row.end], after) == (name, " was born much")
        assert abs(int(before.removeprefix("Compared with Name e")[:4]) - 99.5) < 2


@pytest.mark.parametrize(("real", "edited", "slope"), [(4, 2, 0.5), (4, 0, 0), (0, 2, np.nan)])
def test_carry_over_is_the_edits_effect_as_a_share_of_a_beliefs(rng, real, edited, slope):
    rows = pd.DataFrame({"source": "a", "entity_id": np.arange(60), "believed": rng.random(60)})
    rows = rows.assign(
        text=rows["entity_id"], margin=real * rows["believed"] + rng.normal(0, 0.05, 60)
    )
    parts = [rows.assign(method="unedited", value=np.nan)]
    for value in (0.2, 0.9):
        moved = rows["margin"] + edited * (value - rows["believed"])
        parts.append(rows.assign(method="learned", value=value, margin=moved, size=1.0))
    scales = {"a": fit_transform(rows["believed"], "identity")}

    (found,) = comparisons.carry_over(pd.concat(parts), scales, draws=200, seed=0)

    assert found["slope"] == pytest.approx(slope, abs=0.02, nan_ok=True)


def test_an_edit_carries_over_to_a_choice_of_words_that_reads_the_same_feature(apart, tmp_path):
    trained, asked = apart[0], ATTRIBUTES["made"]
    files = Files(tmp_path, **{k: trained[k] for k in ("pin", "editors", "facts", "choices")})
    trials = trained.read("trials").query("wording == 'new'")
    entities = trained.read("facts").query("attribute == 'made'").merge(trials[["entity_id"]])
    rows = [
        {"source": "made", "entity_id": entity.entity_id, "value": value}
        | wordings.direct(asked.questions[0], asked, entity.name)._asdict()
        | {"larger": "7", "smaller": "3"}
        for entity in entities.drop_duplicates().itertuples()
        for value in (3.0, 7.0)
    ]
    files.write(trials=trained.read("trials"), comparisons=pd.DataFrame(rows))

    try_editors(files, files, **MODEL)
    formats = {name: asked.format for name, asked in ATTRIBUTES.items()}
    measure_editors(files, files, formats=formats, draws=200, seed=0)

    found = files.read("disentangling_controls").query("control == 'comparison'")
    assert set(found["method"]) == {"learned", "subspace", "pls"}
    assert found.set_index("method")["slope"]["learned"] == pytest.approx(1, abs=0.3)
