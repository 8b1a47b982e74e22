"""Does one job through each interface. The requests that the Python client makes are replayed for gRPC and C++."""

import io
import subprocess
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from time import perf_counter
from typing import Any

from command_line import Server
from google.protobuf import any_pb2, proto

import knn
from knn import v1

Words = Sequence[str | Path]


@dataclass(frozen=True)
class Reading:
    """Brings the answer of each interface to one form."""

    python: Callable[[Any], object]
    replies: Callable[[list[Any]], object]
    printed: Callable[[Path], object]


@dataclass(frozen=True)
class Job:
    name: str
    python: Callable[[], Any]
    reading: Reading
    # The commands of `knn` that do the same, if there are any. They are made before the clock starts.
    commands: Callable[[], list[Words]] = list
    # The right answer, where it is known without the server.
    expected: Callable[[], object] | None = None
    peer: Callable[[], object] | None = None
    # The power of the number of points by which the work may grow.
    growth: float = 1
    # Whether the requests are calls of their own, rather than the parts of one.
    is_many_calls: bool = False
    is_replayed: bool = True
    # Neither is timed: the first runs once, and the second after each try.
    prepare: Callable[[], object] = lambda: None
    undo: Callable[[], object] = lambda: None


class Tap:
    """A channel that notes the bytes of each request."""

    def __init__(self, channel: Any) -> None:
        self.channel = channel
        self.sent: list[tuple[str, bytes]] = []

    def note(self, path: str, request: bytes) -> bytes:
        self.sent.append((path, request))
        return request

    def __getattr__(self, name: str) -> Any:
        method = getattr(self.channel, name)
        if name not in ("unary_unary", "stream_stream"):
            return method
        return lambda path, **options: method(path, lambda request: self.note(path, request), **options)


def join(whole: Any, part: Any) -> None:
    """Adds a part of a call to those before it. Protobuf's own merging does that for all but bytes and columns."""
    if isinstance(whole, v1.RestoreCollectionRequest):
        whole.data += part.data
        return
    if field := next((name for name in ("features", "query") if hasattr(whole, name)), None):
        held, more = getattr(whole, field), getattr(part, field)
        if more.HasField("bit_vectors"):
            more.bit_vectors.packed = held.bit_vectors.packed + more.bit_vectors.packed
        for column, rest in zip(held.rows.columns, more.rows.columns, strict=True):
            rest.missing[:] = map((len(column.numbers) + len(column.texts)).__add__, rest.missing)
            column.MergeFrom(rest)
        more.ClearField("rows")
    whole.MergeFrom(part)


def whole_calls(requests: list[Any]) -> Iterator[Any]:
    for _, (whole, *parts) in groupby(requests, type):
        for part in parts:
            join(whole, part)
        yield whole


class Interfaces:
    """Each of `python`, `grpc`, `cpp` and `knn` returns the seconds taken and the answer. `python` must come first."""

    def __init__(self, server: Server, client: knn.Client) -> None:
        self.server = server
        self.command_peak = 0
        channels: Any = client._calls._transport.connection.channels
        self.tap = channels[0] = Tap(channels[0])
        self.sent: list[tuple[str, bytes]] = []

    def python(self, job: Job) -> tuple[float, object]:
        self.tap.sent.clear()
        start = perf_counter()
        answer = job.python()
        seconds, self.sent = perf_counter() - start, list(self.tap.sent)
        return seconds, job.reading.python(answer)

    def grpc(self, job: Job) -> tuple[float, object]:
        return self.replay("grpc", self.requests(), job)

    def cpp(self, job: Job) -> tuple[float, object]:
        return self.replay("client", self.requests() if job.is_many_calls else list(whole_calls(self.requests())), job)

    def knn(self, job: Job) -> tuple[float, object]:
        # A child of this process would count the memory that it was forked with.
        peak, seconds = self.server.output.with_name("peak"), 0.0
        program: Words = ["/usr/bin/time", "-f", "%M", "-o", peak, self.server.build / "bin/knn"]
        for words in job.commands():
            with self.server.output.open("wb") as out:
                start = perf_counter()
                command = [*program, "--server", self.server.address, *words]
                done = subprocess.run(command, stdout=out, stderr=subprocess.PIPE, text=True)
                seconds += perf_counter() - start
            assert done.returncode == 0, done.stderr
            self.command_peak = max(self.command_peak, 1024 * int(peak.read_text()))
        return seconds, job.reading.printed(self.server.output)

    def requests(self) -> list[Any]:
        """Without the ids that would make the server take them for retries, or the client's looks at the spec."""
        requests = [getattr(v1, f"{path.rpartition('/')[2]}Request").FromString(data) for path, data in self.sent]
        for request in requests:
            if hasattr(request, "request_id"):
                request.ClearField("request_id")
        return [one for one in requests if not isinstance(one, v1.GetCollectionRequest)] or requests

    def replay(self, mode: str, requests: list[Any], job: Job) -> tuple[float, object]:
        asked, answered = (self.server.output.with_name(name) for name in ("requests", "replies"))
        stream = io.BytesIO()
        for request in requests:
            packed = any_pb2.Any()
            packed.Pack(request)
            proto.serialize_length_prefixed(packed, stream)
        asked.write_bytes(stream.getbuffer())
        seconds = subprocess.check_output(
            [self.server.build / "bin/replay", mode, self.server.address, asked, answered]
        )
        stream, replies = io.BytesIO(answered.read_bytes()), []
        while (reply := proto.parse_length_prefixed(any_pb2.Any, stream)) is not None:
            message = getattr(v1, reply.type_url.rpartition(".")[2]).FromString(reply.value)
            replies.append(getattr(message, "response", message))
        return float(seconds), job.reading.replies(replies)
