"""Patterns and editors, on tiny trained models whose storage is known."""

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.stats import trim_mean

import numlens
from numlens.analysis.patterns import damped_inverse, fit_power_law, regress, typical
from numlens.analysis.resampling import Resampled, trimmed_mean
from numlens.analysis.transforms import fit_transform
from numlens.analysis.verdicts import Evidence
from numlens.errors import InputError
from numlens.experiments.disentangling import claims, comparisons, prompts, wordings
from numlens.experiments.disentangling.changes import step_scales
from numlens.experiments.disentangling.findings import findings, headlines
from numlens.experiments.disentangling.spec import design
from support.planted import Files, facts_of
from support.storage import disentangled
from support.studies import study_with

pytestmark = pytest.mark.xdist_group("disentangling")


@pytest.fixture(scope="module")
def apart(tmp_path_factory):
    folder = tmp_path_factory.mktemp("apart")
    return Files(folder), disentangled(folder, shared=False, correlation=0.6)


def slopes(tables, method):
    rows = tables["disentangling"].query("method == @method and wording == 'new'")
    return rows.set_index("target")["unit_slope"]


def verdict(tables, id):
    return tables["claims"].set_index("id")["verdict"][id]


def test_separate_storage_is_found_where_the_pls_edit_drags_the_other_attribute(apart):
    _, tables = apart

    assert verdict(tables, "stored apart made") == verdict(tables, "set alone made") == "holds"
    assert slopes(tables, "pattern").tolist() == pytest.approx([1, 0], abs=0.15)
    assert slopes(tables, "pls").tolist() == pytest.approx([1, 0.6], abs=0.25)
    assert next(headlines(tables)).startswith("The model stores made and sold apart")


@pytest.mark.parametrize(("shared", "expected"), [(False, "holds"), (True, "fails")])
def test_storage_is_told_where_the_attributes_correlate_at_95(tmp_path, shared, expected):
    tables = disentangled(tmp_path, shared=shared, correlation=0.95, with_editors=shared)

    assert verdict(tables, "stored apart made") == expected
    if shared:  # its editor still sets the value, and does not hide the side effect
        own, side = slopes(tables, "pattern")
        assert own > 0.5 and side == pytest.approx(own, abs=0.1)


def test_no_test_entity_or_new_wording_is_fitted_or_calibrated_on(apart):
    folder = apart[0].folder
    *earlier, judged = (
        pd.read_parquet(folder / f"{name} answers.parquet")
        for name in ("guesses", "calibration", "disentangling")
    )
    seen = pd.concat([*earlier, apart[0].read("prompts").query("role == 'train'")])

    def forms(rows):
        return {row.text.replace(row.name, "") for row in rows.itertuples()}

    assert not set(seen["entity_id"]) & set(judged["entity_id"])
    assert not forms(seen) & forms(judged.query("wording == 'new'"))


def test_a_saved_editor_gives_the_studys_answers_and_refuses_a_value_out_of_range(apart):
    files, _ = apart
    config = study_with(models=["m"], model_catalog={"m": {"source": str(files.folder / "m")}})
    (files.folder / "config.yaml").write_text(yaml.safe_dump(config.resolved()))
    study = numlens.open_study(files.folder)
    model, editor = study.load_model(), study.editor("made")
    rows = files.read("disentangling_answers").query("method == 'pattern' and 1 <= value <= 9")
    rows = rows.query("target == 'made' and output != unedited").head(20)

    edits = [editor.edit(model, r.text, r.name, value=r.value) for r in rows.itertuples()]

    numbers = model.numbers(rows["text"].tolist(), unit="year", edits=edits)
    assert len(rows) == 20 and numbers.tolist() == rows["output"].tolist()
    with pytest.raises(InputError, match="fitted on 1 to 9, and not 1850"):
        editor.edit(model, "Bal", "Bal", value=1850)


