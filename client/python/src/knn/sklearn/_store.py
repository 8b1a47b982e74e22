"""The collection behind a fitted estimator, and its life."""

import copy
import os
import re
import threading
import warnings
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from uuid import uuid4

import numpy as np

from knn import v1
from knn._wire import Array
from knn.client import Client
from knn.errors import KnnError, NotFoundError

Connect = Callable[[], Client]

_MADE_BY_A_FIT = re.compile(r".+\.fit-[0-9a-f]{16}")
_CLEANUP_SECONDS = 10


def row_ids(first: int, count: int) -> Array:
    """Of one width, so that the server's order of equally near points is the order of their rows."""
    return np.char.zfill(np.arange(first, first + count).astype(str), 12)


def _delete(client: Client, name: str, owner: int) -> None:
    # A forked process has a copy of the finalizer, but the collection is its parent's.
    if os.getpid() != owner:
        return
    try:
        with suppress(NotFoundError):
            client.with_timeout(_CLEANUP_SECONDS).delete_collection(name)
    except KnnError as error:
        warnings.warn(f"the collection {name} is left on the server: {error}", RuntimeWarning, stacklevel=1)


class Store:
    """Every fit has a collection of its own, so that no estimator can answer from the points of another.

    A lasting one has the user's name for it as an alias. Any other is deleted with this object, which keeps the rows,
    so that a copy or a pickle can make its own when it is first used.
    """

    def __init__(self, spec: v1.CollectionSpec, alias: str | None) -> None:
        self.count = 0
        self._spec, self._alias = spec, alias
        self._batches: list[dict[str, Any]] = []
        self._name: str | None = None
        self._disconnect()

    def _disconnect(self) -> None:
        self._lock = threading.RLock()
        self._client: Client | None = None
        self._cleanup: weakref.finalize[Any, Store] | None = None

    def __getstate__(self) -> dict[str, Any]:
        kept = {name: value for name, value in vars(self).items() if name not in ("_lock", "_client", "_cleanup")}
        return kept | {"_name": self._name if self._alias else None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._disconnect()

    def fill(self, connect: Connect, batch: dict[str, Any]) -> None:
        """Makes the collection from its first rows, which are arguments of `upsert_points`."""
        self._client = client = connect()
        replaced = self._replaced(client)
        self._batches.append(batch)
        self.count = batch["features"].shape[0]
        name = self.open(connect)[1]
        if self._alias is None:
            self._batches = [copy.deepcopy(batch)]
            return
        client.set_alias(self._alias, name)
        self._batches = []
        assert self._cleanup
        self._cleanup.detach()
        if replaced:
            _delete(client, replaced, os.getpid())

    def _replaced(self, client: Client) -> str | None:
        """The collection of the last fit under this alias."""
        try:
            name = client.get_collection(self._alias).name if self._alias else None
        except NotFoundError:
            return None
        if name and not _MADE_BY_A_FIT.fullmatch(name):
            raise ValueError(f"collection={self._alias!r} names points that no estimator stored; choose another name")
        return name

    def open(self, connect: Connect) -> tuple[Client, str]:
        """The client and the name to query."""
        with self._lock:
            client = self._client = self._client or connect()
            if self._name is None:
                name = f"{(self._alias or 'sklearn')[:40]}.fit-{uuid4().hex[:16]}"
                self._cleanup = weakref.finalize(self, _delete, client, name, os.getpid())
                try:
                    client.create_collection(name, self._spec)
                    first = 0
                    for batch in self._batches:
                        first += self._upsert(client, name, batch, first)
                    client.wait_collection(name)
                except BaseException:
                    self.close()
                    raise
                self._name = name
            return client, self._name

    def append(self, connect: Connect, batch: dict[str, Any]) -> None:
        with self._lock:
            try:
                self.count += self._upsert(*self.open(connect), batch, self.count)
            except BaseException:
                # Some of the rows may be stored. A lasting collection takes the same rows again, and no others.
                self.close()
                raise
            if self._alias is None:
                self._batches.append(copy.deepcopy(batch))

    @staticmethod
    def _upsert(client: Client, name: str, batch: dict[str, Any], first: int) -> int:
        count: int = batch["features"].shape[0]
        client.upsert_points(name, **batch, ids=row_ids(first, count), insert_only=True, request_id=f"from-{first}")
        return count

    def close(self) -> None:
        """Deletes the collection, unless it is a lasting one."""
        with self._lock:
            if self._cleanup and self._cleanup.alive:
                self._cleanup()
                self._name = None
