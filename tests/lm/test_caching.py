"""What the reply cache answers, what it must not, and how much room it takes."""

import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from numlens import InputError
from numlens.lm import Edit
from numlens.lm.interface import Capture, Choose, in_order
from numlens.lm.local import checkpoint, loading
from numlens.lm.local.fetch import fetch_model
from numlens.lm.running import run_model
from numlens.lm.settings import EngineCode, Files, ModelSettings, Placement
from numlens.store import activations, replies
from numlens.store.activations import Activations, layer_path
from support.models import save_adapter, save_tiny

TEXTS = [f"Q: What is the area of {number}?" for number in range(100, 140)]
EDIT = Edit(2, 1, np.ones(32, "f4"))


class Job:
    def __init__(self, folder, monkeypatch):
        self.folder, self.cache = folder, folder / "cache"
        self.model = save_tiny(folder / "model")
        self.pin()
        self.settings = {"dtype": "float32", "chat": False, "untrained_seed": None}
        self.placement = {"gpus": 0, "offload_above_mb": None, "cache": str(self.cache)}
        self.loads, self.computed = 0, []
        load, run = loading.load_engine, loading.Engine.run

        def counted_load(*args, **options):
            self.loads += 1
            return load(*args, **options)

        def counted_run(model, requests, label):
            self.computed += requests
            return run(model, requests, label)

        monkeypatch.setattr(loading, "load_engine", counted_load)
        monkeypatch.setattr(loading.Engine, "run", counted_run)
        monkeypatch.setattr(checkpoint, "_KEPT", {})

    def pin(self):
        fetch_model({}, {"pin": self.folder / "pin"}, origin=Files.at(str(self.model), "", True))

    def open(self):
        self.computed = []
        how = ModelSettings(**self.settings), Placement(**self.placement)
        return run_model(self.folder / "pin", *how)

    def ask(self, options=(), **wanted):
        with self.open() as running:
            requests = running.questions(TEXTS[:4], 4, [3] * 4)
            if options:
                requests = [Choose(running.up_to_the_answer(t, 1)[0], options) for t in TEXTS[:4]]
            requests = [replace(request, **{"edits": EDIT} | wanted) for request in requests]
            return list(map(vars, in_order(running.model.run(requests))))

    def capture(self, name, texts=TEXTS, storage="float32"):
        with self.open() as running:
            requests = [Capture(running.up_to_the_answer(text, 1)[0]) for text in texts]
            index = pd.DataFrame({"text": texts})
            running.save_states(self.folder / name, index, requests, storage=storage)
        saved = Activations(self.folder / name)
        rows = saved.index.drop_duplicates("text").set_index("text").loc[texts]
        return np.stack([saved.states(layer, rows) for layer in saved.layers], axis=1)

    def state_files(self):
        return {path.stat().st_ino: path for path in self.folder.rglob("layer_000.npy")}


@pytest.fixture
def job(tmp_path, monkeypatch):
    return Job(tmp_path, monkeypatch)


def test_a_second_job_gets_the_very_same_replies_and_states_without_a_model(job):
    first, states = job.ask(), job.capture("first")
    assert job.loads == 1 and first[0]["mass"] > 0 and first[0]["tokens"]
    checkpoint._KEPT.clear()

    assert job.ask() == first and np.array_equal(job.capture("second"), states)

    assert job.loads == 1
    assert Activations(job.folder / "second").meta == Activations(job.folder / "first").meta


def test_saving_over_one_studys_states_changes_no_other_study_now_or_later(job):
    states = job.capture("first").copy()
    job.capture("second"), job.capture("third")

    for name in ("second", "first"):
        np.save(layer_path(job.folder / name, 1), np.zeros_like(states[:, 1]))

    assert Activations(job.folder / "third").layer(1).any(axis=1).all()
    assert job.capture("fourth") == pytest.approx(states, abs=1e-4)


def test_a_study_that_runs_again_keeps_its_states_once(job):
    job.capture("states")
    shutil.rmtree(job.folder / "states")
    job.capture("states")
    assert len(job.state_files()) == 1 and not job.computed


def test_a_job_stops_if_the_weights_change_before_it_or_under_it(job):
    with pytest.raises(InputError, match="must not mix two models"), job.open() as running:
        running.ask(running.questions(TEXTS[:2], 2), "")
        change_a_weight(job)
    assert not list(job.cache.rglob("*.log"))
    with pytest.raises(InputError, match="must not mix two models"):
        job.ask()


def test_a_score_that_appears_beside_the_weights_stops_no_job(job):
    with job.open() as running:
        first = in_order(running.model.run(running.questions(TEXTS[:4], 4)))
        (job.model / "eval_results.json").write_text("{}")
    with job.open() as running:
        assert (
            in_order(running.model.run(running.questions(TEXTS[:4], 4))) == first
            and not job.computed
        )


def test_weights_that_change_under_a_job_cost_only_that_jobs_replies(job):
    job.ask()
    weights = job.model / "model.safetensors"
    original = weights.read_bytes()
    with pytest.raises(InputError, match="have changed"), job.open() as running:
        in_order(running.model.run(running.questions(TEXTS[10:12], 4)))
        save_tiny(job.model, seed=1)
    weights.write_bytes(original)

    job.ask()
    assert not job.computed
    with job.open() as running:
        in_order(running.model.run(running.questions(TEXTS[10:12], 4)))
    assert len(job.computed) == 2


