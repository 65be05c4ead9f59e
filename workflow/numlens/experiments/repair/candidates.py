"""The candidates that need no model. Each is a folder with an instruction, or with an adapter."""

from numlens.analysis.heads import head_ranking
from numlens.experiments.repair.spec import INSTRUCTION_FILE
from numlens.paths import Inputs, Outputs
from numlens.store.activations import Activations
from numlens.store.tables import read_frame, write_frames


def write_instructions(input: Inputs, output: Outputs, *, instructions: tuple[str, ...]) -> None:
    for number, text in enumerate(instructions, 1):
        (folder := output["candidates"] / f"wording {number}").mkdir(parents=True)
        (folder / INSTRUCTION_FILE).write_text(f"{text}\n", encoding="utf-8")


def rank_heads(input: Inputs, output: Outputs) -> None:
    """Rank them as the audit does, but without its pairs of a held-out attribute or kind."""
    train, trials = read_frame(input["train"]), read_frame(input["patched"])
    allowed = trials[trials["pair"].isin(train["case"] + " " + train["kind"])]
    ranking = head_ranking(allowed, Activations(input["activations"]).layers[-1])
    write_frames(output, ranking=ranking[ranking["estimate"] > 0])
