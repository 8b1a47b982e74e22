import os

import numpy as np
import pytest
from harness import sample, serve

import knn


@pytest.fixture(scope="session", autouse=True)
def address(tmp_path_factory):
    """The shared server, which is also what a client or an estimator reaches by default."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("KNN_", "KNND_"))]:
            patch.delenv(name)
        with serve(tmp_path_factory.mktemp("server")) as listening:
            patch.setenv("KNN_SERVER", listening)
            yield listening


@pytest.fixture
def client():
    """A test's collections end with it."""
    with knn.Client(timeout=120) as connected:
        yield connected
        for collection in connected.list_collections():
            connected.delete_collection(collection.name)


@pytest.fixture
def random():
    return np.random.default_rng(7)


@pytest.fixture
def store(client):
    """Makes the collection "c" from features and whatever else its points have."""

    def make(features, spec=None, settings=None, **columns):
        client.create_collection("c", features if spec is None else spec, **(settings or {}))
        return client.upsert_points("c", features, **columns)

    return make


@pytest.fixture
def wine(store):
    """Stores the training rows of wine as "c"."""
    X, y, queries = sample("wine", "cultivar")
    store(X, labels=y)
    return X, y, queries
