"""The cache's files under kills, torn lines and a size limit."""

import os
import signal
import subprocess
import sys
import time
import tracemalloc

import numpy as np
import pytest

from numlens.lm.cache import CachedModel
from numlens.lm.interface import Capture
from numlens.store import replies
from numlens.store.activations import layer_path

BATCH, COUNT = 8, 1200
# The real cache under a made-up engine, which notes each batch before it hands over its replies.
WRITER = f"""
import os, sys, time, numpy as np
from pathlib import Path
from numlens.lm.cache import CachedModel
from numlens.lm.state_files import StateFiles, capture_to_files
from numlens.lm.interface import Capture, Generate, States, Text

folder, cache = Path(sys.argv[1]), Path("cache")
numbers = range(int(sys.argv[2]), int(sys.argv[2]) + {COUNT} // 2)
requests = [Capture((n,)) for n in numbers] + [Generate((n,), 1) for n in numbers]
folder.mkdir()
ledger = (folder / "computed").open("w")

def reply(request):
    time.sleep(0.0003)
    if isinstance(request, Capture):
        return States(np.full((3, 4), request.tokens[0], "f4"))
    return Text(str(request.prompt[0]), True)

class Engine:
    def run(self, rest, label):
        for start in range(0, len(rest), {BATCH}):
            batch = list(enumerate(map(reply, rest[start : start + {BATCH}]), start))
            ledger.write("." * len(batch)), ledger.flush()
            yield batch

files = StateFiles(folder / "states", list(map(str, numbers)), 3, 4, "float32")
captures, questions = requests[: len(numbers)], requests[len(numbers) :]
answers = capture_to_files(CachedModel(Engine(), cache), captures, files, questions)
assert [int(answer.text) for answer in answers] == list(numbers)
"""


@pytest.mark.parametrize("seed", range(2))
def test_two_writers_killed_at_random_lose_at_most_a_batch_each_time(tmp_path, seed):
    rng, firsts, rounds = np.random.default_rng(seed), {"a": 1, "b": 5001}, 4

    def start(name, turn):
        command = [sys.executable, "-c", WRITER, f"{name}{turn}", str(firsts[name])]
        return subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE)

    def computed(name, turn="*"):
        return sum(path.stat().st_size for path in tmp_path.glob(f"{name}{turn}/computed"))

    for turn in range(rounds):
        writers = {name: start(name, turn) for name in firsts}
        moments = {name: rng.integers(1, COUNT // 5) for name in firsts}
        while writers:
            time.sleep(rng.uniform(0, 0.002))
            for name, writer in list(writers.items()):
                if computed(name, turn) >= moments[name] or writer.poll() is not None:
                    writers.pop(name).kill()
                    writer.communicate()
                    assert writer.returncode in (0, -signal.SIGKILL)
    logs = list(tmp_path.glob("cache/*/replies.log"))
    for log in logs:  # as a failing disk would leave them
        os.truncate(log, max(0, log.stat().st_size - rng.integers(1, 40)))

    for writer in [start(name, "last") for name in firsts]:
        writer.communicate()
        assert writer.returncode == 0

    for name, first in firsts.items():
        assert computed(name, "last") < COUNT
        assert COUNT < computed(name) <= COUNT + rounds * BATCH + len(logs)
        saved = np.load(layer_path(tmp_path / f"{name}last/states", 2))
        assert saved[:, 0].tolist() == list(range(first, first + COUNT // 2))


def write(shard, count):
    with replies.appending(shard) as append:
        for number in range(count):
            append(f"{number:032}", {"tokens": [number]})


def test_no_changed_byte_gives_a_wrong_record(tmp_path):
    write(tmp_path, 3)
    whole, log = dict(replies.records(tmp_path)), (tmp_path / replies.LOG).read_bytes()
    for place in range(len(log)):
        (tmp_path / replies.LOG).write_bytes(log[:place] + b"7" + log[place + 1 :])
        found = dict(replies.records(tmp_path))
        assert found and found.items() <= whole.items()


def test_a_lookup_holds_no_more_of_a_large_cache_than_of_a_small_one(tmp_path):
    peaks = []
    for count in (1000, 50_000):
        write(tmp_path / f"{count}/answers.0", count)
        tracemalloc.start()
        assert next(CachedModel(None, tmp_path / str(count)).run([Capture((1,))])) == []
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 50_000


def test_the_shards_used_longest_ago_go_first(tmp_path):
    shards = [replies.model_folder(tmp_path, "model") / f"answers.{age}" for age in range(4)]
    for age, shard in enumerate(shards):
        write(shard, 1000)
        os.utime(shard / replies.LOG, (0, 10**9 - age))
    replies.mark_used(shards[3])

    replies.trim(tmp_path, limit := 0.6 * replies.size(tmp_path))

    assert [shard.exists() for shard in shards] == [True, False, False, True]
    assert replies.size(tmp_path) <= limit
