"""Small files that would unpack to a great deal."""

import json
import tracemalloc

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from numlens import InputError
from numlens.data import read_table
from numlens.data.tables.prompts import read_prompts

ROWS = 3000
REPEATED = pa.DictionaryArray.from_arrays([0] * ROWS, ["How many? " * 30_000])
AS_TURNS = pa.ListArray.from_arrays(
    range(ROWS + 1), pa.StructArray.from_arrays([REPEATED], ["content"])
)


@pytest.mark.parametrize("table", [{"prompt": REPEATED}, {"messages": AS_TURNS}], ids=list)
def test_a_parquet_file_whose_dictionary_unpacks_to_a_gigabyte_is_refused_unread(tmp_path, table):
    path = tmp_path / "small.parquet"
    pq.write_table(pa.table(table), path, compression="zstd", store_schema=False)
    assert path.stat().st_size < 5000
    usual = pa.default_memory_pool()
    pa.set_memory_pool(counted := pa.proxy_memory_pool(usual))
    try:
        with pytest.raises(InputError, match="unpacks to over"):
            read_prompts(path)
    finally:
        pa.set_memory_pool(usual)
        KEPT.append(counted)
    assert counted.max_memory() < 10**8


KEPT = []  # a pool must outlive all that it has allocated


@pytest.mark.parametrize("encoding", ["PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_texts_are_read_in_any_of_parquets_encodings(tmp_path, encoding):
    table, options = pa.table({"prompt": ["A?", None, "B?"]}), {"prompt": encoding}
    pq.write_table(table, tmp_path / "p.parquet", use_dictionary=False, column_encoding=options)
    assert read_prompts(tmp_path / "p.parquet")["prompt"].tolist() == ["A?", "B?"]


def test_json_lines_with_a_new_key_on_each_row_take_no_room_for_empty_cells(tmp_path):
    rows = ({"name": f"Place {n}", "area": n + 1, f"note {n}": "x"} for n in range(4000))
    (tmp_path / "places.jsonl").write_text("\n".join(map(json.dumps, rows)))
    read_table(tmp_path / "places.jsonl", ["area"])  # so that its imports do not count
    tracemalloc.start()
    try:
        facts = read_table(tmp_path / "places.jsonl", ["area"])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert len(facts) == 4000 and peak < 4000**2 * 8 / 4
