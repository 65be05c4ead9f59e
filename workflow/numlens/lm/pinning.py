"""Record which model a study's jobs will use."""

from pathlib import Path

from msgspec.structs import replace

from numlens.lm.local.fetch import fetch_model
from numlens.lm.settings import Files, Served
from numlens.paths import Inputs, Outputs
from numlens.settings import plain
from numlens.store.records import write_record


def pin_model(
    input: Inputs,
    output: Outputs,
    *,
    origin: Files | None,
    served: Served | None,
    replies: str,
    concurrency: int = 1,
) -> None:
    """Write the pin of a local model's files, or of a served one's series in `replies`."""
    if inherited := input.get("inherited"):
        output["pin"].write_bytes(inherited[0].read_bytes())
    elif origin:
        fetch_model(input, output, origin=origin)
    elif served:
        if not served.stated:
            from numlens.lm.served.resuming import series_for  # served models only

            series = series_for(served, Path(replies), concurrency)
            served = replace(served, revision=series)
        write_record(output["pin"], plain(served) | {"local": False}, "pin")
