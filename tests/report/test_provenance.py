"""The config that a study saves."""

import yaml

from numlens.report.provenance import record
from numlens.store.records import write_record
from support.planted import Files

HUB = {"source": "maker/model", "revision": "c0ffee", "local": False}


def test_it_names_the_commits_that_ran_and_no_branch(tmp_path):
    adapter = {"source": "maker/lora", "revision": "decade", "local": False}
    pins = {"plain": HUB, "tuned": HUB | {"adapter": adapter}}
    pins["far"] = {"source": "m", "endpoint": "e", "revision": "run-1", "local": False}
    for name, pin in pins.items():
        write_record(tmp_path / f"{name}.json", pin, "pin")
    sources = {"plain": "maker/model", "tuned": "maker/lora", "far": "m"}
    catalog = {name: {"source": source, "revision": "main"} for name, source in sources.items()}
    given, files = {"pins": sorted(tmp_path.iterdir()), "sources": [], "facts": []}, Files(tmp_path)

    record(given, files, config={"model_catalog": catalog}, checksums={})

    assert yaml.safe_load(files["config"].read_text())["model_catalog"] == {
        "plain": {"source": "maker/model", "revision": "c0ffee"},
        "tuned": {"source": "maker/model", "revision": "c0ffee"}
        | {"adapter": "maker/lora", "adapter_revision": "decade"},
        "far": {"source": "m", "revision": "main"},
    }
