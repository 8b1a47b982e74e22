"""The only difference between the two clients: how they wait.

Every call is written once, as a coroutine that waits through a `Waiter`. Under `Blocking` no wait ever suspends, so
`finish` runs such a coroutine to its end without an event loop, even inside a notebook's.
"""

import asyncio
import functools
import time
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar, cast

T = TypeVar("T")
P = ParamSpec("P")


class Waiter(Protocol):
    blocks: bool

    async def result(self, future: Future[T], timeout: float | None = None) -> T:
        """Raises TimeoutError after that many seconds."""

    async def sleep(self, seconds: float) -> None: ...

    async def work(self, task: Callable[[], T]) -> T:
        """Runs what would hold up an event loop."""


class Blocking:
    blocks = True

    async def result(self, future: Future[T], timeout: float | None = None) -> T:
        return future.result(timeout)

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def work(self, task: Callable[[], T]) -> T:
        return task()


class Suspending:
    blocks = False

    async def result(self, future: Future[T], timeout: float | None = None) -> T:
        return await asyncio.wait_for(asyncio.wrap_future(future), timeout)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def work(self, task: Callable[[], T]) -> T:
        return await asyncio.to_thread(task)


def resolve(future: Future[None]) -> None:
    """Wakes whoever still waits."""
    with suppress(InvalidStateError):
        future.set_result(None)


def finish(coroutine: Coroutine[Any, Any, T]) -> T:
    try:
        coroutine.send(None)
    except StopIteration as stop:
        return cast(T, stop.value)
    coroutine.close()
    raise RuntimeError("a call of the blocking client tried to suspend: use AsyncClient")


def blocking(call: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]) -> Callable[Concatenate[Any, P], T]:
    """A method of Client, from that of AsyncClient."""

    @functools.wraps(call)
    def method(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return finish(call(self._calls, *args, **kwargs))

    return method


def blocking_generator(
    call: Callable[Concatenate[Any, P], AsyncGenerator[T, None]],
) -> Callable[Concatenate[Any, P], Generator[T, None, None]]:
    """The same for a method that yields."""

    @functools.wraps(call)
    def method(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> Generator[T, None, None]:
        items = call(self._calls, *args, **kwargs)
        try:
            with suppress(StopAsyncIteration):
                while True:
                    yield finish(items.__anext__())
        finally:
            finish(items.aclose())

    return method
