import ast
import subprocess
import sys

import pytest
import yaml

from numlens.paths import PACKAGE
from numlens.study import catalog

LIBRARIES = {"data", "lm", "analysis", "figures", "report"}


def imports(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path}: a relative import would escape the code digests"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("library", sorted(LIBRARIES))
def test_a_library_imports_no_other_and_nothing_above_it(library):
    barred = tuple(f"numlens.{name}." for name in (LIBRARIES | {"steps", "study"}) - {library})
    found = {name for path in (PACKAGE / library).rglob("*.py") for name in imports(path)}
    assert found and not {name for name in found if f"{name}.".startswith((*barred, "snakemake"))}


def test_only_lm_imports_torch():
    users = {
        p.parent.name
        for p in PACKAGE.rglob("*.py")
        if any(n.startswith("torch") for n in imports(p))
    }
    assert users == {"lm"}


def test_what_the_snakefile_imports_is_light():
    modules = ", ".join(
        f"numlens.study.{path.stem}" for path in (PACKAGE / "study").glob("[a-z]*.py")
    )
    code = f"import sys, {modules}; print({{'numpy', 'pandas', 'torch'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_every_figure_has_a_caption():
    captions = yaml.safe_load((PACKAGE / "report/templates/captions.yaml").read_bytes())
    assert set(captions) == set(catalog.FIGURES)
