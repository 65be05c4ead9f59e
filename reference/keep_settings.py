"""Save the counts that a study ran with as a table: keep_settings.py CONFIG TABLE."""

import json
import sys
from pathlib import Path

import pandas as pd
import yaml

SECTIONS = ("models", "fewshot", "comparison", "steering")

if __name__ == "__main__":
    config = yaml.safe_load(Path(sys.argv[1]).read_bytes())
    (settings,) = pd.json_normalize({key: config[key] for key in SECTIONS}).to_dict("records")
    rows = [(name, json.dumps(value)) for name, value in settings.items()]
    pd.DataFrame(rows, columns=["setting", "value"]).to_csv(sys.argv[2], index=False)
