"""Sends requests: deadlines, retries, several under way at once, and streams."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any, Generic, Self, TypeVar, cast

import grpc
from google.protobuf.message import Message

from knn._connection import Connection
from knn._waiting import Waiter, resolve
from knn.errors import KnnError, UnavailableError

Reply = TypeVar("Reply", bound=Message)

_FIRST_PAUSE = 0.02
_LONGEST_PAUSE = 0.25


def _path(reply: type[Message]) -> str:
    """The method that has this reply. Under the API's lint rules, each has a reply of its own."""
    services = reply.DESCRIPTOR.file.services_by_name.values()
    [method] = (one for service in services for one in service.methods if one.output_type is reply.DESCRIPTOR)
    return f"/{method.containing_service.full_name}/{method.name}"


@dataclass(frozen=True)
class Transport:
    connection: Connection
    waiter: Waiter
    timeout: float | None
    retry_for: float

    def __post_init__(self) -> None:
        if self.timeout is not None and not 0 < self.timeout <= 1e9:
            raise ValueError(f"timeout is {self.timeout}; expected seconds above 0, or None for no limit")
        if not self.retry_for >= 0:
            raise ValueError(f"retry_for is {self.retry_for}; expected 0 or more seconds")

    async def call(self, request: Message, reply: type[Reply]) -> Reply:
        # A future costs gRPC a thread, which a blocking caller with one request can do without.
        return await _Call(self, request, reply, starts=not self.waiter.blocks).reply()

    async def pipeline(
        self, requests: Iterable[Message], reply: type[Reply], depth: int, take: Callable[[Reply], object]
    ) -> None:
        """Hands `take` the replies in order. The server has up to `depth` requests while the next one is made."""
        calls: deque[_Call[Reply]] = deque()
        try:
            for request in requests:
                oldest = await calls.popleft().reply() if len(calls) == depth else None
                calls.append(_Call(self, request, reply, starts=True))
                if oldest is not None:
                    take(oldest)
            while calls:
                take(await calls.popleft().reply())
        finally:
            for call in calls:
                call.cancel()

    def explain(self, code: grpc.StatusCode, message: str | None) -> KnnError:
        if code is grpc.StatusCode.DEADLINE_EXCEEDED:
            message = f"no answer from {self.connection.address} within {self.timeout} s"
        elif code is grpc.StatusCode.UNAVAILABLE:
            message = self.connection.explain_unavailable(message or "")
        elif code is grpc.StatusCode.UNIMPLEMENTED and not message:
            message = f"the server at {self.connection.address} does not have this call: it may be an older knnd"
        return KnnError.of(code, message or code.name)


class _Call(Generic[Reply]):
    """One request, which is sent again while the server is unavailable."""

    def __init__(self, transport: Transport, request: Message, reply: type[Reply], starts: bool) -> None:
        self._transport, self._request, self._reply = transport, request.SerializeToString(), reply
        self._method: Any = transport.connection.channel.unary_unary(_path(reply))
        self._deadline = time.monotonic() + (transport.timeout or math.inf)
        self._future: Any = self._send(self._method.future) if starts else None

    def cancel(self) -> None:
        if self._future is not None:
            self._future.cancel()

    async def reply(self) -> Reply:
        give_up, pause = None, _FIRST_PAUSE
        while True:
            try:
                return self._reply.FromString(await self._attempt())
            except grpc.RpcError as failure:
                error = self._transport.explain(failure.code(), failure.details())
            now = time.monotonic()
            give_up = give_up or min(self._deadline, now + self._transport.retry_for)
            if not isinstance(error, UnavailableError) or now + pause >= give_up:
                raise error
            await self._transport.waiter.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)
            if self._future is not None:
                self._future = self._send(self._method.future)

    def _send(self, how: Callable[..., Any]) -> Any:
        left = None if self._transport.timeout is None else self._deadline - time.monotonic()
        return how(self._request, timeout=left, metadata=self._transport.connection.headers)

    async def _attempt(self) -> bytes:
        if self._future is None:
            return cast(bytes, self._send(self._method))
        done: Future[None] = Future()
        self._future.add_done_callback(lambda _: resolve(done))
        try:
            await self._transport.waiter.result(done)
        except BaseException:
            self.cancel()
            raise
        return cast(bytes, self._future.result())


_Outbox = SimpleQueue[tuple[bytes, Future[None]] | None]


def _drain(outbox: _Outbox) -> Iterator[bytes]:
    while (entry := outbox.get()) is not None:
        yield entry[0]
        resolve(entry[1])


class Stream(Generic[Reply]):
    """A call that streams in either direction or both. It is not retried, and the timeout is for each message.

    Leaving its `with` block cancels what is left of it.
    """

    def __init__(self, transport: Transport, reply: type[Reply]) -> None:
        self._transport = transport
        self._outbox: _Outbox = SimpleQueue()
        self._sent: Future[None] = Future()
        self._reader = ThreadPoolExecutor(1, "knn-stream")
        method: Any = transport.connection.channel.stream_stream(_path(reply), response_deserializer=reply.FromString)
        self._call = method(_drain(self._outbox), metadata=transport.connection.headers)
        self._call.add_done_callback(lambda _: resolve(self._sent))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._call.cancel()
        self.end_requests()
        self._reader.shutdown(wait=False)

    async def send(self, request: Message) -> bool:
        """Returns whether the call goes on. If it does not, `receive` says why."""
        self._sent = Future()
        if not self._call.done():
            self._outbox.put((request.SerializeToString(), self._sent))
            await self._wait(self._sent)
        return not self._call.done()

    def end_requests(self) -> None:
        self._outbox.put(None)

    async def receive(self) -> Reply | None:
        """The next message, or None once the server has ended the call without an error."""
        return cast(Reply | None, await self._wait(self._reader.submit(lambda: next(self._call, None))))

    async def expect(self) -> Reply:
        if (reply := await self.receive()) is None:
            raise KnnError.of(grpc.StatusCode.INTERNAL, "the server ended the stream without an answer")
        return reply

    async def _wait(self, future: Future[Any]) -> Any:
        try:
            return await self._transport.waiter.result(future, self._transport.timeout)
        except grpc.RpcError as failure:
            raise self._transport.explain(failure.code(), failure.details()) from None
        except TimeoutError:
            raise self._transport.explain(grpc.StatusCode.DEADLINE_EXCEEDED, None) from None