def test_the_cache_names_the_kernels_that_ran(job):
    with job.open() as running:
        fast = running.origin.engine.fast_kernels
    with job.open() as running:
        assert running.meta["kernels"] == ["oneDNN" if fast else "torch"]
    assert job.loads == 1


def test_no_cache_gives_the_same_replies_and_keeps_none(job):
    cached = job.ask(), job.capture("first")
    shutil.rmtree(job.cache)
    job.placement["cache"] = None
    assert job.ask() == cached[0] and np.array_equal(job.capture("second"), cached[1])
    assert not job.cache.exists()


def change_a_weight(job):
    path = job.model / "model.safetensors"
    path.write_bytes(path.read_bytes()[:-4] + b"\0\0\0\1")


def change_the_template(job):
    path = job.model / "chat_template.jinja"
    path.write_text(path.read_text().replace("user:", "human:"))


MODEL_CHANGES = {
    "weights": change_a_weight,
    "adapter": lambda job: save_adapter(job.model, job.model),
    "dtype": lambda job: job.settings.update(dtype="bfloat16"),
    "chat": lambda job: job.settings.update(chat=False),
    "template": change_the_template,
    "untrained": lambda job: job.settings.update(untrained_seed=0),
    "engine": lambda job: job.placement.update(code=EngineCode("fixed")),
}


@pytest.mark.parametrize("change", MODEL_CHANGES)
def test_another_model_never_hits(job, change):
    job.settings["chat"] = True
    job.ask(), job.capture("first")
    MODEL_CHANGES[change](job)
    job.pin()

    job.ask()
    assert len(job.computed) == 4
    job.capture("second")
    assert len(job.computed) == len(TEXTS)


def test_another_intervention_or_reading_never_hits(job):
    nudged = np.append(np.ones(31, "f4"), np.nextafter(np.float32(1), 2))
    edits = [None, replace(EDIT, position=3), replace(EDIT, layer=2), replace(EDIT, vector=nudged)]
    others = [{"edits": edit} for edit in [*edits, [EDIT, EDIT]]]
    for wanted in [
        {},
        *others,
        {"options": (6, 5)},
        {"options": (5, 6)},
        {"max_tokens": 5},
        {"digits": 0},
        {"digits": 4},
    ]:
        job.ask(**wanted)
        assert len(job.computed) == 4, wanted
    job.capture("narrow", storage="float16")
    assert job.capture("wide").dtype == "float32" and len(job.computed) == len(TEXTS)


@pytest.mark.parametrize("storage", ["float32", "float16"])
def test_one_new_row_is_all_that_is_computed_and_no_state_is_kept_twice_or_lost(job, storage):
    before = job.capture("states", storage=storage)
    assert replies.size(job.cache) < before.nbytes  # the log alone
    shutil.rmtree(job.folder / "states")  # as Snakemake does before a rerun
    texts = ["Q: What is new?", *TEXTS[:1:-1], TEXTS[5]]

    after = job.capture("states", texts, storage)

    assert len(job.computed) == 1 and np.array_equal(after[1:], before[[*range(39, 1, -1), 5]])
    assert sorted(len(np.load(path)) for path in job.state_files().values()) == [2, 40]
    assert np.array_equal(job.capture("again", storage=storage), before) and not job.computed


@pytest.mark.parametrize(("dtype", "size"), [("float32", 4), ("bfloat16", 2), ("float16", 2)])
def test_by_default_states_take_as_many_bytes_as_the_model_gives_them(job, dtype, size):
    job.settings["dtype"] = dtype
    exact, default = job.capture("exact"), job.capture("default", storage="auto")
    assert Activations(job.folder / "default").layer(1).itemsize == size
    assert default == pytest.approx(exact, abs=1e-7)


def test_states_with_a_widened_layer_are_reused_from_the_cache(job, monkeypatch):
    monkeypatch.setattr(activations, "HALF", SimpleNamespace(smallest_normal=0, max=np.inf))
    largest = np.abs(job.capture("exact")).max(axis=2)
    activations.HALF.max = np.median(largest[:, -1])
    first = job.capture("first", storage="float16")
    saved = Activations(job.folder / "first")

    again = job.capture("again", TEXTS[:30], "float16")

    assert {saved.layer(layer).itemsize for layer in saved.layers} == {2, 4}
    assert not job.computed and np.array_equal(again, first[:30])


@pytest.mark.parametrize("kept", [0, 20, 128, 128 + 30 * 128 + 7])
def test_states_that_were_cut_short_are_computed_again(job, kept):
    before = job.capture("first").copy()
    with layer_path(job.folder / "first", 0).open("r+b") as file:
        file.truncate(kept)
    assert job.capture("second") == pytest.approx(before, abs=1e-4)
    assert len(job.computed) == (10 if kept > 128 else 40)


def test_clearing_the_cache_leaves_a_study_its_states(job):
    before = job.capture("first").copy()
    replies.trim(job.cache, -1)
    saved = Activations(job.folder / "first")
    assert np.array_equal(saved.layer(2), before[list(map(TEXTS.index, saved.index["text"])), 2])
    job.capture("second")
    assert len(job.computed) == len(TEXTS)
