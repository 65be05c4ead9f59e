"""Read the config that a study saved, as today's settings name it."""

from pathlib import Path
from typing import Any

import yaml


def read_saved_config(path: Path) -> dict[str, Any]:
    return upgraded(yaml.safe_load(path.read_bytes()))


def upgraded(config: dict[str, Any]) -> dict[str, Any]:
    """Return it, less the settings of the two repair methods that format 2 also had."""
    if "instructions" in (repair := config.get("repair", {})):
        del repair["instructions"], repair["heads"], repair["methods"]
        repair["adapter"]["label_weight"] = repair["adapter"].pop("firmness")
    return config
