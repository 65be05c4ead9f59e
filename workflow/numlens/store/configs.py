"""Read a study's saved config, upgraded to the current schema."""

from pathlib import Path
from typing import Any

import yaml


def read_saved_config(path: Path) -> dict[str, Any]:
    return upgraded(yaml.safe_load(path.read_bytes()))


def upgraded(config: dict[str, Any]) -> dict[str, Any]:
    """Return the config without the obsolete settings for repair methods."""
    repair = config.get("repair", {})
    repair.pop("methods", None)
    if "instructions" in repair:
        del repair["instructions"], repair["heads"]
        repair["adapter"]["label_weight"] = repair["adapter"].pop("firmness")
    return config
