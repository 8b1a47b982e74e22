"""Calls beyond the limits of one request."""

import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

import knn
from knn import schema


def test_neither_requests_nor_replies_meet_the_limit_on_bytes(client, store, random):
    points = random.random((10_000, 128), np.float32)
    ids = store(points).ids
    assert_array_equal(client.get_points("c", ids[::-1]).features, points[::-1])
    found = client.search("c", points[:1001], k=1000)
    assert_allclose(found.distances[::100], np.sort(cdist(points[:1001:100], points))[:, :1000], atol=1e-9)
    assert_array_equal(found.ids[:, 0], ids[:1001])


def test_more_rows_than_a_request_holds(client, store):
    count = 100_500
    store(np.arange(count)[:, None], ids=range(count), labels=np.arange(count) // 1000)
    votes = client.classify("c", np.arange(count)[::-5, None], k=1)
    assert_array_equal(votes.labels.astype(int), np.arange(count)[::-5] // 1000)
    assert client.update_points("c", [*range(count), 0], targets=[*range(count), -1]) == count
    assert client.regress("c", [[0], [count - 1]], k=1).values.tolist() == [[-1], [count - 1]]
    assert client.delete_points("c", range(count)) == count


@pytest.mark.parametrize("kind", ["bits", "sparse", "tokens", "text", "table", "attributes"])
def test_each_kind_is_split(client, store, random, kind):
    words = np.array([f"{n:猫<80}" for n in range(500)], object)
    features, spec, columns = {
        "bits": lambda: (random.random((100, 65_536)) < 0.5, None, {}),
        "sparse": lambda: (scipy.sparse.csr_array(random.random((100, 9000), np.float32)), None, {}),
        "tokens": lambda: ([set(words[n : n + 300]) for n in range(100)], schema.tokens(), {}),
        "text": lambda: ([chr(0x732B + n) * 20_000 for n in range(100)], schema.text(20_000), {}),
        "table": lambda: (pd.DataFrame({"a": np.tile(words, 40), "b": [np.nan, 1] * 10_000}), None, {}),
        "attributes": lambda: (np.eye(100, dtype=np.float32), None, {"attributes": {"a": "x" * 60_000}}),
    }[kind]()
    store(features, spec, **columns)
    back = client.list_points("c").features
    if kind == "sparse":
        back, features = back.toarray(), features.toarray()
    assert pd.DataFrame(np.asarray(back)).equals(pd.DataFrame(np.asarray(features)))


def test_notes_count_queries_across_requests(client, store):
    store(pd.DataFrame({"x": [1, 3], "kind": ["a", "b"]}))
    queries = pd.DataFrame({"x": np.ones(200), "kind": "a"})
    queries.loc[[3, 150], "x"], queries.loc[199, "kind"] = np.nan, "new"
    basis = client.search("c", queries, k=10_000).basis
    assert (basis.imputed, basis.unseen) == ({("x", 2): [3, 150]}, {("kind", "new"): [199]})


def test_an_error_says_how_far_the_call_came_and_a_repeat_completes_it(client):
    client.create_collection("c", schema.vectors(1))
    points, weights = np.zeros((100_002, 1)), np.ones(100_002)
    weights[-1] = -1
    with pytest.raises(knn.InvalidArgumentError, match=r"after the first 100000 rows were written.*row 1: .*weight"):
        client.upsert_points("c", points, weights=weights, request_id="once")
    assert client.get_collection("c").point_count == 100_000
    ids = client.upsert_points("c", points, weights=1, request_id="once").ids
    assert client.get_collection("c").point_count == len(set(ids)) == 100_002
    with pytest.raises(knn.NotFoundError, match=r"counting from query 64: .*absent"):
        client.search("c", ids=[*ids[:64], "absent"], k=2000)


def test_progress_is_shown_only_on_request(client, store, capsys):
    store(np.eye(3))
    assert capsys.readouterr().err == ""
    client.search("c", np.ones((200, 3)), k=10_000, progress=True)
    assert "200/200" in capsys.readouterr().err


def test_no_python_runs_for_each_row(client, random):
    def lines_run(count):
        frame = pd.DataFrame({"x": random.random(count), "kind": random.choice(["a", "猫", None], count)})
        extra = pd.DataFrame({"n": np.arange(count), "word": frame["kind"]})
        ids = np.char.add("é", np.arange(count).astype(str))
        lines = 0

        def trace(*_):
            nonlocal lines
            lines += 1
            return trace

        sys.settrace(trace)
        try:
            for number, features in enumerate([frame, frame[["x"]].to_numpy(), scipy.sparse.eye_array(count)]):
                name = client.create_collection(f"c{count}-{number}", features).name
                client.upsert_points(
                    name, features, ids=ids, labels=frame["kind"], targets=frame["x"], attributes=extra
                )
                client.list_points(name)
                for ask in client.search, client.classify, client.regress:
                    ask(name, features, k=2).to_frame()
        finally:
            sys.settrace(None)
        return lines

    lines_run(10)  # Imports and caches.
    assert lines_run(5000) - lines_run(50) < 2000
