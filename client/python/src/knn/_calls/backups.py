"""BackupService. Neither call is retried, and the timeout is for each message."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO

from knn import v1
from knn._calls.base import Calls, progress_bar
from knn._connection import PathLike
from knn._streams import open_stream
from knn.errors import DataLossError
from knn.v1 import limits


@contextmanager
def _whole_file(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes this path only once the block has succeeded and the bytes are on disk."""
    with tempfile.TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as folder:
        draft = Path(folder, "draft")
        draft.touch(0o600)
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)


class BackupCalls(Calls):
    async def backup_collection(
        self, collection: str, file: PathLike | IO[bytes], *, overwrite: bool = False, progress: bool = False
    ) -> v1.BackupSummary:
        """Copies a live collection to an open binary file, or to a path, which gets a whole backup or is left alone."""
        with ExitStack() as stack:
            if isinstance(file, str | os.PathLike):
                if Path(file).exists() and not (overwrite and Path(file).is_file()):
                    raise FileExistsError(f"{file} exists; a regular file can be replaced with overwrite=True")
                file = stack.enter_context(_whole_file(Path(file).resolve()))
            stream = stack.enter_context(await open_stream(self._transport, v1.BackupCollectionResponse))
            advance = stack.enter_context(progress_bar(progress, None, "B"))
            await stream.send(v1.BackupCollectionRequest(collection=collection))
            stream.end_requests()
            summary, received = None, 0
            while (part := await stream.receive()) is not None:
                summary = part.summary if part.HasField("summary") else None
                data = part.data
                if data and await self._transport.waiter.work(partial(file.write, data)) not in (None, len(data)):
                    raise OSError("the file took only part of a write: open it with buffering")
                received += len(data)
                advance(len(data))
            if summary is None or summary.byte_count != received:
                raise DataLossError(f"the backup did not arrive whole: it ended after {received} bytes")
            return summary

    async def restore_collection(
        self, collection: str, file: PathLike | IO[bytes], *, progress: bool = False
    ) -> v1.Collection:
        """Makes a new collection from a backup, whole or not at all."""
        with ExitStack() as stack:
            size = None
            if isinstance(file, str | os.PathLike):
                size, file = Path(file).stat().st_size, stack.enter_context(Path(file).open("rb"))
            stream = stack.enter_context(await open_stream(self._transport, v1.RestoreCollectionResponse))
            advance = stack.enter_context(progress_bar(progress, size, "B"))
            while True:
                data = await self._transport.waiter.work(partial(file.read, limits.BACKUP_PART_BYTES))
                goes_on = await stream.send(
                    v1.RestoreCollectionRequest(collection=collection, data=data, last=not data)
                )
                advance(len(data))
                if not (data and goes_on):
                    break
            stream.end_requests()
            restored = (await stream.expect()).collection
            await stream.receive()
            self._specs.clear()
            return restored
