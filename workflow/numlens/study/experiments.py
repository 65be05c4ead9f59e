"""Find the experiments by their folders."""

from importlib import import_module

from numlens.config import Config
from numlens.experiments.declaration import Experiment
from numlens.paths import PACKAGE

_BY_FOLDER: dict[str, Experiment] = {
    path.parent.name: import_module(f"numlens.experiments.{path.parent.name}.spec").EXPERIMENT
    for path in sorted(PACKAGE.glob("experiments/*/spec.py"))
}
EXPERIMENTS = dict(sorted(_BY_FOLDER.items(), key=lambda item: item[1].order))


def uses_facts(config: Config) -> bool:
    """Say whether the study needs entities. One of a prompts table alone does not."""
    return any(EXPERIMENTS[name].uses_facts(config) for name in config.experiments)
