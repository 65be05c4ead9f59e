"""Whole studies: the statistics at the size of Llama 70B, a wide table, start-up."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import transformers
import yaml

from numlens.paths import ROOT
from numlens.store.activations import layer_path
from numlens.store.records import write_record
from numlens.store.tables import read_frame, write_frame
from timing import Row, ratio, seconds, timed
from workflow_runs import AGAINST_RELEASE, Usage, numlens, planned_seconds, release, run_study
from workload import CATALOG, tokenizer

LAYERS, HIDDEN, RANKS = 81, 8192, 50
DISTINCT_LAYERS = 3  # the others are links to these, as all 81 would fill 56 GB
TEST_ENTITIES = {"person": 402, "place": 777}  # as in the paper
WIDE_ROWS, WIDE_ATTRIBUTES = 50_000, 20
ANALYSIS_RULES = [
    "correlate_facts",
    "fit_probes",
    "correlate_probes",
    "summarise_probes",
    "probe_spelling",
    "measure_geometry",
    "describe_entities",
    "gather_entities",
    "gather_probing",
    "gather_geometry",
]


def _write_table(
    path: Path, counts: dict[str, int], rng: np.random.Generator, catalog: dict[str, Any] = CATALOG
) -> None:
    """Invent entities, each with all the attributes of its class, which correlate."""
    parts = []
    for kind, count in counts.items():
        names = ["".join(row).title() for row in rng.choice(list("aeioubdklmnrst"), (count, 9))]
        shared = rng.normal(size=count)
        values = {
            attribute: (45 if entry.get("unit") == "degree" else 1000)
            * (1 + (shared + rng.normal(size=count)) / 10)
            for attribute, entry in catalog.items()
            if entry["class"] == kind
        }
        parts.append(pd.DataFrame({"name": names} | values))
    pd.concat(parts).to_parquet(path, index=False)


def _simulate_states(results: Path, rng: np.random.Generator, dtype: str) -> None:
    index = read_frame(results / "prompts/question.parquet").reset_index(names="row")
    facts = read_frame(results / "facts.parquet")
    wide = facts.pivot(index="entity_id", columns="attribute", values="value")
    signal = ((wide - wide.mean()) / wide.std()).fillna(0).loc[index["entity_id"]].to_numpy("f4")
    folder = results / "activations/simulated/question"
    folder.mkdir(parents=True)
    for layer in range(LAYERS):
        if layer >= DISTINCT_LAYERS:
            layer_path(folder, layer).hardlink_to(layer_path(folder, layer % DISTINCT_LAYERS))
            continue
        factors = np.hstack([signal, rng.standard_normal((len(index), 56), "f4")])
        states = rng.standard_normal((len(index), HIDDEN), "f4")
        states += factors @ (0.1 * rng.standard_normal((factors.shape[1], HIDDEN), "f4"))
        np.save(layer_path(folder, layer), states.astype(np.float16).astype(dtype))
    write_frame(folder / "index.parquet", index)
    write_record(folder / "meta.json", {"layers": LAYERS - 1, "hidden": HIDDEN})


def _operations(facts: pd.DataFrame) -> float:
    """Count the Gram matrices, the weights, and the predictions on dev and on all of test."""
    sizes = facts.value_counts(["split", "attribute"])
    predicted = sizes["dev"] + sizes["test"].sum()
    return LAYERS * HIDDEN * (sizes["train"] ** 2 + 2 * RANKS * (sizes["train"] + predicted)).sum()


def _large_study(source: Path) -> tuple[Usage, pd.DataFrame, float]:
    """Return what a checkout's statistics use, their main table, and their operations."""
    config = {
        "study": "large",
        "models": ["simulated"],
        "model_catalog": {"simulated": {"source": "model"}},
        "experiments": ["probing"],
        "data": {"fit": "fit.parquet", "test": "test.parquet"},
        "probes": {"settings": ["question"], "max_rank": RANKS, "threads": 2},
    }
    with tempfile.TemporaryDirectory() as scratch:
        folder, rng = Path(scratch), np.random.default_rng(0)
        run, results = partial(run_study, folder, config, source=source), folder / "results/large"
        shape = {"num_hidden_layers": LAYERS - 1, "hidden_size": HIDDEN}
        transformers.LlamaConfig(**shape).save_pretrained(folder / "model")
        _write_table(folder / "fit.parquet", dict.fromkeys(TEST_ENTITIES, 2000), rng)
        _write_table(folder / "test.parquet", TEST_ENTITIES, rng)
        run("results/large/prompts/question.parquet")
        _simulate_states(results, rng, "f2" if source == ROOT else "f4")  # as each one saves them
        tables = [f"results/large/tables/{name}.csv" for name in ("cross_attribute", "overlap")]
        usage = run(*tables, "--allowed-rules", *ANALYSIS_RULES)
        operations = _operations(read_frame(results / "facts.parquet"))
        return usage, read_frame(results / "tables/cross_attribute.csv"), operations


