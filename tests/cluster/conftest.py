import os
from contextlib import ExitStack

import numpy as np
import pytest
from harness import serve
from rig import Cluster
from twins import Twins

import knn

for name in [name for name in os.environ if name.startswith(("KNN_SERVER", "KNN_API", "KNN_TLS", "KNN_TO", "KNND_"))]:
    del os.environ[name]


def pytest_collection_modifyitems(items):
    """The longest start first, and the rest run beside them."""
    items.sort(key=lambda item: item.path.name != "test_chaos.py")


@pytest.fixture
def random():
    return np.random.default_rng(7)


@pytest.fixture
def start(tmp_path):
    """Starts a cluster that the test may harm."""
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(Cluster(tmp_path, **options))


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster, serve(tmp_path_factory.mktemp("single")) as single:
        yield cluster, single


def _empty(client):
    for collection in client.list_collections():
        client.delete_collection(collection.name)


@pytest.fixture
def cluster(shared):
    """Three nodes that tests share. A test's collections end with it."""
    yield shared[0]
    _empty(shared[0].client())
    for node in shared[0].nodes:
        node.check_alive()


@pytest.fixture
def twins(cluster, shared):
    with knn.Client(shared[1], timeout=60) as single:
        yield Twins(single, [cluster.client(node) for node in cluster.nodes])
        _empty(single)
