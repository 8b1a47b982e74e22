"""Writers that remember what they were told, and the check of a collection against that."""

import random
import threading
from collections import Counter
from dataclasses import dataclass, field
from uuid import uuid4

import numpy as np
from rig import wait_for

import knn

# Points that are never changed, and enough of them that every shard has some.
ANCHORS = [f"anchor-{i:02}" for i in range(24)]
# After these a write may or may not take effect.
UNKNOWN = (knn.UnavailableError, knn.DeadlineExceededError)


def rows_of(serials):
    """Each written row has a number of its own, from which its features follow."""
    return np.array([[serial % 101, serial * 7 % 1009] for serial in serials], float)


def create(client, name, **settings):
    """A z-scored table, so that fits travel through the logs too."""
    client.create_collection(name, knn.schema.table(["x", "y"]), **settings)
    client.upsert_points(name, rows_of(range(24)), ids=ANCHORS, labels="anchor", attributes={"serial": -1})


def stored_in(client, name):
    """The serial number of each point but the anchors, by id."""
    points = client.list_points(name, filter=knn.attribute("serial") >= 0)
    serials = points.attributes["serial"].tolist() if len(points) else []
    assert not serials or (points.features.to_numpy() == rows_of(serials)).all()
    return dict(zip(points.ids, serials, strict=True))


@dataclass
class History:
    """What one writer knows. None stands for a deletion."""

    # The id that the server assigned to each acknowledged insert, by its serial number.
    inserted: dict[int, str] = field(default_factory=dict)
    # Inserts with no answer, each of which may be stored once.
    perhaps_inserted: set[int] = field(default_factory=set)
    # The last acknowledged write to each id that the writer chose.
    latest: dict[str, int | None] = field(default_factory=dict)
    # Writes with no answer, each of which may take effect at any later time.
    perhaps: set[tuple[str, int | None]] = field(default_factory=set)

    def allows(self, key, serial):
        return serial == self.latest.get(key) or (key, serial) in self.perhaps


def faults(histories, stored):
    """Every way in which `stored`, from `stored_in`, contradicts the histories."""
    found = [f"doubled: {serial}" for serial, count in Counter(stored.values()).items() if count > 1]
    explained = set()
    for history in histories:
        found += [f"lost: {serial} as {key}" for serial, key in history.inserted.items() if stored.get(key) != serial]
        keys = {*history.latest, *(key for key, _ in history.perhaps)}
        found += [f"stale: {key} is {stored.get(key)}" for key in keys if not history.allows(key, stored.get(key))]
        explained |= {*keys, *history.inserted.values()}
        explained |= {key for key, serial in stored.items() if serial in history.perhaps_inserted}
    return found + [f"never written: {key}" for key in stored.keys() - explained]


class Writer(threading.Thread):
    """Inserts, replaces and deletes through one client, and reads each write back through another."""

    def __init__(self, number, collection, client, reader, pause):
        super().__init__()
        self.collection, self.client, self.history = collection, client, History()
        self.counts, self.error, self.stopping = Counter(), None, threading.Event()
        self._number, self._reader, self._pause = number, reader, pause
        self._random, self._serial = random.Random(number), number * 10**9

    def run(self):
        try:
            while not self.stopping.wait(self._pause):
                self._read(self._random.choice([self._insert, self._insert, self._replace, self._delete])())
        except Exception as error:
            self.error = error

    def _serials(self, count):
        self._serial += count
        return list(range(self._serial - count, self._serial))

    def _keys(self):
        return [f"w{self._number}-{key}" for key in self._random.sample(range(30), self._random.randint(1, 4))]

    def _send(self, call, *arguments, **options):
        """Repeats a write under one request id. Returns its reply, or sometimes gives up and returns None."""
        request_id = uuid4().hex
        while True:
            try:
                reply = call(self.collection, *arguments, request_id=request_id, **options)
                self.counts["acknowledged"] += 1
                return reply
            except UNKNOWN:
                self.counts["unanswered"] += 1
                if self.stopping.wait(self._pause) or self._random.random() < 0.25:
                    return None

    def _upsert(self, serials, ids=None):
        return self._send(self.client.upsert_points, rows_of(serials), ids=ids, attributes={"serial": serials})

    def _insert(self):
        serials = self._serials(self._random.randint(1, 6))
        if (reply := self._upsert(serials)) is None:
            self.history.perhaps_inserted.update(serials)
            return {}
        assert reply.inserted_count == len(serials)
        self.history.inserted.update(zip(serials, reply.ids, strict=True))
        return dict(zip(reply.ids, serials, strict=True))

    def _replace(self):
        keys = self._keys()
        serials = self._serials(len(keys))
        return self._note(dict(zip(keys, serials, strict=True)), self._upsert(serials, keys))

    def _delete(self):
        keys = self._keys()
        return self._note(dict.fromkeys(keys), self._send(self.client.delete_points, keys))

    def _note(self, written, reply):
        if reply is None:
            self.history.perhaps.update(written.items())
            return {}
        self.history.latest.update(written)
        return written

    def _read(self, written):
        """A read may fail, but is never stale and never lacks a shard."""
        self._reader.add_token(self.client.token)
        try:
            points = self._reader.get_points(self.collection, [ANCHORS[0], *written])
            nearest = self._reader.search(self.collection, [0, 0], k=99, filter=knn.label() == "anchor")
        except UNKNOWN:
            self.counts["failed reads"] += 1
            return
        seen = dict(zip(points.ids, points.attributes["serial"].tolist(), strict=True))
        for key, serial in written.items():
            assert seen.get(key) == serial or (key, seen.get(key)) in self.history.perhaps, (key, serial, seen)
        assert sorted(nearest.flat_ids) == ANCHORS
        self.counts["reads"] += 1


class Load:
    """Two writers to each collection, which run within the `with` block. Each starts at another node."""

    def __init__(self, cluster, collections, token, timeout=60, pause=0.05, nodes=None):
        nodes = nodes or cluster.nodes

        def client(first):
            turned = (nodes[(first + i) % len(nodes)] for i in range(len(nodes)))
            return cluster.client(*turned, token=token, timeout=timeout)

        names = enumerate([*collections, *collections])
        self.writers = [Writer(i + 1, name, client(i), client(i + 1), pause) for i, name in names]

    def __enter__(self):
        for writer in self.writers:
            writer.start()
        return self

    def __exit__(self, *_):
        for writer in self.writers:
            writer.stopping.set()
        for writer in self.writers:
            writer.join()
        self.progress()

    def progress(self):
        """How many writes each has had acknowledged. Raises what has stopped a writer, if anything has."""
        for writer in self.writers:
            if writer.error:
                raise writer.error
        return np.array([writer.counts["acknowledged"] for writer in self.writers])

    def wait_for_writes(self, count):
        before = self.progress()
        wait_for("each writer to get on", lambda: (self.progress() >= before + count).all(), 90)

    def counts(self):
        return sum((writer.counts for writer in self.writers), Counter())

    def token(self):
        return ",".join(writer.client.token for writer in self.writers if writer.client.token)

    def faults(self, client, collection):
        client.add_token(self.token())
        histories = [writer.history for writer in self.writers if writer.collection == collection]
        return faults(histories, stored_in(client, collection))
