"""Put each chosen adapter where users find it, with a card that says what was measured."""

import json
import re
import shutil
from pathlib import Path

import pandas as pd
import yaml

from numlens.experiments.repair.findings import findings
from numlens.lm.local.hub import ADAPTER
from numlens.lm.settings import Manner, ModelSettings
from numlens.paths import Inputs, Outputs
from numlens.store.tables import read_frame

MADE = {
    "adapter": "It was trained so that a prompt with an irrelevant number gets the base model's "
    "own answer to the prompt without it. It teaches no facts.",
    "heads": "It scales down the attention heads that carry an irrelevant number to the answer.",
}
CARD = """\
---
{header}---

# A repair of numeric distraction

This is a LoRA adapter made by numlens. {made}

```python
from peft import AutoPeftModelForCausalLM

model = AutoPeftModelForCausalLM.from_pretrained("path/of/this/folder", dtype="{dtype}")
```

{base}Use the base model's tokenizer. It was made and measured in {dtype}, {form}.
The study's table `repair_answers` holds each test prompt exactly as the model saw it.

## What was measured

{findings}

*Pull* is the change in an answer over the change in an irrelevant number: 0 is immune, and 1 is a
copier. `rho` and `error` compare the answers with the truth, and `uses_stated` is how often a
relevant number is followed. `low` and `high` bound the change, at 95%. All are on prompts that
played no part in making or choosing the repair.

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
NOTHING = "No head was found to carry a pull on the training prompts, so none was scaled.\n"


def export_repairs(
    input: Inputs, output: Outputs, *, sources: dict[str, str], model: ModelSettings, manner: Manner
) -> None:
    """`sources` holds the method behind each output folder."""
    tables = {name: read_frame(input[name]) for name in ("repair", "repair_verdicts")}
    for key, method in sources.items():
        own = {name: table[table["method"] == method] for name, table in tables.items()}
        if own["repair"].empty:
            output[key].mkdir()
            (output[key] / "README.md").write_text(NOTHING, encoding="utf-8")
            continue
        shutil.copytree(input[method] / own["repair_verdicts"]["candidate"].iloc[0], output[key])
        card = _card(output[key], method, own, model, manner)
        (output[key] / "README.md").write_text(card, encoding="utf-8")


def _card(
    folder: Path, method: str, tables: dict[str, pd.DataFrame], model: ModelSettings, manner: Manner
) -> str:
    base = json.loads((folder / ADAPTER).read_bytes())["base_model_name_or_path"]
    is_local = base.startswith("./")
    header = {"library_name": "peft", "pipeline_tag": "text-generation", "tags": ["lora"]}
    return CARD.format(
        # The hub takes only its own names for a base.
        header=yaml.safe_dump(header | ({} if is_local else {"base_model": base})),
        base=LOCAL_BASE if is_local else "",
        made=MADE[method],
        form=FORMS[manner.chat],
        dtype=model.dtype,
        # It holds the user's names for groups and distractors.
        findings=re.sub(
            r"[\\`*_<>&\[\]|~$]", r"\\\g<0>", " ".join(list(findings(tables))[-1].split())
        ),
        table=tables["repair"].drop(columns="method").to_markdown(index=False, floatfmt=".3f"),
    )