def test_an_attribute_needs_only_its_question_and_something_to_hold(tmp_path):
    (table := tmp_path / "people.csv").touch()
    entry = {"class": "person", "question": "When did {entity} win?", "unit": "year"}
    overlay = {"experiments": ["disentangling"], "attribute_catalog": {"award_year": entry}}
    overlay["data"] = {"fit": str(table), "test": str(table)}
    plan = design(study_with(attributes=["award_year", "birth_year", "area"], **overlay).config)

    assert plan.classes == [plan.sources] == [("award_year", "birth_year")]
    assert [new.text for new in wordings.new_prompts(plan.attributes["award_year"], "Al")] == [
        "Q: Can you tell me the award year for Al?\nA (year):",
        "Q: Now consider Al. Can you tell me the award year for this person?\nA (year):",
    ]
    with pytest.raises(InputError, match="two of `attributes` in one class"):
        study_with(attributes=["award_year", "area"], **overlay)


def test_judging_on_dev_leaves_test_alone_and_compares_with_middling_entities(tmp_path):
    years = np.arange(1500.0, 1930)
    facts = facts_of({"birth_year": years, "death_year": years + 70})
    files, pair = Files(tmp_path).write(facts=facts), ["birth_year", "death_year"]
    settings = {"judged_on": "dev", "control_entities": 10}
    study = study_with(attributes=pair, experiments=["disentangling"], disentangling=settings)

    prompts.write_prompts(files, files, design=design(study.config))

    rows = files.read("prompts")
    assert not rows["entity_id"].isin(facts.query("split == 'test'")["entity_id"]).any()
    assert rows.groupby("entity_id")["role"].nunique().max() == 1
    rows = rows.query("target == 'birth_year' and wording == 'comparison'")
    assert len(rows) == 10 * 3 and {*rows["larger"], *rows["smaller"]} == {"later", "earlier"}
    for row in rows.itertuples():
        before, name, after = row.text[: row.start], f"Name {row.entity_id}", row.text[row.end :]
        assert (row.text[row.start : row.end], after) == (name, " was born much")
        assert abs(int(before.removeprefix("Compared with Name e")[:4]) - 99.5) < 2


def test_an_entity_that_one_attribute_trains_on_is_not_in_dev_for_another(tmp_path):
    years = np.arange(1500.0, 1930)
    facts = facts_of({"birth_year": years, "death_year": years + 70})
    facts.loc[facts.query("attribute == 'death_year'").index[:50], "split"] = "dev"
    files = Files(tmp_path).write(facts=facts)
    study = study_with(attributes=["birth_year", "death_year"], experiments=["disentangling"])

    prompts.write_prompts(files, files, design=design(study.config))

    assert files.read("prompts").groupby("entity_id")["role"].nunique().max() == 1


@pytest.mark.parametrize(
    ("matrix", "expected"),
    [([0.71, 0.07, 0.02, 0.016], "undetermined"), ([0.71, 0.6, 0.35, 0.3], "fails")],
)
def test_an_answer_that_hardly_responds_is_no_sign_of_one_shared_feature(rng, matrix, expected):
    rows = pd.DataFrame({"source": list("aabb"), "target": list("abab"), "response": matrix})
    statistics = {
        f"response {source} {target}": Resampled(value, rng.normal(value, 0.003, 400), 100)
        for source, target, value in rows.to_numpy()
    }
    rows = rows.assign(model="m", parsed=1, dose=1, n_checked=0, agreement=np.nan)
    evidence = Evidence("m", {"responses": rows}, statistics)

    found = {claim.id: claim.verdict for claim in claims.claims(evidence)}

    assert found["stored apart a"] == expected


@pytest.mark.parametrize(("low", "is_named"), [(-0.1, False), (0.1, True)])
def test_a_leak_to_someone_else_is_named_only_if_it_is_clear(apart, low, is_named):
    controls = apart[1]["disentangling_controls"].copy()
    controls.loc[controls["control"] == "other_entity", ["slope", "low", "high"]] = 0.6, low, 1

    said = " ".join(findings(apart[1] | {"disentangling_controls": controls}))

    assert ("someone else's answer" in said) == is_named


