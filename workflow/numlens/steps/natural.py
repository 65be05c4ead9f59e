"""The correlations that the data has before any model sees it."""

from numlens.analysis.natural import natural_correlations
from numlens.steps import Inputs, Outputs
from numlens.storage import read_frame, write_frames


def correlate_facts(
    input: Inputs, output: Outputs, *, classes: dict[str, str], draws: int, seed: int
) -> None:
    table = natural_correlations(read_frame(input["facts"]), classes, draws=draws, seed=seed)
    write_frames(output, natural_correlations=table)
