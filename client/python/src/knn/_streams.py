"""Calls that stream. Their timeout is for each message."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue
from typing import Any, Generic, Self, cast

import grpc
from google.protobuf.message import Message

from knn import v1
from knn._transport import Attempts, Reply, Transport, path_of
from knn._waiting import resolve
from knn.errors import KnnError

_Outbox = SimpleQueue[tuple[bytes, Future[None]] | None]


def _drain(outbox: _Outbox) -> Iterator[bytes]:
    while (entry := outbox.get()) is not None:
        yield entry[0]
        resolve(entry[1])


class Stream(Generic[Reply]):
    """A call to one server that streams in either direction or both. It is not retried.

    Leaving its `with` block cancels what is left of it.
    """

    def __init__(self, transport: Transport, reply: type[Reply], server: int) -> None:
        self._transport, self.server = transport, server
        self._outbox: _Outbox = SimpleQueue()
        self._sent: Future[None] = Future()
        self._reader = ThreadPoolExecutor(1, "knn-stream")
        connection = transport.connection
        self.token = connection.token.text
        method: Any = connection.channels[server].stream_stream(
            path_of(reply.DESCRIPTOR), response_deserializer=reply.FromString
        )
        self._call = method(_drain(self._outbox), metadata=connection.headers())
        self._call.add_done_callback(lambda _: resolve(self._sent))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._call.cancel()
        self.end_requests()
        self._reader.shutdown(wait=False)

    async def send(self, request: Message, timeout: float | None = None) -> bool:
        """Returns whether the call goes on. If it does not, `receive` says why."""
        self._sent = Future()
        if not self._call.done():
            self._outbox.put((request.SerializeToString(), self._sent))
            await self._wait(self._sent, timeout)
        return not self._call.done()

    def end_requests(self) -> None:
        self._outbox.put(None)

    async def receive(self, timeout: float | None = None) -> Reply | None:
        """The next message, or None once the server has ended the call without an error."""
        if self._transport.waiter.blocks and timeout is None and self._transport.timeout is None:
            message = self._next()  # Only a wait that must end on time, or let other tasks run, needs another thread.
        else:
            message = await self._wait(self._reader.submit(self._next), timeout)
        if message is None:
            self._transport.connection.token.add_from(self._call.trailing_metadata())
        return cast(Reply | None, message)

    async def expect(self, timeout: float | None = None) -> Reply:
        if (reply := await self.receive(timeout)) is None:
            raise KnnError.of(grpc.StatusCode.INTERNAL, "the server ended the stream without an answer")
        return reply

    async def finish(self) -> None:
        """A half-close lets the server record the stream as a success."""
        self.end_requests()
        await self.receive()

    def _next(self) -> Any:
        try:
            return next(self._call, None)
        except grpc.RpcError as failure:
            raise self._transport.failure_of(failure, self.server) from None

    async def _wait(self, future: Future[Any], timeout: float | None) -> Any:
        try:
            return await self._transport.waiter.result(future, self._transport.timeout if timeout is None else timeout)
        except TimeoutError:
            raise self._transport.explain(grpc.StatusCode.DEADLINE_EXCEEDED, None, self.server) from None


async def open_stream(transport: Transport, reply: type[Reply]) -> Stream[Reply]:
    """A stream that cannot be repeated. So a small call first finds a server that answers, if there are several."""
    if transport.connection.has_several:
        await transport.call(v1.ListCollectionsRequest(page_size=1), v1.ListCollectionsResponse)
    return Stream(transport, reply, transport.connection.current)


class Dialogue(Generic[Reply]):
    """Queries and their answers in turn. The stream is opened anew after a write, or to move to another server."""

    def __init__(self, transport: Transport, reply: type[Reply]) -> None:
        self._transport, self._reply = transport, reply
        self._stream: Stream[Reply] | None = None

    async def ask(self, request: Message) -> Reply:
        connection, attempts = self._transport.connection, Attempts(self._transport)
        while True:
            try:
                if self._stream and self._stream.server != attempts.server:
                    self.close()
                # A server reads the token only when a stream starts.
                if self._stream and self._stream.token != connection.token.text:
                    await self.finish()
                self._stream = self._stream or Stream(self._transport, self._reply, attempts.server)
                await self._stream.send(request, attempts.seconds_left())
                return await self._stream.expect(attempts.seconds_left())
            except KnnError as error:
                self.close()
                if not connection.has_several:
                    raise
                await attempts.recover(error)

    async def finish(self) -> None:
        if self._stream:
            await self._stream.finish()
        self.close()

    def close(self) -> None:
        if self._stream:
            self._stream.close()
        self._stream = None
