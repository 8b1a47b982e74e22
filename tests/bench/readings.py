"""For each kind of answer, how to read it from the Python client, from replies, and from what `knn` printed."""

import json
import re
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from google.protobuf import json_format
from interfaces import Reading

ID_BYTES = 12


def _each(read: Callable[[Any], Iterable[Any]]) -> Callable[[Any], list[Any]]:
    """Joins what is read from each of a list of answers, or from the only one."""
    return lambda answers: [x for one in (answers if isinstance(answers, list) else [answers]) for x in read(one)]


def _column(name: str, kind: type = str) -> Callable[[Path], list[Any]]:
    return lambda path: list(map(kind, pd.read_csv(path, dtype=str)[name].tolist()))


def _winners(reply: Any) -> list[str]:
    votes = reply.batch
    return [votes.labels[votes.label_indexes[first]] for first in np.cumsum([0, *votes.counts])[:-1]]


AS_IT_IS = Reading(*[lambda answer: answer] * 3)
NEIGHBORS = Reading(
    _each(lambda found: found.flat_ids.tolist()),
    _each(lambda reply: np.frombuffer(reply.batch.ids, f"S{ID_BYTES}").astype(str).tolist()),
    _column("id"),
)
LABELS = Reading(_each(lambda votes: votes.labels), _each(_winners), _column("prediction"))
VALUES = Reading(
    _each(lambda found: found.values[:, 0].tolist()),
    _each(lambda reply: reply.batch.values),
    _column("prediction", float),
)
POINTS = Reading(
    lambda points: list(zip(points.ids, points.labels, strict=True)),
    _each(lambda page: ((point.id, point.label) for point in page.points)),
    lambda path: re.findall(r'^\{"id":"(\d+)".*"label":"(\w+)"', path.read_text(), re.MULTILINE),
)
FILLED = Reading(
    lambda answer: answer[0]["label"].tolist(), _each(lambda reply: reply.predictions.labels), _column("prediction")
)
NAMES = Reading(
    _each(lambda one: [one.name]), _each(lambda page: (one.name for one in page.collections)), _column("name")
)
POINT_COUNT = Reading(
    lambda collection: collection.point_count,
    lambda replies: getattr(replies[-1], "collection", replies[-1]).point_count,
    lambda path: json.loads(path.read_text())["point_count"],
)


def effect(look: Callable[[], object]) -> Reading:
    """Of a job that is judged by what it leaves on the server."""
    return Reading(*[lambda _: look()] * 3)


def result(kind: Any) -> Reading:
    """Of a learning call."""
    return Reading(
        lambda message: message,
        lambda replies: getattr(replies[-1], "result", replies[-1]),
        lambda path: json_format.Parse(path.read_text(), kind(), ignore_unknown_fields=True),
    )


def backup(path: Path) -> Reading:
    def of_file(_: object) -> int:
        return zlib.crc32(path.read_bytes())

    return Reading(of_file, lambda replies: zlib.crc32(b"".join(reply.data for reply in replies)), of_file)
