"""QueryService. Search, Classify and Regress differ only in their messages."""

from collections.abc import AsyncGenerator, AsyncIterable, Callable, Iterable, Mapping, Sequence
from contextlib import aclosing, closing
from dataclasses import dataclass
from typing import Any, Generic, TypedDict, TypeVar, Unpack

from knn import v1
from knn._calls.base import Calls, split
from knn._calls.points import Ids
from knn._features import Batch, Data, pack, pack_ids
from knn._settings import Filter, Weighting, build
from knn._streams import Dialogue
from knn.answers import Basis, Classification, Neighbors, Regression
from knn.v1 import limits

Answer = TypeVar("Answer")
Batches = Iterable[Data] | AsyncIterable[Data]

# With two requests under way, the server starts on one while the other's reply travels.
_IN_FLIGHT = 2
# Parts are smaller than the limits allow, so that work here overlaps the server's, but enough to occupy its cores.
_HITS_PER_PART = 65_536
_FEWEST_QUERIES = 64
# Queries are packed by the collection's spec. One that is this recent, in seconds, is not fetched again.
_SPEC_LIFE = 1.0


class SearchOptions(TypedDict, total=False):
    k: int | None
    filter: Filter | None
    radius: float | None
    recall: float | None


class ClassifyOptions(SearchOptions, total=False):
    weighting: Weighting | None
    class_weights: Mapping[Any, float] | None
    balanced: bool
    tie_break: str | None
    include_neighbors: bool


class RegressOptions(SearchOptions, total=False):
    weighting: Weighting | None
    average: str | None
    include_neighbors: bool


@dataclass(frozen=True)
class _Rpc(Generic[Answer]):
    request: Any
    reply: Any
    stream_request: Any
    stream_reply: Any
    # From the replies' batches, their basis, the request and the collection's spec.
    read: Callable[[list[Any], Basis, Any, v1.CollectionSpec], Answer]


_SEARCH = _Rpc(
    v1.SearchRequest,
    v1.SearchResponse,
    v1.SearchStreamRequest,
    v1.SearchStreamResponse,
    lambda parts, basis, asked, spec: Neighbors(parts, basis),
)
_CLASSIFY = _Rpc(
    v1.ClassifyRequest,
    v1.ClassifyResponse,
    v1.ClassifyStreamRequest,
    v1.ClassifyStreamResponse,
    lambda parts, basis, asked, spec: Classification(parts, basis, asked.include_neighbors),
)
_REGRESS = _Rpc(
    v1.RegressRequest,
    v1.RegressResponse,
    v1.RegressStreamRequest,
    v1.RegressStreamResponse,
    lambda parts, basis, asked, spec: Regression(parts, basis, asked.include_neighbors, spec.target_names),
)


