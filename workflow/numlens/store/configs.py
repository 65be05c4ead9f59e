"""Read a study's saved config, upgraded to the current schema."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

RETIRED = {
    "comparison": ("max_new_tokens",),
    "disentangling": ("training",),
    "repair": ("methods", "instructions", "heads"),
    "steering": ("joint_doses",),
}


def read_saved_config(path: Path) -> dict[str, Any]:
    return upgraded(yaml.safe_load(path.read_bytes()))


def upgraded(config: Mapping[str, Any]) -> dict[str, Any]:
    """Return it, less the settings that no longer exist."""
    config = dict(config)
    for section, keys in RETIRED.items():
        if isinstance(saved := config.get(section), Mapping):
            config[section] = {key: saved[key] for key in saved if key not in keys}
    repair = config.get("repair")
    if isinstance(repair, dict) and "firmness" in (adapter := repair.get("adapter") or {}):
        repair["adapter"] = {key: adapter[key] for key in adapter if key != "firmness"}
        repair["adapter"]["label_weight"] = adapter["firmness"]
    return config
