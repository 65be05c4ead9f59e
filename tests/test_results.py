"""A study of this release, opened from Python."""

import shutil

import matplotlib
import numpy as np
import pandas as pd
import pytest

import numlens
from numlens.answers.tables import parse_outputs
from numlens.lm import load_model
from numlens.store.activations import Activations
from support.models import save_tiny

pytestmark = pytest.mark.xdist_group("finished")


@pytest.fixture
def study(finished):
    return numlens.open_study(finished.folder / "results/small")


def test_tables_keep_their_text_and_figures_leave_matplotlib_alone(study):
    before = dict(matplotlib.rcParams)
    figure = study.figure("layerwise")

    assert study.models == ["trained", "random"] and not study.has_outdated_answers
    answers = pd.read_parquet(study.folder / "measures/trained/fewshot_answers.parquet")
    assert (
        study.table("fewshot_answers").query("model == 'trained'")["answer"].tolist()
        == answers["answer"].tolist()
    )
    assert len(figure.axes[0].collections) == 3 and dict(matplotlib.rcParams) == before


@pytest.mark.parametrize("setting", ["question", "isolated"])
def test_a_probe_answers_in_the_attributes_unit_even_without_the_states(moved, setting):
    shutil.rmtree(moved.folder / "results/small/activations")
    study = numlens.open_study(moved.folder / "results/small")
    test = pd.read_parquet(study.folder / "facts.parquet").query(
        "attribute == 'size' and split == 'test'"
    )

    read = study.probe("size", "trained", setting).ask(
        study.load_model("trained"), list(test["name"])
    )

    assert np.median(np.abs(read - test["value"])) < 10  # sizes run from 10 to 99


def test_a_direction_edits_as_the_study_did(study):
    model, direction = study.load_model("random"), study.direction("size", "random")
    trials = pd.read_parquet(study.folder / "answers/random/steering.parquet")
    trials = trials.query("source == target == 'size' and direction == 'pls' and split == 'test'")
    planned = pd.read_parquet(study.folder / "edits/random/steering_test/trials.parquet")
    prompts = planned.loc[trials.index, "text"].tolist()
    edits = [
        direction.edit(model, p, t.name, t.dose)
        for p, t in zip(prompts, trials.itertuples(), strict=True)
    ]

    outputs = parse_outputs(trials.assign(attribute="size"), study.config.formats())
    assert outputs.nunique() > 1
    assert model.numbers(prompts, edits=edits, max_new_tokens=6) == pytest.approx(
        outputs, nan_ok=True
    )


def test_a_direction_of_a_finished_study_erases(finished):
    study, prompt = numlens.open_study(finished.folder / "results/small"), "Q: How big is Bap"
    model = study.load_model("trained", source=finished.folder / "my models/trained")

    direction = study.direction("size", "trained")

    states = np.asarray(
        model.capture([prompt] * 2, [None, direction.erase(model, prompt, "Bap", 3)])
    )

    fitted = direction.fit(3)
    plain, erased = np.abs(fitted["read"][0] @ (states - fitted["mean"])[..., None])
    assert erased.max() < 1e-3 * plain.max()


def test_a_probe_refuses_another_model_of_the_same_shape(study, tmp_path):
    probe, own = study.probe("size", "random"), study.folder.parents[1] / "my models/random"
    copy = shutil.copytree(own, tmp_path / "copy")
    (copy / "notes.txt").write_text("the same weights")
    assert probe.ask(load_model(copy), ["Bap"]) == probe.ask(study.load_model("random"), ["Bap"])

    for other in (
        load_model(save_tiny(tmp_path / "other", seed=1)),
        load_model(own, untrained_seed=0),
    ):
        states = other.capture(["How big is Bap?"])
        with pytest.raises(numlens.InputError, match="was fitted on my models/random"):
            probe.predict(states[:, 1], 1)
        assert probe.read(np.asarray(states)).shape == (1,)
    saved = Activations(study.folder / "activations/trained/question")
    with pytest.raises(numlens.InputError, match="this is my models/trained"):
        probe.predict(saved.states(1, saved.index), 1)
    with pytest.raises(numlens.InputError, match="The study ran my models/random"):
        study.load_model("random", source=tmp_path / "other")


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda study: study.probe("size"), "Say which model: trained, random"),
        (lambda study: study.probe("sise", "random"), "Did you mean `size`"),
        (lambda study: study.table("../facts"), "has no table"),
        (lambda study: numlens.open_study(study.folder.parent), "holds no study"),
    ],
)
def test_a_wrong_name_gets_the_choices(study, ask, message):
    with pytest.raises(numlens.InputError, match=message):
        ask(study)


def test_a_notebook_gets_each_entitys_row_with_its_state_and_short_reprs(study):
    frame, states = study.states("size", model="trained")
    probe, model = study.probe("size", "trained"), study.load_model("trained")
    held_out = frame["split"] != "train"
    read = probe.transform.inverse(probe.predict(states, probe.layer, [probe.rank])[:, 0])

    assert states.shape == (120, model.hidden) and frame["known"].notna().all()
    assert read[held_out] == pytest.approx(frame.loc[held_out, "predicted"].to_numpy())
    tokens = model.tokenizer("How big is Bap?", return_tensors="pt")["input_ids"]
    assert model.module(tokens).logits.shape[:2] == tokens.shape
    assert all(
        len(repr(x)) < 300 for x in (study, probe, model, study.direction("size", "trained"))
    )
