"""How time and memory grow with ten times as many entities, attributes or prompts."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd

from commands import serving_a_clerk, write_invoices
from studies import invented_attributes, probing_study
from timing import Row, seconds
from workflow_runs import Usage, run_study

Run = Callable[[int], Usage]


def _growth(work: str, things: str, run: Run, least: int, more: int, rounds: int) -> Iterator[Row]:
    """Add `more` things to the `least`, and ten times as many. Subtract the least, for start-up."""
    usages = [[run(least + added) for added in (0, more, 10 * more)] for _ in range(rounds)]
    base, few, many = (
        pd.DataFrame([usage.step_seconds for usage in of_size]).min()
        for of_size in zip(*usages, strict=True)
    )
    large, small = many - base, few - base
    yield Row(
        f"{work}, {10 * more:,} more {things}",
        f"{more:,} more",
        f"{seconds(large.sum())} against {seconds(small.sum())}",
        f"{large.sum() / small.sum():.1f}×",
    )
    steps = large.nlargest(3).index
    by_step = (f"`{s}` {seconds(large[s])} against {seconds(small[s])}" for s in steps)
    yield Row("", "", f"Processor time: {', '.join(by_step)}", "")
    before, after = (max(usage.step_bytes.values()) / 1e6 for usage in usages[-1][1:])
    sizes = f"The largest process: {after:.0f} MB against {before:.0f} MB"
    yield Row("", "", sizes, f"{after / before:.2f}×")


def _probing(entities: int, attributes: int) -> Usage:
    sizes = dict.fromkeys(("train", "dev", "test"), entities)
    with probing_study(entities, invented_attributes(attributes), sizes=sizes) as (folder, config):
        return run_study(folder, config, "results/growth/tables/cross_attribute.csv")


def entities() -> Iterator[Row]:
    # Fewer would add less time than start-up varies by.
    return _growth("Probing", "entities", lambda count: _probing(count, 2), 100, 3000, rounds=2)


def attributes() -> Iterator[Row]:
    return _growth("Probing", "attributes", lambda count: _probing(1500, count), 1, 2, rounds=1)


def _served_audit(count: int) -> Usage:
    with tempfile.TemporaryDirectory() as scratch, serving_a_clerk() as url:
        write_invoices(Path(scratch, "invoices.csv"), range(100, 100 + count))
        config = {
            "study": "growth",
            "models": ["clerk"],
            "model_catalog": {"clerk": {"source": "clerk", "endpoint": url}},
            "experiments": ["distraction"],
            "distraction": {"prompts": "invoices.csv", "kinds": ["sentence", "assertion"]},
        }
        return run_study(Path(scratch), config, "results/growth/tables/distraction.csv")


def prompts() -> Iterator[Row]:
    return _growth("A served audit", "prompts", _served_audit, 100, 500, rounds=1)
