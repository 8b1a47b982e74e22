"""Reads columns of the caller's values as text or numbers, and refuses what would not survive that."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd

from knn._wire import Array, Column, Integers, Mask

# A list, an array, a Series or any other iterable, with a value for each row.
Values = Iterable[Any]

INTEGERS = (int, np.integer)
BOOLEANS = (bool, np.bool_)
FLOATS = (float, np.floating)
_LARGEST_EXACT = 2**53


def refuse(bad: Mask, values: Array, what: str, expected: str) -> None:
    """Raises for the first bad cell, if there is one."""
    if bad.any():
        place = np.unravel_index(bad.argmax(), bad.shape)
        where = f"row {place[0]}" + (f", column {place[1]}" if len(place) > 1 else "")
        raise ValueError(f"{what}, {where}: the value is {values.item(place)!r}; expected {expected}")


def as_array(values: Any) -> Array:
    """Without the common type that NumPy would find for a list, or pandas for integers with gaps."""
    if isinstance(values, pd.DataFrame):
        kinds = set(values.dtypes)
        is_exact = len(kinds) == 1 or all(kind.kind == "f" for kind in kinds)
        return values.to_numpy(None if is_exact and all(isinstance(kind, np.dtype) for kind in kinds) else object)
    if isinstance(values, pd.Series):
        values = values.to_numpy() if isinstance(values.dtype, np.dtype) else values.array
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.array(None), values.data.astype(object))
    if isinstance(getattr(values, "dtype", None), pd.api.extensions.ExtensionDtype):
        return np.asarray(values.astype(object))
    if hasattr(values, "__array__"):
        return np.asarray(values)
    is_one = isinstance(values, str | bytes) or not isinstance(values, Iterable)
    return np.array(values if is_one else list(values), object)


def column_of(values: Any, what: str, count: int | None = None) -> Array:
    """One value for each of `count` rows. A lone value stands for every row, or with no count is one row."""
    if isinstance(values, Mapping) or (isinstance(values, Set) and count is not None):
        raise TypeError(f"{what}: a {type(values).__name__} has no rows; expected a list, an array or a Series")
    array = as_array(values)
    if array.ndim == 0:
        return np.repeat(array, 1 if count is None else count)
    if array.ndim != 1 or count not in (None, len(array)):
        raise ValueError(f"{what}: the shape is {array.shape}; expected ({'n' if count is None else count},)")
    return array


def of_type(array: Array, kinds: type | tuple[type, ...]) -> Mask:
    """Which cells are instances."""

    def matches(kind: type) -> bool:
        # NumPy counts a duration as an integer, which would lose its unit.
        return issubclass(kind, kinds) and kind is not np.timedelta64

    if array.dtype != object:
        return np.full(array.shape, matches(array.dtype.type))
    cells = array.ravel().tolist()
    verdicts = {kind: matches(kind) for kind in set(map(type, cells))}
    if len(set(verdicts.values())) == 1:
        return np.full(array.shape, any(verdicts.values()))
    return np.fromiter(map(verdicts.__getitem__, map(type, cells)), bool, len(cells)).reshape(array.shape)


def numbers(array: Array, what: str) -> Array:
    """As float64, with NaN for what is missing."""
    given = array
    if array.dtype.kind not in "biuf":
        missing = pd.isna(array)
        refuse(~missing & ~of_type(array, (*INTEGERS, *BOOLEANS, *FLOATS)), array, what, "a number")
        array = np.where(missing, np.nan, array.astype(object))
    doubles = array.astype(np.float64, copy=False)
    if given.dtype.kind != "f" and (large := np.abs(doubles) >= _LARGEST_EXACT).any():
        large &= of_type(given, INTEGERS)
        large[large] = np.array(list(map(int, given[large])), object) != doubles[large].astype(object)
        refuse(large, given, what, "a number that float64 holds exactly")
    return doubles


@dataclass(frozen=True)
class Texts:
    """A string for each row, which is empty where the value is missing."""

    values: list[str]
    present: Mask
    utf8: Array
    sizes: Integers

    def as_field(self, number: int) -> Column:
        return Column.of_bytes(self.utf8, self.sizes).as_field(number).where(self.present)


def _spell(array: Array, present: Mask, what: str) -> list[str]:
    is_float = present & of_type(array, FLOATS)
    is_known = is_float | of_type(array, (str, UUID, *INTEGERS, *BOOLEANS))
    refuse(present & ~is_known, array, what, "text or an integer")
    if is_float.any():
        # pandas turns integers into floats as soon as one is missing.
        floats = np.where(is_float, array, 0).astype(np.float64)
        refuse((floats != np.trunc(floats)) | (np.abs(floats) >= _LARGEST_EXACT), array, what, "text or an integer")
        array = np.where(is_float, floats.astype(np.int64).astype(object), array.astype(object))
    cells = (array if present.all() else np.where(present, array.astype(object), "")).tolist()
    return list(cells if of_type(array, str)[present].all() else map(str, cells))


def texts(array: Array, what: str, required: bool = False) -> Texts:
    """Integers, whole floats, booleans and UUIDs are spelled out."""
    present = ~pd.isna(array)
    if required:
        refuse(~present, array, what, "text or an integer")
    values = _spell(array, present, what)
    joined = "".join(values)
    try:
        sizes = map(len, values if joined.isascii() else map(str.encode, values))
        counted = np.fromiter(sizes, np.int64, len(values))
    except UnicodeEncodeError as error:
        raise ValueError(f"{what}, row {values.index(error.object)}: {error.object!r} is not valid Unicode") from None
    return Texts(values, present, np.frombuffer(joined.encode(), np.uint8), counted)


def ids_of(ids: Any) -> Texts:
    array = column_of(ids, "ids")
    spelled = texts(array, "ids", required=True)
    # The server would take an empty id as a request to assign one.
    refuse(spelled.sizes == 0, array, "ids", "an id that is not empty")
    return spelled
