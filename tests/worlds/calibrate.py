"""Count how often each verdict is right, for the manual: python -m worlds.calibrate.

Its arguments are the repeats, and then any experiments whose rows alone are to be remade.
"""

import os
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from tqdm import tqdm

from numlens.paths import ROOT
from worlds.base import SIZES
from worlds.truths import CASES, TRUTHS, WORLDS, run_world

TABLE, PAGE = ROOT / "reference/tables/calibration.csv", ROOT / "docs/verdicts.md"
KEYS = ["experiment", "world", "claim", "kind"]


def verdicts(task):
    (experiment, world), size, seed = task
    with TemporaryDirectory() as folder:
        claims = run_world(Path(folder), experiment, world, size, seed)
    return [
        (*case, size, claims.loc[case[2], "verdict"])
        for case in CASES
        if case[:2] == (experiment, world)
    ]


def calibrate(repeats, experiments):
    # Seed 0 is the quick test's, on which the worlds were built.
    tasks = [
        (world, size, 1000 + seed)
        for world, size in product(WORLDS, SIZES)
        if world[0] in experiments
        for seed in range(repeats if size == "demo" else repeats // 10)
    ]
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        rows = [
            row
            for of_task in tqdm(pool.map(verdicts, tasks), total=len(tasks), mininterval=10)
            for row in of_task
        ]
    return counted(rows)


def counted(rows):
    runs = pd.DataFrame(rows, columns=[*KEYS, "size", "verdict"])
    runs = runs.assign(holds=runs["verdict"] == "holds", fails=runs["verdict"] == "fails", runs=1)
    return runs.groupby([*KEYS, "size"], sort=False)[["holds", "fails", "runs"]].sum().reset_index()


def page_with(table):
    """Return the manual's page, with the percentages of this table under its last heading."""
    lines = [
        "| Claim | Power, demo | Power, paper | `fails` when true | `holds` when false | `holds` "
        "on a decoy |",
        "|---|--:|--:|--:|--:|--:|",
    ]
    for claim in dict.fromkeys(case[2] for case in CASES):
        rows = table[table["claim"] == claim]
        true = rows[rows["kind"] == "true"]
        power = [
            ", ".join(
                f"{row.holds / row.runs:.0%}" for row in true.itertuples() if row.size == size
            )
            for size in SIZES
        ]
        worlds = rows.groupby(["kind", "world"])[["holds", "fails", "runs"]].sum()
        rates = worlds.div(worlds["runs"], axis=0).groupby("kind").max()
        errors = (("true", "fails"), ("false", "holds"), ("decoy", "holds"))
        worst = [f"{rates.loc[error]:.0%}" for error in errors]
        lines.append(f"| {' | '.join([claim, *power, *worst])} |")
    return re.sub(r"(?m)^\| Claim \| Power.*\n(\|.*\n)*", "\n".join(lines) + "\n", PAGE.read_text())


if __name__ == "__main__":
    remade, earlier = sys.argv[2:] or list(TRUTHS), pd.read_csv(TABLE, dtype={"kind": str})
    kept = earlier[~earlier["experiment"].isin(remade)].merge(pd.DataFrame(CASES, columns=KEYS))
    table = pd.concat([kept, calibrate(int(sys.argv[1]) if sys.argv[1:] else 40, remade)])
    table.to_csv(TABLE, index=False)
    PAGE.write_text(page_with(pd.read_csv(TABLE, dtype={"kind": str})))
