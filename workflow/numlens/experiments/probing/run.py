"""Capture the hidden states of the probing prompts, at every layer."""

from numlens.lm.running import run_white_box
from numlens.lm.settings import ModelSettings, Placement, Reading
from numlens.paths import Inputs, Outputs
from numlens.store.tables import read_frame


def capture(
    input: Inputs,
    output: Outputs,
    *,
    model: ModelSettings,
    placement: Placement,
    setting: str,
    storage: str,
    reading: Reading | None = None,
) -> None:
    with run_white_box(input["pin"], model, placement) as session:
        prompts = session.share(read_frame(input["prompts"]))
        # A bare name gets a start token, since the first position has massive activations.
        alone = setting == "isolated"
        captures = [
            session.probing_request(row, reading, start_token=alone) for row in prompts.itertuples()
        ]
        index = prompts.drop(columns="name", errors="ignore")
        session.save_states(output["activations"], index, captures, storage=storage)
