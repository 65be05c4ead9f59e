"""What a release stored opens whole."""

import json
import shutil
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from peft import PeftModel

import numlens
from numlens.data.wikidata import job
from numlens.data.wikidata.client import Client
from numlens.lm import load_model
from numlens.store.activations import Activations
from numlens.store.configs import read_saved_config
from numlens.store.named_arrays import read_arrays
from numlens.store.records import read_record
from numlens.store.tables import read_frame
from support import forked
from support.models import Plain
from support.planted import Files
from support.studies import study_with

pytestmark = [pytest.mark.xdist_group("stored"), pytest.mark.filterwarnings("ignore:This study")]


RELEASES = ["format_1", "format_2", "format_3"]
PROBED = [f"{release} {name}" for release in RELEASES for name in ("small", "crawled")]
# Of file, where that is not the name of its folder.
KINDS = {"detectors": "detector", "editors": "editor"}


@pytest.fixture(params=[*PROBED, "format_2 audit", "format_3 audit", "format_3 served"])
def study(request):
    release, name = request.param.split()
    return numlens.open_study(request.getfixturevalue(release) / "results" / name)


@pytest.fixture(params=RELEASES)
def release(request):
    return request.getfixturevalue(request.param)


def test_every_file_opens_with_all_its_rows(study):
    files = [path for path in study.folder.rglob("*") if path.is_file()]
    for path in files:
        if path.suffix == ".parquet":
            assert read_frame(path).equals(pd.read_parquet(path))
        elif path.suffix == ".json" and path.name != "adapter_config.json":
            kind = "pin" if path.parent.name == "models" else "record"
            assert read_record(path, kind).items() <= json.loads(path.read_bytes()).items()
        elif path.suffix == ".npz":
            folder = path.relative_to(study.folder).parts[0]
            assert set(read_arrays(path, KINDS.get(folder, folder))) == set(np.load(path))
    for folder in study.folder.glob("activations/*/*"):
        states = Activations(folder)
        for layer in states.layers:
            assert states.states(layer, states.index).shape == (
                states.meta["prompts"],
                states.meta["hidden"],
            )
    assert len(files) > 50


def test_tables_are_the_measures_behind_them_with_their_text_unchanged(study):
    assert study.tables == sorted(path.stem for path in study.folder.glob("tables/*.csv"))
    compared = 0
    for name in study.tables:
        for path in study.folder.glob(f"measures/*/**/{name}.parquet"):
            keys = dict(
                zip(["model", "setting"], path.relative_to(study.folder).parts[1:-1], strict=False)
            )
            table, saved = study.table(name), pd.read_parquet(path)
            own = table[(table[list(keys)] == list(keys.values())).all(axis=1)]
            for column in saved:
                cells = [np.nan if cell is None else cell for cell in saved[column]]
                assert own[column].tolist() == pytest.approx(cells, nan_ok=True)
            compared += 1
    assert compared >= 8


def test_answers_to_the_old_prompts_open_with_a_warning(format_1, recwarn):
    study = numlens.open_study(format_1 / "results/small")
    study.table("cross_attribute")
    assert not recwarn
    with pytest.warns(UserWarning, match="ended in a lone space"):
        assert len(study.table("pull")) == 4


@pytest.mark.parametrize(
    ("study", "count"),
    {
        **{"format_1 small": 24, "format_2 small": 25, "format_2 audit": 6},
        **{"format_3 small": 25, "format_3 audit": 4, "format_3 served": 3},
    }.items(),
    indirect=["study"],
)
@pytest.mark.slow
def test_every_figure_is_drawn_from_the_tables(study, count):
    assert len(study.figures) == count
    for name in study.figures:
        figure = study.figure(name)
        assert figure.axes or figure.texts[-1].get_text().endswith("."), name  # which says why


def test_a_stored_state_detector_shows_its_arrays(format_2):
    folder = format_2 / "results/audit"
    detector, (path,) = numlens.open_study(folder).detector(), folder.glob("detectors/*/*.npz")
    with np.load(path) as saved:
        assert np.array_equal(detector.weights, saved["weights"])
        assert (detector.layer, detector.intercept) == (saved["layer"], saved["intercept"])


@pytest.mark.parametrize(
    ("method", "shift"),
    [
        ("learned", [-0.00195174, -0.00240778, 0.00040332]),
        ("subspace", [0.10908975, -0.08652317, -0.00579651]),
        ("pls", [0.09488054, -0.04520314, -0.03415942]),
    ],
)
def test_a_stored_editor_shifts_a_state_as_its_release_did(format_3, method, shift):
    study = numlens.open_study(format_3 / "results/small")
    editor, model = study.editor("size", "trained", method), study.load_model("trained")
    edit = editor.edit(model, "How big is Bap?", "Bap", 34)
    assert (edit.position, edit.layer) == (2, 0)
    assert edit.vector[:3] == pytest.approx(shift, abs=1e-6)


