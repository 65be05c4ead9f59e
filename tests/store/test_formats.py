import os

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from numlens import InputError
from numlens.store.activations import Activations
from numlens.store.formats import VERSIONS
from numlens.store.named_arrays import read_arrays, write_arrays
from numlens.store.records import read_record, write_record
from numlens.store.tables import read_frame, write_frame
from support.planted import save_states

HARD = [
    "=1+1",
    "'=1",
    "''-x",
    "-28",
    " +1",
    "NA",
    "007",
    "",
    "'s",
    "a\rb",
    " 1920\n",
    "a\0b",
    "True",
]


@given(texts=st.lists(st.text("'=-+@ \t\r\n\",0.aN", max_size=4), min_size=1, max_size=5))
@example(texts=HARD)
def test_text_comes_back_from_a_csv_as_it_was_and_is_never_a_formula(tmp_path_factory, texts):
    path = tmp_path_factory.mktemp("csv") / "table.csv"
    write_frame(path, pd.DataFrame({"answer": texts, "output": -1.5}))

    assert read_frame(path).to_dict("list") == {"answer": texts, "output": [-1.5] * len(texts)}
    shown = pd.read_csv(path, dtype=str, keep_default_na=False)["answer"]
    assert not shown.str.lstrip().str.startswith(tuple("=+-@")).any()


@pytest.mark.parametrize(
    ("name", "write", "read"),
    [
        ("a.json", lambda p: write_record(p, {}, "edits"), lambda p: read_record(p, "edits")),
        ("a.npz", lambda p: write_arrays(p, {}, "edits"), lambda p: read_arrays(p, "edits")),
        ("a.parquet", lambda p: write_frame(p, pd.DataFrame({"a": [1]}), "edits"), read_frame),
    ],
)
def test_a_file_from_a_later_release_is_refused_by_name(tmp_path, monkeypatch, name, write, read):
    with monkeypatch.context() as later:
        later.setitem(VERSIONS, "edits", 2)
        write(tmp_path / name)
        read(tmp_path / name)
    with pytest.raises(InputError, match=f"{name} has format 2"):
        read(tmp_path / name)


@pytest.mark.parametrize("share", [0, 0.05, 0.9])
@pytest.mark.parametrize("name", ["index.parquet", "meta.json", "layer_001.npy", "probe.npz"])
def test_a_file_that_was_cut_short_is_named(tmp_path, name, share):
    folder = save_states(tmp_path / "states", pd.DataFrame({"a": range(50)}), np.ones((2, 50, 4)))
    write_arrays(folder / "probe.npz", {"weights": np.ones(50)}, "probes")
    (folder / ".snakemake_timestamp").touch()
    os.truncate(folder / name, int(share * (folder / name).stat().st_size))

    with pytest.raises(InputError, match=rf"(?s){name} is damaged.*delete {folder} and run again"):
        Activations(folder).layer(1)
        read_arrays(folder / "probe.npz", "probes")