def large() -> Iterator[Row]:
    usage, cells, operations = _large_study(ROOT)
    assert cells.query("source == target")["rho"].min() > 0.9  # the planted values
    work = f"All probing statistics, {LAYERS} × {HIDDEN:,}, 8 attributes"
    yield Row(work, "", _slowest(usage.step_seconds), seconds(usage.seconds))
    square = np.random.default_rng(0).normal(size=(2000, 2000))
    rate = 2 * len(square) ** 3 / timed(partial(np.dot, square, square.copy()), repeats=3)[0]
    floor = f"The float64 products of fits and grid alone, at {rate / 1e9:.0f} GFLOP/s"
    yield Row("", "", floor, seconds(operations / rate))
    yield Row("", "", "Peak memory of all processes", f"{usage.peak_bytes / 1e9:.1f} GB")
    released, expected, _ = _large_study(release())
    np.testing.assert_allclose(cells["rho"], expected["rho"], atol=1e-3)
    yield ratio("", AGAINST_RELEASE, usage.seconds, released.seconds)


def _slowest(step_seconds: Mapping[str, float]) -> str:
    steps = pd.Series(step_seconds).nlargest(5).items()
    return "Processor time: " + ", ".join(f"`{step}` {seconds(spent)}" for step, spent in steps)


@contextmanager
def probing_study(
    entities: int, catalog: dict[str, Any], **data: Any
) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Yield the folder and config of a study whose model is so small that all else stands out."""
    config: dict[str, Any] = {
        "study": "growth",
        "models": ["random"],
        "model_catalog": {"random": {"source": "model"}},
        "attributes": list(catalog),
        "attribute_catalog": catalog,
        "experiments": ["probing"],
        "data": {"fit": "table.parquet", "test": "table.parquet"} | data,
        "probes": {"settings": ["question"], "cross_validate": False},  # alike at every size
    }
    shape = {"hidden_size": 256, "intermediate_size": 256, "num_attention_heads": 2}
    llama = transformers.LlamaConfig(num_hidden_layers=4, vocab_size=len(tokenizer()), **shape)
    with tempfile.TemporaryDirectory() as scratch:
        folder, rng = Path(scratch), np.random.default_rng(0)
        transformers.LlamaForCausalLM(llama).save_pretrained(folder / "model")
        tokenizer().save_pretrained(folder / "model")
        _write_table(folder / "table.parquet", {"person": entities}, rng, catalog)
        yield folder, config


def invented_attributes(attributes: int) -> dict[str, Any]:
    question = "What is measure {} of {{entity}}?"
    return {f"a{n}": {"class": "person", "question": question.format(n)} for n in range(attributes)}


def wide_table() -> Iterator[Row]:
    target = "results/growth/tables/claims.csv"
    with probing_study(WIDE_ROWS, invented_attributes(WIDE_ATTRIBUTES)) as (folder, config):
        (folder / "study.yaml").write_text(yaml.safe_dump(config))
        planned = planned_seconds(numlens("plan", target, "--configfile", "study.yaml"), folder)
        usage = run_study(folder, config, target)
    steps = pd.Series(usage.step_seconds).drop("capture")
    work = f"All probing statistics, {WIDE_ROWS:,} rows of {WIDE_ATTRIBUTES} attributes"
    yield Row(work, "", _slowest(steps), seconds(steps.sum()))
    yield ratio("Its plan", "The whole run's time", planned, usage.seconds)
    yield Row("", "", "The largest process", f"{max(usage.step_bytes.values()) / 1e9:.1f} GB")


def startup() -> Iterator[Row]:
    imports = {
        "`numlens.data` and `numlens.analysis`": "numlens.data, numlens.analysis",
        "A heatmap's job": "numlens.experiments.probing.figures.cross_attribute",
        "`correlate_probes`, which needs pingouin": "numlens.experiments.probing.correlate",
        "A model's job, which needs torch and transformers": "numlens.lm.local.loading",
    }
    for place, (name, modules) in enumerate(imports.items()):
        run = partial(subprocess.run, [sys.executable, "-c", f"import {modules}"], check=True)
        yield Row("" if place else "Start-up", "", name, seconds(timed(run, repeats=2)[0]))
    with tempfile.TemporaryDirectory() as scratch:
        usage = run_study(Path(scratch), {"study": "paper"}, "--dry-run")
    yield Row("", "", "A dry run of the paper's study", seconds(usage.seconds))
