import pytest

from numlens.lm import load_model
from numlens.lm.interface import Capture, in_order
from numlens.lm.progress import in_stages, progress_bar
from numlens.paths import PROGRESS
from snakemake_logger_plugin_numlens import job_logs
from snakemake_logger_plugin_numlens import time_left as progress
from support.models import save_tiny


def test_time_left_follows_the_machines_pace_and_not_the_caches(monkeypatch):
    clock = [0]
    monkeypatch.setattr(progress.time, "monotonic", lambda: clock[0])
    run = progress.Progress({1: 1000, 2: 1000, 3: 1000})
    assert run.describe({}) == "0 of 3 jobs, about 50 min left"

    run.begin(1), run.end(1), run.begin(2)  # the first came from the cache
    clock[0] = 1000  # for half of the second, so the machine takes twice the guess

    left = run.seconds_left({2: 0.5 / progress.FIRST_ROUND})
    assert left == pytest.approx(3000, rel=0.03)
    assert run.seconds_left({2: 0}) == left  # as the job goes on to ask again


def test_the_console_learns_how_far_the_engine_has_come(tmp_path, monkeypatch):
    monkeypatch.setenv(PROGRESS, f"{tmp_path / 'log'}.progress")
    model = load_model(save_tiny(tmp_path))
    assert job_logs.share_done(tmp_path / "log") == 0
    in_order(model.engine.run([Capture((1, 2))] * 4, label="Prompts"))
    assert job_logs.share_done(tmp_path / "log") == 1


def test_a_job_of_several_bars_is_not_done_when_its_first_is(tmp_path, monkeypatch):
    monkeypatch.setenv(PROGRESS, f"{tmp_path / 'log'}.progress")

    def after_a_bar():
        with progress_bar("Training", 2) as bar:
            bar.update(2)
        return job_logs.share_done(tmp_path / "log")

    with in_stages(100) as begin_stage:
        assert after_a_bar() == 0
        for steps, share in ((20, 0.2), (80, 1)):
            begin_stage(steps)
            assert after_a_bar() == share
    assert after_a_bar() == 1
