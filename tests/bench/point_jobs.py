"""The jobs on collections, points and queries. `c` is a settled collection of a sample's points."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import readings
from feature_sets import GROUPS, Sample
from interfaces import Job, Words
from readings import LABELS, NEIGHBORS, POINTS, VALUES, effect
from scipy.spatial.distance import cdist
from sklearn.neighbors import NearestNeighbors

import knn

K = 10
SINGLES = 200
TENTH = slice(None, None, GROUPS)
IN_TENTH = knn.attribute("group") == 0
INDEXES = ["flat", "kd-tree", "ball-tree", "vp-tree", "lsh", "graph"]


def command(*words: Any) -> Callable[[], list[Words]]:
    return lambda: [words]


def summary(client: knn.Client, data: Sample, name: str) -> tuple[object, ...]:
    """Tells collections apart by their counts, and by the neighbours and votes of a few queries."""
    votes = client.classify(name, data.queries[:20], include_neighbors=True)
    assert votes.neighbors is not None
    stored = client.get_collection(name)
    return stored.point_count, stored.labeled_count, votes.labels.tolist(), votes.neighbors.flat_ids.tolist()


def query(client: knn.Client, data: Sample, name: str, call: str, *flags: str, **options: Any) -> Job:
    return Job(
        name,
        lambda: getattr(client, call)("c", data.queries, k=K, **options),
        {"search": NEIGHBORS, "classify": LABELS, "regress": VALUES}[call],
        lambda: [[call, "c", data.query_file, "--k", str(K), *flags]],
    )


def singly(client: knn.Client, data: Sample, call: str) -> Iterator[Job]:
    rows = [data.queries[row : row + 1] for row in range(SINGLES)]
    job = replace(query(client, data, "", call), commands=list, is_many_calls=True)
    job = replace(job, expected=lambda: job.reading.python(getattr(client, call)("c", data.queries[:SINGLES], k=K)))
    yield replace(job, name=f"{call}, unary", python=lambda: [getattr(client, call)("c", row, k=K) for row in rows])
    stream = getattr(client, f"{call}_stream")
    yield replace(job, name=f"{call}, stream", python=lambda: list(stream("c", rows, k=K)))


def every_kind(client: knn.Client, data: Sample) -> Iterator[Job]:
    ids, saved = data.ids[TENTH], data.folder / "c.knn"
    copies: dict[str, Any] = {
        "reading": effect(lambda: summary(client, data, "new")),
        "expected": lambda: summary(client, data, "c"),
        "undo": lambda: client.delete_collection("new"),
    }

    def fill() -> None:
        client.create_collection("new", data.spec, metric=data.kind.metric)
        client.upsert_points("new", data.features, labels=data.labels)
        client.wait_collection("new")

    def back_up() -> None:
        client.backup_collection("c", saved, overwrite=True)

    def listed(rows: slice) -> Callable[[], object]:
        return lambda: list(zip(data.ids[rows], data.labels[rows], strict=True))

    yield query(client, data, "search, batch", "search")
    yield from singly(client, data, "search")
    get = partial(client.get_points, "c", ids)
    yield Job("get a tenth", get, POINTS, command("get", "c", *ids), listed(TENTH))
    yield Job("list, export", lambda: client.list_points("c"), POINTS, command("export", "c"), listed(slice(None)))
    yield Job("back up", back_up, readings.backup(saved), command("backup", "c", saved))
    restore = partial(client.restore_collection, "new", saved)
    yield Job("restore", restore, commands=command("restore", "new", saved), prepare=back_up, **copies)
    flags = ["--metric", data.kind.metric]
    yield Job("upsert, settle", fill, commands=lambda: [["import", "new", *data.point_file, *flags]], **copies)
    yield Job(
        "update a tenth",
        lambda: client.update_points("c", ids, labels="new"),
        effect(lambda: client.list_points("c", filter=knn.label() == "new").ids.tolist()),
        command("update", "c", *ids, "--label", "new"),
        ids.tolist,
        undo=lambda: put_back(client, data),
    )


def put_back(client: knn.Client, data: Sample) -> None:
    client.upsert_points("c", **data.points(TENTH))
    client.wait_collection("c")


def other_calls(client: knn.Client, data: Sample) -> Iterator[Job]:
    """Those whose cost hardly depends on the kind of features."""
    ids, id_file = data.ids[TENTH], data.folder / "ids.txt"

    for call in "classify", "regress":
        yield query(client, data, f"{call}, batch", call)
        yield from singly(client, data, call)
    yield query(client, data, "search in a radius", "search", "--radius", "3", radius=3)
    yield Job(
        "search by ids",
        lambda: client.search("c", ids=ids[:1000], k=K),
        NEIGHBORS,
        command("search", "c", "--ids", id_file, "--k", str(K)),
        prepare=lambda: id_file.write_text("\n".join(ids[:1000])),
    )

    def among(passes: Any) -> list[str]:
        found = NearestNeighbors(n_neighbors=K).fit(data.features[passes]).kneighbors(data.queries)[1]
        return list(data.ids[passes][found.ravel()])

    for where, condition, passes in (
        ("group=0", IN_TENTH, data.groups == 0),
        ("group>0", knn.attribute("group") > 0, data.groups > 0),
        ("label=1", knn.label() == "1", data.labels == "1"),
    ):
        job = query(client, data, f"search where {where}", "search", "--where", where, filter=condition)
        yield replace(job, peer=partial(among, passes), expected=partial(brute_force, data, passes))
    yield Job(
        "list a tenth by filter",
        lambda: client.list_points("c", filter=IN_TENTH),
        POINTS,
        command("export", "c", "--where", "group=0"),
        lambda: list(zip(ids, data.labels[TENTH], strict=True)),
    )

    gone = effect(lambda: (client.get_collection("c").point_count, len(client.get_points("c", ids[:100]))))
    deletion = partial(
        Job, reading=gone, expected=lambda: (data.size - len(ids), 0), undo=lambda: put_back(client, data)
    )
    yield deletion("delete a tenth", lambda: client.delete_points("c", ids), commands=command("delete", "c", *ids))
    by_filter = command("delete", "c", "--where", "group=0")
    yield deletion("delete a tenth by filter", lambda: client.delete_points("c", filter=IN_TENTH), commands=by_filter)
    yield Job(
        "upsert, unary",
        lambda: [client.upsert_points("c", data.queries[row], ids=f"q{row}") for row in range(SINGLES)],
        effect(lambda: client.get_collection("c").point_count),
        expected=lambda: data.size + SINGLES,
        growth=0,
        is_many_calls=True,
        undo=lambda: (client.delete_points("c", [f"q{row}" for row in range(SINGLES)]), client.wait_collection("c")),
    )
    yield from catalog(client, data)


def catalog(client: knn.Client, data: Sample) -> Iterator[Job]:
    def come_and_go() -> None:
        client.create_collection("new", knn.schema.tokens())
        client.set_alias("other", "new")
        client.delete_alias("other")
        client.delete_collection("new")

    def start(code: str) -> None:
        subprocess.run([sys.executable, "-c", code], check=True)

    small = partial(Job, growth=0)
    describe = command("describe", "c", "--json")
    yield small("describe", lambda: client.get_collection("c"), readings.POINT_COUNT, describe, lambda: data.size)
    yield small("list collections", client.list_collections, readings.NAMES, command("list"), lambda: ["c"])
    names = effect(lambda: [one.name for one in client.list_collections()])
    lines = ["create new --tokens", "alias other new", "alias other --delete", "drop new"]
    yield small("create, alias, drop", come_and_go, names, lambda: [line.split() for line in lines], lambda: ["c"])
    peer = partial(start, "import sklearn.neighbors")
    yield small("start Python, import", partial(start, "import knn"), readings.AS_IT_IS, peer=peer, is_replayed=False)


def brute_force(data: Sample, passes: Any = slice(None)) -> list[str]:
    points, found = data.features[passes].astype(np.float64), []
    for queries in np.array_split(data.queries.astype(np.float64), 10):
        # The product is not exact enough to rank by, but it finds the rows to rank.
        near = np.argpartition((points**2).sum(axis=1) - 2 * queries @ points.T, 2 * K)[:, : 2 * K]
        found += [rows[cdist([one], points[rows])[0].argsort()[:K]] for one, rows in zip(queries, near, strict=True)]
    return list(data.ids[passes][np.concatenate(found)])


def indexes(client: knn.Client, data: Sample) -> Iterator[Job]:
    truth = cache(lambda: brute_force(data))

    def use(index: str) -> None:
        client.update_collection("c", index=index)

    for index in INDEXES:
        yield Job(
            f"build {index}",
            partial(use, index),
            effect(lambda: client.get_collection("c").active_index.WhichOneof("kind")),
            command("alter", "c", "--index", index),
            partial(index.replace, "-", "_"),
            undo=partial(use, "kd-tree" if index == "flat" else "flat"),
        )
        search = query(client, data, f"search {index}", "search")
        yield replace(search, prepare=partial(use, index), expected=None if index in ("lsh", "graph") else truth)
