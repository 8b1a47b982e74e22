"""Stored points as columns, in the forms that `upsert_points` takes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from knn import v1
from knn._spans import Spans
from knn._wire import Array, read_varints, starts_of

# Of a table, so that the arrays with an entry for each cell stay in the cache.
_ROWS_AT_ONCE = 8192
# Each field of an Attribute, the type of a column that has only such values, and how to read them.
_ATTRIBUTES: list[tuple[str, str, Callable[[Spans], Array]]] = [
    ("text", "string", Spans.texts),
    ("integer", "Int64", Spans.integers),
    ("number", "Float64", lambda found: found.doubles(np.nan)),
    ("boolean", "boolean", lambda found: found.integers() != 0),
]


@dataclass(frozen=True, eq=False)
class Upserted:
    """What `upsert_points` did. `ids` has every row's id, given or assigned."""

    inserted_count: int
    replaced_count: int
    ids: Array


@dataclass(frozen=True, eq=False, repr=False)
class Points:
    """Points as they were stored, with a row for each in every field but `missing_ids`."""

    ids: Array
    # A float32 or boolean matrix, a DataFrame, a CSR array, or an array of strings or of frozensets.
    features: Any
    # None where a point has no label.
    labels: Array
    # Points by targets, with NaN where a point has none.
    targets: Array
    weights: Array
    attributes: pd.DataFrame
    target_names: list[str]
    # The ids that were asked for and are not stored.
    missing_ids: list[str]

    def to_frame(self) -> pd.DataFrame:
        """Indexed by id: the features, whichever of label, targets and weight are in use, and the attributes."""
        if isinstance(self.features, pd.DataFrame):
            parts = [self.features]
        elif scipy.sparse.issparse(self.features):
            raise TypeError("sparse vectors do not fit a frame: use the fields features, labels and attributes")
        else:
            frame = pd.DataFrame(self.features)
            parts = [frame.add_prefix("x") if self.features.ndim == 2 else frame.set_axis(["features"], axis=1)]
        if pd.notna(self.labels).any():
            parts.append(pd.DataFrame({"label": self.labels}))
        if not np.isnan(self.targets).all():
            parts.append(pd.DataFrame(self.targets, columns=self.target_names or ["target"]))
        if (self.weights != 1).any():
            parts.append(pd.DataFrame({"weight": self.weights}))
        return pd.concat([*parts, self.attributes], axis=1).set_axis(pd.Index(self.ids, name="id"))

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<Points: {len(self)} found, {len(self.missing_ids)} missing>"


def _table(rows: Spans, schema: v1.TableSchema) -> pd.DataFrame:
    places = {column.name: place for place, column in enumerate(schema.columns)}
    # A text is held as its place among the words.
    matrix, words = np.full((len(places), len(rows)), np.nan), list[Any]()
    for first in range(0, len(rows), _ROWS_AT_ONCE):
        owners, cells = rows.where(slice(first, first + _ROWS_AT_ONCE)).every("fields")
        keys, names = cells["key"].coded()
        values = cells["value"]
        numbers, texts = values["number_value"].doubles(np.nan), values["string_value"]
        codes, found = texts.where(texts.present).coded()
        numbers[texts.present] = len(words) + codes
        words.extend(found)
        matrix[np.fromiter(map(places.__getitem__, names), np.int64)[keys], first + owners] = numbers
    spelled = np.array([*words, np.nan], object)
    columns: dict[str, Any] = {}
    for column, held in zip(schema.columns, matrix, strict=True):
        if column.type != v1.COLUMN_TYPE_NUMERIC:
            held = spelled[np.nan_to_num(held, nan=-1).astype(np.int64)]
        columns[column.name] = pd.Categorical(held, list(column.levels), ordered=True) if column.levels else held
    return pd.DataFrame(columns)


def _features(points: Spans, spec: v1.CollectionSpec) -> Any:
    match spec.WhichOneof("features"):
        case "vector":
            return points["vector"]["values"].joined("<f4").reshape(-1, spec.vector.dimensions)
        case "table":
            return _table(points["row"], spec.table)
        case "bits":
            return points["bits"].joined().reshape(-1, spec.bits.length) == ord("1")
        case "text":
            return points["text"].texts()
        case "sparse":
            vectors = points["sparse"]
            indices, values = read_varints(vectors["indices"].joined()), vectors["values"]
            shape = (len(points), spec.sparse.dimensions or indices.max(initial=0) + 1)
            return scipy.sparse.csr_array((values.joined("<f4"), indices, starts_of(values.sizes // 4)), shape=shape)
        case "tokens":
            # A set may have too many fields for Spans. Slicing copies them faster than iterating does.
            sets = map(attrgetter("values"), map(v1.TokenSet.FromString, points["tokens"].pieces()))
            return np.fromiter(map(frozenset, map(itemgetter(slice(None)), sets)), object)
    raise TypeError("the collection has a kind of features that is newer than this client")


def _attributes(points: Spans) -> pd.DataFrame:
    owners, entries = points.every("attributes")
    keys, names = entries["key"].coded()
    attributes, kinds, values = entries["value"], np.empty(len(entries), np.int64), np.empty(len(entries), object)
    for kind, (field, _, read) in enumerate(_ATTRIBUTES):
        found = attributes[field]
        kinds[found.present], values[found.present] = kind, read(found.where(found.present))
    columns = {}
    runs = np.split(np.argsort(keys, kind="stable"), starts_of(np.bincount(keys))[1:-1])
    for key in np.argsort(names):
        own, column = runs[key], np.full(len(points), None, object)
        column[owners[own]] = values[own]
        # A common type for integers and numbers would round the integers.
        columns[names[key]] = pd.Series(column, dtype=object if np.ptp(kinds[own]) else _ATTRIBUTES[kinds[own[0]]][1])
    return pd.DataFrame(columns, index=pd.RangeIndex(len(points)))


def read_points(messages: Sequence[bytes], spec: v1.CollectionSpec, missing_ids: Iterable[str] = ()) -> Points:
    """From serialized Points."""
    points = Spans.of(v1.Point, messages)
    labels, given = points["label"], points["targets"]
    targets = np.full((len(points), len(spec.target_names) or 1), np.nan)
    targets[given.present] = given.where(given.present).joined("<f8").reshape(-1, targets.shape[1])
    codes, classes = labels.coded()
    return Points(
        ids=points["id"].texts(),
        features=_features(points, spec),
        labels=np.where(labels.present, classes[codes], np.array(None)),
        targets=targets,
        weights=points["weight"].doubles(1),
        attributes=_attributes(points),
        target_names=list(spec.target_names),
        missing_ids=list(missing_ids),
    )
