"""Sends requests: deadlines, retries, failing over, and several under way at once."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar, cast

import grpc
from google.protobuf.message import Message

from knn._connection import UNREACHABLE, Connection
from knn._waiting import Waiter, resolve
from knn.errors import DeadlineExceededError, KnnError, UnavailableError

Reply = TypeVar("Reply", bound=Message)

_FIRST_PAUSE = 0.02
_LONGEST_PAUSE = 0.25
# The default `retry_for`. A cluster may take this long to choose a new leader for a log.
_RETRY_ONE, _RETRY_SEVERAL = 1, 15


@cache
def path_of(reply: Any) -> str:
    """The method whose reply has this descriptor. Under the API's lint rules, each has a reply of its own."""
    services = reply.file.services_by_name.values()
    [method] = (one for service in services for one in service.methods if one.output_type is reply)
    return f"/{method.containing_service.full_name}/{method.name}"


@dataclass(frozen=True)
class Transport:
    connection: Connection
    waiter: Waiter
    timeout: float | None
    retry_for: float | None

    def __post_init__(self) -> None:
        if self.timeout is not None and not 0 < self.timeout <= 1e9:
            raise ValueError(f"timeout is {self.timeout}; expected seconds above 0, or None for no limit")
        if self.retry_for is not None and not self.retry_for >= 0:
            raise ValueError(f"retry_for is {self.retry_for}; expected 0 or more seconds")

    async def call(self, request: Message, reply: type[Reply]) -> Reply:
        return reply.FromString(await self.fetch(request, reply))

    async def fetch(self, request: Message, reply: type[Message]) -> bytes:
        """The reply, still serialized."""
        # A future costs gRPC a thread, which a blocking caller with one request can do without.
        return await _Call(self, request, reply, starts=not self.waiter.blocks).reply()

    async def pipeline(
        self, requests: Iterable[Message], reply: type[Reply], depth: int, take: Callable[[Reply], object]
    ) -> None:
        """Hands `take` the replies in order. The server has up to `depth` requests while the next one is made."""
        calls: deque[_Call] = deque()
        try:
            for request in requests:
                oldest = await calls.popleft().reply() if len(calls) == depth else None
                calls.append(_Call(self, request, reply, starts=True))
                if oldest is not None:
                    take(reply.FromString(oldest))
            while calls:
                take(reply.FromString(await calls.popleft().reply()))
        finally:
            for call in calls:
                call.cancel()

    def failure_of(self, call: Any, server: int) -> KnnError:
        """A call that failed may have changed some shards, so its token is kept too."""
        self.connection.token.add_from(call.trailing_metadata())
        return self.explain(call.code(), call.details(), server)

    def explain(self, code: grpc.StatusCode, message: str | None, server: int) -> KnnError:
        address = self.connection.addresses[server]
        if code is grpc.StatusCode.DEADLINE_EXCEEDED:
            message = f"no answer from {address} within {self.timeout} s"
        elif code is grpc.StatusCode.UNAVAILABLE:
            message = self.connection.explain_unavailable(message or "")
        elif code is grpc.StatusCode.UNIMPLEMENTED and not message:
            message = f"the server at {address} does not have this call: it may be an older knnd"
        return KnnError.of(code, message or code.name)


class Attempts:
    """Where and when one request is tried: each server in turn, with a pause after each round."""

    def __init__(self, transport: Transport) -> None:
        self.server = transport.connection.current
        self._transport = transport
        self._deadline = time.monotonic() + (transport.timeout or math.inf)
        self._failures, self._pause, self._give_up = 0, _FIRST_PAUSE, math.inf
        # What a server said, which tells more than a deadline or a refused connection that follows it.
        self._said: KnnError | None = None

    def seconds_left(self) -> float | None:
        return None if self._transport.timeout is None else self._deadline - time.monotonic()

    async def recover(self, error: KnnError) -> None:
        """Returns when it is time to try `server`, or raises the request's error."""
        connection, now = self._transport.connection, time.monotonic()
        # gRPC cancels the calls that meet a server as it stops.
        if error.code is grpc.StatusCode.CANCELLED and not connection.is_closed:
            error = UnavailableError(f"{UNREACHABLE}{connection.addresses[self.server]}: it cancelled the call")
        if not isinstance(error, UnavailableError | DeadlineExceededError):
            raise error from None
        self.server = connection.leave(self.server)
        if isinstance(error, DeadlineExceededError):
            raise self._said or error from None
        if not str(error).startswith(UNREACHABLE):
            self._said = error
        if self._failures == 0:
            default = _RETRY_SEVERAL if connection.has_several else _RETRY_ONE
            self._give_up = now + (default if self._transport.retry_for is None else self._transport.retry_for)
        self._failures += 1
        pause = 0 if self._failures % len(connection.channels) else self._pause
        has_tried_all = self._failures >= len(connection.channels)
        if now + pause >= self._deadline or (has_tried_all and now + pause >= self._give_up):
            raise self._said or error from None
        if pause:
            await self._transport.waiter.sleep(pause)
            self._pause = min(2 * pause, _LONGEST_PAUSE)


class _Call:
    """One request, which is sent again while the servers are unavailable."""

    def __init__(self, transport: Transport, request: Message, reply: type[Message], starts: bool) -> None:
        self._transport, self._request = transport, request.SerializeToString()
        self._path, self._attempts = path_of(reply.DESCRIPTOR), Attempts(transport)
        self._future: Any = self._send("future") if starts else None

    def cancel(self) -> None:
        if self._future is not None:
            self._future.cancel()

    async def reply(self) -> bytes:
        while True:
            try:
                return await self._attempt()
            except grpc.RpcError as failure:
                error = self._transport.failure_of(failure, self._attempts.server)
            await self._attempts.recover(error)
            if self._future is not None:
                self._future = self._send("future")

    def _send(self, how: str) -> Any:
        connection = self._transport.connection
        method = getattr(connection.channels[self._attempts.server].unary_unary(self._path), how)
        return method(self._request, timeout=self._attempts.seconds_left(), metadata=connection.headers())

    async def _attempt(self) -> bytes:
        # A query brings no token, and so is spared the cost of asking for trailers.
        if self._future is None and self._path.startswith("/knn.v1.QueryService/"):
            return cast(bytes, self._send("__call__"))
        reply, call = self._send("with_call") if self._future is None else (await self._result(), self._future)
        self._transport.connection.token.add_from(call.trailing_metadata())
        return cast(bytes, reply)

    async def _result(self) -> bytes:
        done: Future[None] = Future()
        self._future.add_done_callback(lambda _: resolve(done))
        try:
            await self._transport.waiter.result(done)
        except BaseException:
            self.cancel()
            raise
        return cast(bytes, self._future.result())
