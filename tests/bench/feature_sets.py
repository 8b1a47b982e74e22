"""Generated points of each kind of features, in memory and as the files that `knn` reads."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from numpy.typing import NDArray
from sklearn.datasets import dump_svmlight_file

from knn import schema, v1

QUERIES = 1000
# The values of the attribute `group`, which takes them in turn.
GROUPS = 10
CLASS_SHARES = [0.4, 0.25, 0.15, 0.12, 0.08]
# Every kind is made from points of this many dimensions, so that it has the neighbourhoods that real data has.
HIDDEN = 5
WORDS = 50_000

Array = NDArray[Any]
Random = np.random.Generator


def mixed(hidden: Array, width: int, random: Random) -> Array:
    values: Array = hidden @ random.normal(size=(HIDDEN, width)) + 0.1 * random.normal(size=(len(hidden), width))
    return values


def vectors(hidden: Array, random: Random) -> Array:
    return mixed(hidden, 32, random).astype(np.float32)


def numbers(hidden: Array, random: Random) -> pd.DataFrame:
    """Positive, as chi-squared needs."""
    return pd.DataFrame(np.round(50 + mixed(hidden, 8, random), 3)).add_prefix("x")


def table(hidden: Array, random: Random) -> pd.DataFrame:
    frame = numbers(hidden, random)
    frame.loc[random.random(len(frame)) < 0.05, "x0"] = np.nan
    return frame.assign(colour=np.array(["red", "green", "blue", "grey"])[mixed(hidden, 4, random).argmax(axis=1)])


def bits(hidden: Array, random: Random) -> Array:
    return mixed(hidden, 128, random) > 0


def strings(hidden: Array, random: Random) -> Array:
    letters = np.array(list("ACGT"))[np.digitize(mixed(hidden, 32, random), [-2, 0, 2])]
    return letters.view("U32")[:, 0].astype(object)


def words(hidden: Array, random: Random) -> Array:
    """Half of a row's words follow from its place, and half are drawn by Zipf's law."""
    own = (10 * mixed(hidden, 8, random)).astype(np.int64) + 1000 * np.arange(1, 9)
    return np.hstack([own, random.zipf(1.2, own.shape)]) % WORDS


def sparse(hidden: Array, random: Random) -> Any:
    columns = words(hidden, random).astype(np.int32)
    rows = np.indices(columns.shape, np.int32)[0]
    values = random.integers(1, 64, columns.size).astype(np.float32) / 16
    return scipy.sparse.csr_array((values, (rows.ravel(), columns.ravel())), shape=(len(hidden), WORDS))


def tokens(hidden: Array, random: Random) -> Array:
    vocabulary = np.array([f"w{word}" for word in range(WORDS)], object)
    return np.fromiter(map(frozenset, vocabulary[words(hidden, random)].tolist()), object)


def write_npy(path: Path, rows: Array, labels: Array) -> list[str | Path]:
    np.save(path, rows)
    np.save(path.with_name("labels.npy"), labels.astype(np.int64))
    return ["--labels", path.with_name("labels.npy")]


def write_csv(path: Path, rows: pd.DataFrame, labels: Array) -> list[str | Path]:
    rows.assign(label=labels).to_csv(path, index=False)
    return ["--label", "label"]


def write_svm(path: Path, rows: Any, labels: Array) -> list[str | Path]:
    dump_svmlight_file(rows, labels.astype(np.int64), str(path))
    return []


def write_lines(path: Path, rows: Array, labels: Array) -> list[str | Path]:
    key = "text" if isinstance(rows[0], str) else "tokens"
    points = ({key: row, "label": label} for row, label in zip(rows, labels, strict=True))
    path.write_text("\n".join(map(json.JSONEncoder(default=sorted).encode, points)))
    return []


@dataclass(frozen=True)
class Kind:
    make: Callable[[Array, Random], Any]
    metric: str
    suffix: str
    # Writes labelled rows, and returns the flags that import then needs.
    write: Callable[[Path, Any, Array], list[str | Path]]
    spec: Callable[[Any], v1.CollectionSpec] = schema.like


KINDS = {
    "vectors": Kind(vectors, "euclidean", ".npy", write_npy),
    "table": Kind(table, "euclidean", ".csv", write_csv),
    "bits": Kind(bits, "hamming", ".npy", write_npy),
    "strings": Kind(strings, "hamming", ".jsonl", write_lines, lambda rows: schema.text(len(rows[0]))),
    "sparse": Kind(sparse, "cosine", ".svm", write_svm, lambda _: schema.sparse()),
    "tokens": Kind(tokens, "jaccard", ".jsonl", write_lines, lambda _: schema.tokens()),
}
NUMBERS = Kind(numbers, "euclidean", ".csv", write_csv)


class Sample:
    """Points whose ids are those that the server would assign, and queries that are not among them."""

    def __init__(self, kind: Kind, size: int, folder: Path) -> None:
        random = np.random.default_rng(2718)
        classes = random.choice(len(CLASS_SHARES), size + QUERIES, p=CLASS_SHARES)
        hidden = 1.5 * np.eye(HIDDEN)[classes] + random.normal(size=(len(classes), HIDDEN))
        rows = kind.make(hidden, random)
        self.kind, self.size, self.folder = kind, size, folder
        self.features, self.queries = rows[:size], rows[size:]
        self.spec = kind.spec(self.features)
        self.ids = np.array([f"{row:012}" for row in range(size)], object)
        self.labels = classes[:size].astype(str).astype(object)
        self.targets = np.round(hidden[:size].sum(axis=1), 3)
        self.groups = np.arange(size) % GROUPS

    def points(self, rows: slice = slice(None)) -> dict[str, Any]:
        """The arguments of upsert_points."""
        columns = {"features": self.features, "ids": self.ids, "labels": self.labels, "targets": self.targets}
        return {name: column[rows] for name, column in columns.items()} | {"attributes": {"group": self.groups[rows]}}

    @cached_property
    def point_file(self) -> list[str | Path]:
        """With its flags."""
        path = self.folder / f"points{self.kind.suffix}"
        return [path, *self.kind.write(path, self.features, self.labels)]

    @cached_property
    def query_file(self) -> Path:
        path = self.folder / "queries" / f"queries{self.kind.suffix}"
        path.parent.mkdir(exist_ok=True)
        self.kind.write(path, self.queries, self.labels[:QUERIES])
        return path
