"""What is written comes back unchanged, and what would not is refused."""

import json
import subprocess
from uuid import UUID

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from harness import BIN, sample
from numpy.testing import assert_array_equal

import knn
from knn import schema


def test_the_command_line_sees_what_was_written(store):
    attributes = {"n": [2**53 + 1, -(2**63)], "mixed": ["é", 0.5], "flag": [False, None], "all": "x" * 300}
    ids = ["a\0", "猫"]
    store([[1, 2], [3, 4]], ids=ids, labels=["NA", None], targets=[np.nan, 0], weights=[0, None], attributes=attributes)
    lines = subprocess.run([BIN / "knn", "export", "c"], capture_output=True, check=True).stdout.splitlines()
    first, second = map(json.loads, lines[1:])
    assert first.pop("attributes") == {"n": 2**53 + 1, "mixed": "é", "flag": False, "all": "x" * 300}
    assert first == {"id": "a\0", "vector": [1, 2], "label": "NA", "weight": 0}
    assert second.pop("attributes") == {"n": -(2**63), "mixed": 0.5, "all": "x" * 300}
    assert second == {"id": "猫", "vector": [3, 4], "targets": [0]}


def test_a_frame_comes_back_as_it_went(client, store):
    X, y, _ = sample("penguins", "species")
    X["size"] = pd.cut(X["body_mass_g"], 3, labels=["small", "medium", "large"])
    attributes = pd.DataFrame({"big": pd.array([2**60 + 1, None] * 129, "Int64"), "ok": pd.array([True] * 258)})
    written = store(X, labels=y, attributes=attributes)
    assert (written.inserted_count, written.ids[1]) == (258, "000000000001")
    back = client.list_points("c")
    pd.testing.assert_frame_equal(back.features, X)
    pd.testing.assert_frame_equal(back.attributes, attributes)
    assert list(back.to_frame().columns) == [*X.columns, "label", "big", "ok"]
    assert list(back.to_frame().loc[written.ids, "label"]) == list(y)


def test_random_rows_come_back_whatever_they_have_or_lack(client, store, random):
    """The words differ only in their length, late, or by a NUL, and some need two bytes for their length."""
    words = ["a", "a\0", "\0", "猫", "12345678", "123456789", "12345678\0", "x" * 200, "x" * 199 + "y"]
    numbers = [0.0, -1.5, 1e-300, float.fromhex("0x1.fffffffffffffp100")]

    def draw(*choices):
        return random.choice(np.array([None, *choices], object), 9000)

    rows = pd.DataFrame({name: draw(*(["", *words] if len(name) % 2 else numbers)) for name in words}, dtype=object)
    attributes = {name: draw("", *words, *numbers, 0, -1, 128, 2**63 - 1, -(2**63), True, False) for name in words}
    labels, weights, targets = draw(*words), draw(0.0, 2.5), draw(*numbers)
    spec = schema.table(words, nominal=[name for name in words if len(name) % 2])
    ids = store(rows, spec, labels=labels, weights=weights, targets=targets, attributes=attributes).ids

    def cells(values):
        return [None if pd.isna(one) else repr(one) for one in pd.Series(values, dtype=object).tolist()]

    for chosen in np.arange(9000), random.permutation(9000)[:40], np.array([7]):
        back = client.get_points("c", ids[chosen])
        assert list(back.ids) == list(ids[chosen])
        assert list(back.labels) == list(labels[chosen])
        assert list(back.weights) == [1 if one is None else one for one in weights[chosen]]
        assert cells(back.targets[:, 0]) == cells(targets[chosen])
        for name in words:
            assert cells(back.features[name]) == cells(rows[name].iloc[chosen])
            assert cells(back.attributes.get(name, [None] * len(chosen))) == cells(attributes[name][chosen])


