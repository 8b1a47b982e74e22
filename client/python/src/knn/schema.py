"""Describes a collection's kind of features, for `create_collection`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, cast

import numpy as np
import pandas as pd
import scipy.sparse

from knn import v1
from knn._settings import build
from knn._values import column_of, texts


def vectors(dimensions: int, weights: Sequence[float] | None = None) -> v1.CollectionSpec:
    """Dense vectors, stored as float32."""
    return build(v1.CollectionSpec, vector={"dimensions": dimensions, "weights": weights})


def table(
    columns: pd.DataFrame | Iterable[str],
    *,
    nominal: Iterable[str] = (),
    ordinal: Mapping[str, Sequence[Any]] | None = None,
    weights: Mapping[str, float] | None = None,
) -> v1.CollectionSpec:
    """Rows with named columns, stored as float64 and text. `ordinal` gives a column's levels from lowest to highest.

    Other columns are numeric, except that a frame's ordered categoricals are ordinal, and its text and other
    categoricals are nominal.
    """
    if isinstance(columns, str) or isinstance(nominal, str):
        raise TypeError("columns and nominal each take a list of names, not one name")
    names, nominal, levels, weights = list(map(str, columns)), set(nominal), dict(ordinal or {}), weights or {}
    if unknown := sorted({*nominal, *levels, *weights} - set(names)):
        raise ValueError(f"there are no columns {unknown} among {names}")
    if both := sorted(nominal & set(levels)):
        raise ValueError(f"the columns {both} are both nominal and ordinal")
    if isinstance(columns, pd.DataFrame):
        for name, (_, values) in zip(names, columns.items(), strict=True):
            if name in nominal or name in levels:
                continue
            if isinstance(values.dtype, pd.CategoricalDtype) and values.dtype.ordered:
                levels[name] = list(values.dtype.categories)
            elif _is_nominal(name, values):
                nominal.add(name)
    spec = v1.CollectionSpec(table={})
    for name in names:
        column = spec.table.columns.add(name=name, weight=weights.get(name))
        if name in levels:
            what = f"the levels of {name!r}"
            column.type = v1.COLUMN_TYPE_ORDINAL
            column.levels.extend(texts(column_of(levels[name], what), what, required=True).values)
        elif name in nominal:
            column.type = v1.COLUMN_TYPE_NOMINAL
    return spec


def _is_nominal(name: str, values: "pd.Series[Any]") -> bool:
    kind = pd.api.types.infer_dtype(values)
    if kind not in ("string", "categorical", "integer", "floating", "mixed-integer-float", "boolean", "empty"):
        raise TypeError(f"column {name!r} holds {kind} values; expected numbers, text or categories")
    return kind in ("string", "categorical")


def bits(length: int) -> v1.CollectionSpec:
    """Bit vectors."""
    return v1.CollectionSpec(bits={"length": length})


def text(length: int) -> v1.CollectionSpec:
    """Strings of this many characters."""
    return v1.CollectionSpec(text={"length": length})


def sparse(dimensions: int | None = None) -> v1.CollectionSpec:
    """Sparse vectors with float32 values, whose indices are below `dimensions` if that is given."""
    return build(v1.CollectionSpec, sparse={"dimensions": dimensions})


def tokens() -> v1.CollectionSpec:
    """Sets of tokens."""
    return v1.CollectionSpec(tokens={})


def like(data: Any) -> v1.CollectionSpec:
    """A table for a frame, sparse vectors for a sparse matrix, bits for a boolean matrix, or vectors for another."""
    if isinstance(data, pd.DataFrame):
        return table(data)
    if scipy.sparse.issparse(data):
        return sparse(cast(Any, data).shape[-1])
    array = np.asarray(data)
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        raise TypeError("expected a DataFrame, a matrix of numbers, or a spec from knn.schema, as in schema.vectors(3)")
    return bits(array.shape[1]) if array.dtype == bool else vectors(array.shape[1])