def test_a_stored_control_is_not_offered_as_an_editor(format_3):
    with pytest.raises(numlens.InputError, match="learned, pls, subspace"):
        numlens.open_study(format_3 / "results/small").editor("size", "trained", "outside")


def test_a_stored_direction_erases_or_says_what_it_lacks(release):
    study = numlens.open_study(release / "results/small")
    has_states = (study.folder / "activations/trained/steering").exists()
    lacking = pytest.raises(numlens.InputError, match="not in this copy")
    with nullcontext() if has_states else lacking:
        direction, model = study.direction("size", "trained"), study.load_model("trained")
        assert direction.erase(model, "How big is Bap?", "Bap")


def test_an_editor_is_refused_once_its_models_weights_are_overwritten(format_3, tmp_path):
    folder = shutil.copytree(format_3, tmp_path / "copy")
    weights = folder / "my models/trained/model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4] + bytes(4))
    words = ["results/small/activations/trained/question", "--configfile", "my.yaml"]

    forked.numlens(folder, "run", *words)

    with pytest.raises(numlens.InputError, match="earlier settings"):
        numlens.open_study(folder / "results/small").editor("size", "trained")


def test_what_the_third_release_marked_as_outdated_is_not_listed(format_3, tmp_path):
    folder = shutil.copytree(format_3 / "results/served", tmp_path / "served")
    (folder / "tables/.distraction.csv.outdated").touch()
    tables = numlens.open_study(folder).tables
    assert "distraction" not in tables and "distraction_answers" in tables


def test_a_stored_served_audit_has_every_reply_and_names_its_server(format_3):
    study = numlens.open_study(format_3 / "results/served")
    assert study.table("distraction")[["pull", "n"]].to_numpy().tolist() == [[1, 100]] * 2
    assert study.table("distraction_answers")["answer"].str.startswith("It is").all()
    assert str(study.load_model().engine).startswith("planted at http://127.0.0.1:")


@pytest.mark.parametrize("release", RELEASES[1:], indirect=True)
def test_a_stored_adapter_changes_its_model_as_peft_does(release):
    base, adapter = release / "my models/random", release / "results/audit/repairs/random/adapter"
    plain = Plain(base)
    before = plain.states("How many?")
    PeftModel.from_pretrained(plain.model, adapter)

    states = load_model(base, adapter=adapter).capture(["How many?"])[0]

    assert np.asarray(states) == pytest.approx(plain.states("How many?"), abs=1e-4)
    assert np.asarray(states) != pytest.approx(before, abs=1e-4)


@pytest.mark.parametrize("study", PROBED, indirect=True)
def test_probes_read_the_pinned_model_as_they_read_its_saved_states(study):
    facts = pd.read_parquet(study.folder / "facts.parquet")
    for folder in study.folder.glob("probes/*/*"):
        model, setting = folder.parts[-2:]
        loaded, states = (
            study.load_model(model),
            Activations(study.folder / "activations" / model / setting),
        )
        for attribute, rows in states.with_facts(facts).groupby("attribute"):
            saved = np.stack([states.states(layer, rows) for layer in states.layers], axis=1)
            probe = study.probe(attribute, model, setting)
            assert probe.ask(loaded, list(rows["name"])) == pytest.approx(
                probe.read(saved), rel=1e-2
            )


def test_probes_and_directions_refuse_another_model_and_work_as_lone_files(release, tmp_path):
    study = numlens.open_study(release / "results/small")
    other, saved = study.load_model("random"), np.load(study.folder / "directions/trained/size.npz")
    direction = study.direction("size", "trained")

    assert direction.layer == saved["layer"]
    assert direction.shift(2) == pytest.approx(2 * saved["pls_sd"] * saved["pls"])
    with pytest.raises(numlens.InputError, match="was fitted on my models/trained"):
        direction.edit(other, "How big is Bap?", "Bap", 1)
    lone = numlens.analysis.load_probes(
        shutil.copy(study.folder / "probes/random/question/size.npz", tmp_path)
    )
    assert lone.read(other.capture(["How big is Bap?"])) == study.probe("size", "random").ask(
        other, ["Bap"]
    )


def test_every_response_of_a_stored_crawl_opens(release):
    responses = [read_record(path, "crawl") for path in release.glob("data/wikidata/*/*.json")]
    assert responses and all("SELECT" in r["query"] and "bindings" in r for r in responses)


@pytest.mark.parametrize("fixture", ["format_2", "format_3"])
def test_the_crawl_is_repeated_from_its_cache_alone(fixture, request, tmp_path, monkeypatch):
    release = request.getfixturevalue(fixture)
    monkeypatch.chdir(release)
    monkeypatch.setattr(Client, "select", lambda _, query: pytest.fail(f"Not cached: {query}"))
    saved = release / "results/crawled"
    study, files = (
        study_with(**read_saved_config(saved / "config.yaml")),
        Files(tmp_path),
    )

    job.crawl_wikidata(
        {}, files, data=study.data(), plan=study.crawl(), connection=study.connection()
    )

    assert files.read("wikidata").equals(pd.read_parquet(saved / "sources/wikidata.parquet"))