@pytest.mark.parametrize(
    ("features", "spec"),
    [
        (np.asfortranarray(np.arange(6).reshape(2, 3), ">f4"), None),
        (np.eye(2, 11, 8, dtype=bool), None),
        (np.array([[1700000001.0], [1700000050.0]]), schema.table(["time"])),
        (["ACG", "猫ab"], schema.text(3)),
        ([{"a", "猫"}, set()], schema.tokens()),
    ],
)
def test_each_kind_of_features_comes_back(client, store, features, spec):
    store(features, spec)
    assert_array_equal(client.list_points("c").features, features)
    assert len(client.list_points("c").to_frame()) == 2
    assert len(client.get_points("c", "absent").features) == 0


def test_a_sparse_matrix_comes_back_and_is_not_changed(client, store):
    matrix = scipy.sparse.csr_matrix(([1.0, 2.0, 3.0], [2**32 - 2, 5, 5], [0, 3, 3]), shape=(2, 2**32 - 1))
    store(matrix)
    back = client.list_points("c").features
    assert (back.shape, back.indices.tolist(), back.data.tolist()) == (matrix.shape, [5, 2**32 - 2], [5, 1])
    assert matrix.nnz == 3


def test_ids_and_labels_are_spelled_out(client, store):
    written = store(np.eye(3), ids=[7, "07", UUID(int=1)], labels=pd.Series([1, None, 10]))
    found = client.get_points("c", [*written.ids, "absent"])
    assert list(found.ids) == ["7", "07", str(UUID(int=1))]
    assert (list(found.labels), found.missing_ids) == (["1", None, "10"], ["absent"])


def test_integers_and_numbers_in_one_attribute_stay_apart(client, store):
    store(np.eye(2), attributes={"a": [2**53 + 1, 0.5]})
    assert client.list_points("c").attributes["a"].tolist() == [2**53 + 1, 0.5]


def test_a_frame_of_targets_is_matched_by_name(client, store):
    store(np.eye(2), settings={"target_names": ["a", "b"]}, targets=pd.DataFrame({"b": [1, None], "a": [2, None]}))
    assert_array_equal(client.list_points("c").targets, [[2, 1], [np.nan, np.nan]])


def test_one_target_name_is_not_a_list_of_letters(client):
    assert client.create_collection("c", np.eye(2), target_names="price").spec.target_names == ["price"]


def test_updates_and_deletes(client, store):
    store(np.eye(4), ids=list("abcd"), labels="old", attributes={"n": range(4), "gone": True})
    assert client.update_points("c", ["a", "b"], labels=["new", None], weights=2, remove_attributes="gone") == 2
    assert client.update_points("c", "c", remove_label=True, attributes={"n": 9}) == 1
    points = client.list_points("c")
    assert (list(points.labels), list(points.weights)) == (["new", "old", None, "old"], [2, 2, 1, 1])
    assert points.attributes["gone"].isna().tolist() == [True, True, False, False]
    assert client.upsert_points("c", [0, 0, 0, 1], ids="d").replaced_count == 1
    with pytest.raises(knn.AlreadyExistsError):
        client.upsert_points("c", [0, 0, 0, 1], ids="d", insert_only=True)
    for nothing in ({}, {"ids": []}, {"ids": "a", "all": True}, {"filter": knn.v1.Filter()}):
        with pytest.raises(ValueError):
            client.delete_points("c", **nothing)
    assert client.delete_points("c", ["a", "absent"]) == 1
    assert client.delete_points("c", filter=knn.attribute("n") == 9) == 1
    assert [list(page.ids) for page in client.iter_points("c", page_size=1)] == [["b"], ["d"]]
    assert client.delete_points("c", all=True) == 2


def test_rounding_that_would_harm_needs_consent(client, store, random):
    store(random.normal(size=(50, 1)))
    times = np.array([[1700000001.0], [1700000050.0]])
    with pytest.raises(ValueError, match=r"row 0, column 0: the value is 1700000001.*allow_rounding"):
        client.upsert_points("c", times)
    assert client.upsert_points("c", times, allow_rounding=True).inserted_count == 2


