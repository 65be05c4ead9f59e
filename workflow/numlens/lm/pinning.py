"""Record which model a study's jobs will use."""

from numlens.lm.local.fetch import fetch_model
from numlens.lm.settings import Files, Served
from numlens.paths import Inputs, Outputs
from numlens.settings import plain
from numlens.store.records import write_record


def pin_model(
    input: Inputs, output: Outputs, *, origin: Files | None, served: Served | None
) -> None:
    if origin:
        fetch_model(input, output, origin=origin)
    else:
        write_record(output["pin"], plain(served) | {"local": False}, "pin")
