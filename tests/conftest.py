import numpy as np
import pytest
from hypothesis import settings

from support.assistants import planted_assistant
from support.servers import faulty_proxy, oxigraph
from support.wikidata import write_graph

pytest_plugins = ["support.fixtures"]

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def assistant(monkeypatch):
    monkeypatch.delenv("NUMLENS_API_KEY", raising=False)
    with planted_assistant() as assistant:
        yield assistant


@pytest.fixture(scope="session")
def sparql_store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wikidata")
    with oxigraph(folder, write_graph(folder / "graph.ttl")) as url:
        yield url


@pytest.fixture
def proxy(sparql_store):
    with faulty_proxy(sparql_store) as proxy:
        yield proxy