TABLE = schema.table(["x", "kind"], nominal=["kind"])


@pytest.mark.parametrize(
    ("spec", "features", "columns", "message"),
    [
        (schema.vectors(2), np.eye(3), {}, r"shape \(3, 3\); expected \(n, 2\)"),
        (schema.vectors(2), [[1, 2], [3]], {}, "expected a number"),
        (schema.vectors(2), [[1, 2], [3, 1e39]], {}, r"row 1, column 1: the value is 1e\+39"),
        (schema.vectors(2), [[1, "2"]], {}, "row 0, column 1: the value is '2'"),
        (schema.vectors(2), np.eye(2) * 1j, {}, "expected a number"),
        (schema.vectors(2), np.ma.masked_equal(np.eye(2), 0), {}, "row 0, column 1"),
        (schema.vectors(2), np.eye(2), {"ids": ["a"]}, "1 ids for 2 rows"),
        (schema.vectors(2), np.eye(2), {"ids": ["a", None]}, "ids, row 1"),
        (schema.vectors(2), np.eye(2), {"ids": ["a", ""]}, "not empty"),
        (schema.vectors(2), np.eye(2), {"ids": ["a", "\udc80"]}, "row 1: .* not valid Unicode"),
        (schema.vectors(2), np.eye(2), {"labels": [1, 2.5]}, "labels, row 1: the value is 2.5"),
        (schema.vectors(2), np.eye(2), {"labels": ["a"]}, r"expected \(2,\)"),
        (schema.vectors(2), np.eye(2), {"targets": [1, 2**53 + 1]}, "float64 holds exactly"),
        (schema.vectors(2), np.eye(2), {"attributes": {"a": [1, 2**63]}}, "'a', row 1.*64 bits"),
        (schema.vectors(2), np.eye(2), {"attributes": {"a": pd.date_range("2020", periods=2)}}, "'a', row 0"),
        (schema.vectors(2), np.eye(2), {"labels": {0: "a", 1: "b"}}, "labels: a dict has no rows"),
        (schema.vectors(2), np.eye(2), {"ids": {"a", "b"}}, "a set has no order"),
        (schema.vectors(2), np.eye(2), {"attributes": {"a": [1, np.timedelta64(1, "ns")]}}, "'a', row 1"),
        (schema.bits(2), [[0, 2]], {}, "expected 0 or 1"),
        (schema.tokens(), ["a b"], {}, "a set or a list of tokens"),
        (TABLE, pd.DataFrame({"x": [1]}), {}, r"lack the collection's columns \['kind'\]"),
        (TABLE, pd.DataFrame({"x": [1], "kind": "a", "y": 2}), {}, r"no columns \['y'\]"),
        (TABLE, pd.DataFrame({"x": [1, "n/a"], "kind": "a"}), {}, "column 'x', row 1: the value is 'n/a'"),
        (TABLE, pd.DataFrame({"x": [2**53 + 1], "kind": "a"}), {}, "float64 holds exactly"),
        (TABLE, [{"x": 2**53 + 1}, {"x": 0.5}, {}], {}, "float64 holds exactly"),
        (TABLE, {"x": np.inf}, {}, "row 0, column .x.: .*inf"),
    ],
)
def test_bad_input_is_refused_with_its_cause(client, store, spec, features, columns, message):
    with pytest.raises((ValueError, TypeError), match=message):
        store(features, spec, **columns)
    assert client.get_collection("c").point_count == 0


def test_pages_stay_with_their_collection_when_an_alias_moves(client):
    for name in "old", "new":
        client.create_collection(name, schema.vectors(1))
        client.upsert_points(name, np.zeros((4, 1)), ids=list("abcd"), labels=[name] * 4)
    client.set_alias("live", "old")
    labels = []
    for page in client.iter_points("live", page_size=2):
        labels.extend(page.labels)
        client.set_alias("live", "new")
    assert labels == ["old"] * 4
