"""What import-linter, in `make lint`, cannot see."""

import subprocess
import sys

import pytest
import yaml

from numlens.paths import DEFAULTS
from numlens.study.config import Study
from support.checkout import Checkout


@pytest.mark.parametrize(
    ("modules", "barred"),
    [
        (
            "numlens.study.preflight, numlens.study.resources, numlens.jobs.launch",
            {"numpy", "torch"},
        ),
        (
            "numlens.api.study, numlens.experiments.comparison.run",
            {"torch", "snakemake", "seaborn"},
        ),
        ("numlens.jobs.warm", {"msgspec", "numpy"}),
    ],
)
def test_light_modules_stay_light(modules, barred):
    code = f"import sys, {modules}; print({barred} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_dry_run_loads_no_torch(tmp_path):
    checkout = Checkout.fresh(tmp_path)
    checkout.env["PYTHONPROFILEIMPORTTIME"] = "1"
    output = checkout.run("-n", "--configfile", "config/demo.yaml", configured=False)
    loaded = {line.split()[-1] for line in output.splitlines() if line.startswith("import time")}
    assert "numlens.study.catalog" in loaded and not loaded & {"torch", "transformers", "seaborn"}


def test_the_annotated_config_shows_every_declared_default():
    written = yaml.safe_load(DEFAULTS.read_bytes())
    needed = {key: value for key, value in written.items() if key.endswith("_catalog")}
    bare = {key: written[key] for key in ("models", "attributes", "experiments", "corpus")}
    bare["wikidata"] = {"endpoint": written["wikidata"]["endpoint"]}
    assert Study(bare | needed).settings | needed == written
