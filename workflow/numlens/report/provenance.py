"""Keep what is needed to repeat a study."""

import platform
from importlib.metadata import distributions
from typing import Any

import yaml

from numlens.paths import Inputs, Outputs
from numlens.store.digests import file_digest
from numlens.store.records import read_record, write_record


def record(
    input: Inputs, output: Outputs, *, config: dict[str, Any], checksums: dict[str, str]
) -> None:
    pins = {path.stem: read_record(path, "pin") for path in input["pins"]}
    for name, pin in pins.items():
        config["model_catalog"][name] |= _as_it_ran(pin)
    text = yaml.safe_dump(config, allow_unicode=True, sort_keys=False)
    output["config"].write_text(text, encoding="utf-8")
    files = {path.name: file_digest(path) for path in [*input["sources"], *input["facts"]]}
    write_record(
        output["provenance"],
        {
            "python": platform.python_version(),
            "models": pins,
            "sha256": checksums | files,
            "packages": dict(sorted((d.name, d.version) for d in distributions())),
        },
    )


def _as_it_ran(pin: dict[str, Any]) -> dict[str, str]:
    """Return the keys of a model's entry that fetch the same weights again, as branches move."""
    if "endpoint" in pin:
        return {}
    entry = {"source": pin["source"]} | ({} if pin["local"] else {"revision": pin["revision"]})
    if adapter := pin.get("adapter"):
        entry["adapter"] = adapter["source"]
        entry |= {} if adapter["local"] else {"adapter_revision": adapter["revision"]}
    return entry
