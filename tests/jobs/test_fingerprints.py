"""Whichever way code is reached, editing it changes the digest."""

import os
import time

import pytest

from numlens.jobs import fingerprints
from numlens.lm.settings import Files
from numlens.store import digests
from numlens.study import catalog

PACKAGE = {
    "__init__.py": "",
    "lib/__init__.py": "from numlens.lib.deep import scale",
    "lib/deep.py": 'def scale():\n    """Meaning."""\n    return open("table.txt"), 2  # why',
    "lib/table.txt": "1",
    "lib/other.py": "",
    "lib/spec.py": "LIMIT = 1\nEXPERIMENT = 'a caption'",
}


@pytest.fixture
def digest(tmp_path, monkeypatch):
    monkeypatch.setattr(fingerprints, "PACKAGE", tmp_path)

    def forget():
        fingerprints._read.cache_clear()
        fingerprints._path.cache_clear()

    def digest(job, name="lib/deep.py", old="", new=""):
        for path, text in (
            PACKAGE | {"job.py": job, name: PACKAGE[name].replace(old, new)}
        ).items():
            (tmp_path / path).parent.mkdir(exist_ok=True)
            (tmp_path / path).write_text(text)
        forget()
        return fingerprints.code_digest(["numlens.job"])

    yield digest
    forget()


@pytest.mark.parametrize(
    "job",
    [
        "from numlens.lib import scale",
        "from numlens.lib import deep",
        "from numlens import lib",
        "from numlens.lib.deep import *",
        "import numlens.lib.deep as deep",
        "from .lib import scale",
        "def late():\n    from numlens.lib.deep import scale",
    ],
)
def test_every_form_of_import_is_followed_to_code_and_data(digest, job):
    edits = [
        (),
        ("lib/deep.py", "2", "3"),
        ("lib/deep.py", "2", "2.0"),
        ("lib/table.txt", "1", "2"),
    ]
    assert len({digest(job, *edit) for edit in edits}) == len(edits)


@pytest.mark.parametrize(
    ("edit", "matters"),
    [
        (("lib/deep.py", "Meaning", "Purpose"), False),
        (("lib/deep.py", "# why", ""), False),
        (("lib/other.py", "", "X = 1"), False),
        (("lib/spec.py", "a caption", "another"), False),
        (("lib/spec.py", "1", "2"), True),
    ],
)
def test_comments_captions_and_unrelated_code_change_nothing(digest, edit, matters):
    job = "from numlens.lib import deep, spec"
    assert (digest(job) != digest(job, *edit)) == matters


def test_a_models_job_reaches_the_engine_and_no_parser_or_statistic():
    for module in catalog.claim_modules(["fewshot", "comparison", "steering"]):
        reached = fingerprints.reached([module.replace(".claims", ".run")])
        assert "numlens.lm.local.packed" in reached
        assert not [
            name for name in reached if name.startswith(("numlens.data", "numlens.analysis"))
        ]


def test_one_changed_weight_is_seen_in_a_large_file_whatever_its_time(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(digests, "CLOCK_TICK", -1)  # so that it is remembered at once
    weights = tmp_path / "model.safetensors"
    weights.write_bytes(bytes(2**22))
    before, saved = Files.at(".", "", True), weights.stat()
    assert len(list(digests.MEMORY.iterdir())) == 1
    time.sleep(0.02)
    weights.touch()
    assert Files.at(".", "", True) == before

    time.sleep(0.02)
    weights.write_bytes(bytes(2**22 - 1) + b"1")
    os.utime(weights, ns=(saved.st_atime_ns, saved.st_mtime_ns))

    assert Files.at(".", "", True) != before
