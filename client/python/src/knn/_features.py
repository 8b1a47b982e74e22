"""Packs the caller's arrays, frames and lists into batches of a collection's kind of features."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import chain, repeat
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from knn import v1
from knn._values import Texts, as_array, column_of, ids_of, numbers, of_type, refuse, texts
from knn._wire import FIELD_BYTES, Array, Integers, fill, starts_of
from knn.v1 import limits

# Rows of features in any form that docs/python.md lists for the collection's kind.
Data = Any

_HARMLESS_ROUNDING = 1e-6


@dataclass(frozen=True)
class Batch:
    """Rows of features, of which `write` puts any range into a message."""

    write: Callable[[v1.Features, slice], object]
    # The most that each row takes in a request, and that a request takes besides.
    row_bytes: Integers
    fixed_bytes: int = 0
    most_rows: int = limits.ROWS_PER_REQUEST

    def __len__(self) -> int:
        return len(self.row_bytes)


def width_of(spec: v1.CollectionSpec) -> int:
    """The values in a point, or for sparse vectors and tokens as many as the API allows a dense one."""
    known = spec.vector.dimensions or len(spec.table.columns) or spec.bits.length or spec.text.length
    return known or limits.DIMENSIONS


def _matrix(data: Data, width: int) -> Array:
    if scipy.sparse.issparse(data):
        raise TypeError("the features are a sparse matrix, but the collection is dense: use toarray()")
    if isinstance(data, Mapping):
        raise TypeError("the features are a mapping, but the collection has no named columns")
    array = as_array(data)
    if array.ndim == 1 and (len(array) in (0, width) or width == 1):
        array = array.reshape(-1, width)
    if array.ndim != 2 or array.shape[1] != width:
        raise ValueError(f"the features have shape {array.shape}; expected (n, {width}), or ({width},) for one row")
    return array


def _float32(array: Array, what: str) -> Array:
    with np.errstate(over="ignore"):
        rounded = (array if array.dtype.kind in "biuf" else numbers(array, what)).astype(np.float32, copy=False)
    refuse(~np.isfinite(rounded), array, what, "a finite float32")
    return rounded


def _refuse_harmful_rounding(given: Array, rounded: Array) -> None:
    if np.can_cast(given.dtype, np.float32) or len(given) < 2:
        return
    exact = given.astype(np.float64, copy=False)
    spread = np.ptp(exact, axis=0).max()
    if spread > 0:
        advice = "one that float32 keeps to a millionth of the data's range: use a table, or pass allow_rounding=True"
        refuse(np.abs(exact - rounded) > _HARMLESS_ROUNDING * spread, given, "features", advice)


def _vectors(data: Data, width: int, may_round: bool) -> Batch:
    given = _matrix(data, width)
    values = _float32(given, "features")
    if not may_round:
        _refuse_harmful_rounding(given, values)

    def write(features: v1.Features, rows: slice) -> None:
        features.vectors.dimensions = width
        fill(features.vectors, "values", values[rows])

    return Batch(write, np.full(len(values), 4 * width))


def _bits(data: Data, width: int) -> Batch:
    values = _matrix(data, width)
    if values.dtype != bool:
        refuse(~np.isin(numbers(values, "features"), (0, 1)), values, "features", "0 or 1")
    packed = np.packbits(values.astype(bool, copy=False), axis=1)

    def write(features: v1.Features, rows: slice) -> None:
        features.bit_vectors.length = width
        features.bit_vectors.packed = packed[rows].tobytes()

    return Batch(write, np.full(len(packed), packed.shape[1]), most_rows=limits.CELLS_PER_REQUEST // width)


def _strings(strings: Texts, field: str, most_rows: int = limits.ROWS_PER_REQUEST) -> Batch:
    def write(features: v1.Features, rows: slice) -> None:
        getattr(features, field).values.extend(strings.values[rows])

    return Batch(write, strings.sizes + FIELD_BYTES, most_rows=most_rows)


def _sparse(data: Data) -> Batch:
    rows_of: Any = data if scipy.sparse.issparse(data) else numbers(as_array(data), "features")
    matrix = scipy.sparse.csr_array(rows_of.reshape(1, -1) if rows_of.ndim == 1 else rows_of)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    if matrix.shape[1] > 2**32:
        raise ValueError(f"the features have {matrix.shape[1]} columns; expected up to {2**32}")
    values = _float32(matrix.data, "the sparse matrix's data")
    counts = np.diff(matrix.indptr).astype(np.int64)

    def write(features: v1.Features, rows: slice) -> None:
        entries = slice(matrix.indptr[rows.start], matrix.indptr[rows.stop])
        fill(features.sparse_vectors, "counts", counts[rows])
        fill(features.sparse_vectors, "indices", matrix.indices[entries])
        fill(features.sparse_vectors, "values", values[entries])

    return Batch(write, FIELD_BYTES + counts * (FIELD_BYTES + 4))


def _tokens(data: Data) -> Batch:
    sets = np.fromiter([data] if isinstance(data, set | frozenset | str) else data, object)
    refuse(~of_type(sets, (set, frozenset, list, tuple, np.ndarray)), sets, "features", "a set or a list of tokens")
    counts = np.fromiter(map(len, sets), np.int64, len(sets))
    tokens = texts(np.fromiter(chain.from_iterable(sets), object), "the tokens laid end to end", required=True)
    starts = starts_of(counts)

    def write(features: v1.Features, rows: slice) -> None:
        fill(features.token_sets, "counts", counts[rows])
        features.token_sets.values.extend(tokens.values[starts[rows.start] : starts[rows.stop]])

    return Batch(write, FIELD_BYTES + np.diff(starts_of(tokens.sizes + FIELD_BYTES)[starts]))


def _named_columns(data: Data, names: list[str], ignores_extra: bool) -> list[Array]:
    if isinstance(data, pd.Series) and data.index.isin(names).any():
        data = data.to_frame().T
    elif isinstance(data, Mapping):
        data = [data]
    if isinstance(data, list) and data and all(map(isinstance, data, repeat(Mapping))):
        # A record may leave columns out, so a misspelt name must not pass as an extra one.
        data, ignores_extra = pd.DataFrame(data, dtype=object), False
        data = data.reindex(columns=list(dict.fromkeys([*data.columns, *names])))
    if not isinstance(data, pd.DataFrame):
        return list(_matrix(data, len(names)).T)
    labels = data.columns.tolist()
    by_name = dict(zip(map(str, labels), labels, strict=True))
    if len(by_name) < len(labels):
        raise ValueError(f"the features have column {Counter(map(str, labels)).most_common(1)[0][0]!r} twice")
    if absent := [name for name in names if name not in by_name]:
        raise ValueError(f"the features lack the collection's columns {absent}")
    if not ignores_extra and (extra := sorted(by_name.keys() - names)):
        raise ValueError(f"the collection has no columns {extra}; it has {names}")
    return [as_array(data[by_name[name]]) for name in names]


def _table(data: Data, schema: v1.TableSchema, ignores_extra: bool) -> Batch:
    names = [column.name for column in schema.columns]
    columns: list[Array | Texts] = []
    arrays = _named_columns(data, names, ignores_extra)
    row_bytes = np.zeros(len(arrays[0]), np.int64)
    for column, array in zip(schema.columns, arrays, strict=True):
        if column.type == v1.COLUMN_TYPE_NUMERIC:
            columns.append(cells := numbers(array, f"column {column.name!r}"))
            row_bytes += 8 + FIELD_BYTES * np.isnan(cells)
        else:
            columns.append(words := texts(array, f"column {column.name!r}"))
            row_bytes += words.sizes + FIELD_BYTES

    def write(features: v1.Features, rows: slice) -> None:
        for name, values in zip(names, columns, strict=True):
            out = features.rows.columns.add(name=name)
            if isinstance(values, Texts):
                out.texts.extend(values.values[rows])
                missing = ~values.present[rows]
            else:
                fill(out, "numbers", values[rows])
                missing = np.isnan(values[rows])
            if missing.any():
                fill(out, "missing", np.flatnonzero(missing))

    return Batch(write, row_bytes, sum(len(name.encode()) + 4 * FIELD_BYTES for name in names))


def pack(data: Data, spec: v1.CollectionSpec, *, is_query: bool, may_round: bool = True) -> Batch:
    match spec.WhichOneof("features"):
        case "vector":
            return _vectors(data, spec.vector.dimensions, may_round)
        case "table":
            return _table(data, spec.table, ignores_extra=is_query)
        case "bits":
            return _bits(data, spec.bits.length)
        case "text":
            strings = texts(column_of(data, "features"), "features", required=True)
            return _strings(strings, "texts")
        case "sparse":
            return _sparse(data)
        case "tokens":
            return _tokens(data)
    raise TypeError("the collection has a kind of features that is newer than this client")


def pack_ids(ids: Data, spec: v1.CollectionSpec) -> Batch:
    """Stored points as queries."""
    return _strings(ids_of(ids), "ids", limits.VALUES_BY_IDS // width_of(spec))
