"""The check that the other tests rely on can fail."""

import pytest
import workload
from workload import History, Load, faults

pytestmark = pytest.mark.short

HISTORY = History(inserted={1: "001"}, perhaps_inserted={2}, latest={"a": 4, "b": None}, perhaps={("a", 5)})


@pytest.mark.parametrize(
    ("stored", "found"),
    [
        ({"001": 1, "a": 4}, []),
        ({"001": 1, "002": 2, "a": 5}, []),
        ({"a": 4}, ["lost: 1 as 001"]),
        ({"001": 1, "002": 2, "003": 2, "a": 4}, ["doubled: 2"]),
        ({"001": 1, "002": 1, "a": 4}, ["doubled: 1", "never written: 002"]),
        ({"001": 1, "a": 3}, ["stale: a is 3"]),
        ({"001": 1}, ["stale: a is None"]),
        ({"001": 1, "a": 4, "b": 6}, ["stale: b is 6"]),
    ],
)
def test_each_kind_of_fault_is_found(stored, found):
    assert faults([HISTORY], stored) == found


def test_a_point_taken_from_a_real_cluster_or_stored_again_is_found(cluster):
    client = cluster.client()
    workload.create(client, "c", shard_count=3)
    with Load(cluster, ["c"], client.token) as load:
        load.wait_for_writes(12)
    assert load.faults(client, "c") == []
    (lost, key), (doubled, _), *_ = load.writers[0].history.inserted.items()
    client.delete_points("c", key)
    client.upsert_points("c", workload.rows_of([doubled]), attributes={"serial": doubled})
    assert load.faults(client, "c")[:2] == [f"doubled: {doubled}", f"lost: {lost} as {key}"]
