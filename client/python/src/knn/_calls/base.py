"""What the calls share: a collection's spec, cutting a call into requests, and showing its progress."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from google.protobuf.message import Message

from knn import v1
from knn._transport import Reply, Transport
from knn._wire import Integers, starts_of
from knn.errors import KnnError
from knn.v1 import limits

# Room for the request id and for the messages that wrap the rows.
_ENVELOPE_BYTES = 1024


def split(row_bytes: Integers, most_rows: int, fixed_bytes: int = 0) -> list[slice]:
    """Ranges of rows that each fit a request. A row that is too large gets its own, for the server to refuse."""
    starts, room = starts_of(row_bytes), limits.REQUEST_BYTES - _ENVELOPE_BYTES - fixed_bytes
    parts, first = [], 0
    while first < len(row_bytes):
        fitting = int(starts.searchsorted(starts[first] + room, "right")) - 1
        last = max(first + 1, min(fitting, first + most_rows, first + limits.ROWS_PER_REQUEST))
        parts.append(slice(first, last))
        first = last
    return parts


@contextmanager
def progress_bar(shown: bool, total: int | None, unit: str) -> Iterator[Callable[[int], Any]]:
    """Gives a function that takes how much more is done."""
    if not shown:
        yield lambda _: None
        return
    from tqdm.auto import tqdm  # In a notebook this loads widgets, which only those who want a bar should pay for.

    with tqdm(total=total, unit=unit, unit_scale=True) as bar:
        yield bar.update


class Calls:
    _transport: Transport
    # By the name asked for: when the spec was fetched, and the spec.
    _specs: dict[str, tuple[float, v1.CollectionSpec]]

    async def _pin(self, collection: str) -> tuple[str, v1.CollectionSpec]:
        """Its own name, so that a call of several requests stays with it if an alias moves, and its spec."""
        reply = await self._transport.call(v1.GetCollectionRequest(collection=collection), v1.GetCollectionResponse)
        # A copy, so as not to keep the rest of the reply alive.
        spec = v1.CollectionSpec.FromString(reply.collection.spec.SerializeToString())
        if len(self._specs) >= limits.COLLECTIONS:
            self._specs.clear()
        self._specs[collection] = (time.monotonic(), spec)
        return reply.collection.name, spec

    async def _spec(self, collection: str, max_age: float = 0) -> v1.CollectionSpec:
        fetched, spec = self._specs.get(collection, (0, None))
        if spec is None or time.monotonic() - fetched >= max_age:
            _, spec = await self._pin(collection)
        return spec

    async def _change(self, request: Message, reply: type[Reply]) -> Reply:
        """A call after which a name may stand for another spec."""
        try:
            return await self._transport.call(request, reply)
        finally:
            self._specs.clear()

    async def _in_parts(
        self,
        parts: Sequence[slice],
        request_for: Callable[[slice], Message],
        reply: type[Reply],
        *,
        depth: int,
        progress: bool,
        context: str,
    ) -> list[Reply]:
        """The reply to each part. `context` leads the error of a later part, with {} for the rows before it."""
        replies: list[Reply] = []
        with progress_bar(progress, parts[-1].stop if parts else 0, " rows") as advance:

            def take(answer: Reply) -> None:
                advance(parts[len(replies)].stop - parts[len(replies)].start)
                replies.append(answer)

            try:
                if len(parts) == 1:
                    take(await self._transport.call(request_for(parts[0]), reply))
                else:
                    await self._transport.pipeline(map(request_for, parts), reply, depth, take)
            except KnnError as error:
                if not replies:
                    raise
                raise KnnError.of(error.code, f"{context.format(parts[len(replies)].start)}: {error}") from None
        return replies
