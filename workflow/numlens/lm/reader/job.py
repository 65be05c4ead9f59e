"""Job that extracts the answers from an audit's or a repair's replies."""

from numlens.answers.extracting import extractor
from numlens.lm.reader.readings import read_replies
from numlens.lm.running import run_model
from numlens.lm.settings import ModelSettings, Placement, Reader
from numlens.paths import Inputs, Outputs
from numlens.store.tables import read_frame, write_frame


def read(
    input: Inputs,
    output: Outputs,
    *,
    model: ModelSettings,
    placement: Placement,
    reader: Reader,
    module_root: str | None = None,
) -> None:
    """Add the extracted answer to each saved reply. The job's model is the reader."""
    prompts, answers = read_frame(input["prompts"]), read_frame(input["answers"])
    key = "prompt_id" if "prompt_id" in answers else "case"
    rows = answers.merge(prompts, on=key, how="left", validate="many_to_one").dropna(subset="turns")
    extract = extractor(reader.extract, module_root) if reader.extract else None
    with run_model(input["pin"], model, placement) as session:
        reader_model = session.model if reader.points else None
        readings = read_replies(rows, extract, reader_model, chat=model.chat is not False)
    write_frame(output["readings"], answers.join(readings), "answers", answers.attrs.get("model"))
