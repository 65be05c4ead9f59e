"""Read a study's saved config, upgraded to the current schema."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml


def read_saved_config(path: Path) -> dict[str, Any]:
    return upgraded(yaml.safe_load(path.read_bytes()))


def upgraded(config: Mapping[str, Any]) -> dict[str, Any]:
    """Return it, less the settings that no longer exist."""
    config = dict(config)
    if isinstance(saved := config.get("comparison"), Mapping):
        config["comparison"] = {key: saved[key] for key in saved if key != "max_new_tokens"}
    if not isinstance(saved := config.get("repair"), Mapping):
        return config
    repair = {key: saved[key] for key in saved if key not in ("methods", "instructions", "heads")}
    if isinstance(adapter := repair.get("adapter"), Mapping) and "firmness" in adapter:
        repair["adapter"] = {key: adapter[key] for key in adapter if key != "firmness"}
        repair["adapter"]["label_weight"] = adapter["firmness"]
    return {**config, "repair": repair}
