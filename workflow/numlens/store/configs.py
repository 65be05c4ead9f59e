"""Read the config that a study saved, as today's settings name it."""

from pathlib import Path
from typing import Any

import yaml


def read_saved_config(path: Path) -> dict[str, Any]:
    return upgraded(yaml.safe_load(path.read_bytes()))


def upgraded(config: dict[str, Any]) -> dict[str, Any]:
    """Return it, less the settings that chose among methods of repair."""
    repair = config.get("repair", {})
    repair.pop("methods", None)
    if "instructions" in repair:
        del repair["instructions"], repair["heads"]
        repair["adapter"]["label_weight"] = repair["adapter"].pop("firmness")
    return config
