"""Save the last token's state at every layer."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from numlens.activations import write_layers
from numlens.data.answers import ANSWER_ENDS
from numlens.lm.requests import Reply, Request
from numlens.steps import Inputs, Outputs
from numlens.steps.running import Running, run_model
from numlens.storage import read_frame, write_frame, write_record


def capture(
    input: Inputs,
    output: Outputs,
    *,
    model: dict[str, Any],
    placement: dict[str, Any],
    setting: str,
    storage: str,
) -> None:
    prompts = read_frame(input["prompts"])
    with run_model(input["pin"], model, placement) as running:
        # A name alone would put its first token in the first position, whose states are huge.
        requests = [
            Request(running.to_read(text, start_token=setting == "isolated").tokens, capture=True)
            for text in prompts["text"]
        ]
        save_states(running, output["activations"], prompts, requests, storage=storage)


def save_states(
    running: Running,
    folder: Path,
    index: pd.DataFrame,
    requests: Sequence[Request],
    *,
    storage: str,
) -> list[Reply]:
    """Run the requests and save the states of the first ones, which `index` describes.

    Returns the replies to the remaining requests, in order.
    """
    model, texts, others = running.model, index["text"].tolist(), []
    with write_layers(folder, (len(index), model.layers + 1, model.hidden), storage) as writer:
        for reply in model.run(requests, stop=ANSWER_ENDS, label="Prompts"):
            if reply.states is None:
                others.append(reply)
            else:
                writer.write(reply.row, reply.states, prompt=texts[reply.row])
    read = [model.encoder.spell(request.tokens[-1]) for request in requests[: len(index)]]
    index = index.reset_index(drop=True).assign(token=read).reset_index(names="row")
    write_frame(folder / "index.parquet", index)
    write_record(folder / "meta.json", running.meta | {"storage": storage, "prompts": len(index)})
    return sorted(others, key=lambda reply: reply.row)
