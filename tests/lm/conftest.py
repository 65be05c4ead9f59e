from contextlib import ExitStack
from functools import cache

import pytest

from numlens.lm import load_model
from numlens.lm.local.fetch import fetch_model
from numlens.lm.running import run_model
from numlens.lm.settings import Files, ModelSettings, Placement
from support.models import Plain, save_tiny


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    return cache(lambda name: save_tiny(tmp_path_factory.mktemp("model"), name))


@pytest.fixture(scope="session")
def both(checkpoint):
    """numlens's model and the plain one, by architecture."""
    return cache(lambda name: (load_model(checkpoint(name), "float32"), Plain(checkpoint(name))))


@pytest.fixture
def session_of(checkpoint, tmp_path, monkeypatch):
    """Open a model of an architecture as a job does, with no cache."""
    monkeypatch.setattr("numlens.lm.local.checkpoint._KEPT", {})

    def opened(name):
        pin = tmp_path / "pin.json"
        fetch_model({}, {"pin": pin}, origin=Files.at(str(checkpoint(name)), "", True))
        return held.enter_context(
            run_model(pin, ModelSettings("float32", None, None), Placement(0, None))
        )

    with ExitStack() as held:
        yield opened
