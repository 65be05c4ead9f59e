"""What the model protocols let through."""

import subprocess
import sys

import pytest
from transformers.modeling_utils import ALL_ATTENTION_FUNCTIONS

from numlens.lm.interface import Capture

PROGRAM = """
from numlens.lm.interface import Capture, Generate, TextModel, WhiteBoxModel

def ask(text: TextModel, white_box: WhiteBoxModel) -> None:
    text.generate([Generate("a", 1)])
    white_box.capture([Capture((1,))])
    white_box.run([Capture((1,)), Generate("a", 1)])
    text.capture([Capture((1,))])  # wrong
    text.run([Capture((1,))])  # wrong
"""


@pytest.mark.slow
def test_mypy_rejects_a_capture_that_is_asked_of_a_text_model(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, "-m", "mypy", tmp_path / "program.py"]
    said = subprocess.run(command, capture_output=True, text=True).stdout

    refused = [int(line.split(":")[1]) for line in said.splitlines() if ": error:" in line]
    assert refused == [n for n, line in enumerate(PROGRAM.splitlines(), 1) if "# wrong" in line]


def test_a_packed_pass_leaves_the_attention_of_other_models_alone(both):
    model, _ = both("llama")
    own, seen = ALL_ATTENTION_FUNCTIONS["sdpa"], []
    before = model.engine.network.config._attn_implementation

    def look(*_):
        seen.append(ALL_ATTENTION_FUNCTIONS["sdpa"])

    with model.engine.network.blocks[0].register_forward_hook(look):
        model.engine.capture([Capture((5, 6, 7)), Capture((5, 6, 8))])

    assert seen == [own] and model.engine.packed
    assert model.engine.network.config._attn_implementation == before
