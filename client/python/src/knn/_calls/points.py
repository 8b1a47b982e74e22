"""PointService."""

from collections.abc import AsyncGenerator, Callable, Iterable, Sequence, Set
from itertools import chain, pairwise
from typing import Any
from uuid import uuid4

import grpc
import numpy as np

from knn import v1
from knn._calls.base import Calls, progress_bar, split
from knn._details import Attributes, encode_details
from knn._features import Batch, Data, pack, width_of
from knn._settings import Filter, build
from knn._spans import shallow
from knn._transport import Reply
from knn._values import Texts, Values, ids_of
from knn._wire import FIELD_BYTES, Column
from knn.errors import KnnError
from knn.points import Points, Upserted, read_points
from knn.v1 import limits

Ids = Values | str | int


class PointCalls(Calls):
    async def _write(
        self,
        parts: Sequence[slice],
        request_for: Callable[[slice], Any],
        reply: type[Reply],
        request_id: str | None,
        progress: bool,
    ) -> list[Reply]:
        """Sends the parts so that they apply in order, each under an id that makes a retry safe."""
        prefix = request_id or uuid4().hex
        earlier = {rows.start: before.start for before, rows in pairwise(parts)}

        async def send(depth: int) -> list[Reply]:
            def signed(rows: slice) -> Any:
                request = request_for(rows)
                request.request_id = f"{prefix}/{rows.start}"
                if depth > 1 and rows.start in earlier:
                    request.after_request_id = f"{prefix}/{earlier[rows.start]}"
                return request

            context = "after the first {} rows were written, counting from the next"
            return await self._in_parts(parts, signed, reply, depth=depth, progress=progress, context=context)

        # The server reads one part of an upsert while it stores another. If it turns that down, or has no room for
        # two, what it has stored counts as retried.
        if reply is v1.UpsertPointsResponse and earlier:
            try:
                return await send(2)
            except KnnError as error:
                if error.code not in (grpc.StatusCode.ABORTED, grpc.StatusCode.RESOURCE_EXHAUSTED):
                    raise
        return await send(1)

    async def upsert_points(
        self,
        collection: str,
        features: Data,
        *,
        ids: Ids | None = None,
        labels: Values | None = None,
        targets: Values | float | None = None,
        weights: Values | float | None = None,
        attributes: Attributes | None = None,
        insert_only: bool = False,
        allow_rounding: bool = False,
        request_id: str | None = None,
        progress: bool = False,
    ) -> Upserted:
        """Stores a point for each row of features, replacing whole any that has its id. Rows are matched by position.

        A large call is several requests, each all or nothing; an error says how many rows were written before it.
        Repeating a call with the same `request_id` within 24 hours completes it, and stores nothing twice.
        """
        collection, spec = await self._pin(collection)

        def encode() -> tuple[Batch, Texts | None, Column]:
            batch = pack(features, spec, is_query=False, may_round=allow_rounding)
            fields = encode_details(v1.Point, spec, len(batch), labels, targets, weights, attributes)
            if ids is None:
                return batch, None, fields
            if isinstance(ids, Set):
                raise TypeError("ids: a set has no order in which to match the rows")
            names = ids_of(ids)
            if len(names.values) != len(batch):
                raise ValueError(f"there are {len(names.values)} ids for {len(batch)} rows of features")
            return batch, names, fields + names.as_field(v1.Point.ID_FIELD_NUMBER)

        batch, names, fields = await self._transport.waiter.work(encode)
        points = fields.as_field(v1.UpsertPointsRequest.POINTS_FIELD_NUMBER) if fields.sizes.any() else fields

        def request_for(rows: slice) -> v1.UpsertPointsRequest:
            request = v1.UpsertPointsRequest(collection=collection, insert_only=insert_only)
            request.MergeFromString(points.encode(rows))
            batch.write(request.features, rows)
            return request

        parts = split(batch.row_bytes + points.sizes, batch.most_rows, batch.fixed_bytes)
        replies = await self._write(parts, request_for, v1.UpsertPointsResponse, request_id, progress)
        every_id = names.values if names else chain.from_iterable(reply.assigned_ids[:] for reply in replies)
        return Upserted(
            inserted_count=sum(reply.inserted_count for reply in replies),
            replaced_count=sum(reply.replaced_count for reply in replies),
            ids=np.fromiter(every_id, object, len(batch)),
        )

    async def update_points(
        self,
        collection: str,
        ids: Ids,
        *,
        labels: Values | None = None,
        targets: Values | float | None = None,
        weights: Values | float | None = None,
        attributes: Attributes | None = None,
        remove_label: bool = False,
        remove_targets: bool = False,
        remove_attributes: Iterable[str] = (),
        request_id: str | None = None,
        progress: bool = False,
    ) -> int:
        """Changes stored points without their features, and returns how many. A missing value changes nothing."""
        collection, spec = await self._pin(collection)
        removed = [remove_attributes] if isinstance(remove_attributes, str) else remove_attributes
        removals = v1.PointUpdate(remove_label=remove_label, remove_targets=remove_targets, remove_attributes=removed)

        def encode() -> tuple[Texts, Column]:
            names = ids_of(ids)
            count = len(names.values)
            fields = encode_details(v1.PointUpdate, spec, count, labels, targets, weights, attributes)
            fields += names.as_field(v1.PointUpdate.ID_FIELD_NUMBER)
            fields += Column.constant(removals.SerializeToString(), count)
            return names, fields.as_field(v1.UpdatePointsRequest.UPDATES_FIELD_NUMBER)

        names, updates = await self._transport.waiter.work(encode)

        def request_for(rows: slice) -> v1.UpdatePointsRequest:
            request = v1.UpdatePointsRequest(collection=collection)
            request.MergeFromString(updates.encode(rows))
            return request

        parts = split(updates.sizes, limits.VALUES_BY_IDS // width_of(spec))
        await self._write(parts, request_for, v1.UpdatePointsResponse, request_id, progress)
        # The sum of the replies would count a point once for each part that names it.
        return len(set(names.values))

    async def _read(self, request: Any, reply: type[Reply]) -> Any:
        """The reply, with its points still serialized."""
        return shallow(reply.DESCRIPTOR).FromString(await self._transport.fetch(request, reply))

    async def get_points(self, collection: str, ids: Ids, *, progress: bool = False) -> Points:
        """The points that are stored, in the order asked. The other ids are in `missing_ids`."""
        (collection, spec), names = await self._pin(collection), ids_of(ids)
        points: list[bytes] = []
        missing: list[str] = []
        with progress_bar(progress, len(names.values), " rows") as advance:
            # The ids that a full reply leaves over are sent again, so a request holds no more than a page of them.
            for part in split(names.sizes + FIELD_BYTES, limits.PAGE_SIZE):
                left = names.values[part]
                while left:
                    request = v1.GetPointsRequest(collection=collection, ids=left)
                    reply = await self._read(request, v1.GetPointsResponse)
                    points.extend(reply.points[:])
                    missing.extend(reply.missing_ids)
                    advance(len(left) - reply.remaining_count)
                    left = left[len(left) - reply.remaining_count :]
        return await self._transport.waiter.work(lambda: read_points(points, spec, missing))

    async def _pages(self, collection: str, filter: Filter | None, size: int) -> AsyncGenerator[list[bytes], None]:
        request = build(v1.ListPointsRequest, collection=collection, filter=filter, page_size=size)
        while True:
            page = await self._read(request, v1.ListPointsResponse)
            if page.points:
                yield page.points[:]
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    async def list_points(self, collection: str, *, filter: Filter | None = None, progress: bool = False) -> Points:
        """Every point that passes the filter, in the byte order of their ids."""
        (collection, spec), points = await self._pin(collection), list[bytes]()
        with progress_bar(progress, None, " rows") as advance:
            async for page in self._pages(collection, filter, limits.PAGE_SIZE):
                points.extend(page)
                advance(len(page))
        return await self._transport.waiter.work(lambda: read_points(points, spec))

    async def iter_points(
        self, collection: str, *, filter: Filter | None = None, page_size: int = limits.PAGE_SIZE
    ) -> AsyncGenerator[Points, None]:
        """The same as `list_points`, a page at a time."""
        collection, spec = await self._pin(collection)
        async for page in self._pages(collection, filter, page_size):
            yield read_points(page, spec)

    async def delete_points(
        self,
        collection: str,
        ids: Ids | None = None,
        *,
        filter: Filter | None = None,
        all: bool = False,
        request_id: str | None = None,
        progress: bool = False,
    ) -> int:
        """Deletes the points with these ids, or that pass the filter, or all of them. Returns how many there were."""
        if (ids is not None) + (filter is not None) + all != 1:
            raise ValueError("give exactly one of ids, filter and all=True")
        names = None if ids is None else ids_of(ids)
        if names and not names.values:
            raise ValueError("there are no ids to delete")

        def request_for(rows: slice) -> v1.DeletePointsRequest:
            request = build(v1.DeletePointsRequest, collection=collection, filter=filter, all=all)
            request.ids.extend(names.values[rows] if names else [])
            return request

        parts = split(names.sizes + FIELD_BYTES, limits.ROWS_PER_REQUEST) if names else [slice(0, 1)]
        if len(parts) > 1:
            collection, _ = await self._pin(collection)
        replies = await self._write(parts, request_for, v1.DeletePointsResponse, request_id, progress)
        return sum(reply.deleted_count for reply in replies)