@pytest.mark.parametrize("count", range(20, 27))
def test_trimming_leaves_enough_entities_for_a_pattern(rng, count):
    answers = rng.normal(size=(count, 2))
    kept = typical(answers)
    assert regress(answers[kept], answers[kept]) == pytest.approx(np.eye(2))


def test_a_step_is_fifty_years_or_a_factor_of_ten_unless_the_values_vary_less(rng):
    spread = rng.normal(size=430)
    values = {"birth_year": 1800 + 200 * spread, "death_year": 1800 + 10 * spread}
    values |= {"area": 10 ** (3 + 2 * spread), "latitude": 20 * spread}
    plan = design(study_with(attributes=list(values)).config)

    scales = step_scales(facts_of(values), plan)

    ends = [scale.inverse(scale(100) + 1) for scale in map(scales.get, values)]
    assert ends == pytest.approx([150, 100 + 13.5, 1000, 100 + 13.5], abs=2)


def test_incoherent_answers_do_not_decide_the_patterns(rng):
    birth = rng.normal(size=600)
    answers = np.column_stack([birth, birth + rng.normal(0, 0.2, 600)])
    states = answers + rng.normal(0, 0.05, (600, 2))
    answers[:40, 1], answers[40:50, 0] = rng.normal(0, 5, 40), np.nan

    kept = typical(answers)

    assert regress(states[kept], answers[kept]) == pytest.approx(np.eye(2), abs=0.07)
    assert regress(states[50:], answers[50:]) == pytest.approx(np.eye(2), abs=0.07)
    assert regress(states[:40], answers[:40])[1, 1] < 0.1


def test_the_inverse_is_exact_for_clear_responses_and_bounded_for_one_feature():
    clear, alike = np.array([[1, 0.3], [0.1, 0.8]]), np.array([[1, 1], [1, 1.001]])
    assert damped_inverse(clear, 0 * clear) @ clear == pytest.approx(np.eye(2), abs=0.03)
    assert np.abs(damped_inverse(alike, 0 * alike)).max() < 0.3


def test_the_trimmed_mean_is_scipys_and_a_weight_counts_as_repeats(rng):
    values, weights = rng.standard_cauchy(50), rng.permutation([1, 3] * 25)
    assert trimmed_mean(values, np.ones(50)) == pytest.approx(trim_mean(values, 0.2))
    assert trimmed_mean(values, weights) == pytest.approx(trim_mean(values.repeat(weights), 0.2))


def test_an_answer_that_jumps_late_is_calibrated_by_its_power(rng):
    doses = rng.uniform(0.3, 1.2, 400)
    changes = 0.8 * doses**1.6 + rng.normal(0, 0.05, 400)
    assert fit_power_law(doses, changes) == pytest.approx((0.8, 1.6), abs=0.05)


@pytest.mark.parametrize(("real", "edited", "slope"), [(4, 2, 0.5), (4, 0, 0), (0, 2, np.nan)])
def test_carry_over_is_the_edits_effect_as_a_share_of_a_beliefs(rng, real, edited, slope):
    rows = pd.DataFrame({"source": "a", "entity_id": np.arange(60), "own": rng.random(60)})
    rows = rows.assign(text=rows["entity_id"], margin=real * rows["own"] + rng.normal(0, 0.05, 60))
    parts = [rows.assign(method="unedited", value=rows["own"])]
    for change in (-0.3, 0.3):
        moved = {"value": rows["own"] + change, "margin": rows["margin"] + edited * change}
        parts.append(rows.assign(method="pattern", size=1.0, **moved))
    scales = {"a": fit_transform(rows["own"], "identity")}

    (found,) = comparisons.carry_over(pd.concat(parts), scales, draws=200, seed=0)

    assert found["slope"] == pytest.approx(slope, abs=0.02, nan_ok=True)


def test_an_edit_carries_over_to_a_choice_of_words_that_reads_the_same_feature(apart):
    found = apart[1]["disentangling_controls"].set_index("control")["slope"]
    assert found["comparison"] == pytest.approx(1, abs=0.4)
