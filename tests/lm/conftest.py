from functools import cache

import pytest

from numlens.lm import load_model
from support.models import Plain, save_tiny


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    return cache(lambda name: save_tiny(tmp_path_factory.mktemp("model"), name))


@pytest.fixture(scope="session")
def both(checkpoint):
    """numlens's model and the plain one, by architecture."""
    return cache(lambda name: (load_model(checkpoint(name), "float32"), Plain(checkpoint(name))))
