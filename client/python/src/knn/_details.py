"""Encodes what points have besides features, a column at a time: labels, targets, weights and attributes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from knn import v1
from knn._values import BOOLEANS, FLOATS, INTEGERS, as_array, column_of, numbers, of_type, refuse, texts
from knn._wire import Array, Column

# A frame, or a mapping from each name to a column or to one value for all rows.
Attributes = pd.DataFrame | Mapping[str, Any]

# Of the entry that a map field repeats.
_KEY, _VALUE = 1, 2


def _targets(targets: Any, count: int, names: list[str], number: int) -> Column:
    if isinstance(targets, pd.DataFrame) and names:
        targets = targets.rename(columns=str)
        if sorted(targets.columns) != sorted(names):
            raise ValueError(f"the targets are {list(targets.columns)}, but the collection's are {names}")
        targets = targets[names]
    array = as_array(targets)
    values = numbers(array if array.ndim == 2 else column_of(array, "targets", count)[:, None], "targets")
    if len(values) != count:
        raise ValueError(f"there are {len(values)} rows of targets for {count} points")
    # The server refuses a row that has only some of its targets.
    return Column.of_rows(values.astype("<f8")).as_field(number).where(np.isnan(values).sum(axis=1) < values.shape[1])


def _attribute_values(array: Array, what: str) -> Column:
    """An Attribute for each row, which is empty where the value is missing."""
    present = ~pd.isna(array)
    is_text, is_boolean, is_float = (present & of_type(array, kinds) for kinds in (str, BOOLEANS, FLOATS))
    is_integer = of_type(array, INTEGERS) & ~is_boolean
    refuse(present & ~(is_text | is_boolean | is_float | is_integer), array, what, "text, a number or a boolean")
    values = Column.empty(len(array))
    if is_text.any():
        values += texts(np.where(is_text, array, np.array(None)), what).as_field(v1.Attribute.TEXT_FIELD_NUMBER)
    if is_float.any():
        values += Column.doubles(v1.Attribute.NUMBER_FIELD_NUMBER, np.where(is_float, array, 0)).where(is_float)
    for kept, number in (
        (is_integer, v1.Attribute.INTEGER_FIELD_NUMBER),
        (is_boolean, v1.Attribute.BOOLEAN_FIELD_NUMBER),
    ):
        if kept.any():
            integers = np.where(kept, array, 0)
            refuse((integers < -(2**63)) | (integers > 2**63 - 1), array, what, "an integer of 64 bits")
            values += Column.integers(number, integers.astype(np.int64)).where(kept)
    return values


def _attribute(name: object, values: Any, count: int, number: int) -> Column:
    what = f"attribute {name!r}"
    value = _attribute_values(column_of(values, what, count), what)
    entry = Column.constant(str(name).encode(), count).as_field(_KEY) + value.as_field(_VALUE)
    return entry.as_field(number).where(value.sizes > 0)


def encode_details(
    kind: type[v1.Point] | type[v1.PointUpdate],
    spec: v1.CollectionSpec,
    count: int,
    labels: Any,
    targets: Any,
    weights: Any,
    attributes: Attributes | None,
) -> Column:
    """These fields of `count` messages. A missing value leaves its field out."""
    fields = Column.empty(count)
    if labels is not None:
        fields += texts(column_of(labels, "labels", count), "labels").as_field(kind.LABEL_FIELD_NUMBER)
    if targets is not None:
        fields += _targets(targets, count, list(spec.target_names), kind.TARGETS_FIELD_NUMBER)
    if weights is not None:
        values = numbers(column_of(weights, "weights", count), "weights")
        fields += Column.doubles(kind.WEIGHT_FIELD_NUMBER, values).where(~np.isnan(values))
    if attributes is not None:
        if not isinstance(attributes, pd.DataFrame | Mapping):
            raise TypeError(f"attributes is a {type(attributes).__name__}; expected a DataFrame or a dict of columns")
        if len(set(map(str, attributes.keys()))) != len(attributes.keys()):
            raise ValueError(f"the attributes {list(attributes.keys())} have a name twice")
        for name, column in attributes.items():
            fields += _attribute(name, column, count, kind.ATTRIBUTES_FIELD_NUMBER)
    return fields
