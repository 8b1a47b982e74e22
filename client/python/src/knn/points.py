"""Stored points as columns, in the forms that `upsert_points` takes.

The API sends a message for each point. Every pass over those is a `map` of built-ins, which runs no Python per row.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, compress, repeat
from operator import attrgetter, itemgetter, methodcaller
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from knn import v1
from knn._wire import Array, Integers, Packed, starts_of

_DTYPES = {"text": "string", "integer": "Int64", "number": "Float64", "boolean": "boolean"}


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


def _each(path: str, messages: Iterable[Any]) -> "map[Any]":
    return map(attrgetter(path), messages)


def _lengths(path: str, points: Sequence[v1.Point]) -> Integers:
    return np.fromiter(map(len, _each(path, points)), np.int64, len(points))


def _merged(kind: type[v1.Vector] | type[v1.SparseVector], messages: Iterable[Any]) -> Packed:
    """Messages that are parsed as one have their repeated fields joined."""
    return Packed(kind, [kind.FromString(b"".join(map(methodcaller("SerializeToString"), messages)))])


def _optional(field: str, points: Sequence[v1.Point], default: object, dtype: type) -> Array:
    values: Array = np.fromiter(_each(field, points), dtype, len(points))
    values[~np.fromiter(map(methodcaller("HasField", field), points), bool, len(points))] = default
    return values


def _table(points: Sequence[v1.Point], schema: v1.TableSchema) -> pd.DataFrame:
    rows = list(_each("row.fields", points))
    columns: dict[str, Any] = {}
    for column in schema.columns:
        cells = list(map(itemgetter(column.name), rows))
        is_numeric = column.type == v1.COLUMN_TYPE_NUMERIC
        field = "number_value" if is_numeric else "string_value"
        values = _optional(field, cells, np.nan, np.float64 if is_numeric else object)
        columns[column.name] = pd.Categorical(values, list(column.levels), ordered=True) if column.levels else values
    return pd.DataFrame(columns)


def _features(points: Sequence[v1.Point], spec: v1.CollectionSpec) -> Any:
    match spec.WhichOneof("features"):
        case "vector":
            return _merged(v1.Vector, _each("vector", points)).raw("values", "<f4").reshape(-1, spec.vector.dimensions)
        case "table":
            return _table(points, spec.table)
        case "bits":
            digits = np.frombuffer("".join(_each("bits", points)).encode(), np.uint8)
            return digits.reshape(-1, spec.bits.length) == ord("1")
        case "text":
            return np.fromiter(_each("text", points), object)
        case "sparse":
            entries = _merged(v1.SparseVector, _each("sparse", points))
            indices, starts = entries.integers("indices"), starts_of(_lengths("sparse.indices", points))
            shape = (len(points), spec.sparse.dimensions or indices.max(initial=0) + 1)
            return scipy.sparse.csr_array((entries.raw("values", "<f4"), indices, starts), shape=shape)
        case "tokens":
            return np.fromiter(map(frozenset, _each("tokens.values", points)), object)
    raise TypeError("the collection has a kind of features that is newer than this client")


def _attributes(points: Sequence[v1.Point]) -> pd.DataFrame:
    maps = list(_each("attributes", points))
    columns = {}
    for name in sorted(set(chain.from_iterable(maps))):
        present = list(map(methodcaller("__contains__", name), maps))
        found = list(map(itemgetter(name), compress(maps, present)))
        kinds = list(map(v1.Attribute.WhichOneof, found, repeat("kind")))
        values = np.full(len(maps), None, object)
        values[present] = np.fromiter(map(getattr, found, kinds), object)
        # A common type for integers and numbers would round the integers.
        columns[name] = pd.Series(values, dtype=_DTYPES[kinds[0]] if len(set(kinds)) == 1 else object)
    return pd.DataFrame(columns, index=pd.RangeIndex(len(maps)))


def read_points(points: Sequence[v1.Point], spec: v1.CollectionSpec, missing_ids: Iterable[str] = ()) -> Points:
    targets = np.full((len(points), len(spec.target_names) or 1), np.nan)
    given = np.fromiter(chain.from_iterable(_each("targets", points)), np.float64)
    targets[_lengths("targets", points) > 0] = given.reshape(-1, targets.shape[1])
    return Points(
        ids=np.fromiter(_each("id", points), object),
        features=_features(points, spec),
        labels=_optional("label", points, None, object),
        targets=targets,
        weights=_optional("weight", points, 1, np.float64),
        attributes=_attributes(points),
        target_names=list(spec.target_names),
        missing_ids=list(missing_ids),
    )