class _Question(Generic[Answer]):
    """A batch of queries under one request's settings: its parts, their requests, and their joined answer."""

    def __init__(self, rpc: _Rpc[Answer], settings: Any, spec: v1.CollectionSpec, batch: Batch) -> None:
        self._rpc, self._settings, self._spec, self._batch = rpc, settings, spec, batch
        k = settings.k or (limits.MAX_K if settings.HasField("radius") else spec.default_k)
        most = max(_HITS_PER_PART // max(k, len(spec.target_names)), _FEWEST_QUERIES)
        self.parts = split(batch.row_bytes, min(most, batch.most_rows), batch.fixed_bytes + settings.ByteSize())

    def request_for(self, rows: slice) -> Any:
        request = self._rpc.request()
        request.CopyFrom(self._settings)
        self._batch.write(request.query, rows)
        return request

    def answer(self, replies: Sequence[Any]) -> Answer:
        basis = Basis.join([reply.basis for reply in replies], [part.start for part in self.parts])
        return self._rpc.read([reply.batch for reply in replies], basis, self._settings, self._spec)


async def _each(batches: Batches) -> AsyncGenerator[Data, None]:
    if isinstance(batches, AsyncIterable):
        async for batch in batches:
            yield batch
    else:
        for batch in batches:
            yield batch


class QueryCalls(Calls):
    async def _ask(
        self, rpc: _Rpc[Answer], collection: str, query: Data, ids: Ids | None, progress: bool, options: Any
    ) -> Answer:
        if (query is None) == (ids is None):
            raise ValueError("give either queries or the ids of stored points")
        settings = build(rpc.request, collection=collection, **options)
        spec, work = await self._spec(collection, _SPEC_LIFE), self._transport.waiter.work
        batch = await work(lambda: pack(query, spec, is_query=True) if ids is None else pack_ids(ids, spec))
        question = _Question(rpc, settings, spec, batch)
        replies = await self._in_parts(
            question.parts,
            question.request_for,
            rpc.reply,
            depth=_IN_FLIGHT,
            progress=progress,
            context="counting from query {}",
        )
        return await work(lambda: question.answer(replies)) if len(replies) > 1 else question.answer(replies)

    async def _stream(
        self, rpc: _Rpc[Answer], collection: str, batches: Batches, options: Any
    ) -> AsyncGenerator[Answer, None]:
        settings, spec = build(rpc.request, collection=collection, **options), await self._spec(collection)
        with closing(Dialogue(self._transport, rpc.stream_reply)) as dialogue:
            async with aclosing(_each(batches)) as source:
                async for query in source:
                    question, replies = _Question(rpc, settings, spec, pack(query, spec, is_query=True)), []
                    for rows in question.parts:
                        reply = await dialogue.ask(rpc.stream_request(request=question.request_for(rows)))
                        replies.append(reply.response)
                    yield question.answer(replies)
            await dialogue.finish()

    async def search(
        self,
        collection: str,
        query: Data = None,
        *,
        ids: Ids | None = None,
        progress: bool = False,
        **options: Unpack[SearchOptions],
    ) -> Neighbors:
        """The nearest points to each query, or to each of the stored points `ids`, which is itself left out.

        Options: `k`; a `filter`; a `radius`, which with no k finds every point in range; and the `recall` that an
        approximate index is to reach.
        """
        return await self._ask(_SEARCH, collection, query, ids, progress, options)

    async def classify(
        self,
        collection: str,
        query: Data = None,
        *,
        ids: Ids | None = None,
        progress: bool = False,
        **options: Unpack[ClassifyOptions],
    ) -> Classification:
        """A label for each query, by a vote of its nearest labelled points.

        Options: those of `search`, `weighting`, `class_weights` or `balanced`, `tie_break` ("nearest" or
        "smallest-label") and `include_neighbors`.
        """
        return await self._ask(_CLASSIFY, collection, query, ids, progress, options)

    async def regress(
        self,
        collection: str,
        query: Data = None,
        *,
        ids: Ids | None = None,
        progress: bool = False,
        **options: Unpack[RegressOptions],
    ) -> Regression:
        """Numbers for each query, by an average of its nearest points that have targets.

        Options: those of `search`, `weighting`, `average` ("mean" or "median") and `include_neighbors`.
        """
        return await self._ask(_REGRESS, collection, query, ids, progress, options)

    def search_stream(
        self, collection: str, batches: Batches, **options: Unpack[SearchOptions]
    ) -> AsyncGenerator[Neighbors, None]:
        """Answers each batch before it takes the next, on one stream. Only with several servers is it retried."""
        return self._stream(_SEARCH, collection, batches, options)

    def classify_stream(
        self, collection: str, batches: Batches, **options: Unpack[ClassifyOptions]
    ) -> AsyncGenerator[Classification, None]:
        """`classify` in the manner of `search_stream`."""
        return self._stream(_CLASSIFY, collection, batches, options)

    def regress_stream(
        self, collection: str, batches: Batches, **options: Unpack[RegressOptions]
    ) -> AsyncGenerator[Regression, None]:
        """`regress` in the manner of `search_stream`."""
        return self._stream(_REGRESS, collection, batches, options)
