"""The dispatcher that every rule calls."""

import json
from contextlib import suppress

from numlens.steps import __main__ as dispatcher
from numlens.steps import gather


def test_a_job_saves_its_result_after_another_jobs_failure_clears_empty_folders(
    tmp_path, monkeypatch
):
    result = tmp_path / "answers/model/answers.txt"

    def step(_, output):
        with suppress(OSError):
            result.parent.rmdir()  # as Snakemake does for the failed job
        output["answers"].write_text("hours of work")

    monkeypatch.setattr(gather, "gather", step)
    monkeypatch.setattr(dispatcher, "_start_log", lambda _: None)
    result.parent.mkdir(parents=True)
    job = {"input": {}, "output": {"answers": str(result)}, "untracked": {}}

    assert dispatcher.main("gather.gather", json.dumps(job), "{}", "") == 0
    assert list(result.parent.iterdir()) == [result] and result.read_text() == "hours of work"
