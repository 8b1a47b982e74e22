"""The two clients. Their calls are in knn._calls."""

import copy
from dataclasses import replace
from typing import Self

from knn._calls.backups import BackupCalls
from knn._calls.cluster import ClusterCalls
from knn._calls.collections import CollectionCalls
from knn._calls.learning import LearningCalls
from knn._calls.points import PointCalls
from knn._calls.queries import QueryCalls
from knn._connection import Connection, Tls
from knn._transport import Transport
from knn._waiting import Blocking, Suspending, blocking, blocking_generator


class AsyncClient(CollectionCalls, PointCalls, QueryCalls, LearningCalls, BackupCalls, ClusterCalls):
    """`Client` for asyncio. It is tied to no event loop, and cancelling a task cancels its call on the server."""

    def __init__(
        self,
        address: str | None = None,
        *,
        timeout: float | None = None,
        retry_for: float | None = None,
        api_key: str | None = None,
        tls: Tls | bool | None = None,
    ) -> None:
        self._transport = Transport(Connection(address, api_key, tls), Suspending(), timeout, retry_for)
        self._specs = {}

    def with_timeout(self, seconds: float | None) -> Self:
        """A client with another timeout, on the same connection."""
        other = copy.copy(self)
        other._transport = replace(self._transport, timeout=seconds)
        return other

    def close(self) -> None:
        """Closes the connection, which cancels the calls that are under way."""
        self._transport.connection.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()


class Client:
    """A connection to knnd, which threads can share. A call may be of any size: it is split to fit the API's limits.

    `address` is HOST:PORT, or those of several nodes of one cluster with commas between them. `timeout` is the most
    seconds that one request may take, retries included, and `retry_for` is how long one is repeated while the servers
    are unavailable: by default 1 s, or 15 s with several. Where `address`, `api_key` or `tls` is None, it comes from
    KNN_SERVER and the other variables that the command line reads.
    """

    def __init__(
        self,
        address: str | None = None,
        *,
        timeout: float | None = None,
        retry_for: float | None = None,
        api_key: str | None = None,
        tls: Tls | bool | None = None,
    ) -> None:
        self._calls = AsyncClient(address, timeout=timeout, retry_for=retry_for, api_key=api_key, tls=tls)
        self._calls._transport = replace(self._calls._transport, waiter=Blocking())

    def with_timeout(self, seconds: float | None) -> Self:
        """A client with another timeout, on the same connection."""
        other = copy.copy(self)
        other._calls = self._calls.with_timeout(seconds)
        return other

    def close(self) -> None:
        """Closes the connection, which cancels the calls that are under way."""
        self._calls.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def token(self) -> str:
        """Stands for this client's writes to a cluster, and for the tokens added to it. Empty with a single server."""
        return self._calls.token

    def add_token(self, token: str) -> None:
        """Makes later calls see the writes that another client's `token` stands for."""
        self._calls.add_token(token)

    create_collection = blocking(AsyncClient.create_collection)
    get_collection = blocking(AsyncClient.get_collection)
    list_collections = blocking(AsyncClient.list_collections)
    update_collection = blocking(AsyncClient.update_collection)
    delete_collection = blocking(AsyncClient.delete_collection)
    wait_collection = blocking(AsyncClient.wait_collection)
    set_alias = blocking(AsyncClient.set_alias)
    delete_alias = blocking(AsyncClient.delete_alias)

    upsert_points = blocking(AsyncClient.upsert_points)
    update_points = blocking(AsyncClient.update_points)
    get_points = blocking(AsyncClient.get_points)
    list_points = blocking(AsyncClient.list_points)
    iter_points = blocking_generator(AsyncClient.iter_points)
    delete_points = blocking(AsyncClient.delete_points)

    search = blocking(AsyncClient.search)
    classify = blocking(AsyncClient.classify)
    regress = blocking(AsyncClient.regress)
    search_stream = blocking_generator(AsyncClient.search_stream)
    classify_stream = blocking_generator(AsyncClient.classify_stream)
    regress_stream = blocking_generator(AsyncClient.regress_stream)

    evaluate = blocking(AsyncClient.evaluate)
    tune = blocking(AsyncClient.tune)
    condense = blocking(AsyncClient.condense)
    edit = blocking(AsyncClient.edit)
    balance = blocking(AsyncClient.balance)
    fit_projection = blocking(AsyncClient.fit_projection)
    diagnose = blocking(AsyncClient.diagnose)
    fill_labels = blocking(AsyncClient.fill_labels)
    map_boundary = blocking(AsyncClient.map_boundary)

    backup_collection = blocking(AsyncClient.backup_collection)
    restore_collection = blocking(AsyncClient.restore_collection)

    get_cluster = blocking(AsyncClient.get_cluster)
    move_shard = blocking(AsyncClient.move_shard)
    remove_node = blocking(AsyncClient.remove_node)
