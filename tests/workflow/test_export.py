"""A study's archive, unpacked by a colleague."""

import shutil

import numpy as np
import pandas as pd
import pytest

import numlens
from numlens.api.archive import write_archive

pytestmark = pytest.mark.xdist_group("finished")


def test_an_unpacked_archive_has_the_same_tables_figures_and_best_probes(finished, tmp_path):
    study = numlens.open_study(finished.folder / "results/small")

    said = write_archive(study, tmp_path / "small.zip")

    shutil.unpack_archive(tmp_path / "small.zip", tmp_path)
    copy = numlens.open_study(tmp_path / "small")
    assert (copy.tables, copy.figures, copy.models) == (study.tables, study.figures, study.models)
    for name in study.tables:
        pd.testing.assert_frame_equal(copy.table(name), study.table(name))
    for folder in ("figures", "latex"):
        assert {p.name for p in (copy.folder / folder).iterdir()} == {
            p.name for p in (study.folder / folder).iterdir()
        }
    model = copy.load_model("trained", source=finished.folder / "my models/trained")
    probe, original = (each.probe("size", "trained") for each in (copy, study))
    assert np.array_equal(probe.ask(model, ["Bap", "Kir"]), original.ask(model, ["Bap", "Kir"]))
    assert np.isfinite(probe.weights).all(axis=2).sum() == 5
    assert "data from my table.csv" in said and "predictions.csv" in said
    with pytest.raises(numlens.InputError, match="not in this copy"):
        copy.states("size", model="trained")


def test_an_earlier_archive_is_not_overwritten(finished, tmp_path):
    (path := tmp_path / "small.zip").write_text("as submitted")
    with pytest.raises(numlens.InputError, match="is there already"):
        write_archive(numlens.open_study(finished.folder / "results/small"), path)
    assert path.read_text() == "as submitted"


def test_a_damaged_or_unfinished_study_is_refused(moved, config, tmp_path):
    study = numlens.open_study(moved.folder / "results/small")
    (table := study.folder / "tables/baselines.csv").write_text(table.read_text() + "\n")
    with pytest.raises(numlens.InputError, match=r"baselines\.csv is damaged"):
        write_archive(study, tmp_path / "small.zip")

    table.unlink()
    moved.configure(**config | {"seed": 7})
    moved.run("results/small/facts.parquet")
    with pytest.raises(numlens.InputError, match="Finish its run first"):
        write_archive(study, tmp_path / "small.zip")
    assert not list(tmp_path.glob("*.zip"))
