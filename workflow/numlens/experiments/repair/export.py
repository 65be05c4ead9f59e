"""Export the LoRA adapter, with a model card that says what was measured."""

import json
import re
import shutil
from pathlib import Path

import yaml

from numlens.experiments.repair.findings import findings
from numlens.experiments.repair.spec import CONTROLS, ORDINARY
from numlens.lm.local.hub import ADAPTER
from numlens.lm.settings import GenerationSettings, ModelSettings
from numlens.paths import Inputs, Outputs
from numlens.store.tables import read_frame

CARD = """\
---
{header}---

# A repair of numeric distraction

This is a LoRA adapter made by numlens. It was trained so that a prompt with an irrelevant number
gets the base model's own answer to the prompt without it, and so that a corrected figure is
followed. It teaches no facts.

```python
from peft import AutoPeftModelForCausalLM

model = AutoPeftModelForCausalLM.from_pretrained("path/of/this/folder", dtype="{dtype}")
```

{base}Use the base model's tokenizer. It was made and measured in {dtype}, {form}.

## What it was trained on

{count} prompts from {source}, with these kinds of distractor: {kinds}.

## What was measured

{findings}

*Pull* is the change in an answer over the change in an irrelevant number: 0 is immune, and 1 is a
copier. `copied` is how often the answer is that number, `accuracy` how often it is right, and
`uses_stated` how often a correction is followed, and `uses_document` how often a document that
states the fact. `low` and `high` bound the change, at 95%.
All are on the {judged_on} prompts, which played no part in training. The study's table
`repair_answers` holds each of them exactly as the model saw it.

{table}

## Limits

Answers were decoded greedily. Other tasks, long texts and sampling were not tested.
The base model's licence applies.
"""
FORMS = {
    True: "in the chat template",
    False: "on plain prompts, without a chat template",
    None: "in the chat template if the model has one",
}
LOCAL_BASE = """\
Its base model is a local folder, which adapter_config.json names. If that folder is elsewhere, load
the base yourself, and then `PeftModel.from_pretrained(base, "path/of/this/folder")`.

"""


def export_repair(
    input: Inputs,
    output: Outputs,
    *,
    table: str | None,
    judged_on: str,
    model: ModelSettings,
    generation: GenerationSettings,
) -> None:
    """Copy the trained adapter, and write its card. `table` is the user's file of prompts."""
    tables = {name: read_frame(input[name]) for name in ("repair", "repair_verdicts")}
    examples = read_frame(input["examples"])
    cases = read_frame(input["cases"]).merge(examples[["case"]].drop_duplicates())
    facts = f"the study's facts ({', '.join(sorted(set(cases['group'])))})"
    base = json.loads((input["adapter"] / ADAPTER).read_bytes())["base_model_name_or_path"]
    is_local = base.startswith("./")
    header = {"library_name": "peft", "pipeline_tag": "text-generation", "tags": ["lora"]}
    card = CARD.format(
        # The hub takes only its own names for a base.
        header=yaml.safe_dump(header if is_local else header | {"base_model": base}),
        base=LOCAL_BASE if is_local else "",
        form=FORMS[generation.chat],
        dtype=model.dtype,
        count=len(cases),
        source=_as_text(f"the table {Path(table).name}" if table else facts),
        kinds=_as_text(", ".join(sorted(set(examples["kind"]) - {*CONTROLS, ORDINARY}))),
        judged_on=judged_on,
        findings="\n".join(f"- {_as_text(finding)}" for finding in findings(tables)),
        table=tables["repair"].drop(columns="method").to_markdown(index=False, floatfmt=".3f"),
    )
    shutil.copytree(input["adapter"], output["adapter"])
    (output["adapter"] / "README.md").write_text(card, encoding="utf-8")


def _as_text(words: str) -> str:
    """Escape Markdown in text that holds the user's names for files, groups and kinds."""
    return re.sub(r"[\\`*_<>&\[\]|~$]", r"\\\g<0>", " ".join(words.split()))
