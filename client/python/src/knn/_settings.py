"""Turns keyword arguments into a message, by its descriptor, so that a new choice in the API needs no code here."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import numpy as np
from google.protobuf.message import Message

from knn import v1
from knn.filters import Condition
from knn.v1 import limits

M = TypeVar("M", bound=Message)

# A name, as in "cosine"; a name with its settings, as in {"minkowski": {"p": 3}}; or the message itself.
Metric = str | Mapping[str, Any] | v1.Metric
Index = str | Mapping[str, Any] | v1.Index
Weighting = str | Mapping[str, Any] | v1.Weighting
Scaling = str | int
Filter = Condition | v1.Filter

# In a message, 0 would ask for the default.
_MOST = {"k": limits.MAX_K, "default_k": limits.MAX_K, "shard_count": limits.SHARDS, "replica_count": limits.NODES}


def _choice(name: str, choices: Iterable[str], what: str) -> str:
    spelled = name.replace("-", "_")
    if spelled not in choices:
        raise ValueError(f"{what} is {name!r}; expected one of {', '.join(choices)}")
    return spelled


def enum_names(field: Any) -> dict[int, str]:
    """The short name of each value but the unspecified one."""
    prefix = re.sub("(?<=.)(?=[A-Z])", "_", field.enum_type.name) + "_"
    return {one.number: one.name[len(prefix) :].lower() for one in field.enum_type.values[1:]}


def _enum(field: Any, name: str) -> int:
    numbers = {short: number for number, short in enum_names(field).items()}
    return numbers[_choice(name, numbers, field.name)]


def _convert(field: Any, value: Any) -> Any:
    if isinstance(value, Condition):
        return value.message
    if isinstance(value, np.ndarray | np.generic):
        value = value.ravel().tolist() if value.ndim else value.item()
    if isinstance(value, list | tuple | range):
        return [_convert(field, one) for one in value]
    if isinstance(value, str) and field.enum_type:
        return _enum(field, value)
    kind = field.message_type
    if kind is None or isinstance(value, Message):
        return value
    if kind.GetOptions().map_entry:
        return {str(key): _convert(kind.fields_by_name["value"], one) for key, one in dict(value).items()}
    if isinstance(value, str) and kind.name != "Filter":
        value = {value: {}}
    if not isinstance(value, Mapping):
        raise TypeError(f"{field.name} is {value!r}, which does not describe a {kind.name}")
    return _fields(kind, value, field.name)


def _fields(kind: Any, given: Mapping[str, Any], what: str) -> dict[str, Any]:
    fields = {}
    for name, value in given.items():
        field = kind.fields_by_name[_choice(name, kind.fields_by_name, what)]
        if value is None or (value is False and field.containing_oneof and len(field.containing_oneof.fields) > 1):
            continue
        if name in _MOST and not (isinstance(value, int | np.integer) and 1 <= value <= _MOST[name]):
            raise ValueError(f"{name} is {value!r}; expected an integer from 1 to {_MOST[name]}")
        # Protobuf would take a lone name as a list of its letters.
        is_lone = isinstance(value, str) and field.default_value == []
        fields[field.name] = _convert(field, [value] if is_lone else value)
    for oneof in kind.oneofs:
        if len(rivals := [one.name for one in oneof.fields if one.name in fields]) > 1:
            raise ValueError(f"{what} has {' and '.join(rivals)}; expected only one")
    return fields


def build(kind: type[M], **settings: Any) -> M:
    """None leaves a field unset, as False does one of several alternatives. An enum is named as in "z-score"."""
    return kind(**_fields(kind.DESCRIPTOR, settings, "an option"))
