"""Lays out the lists in the API's reports as frames."""

from collections.abc import Iterable
from typing import Any

import pandas as pd
from google.protobuf.message import Message

from knn import v1
from knn._settings import enum_names

_CHOICES = (v1.Metric, v1.Index, v1.Weighting)


def _choice(message: Message) -> str | dict[str, Any] | None:
    """As an argument would give it."""
    if (name := message.WhichOneof("kind")) is None:
        return None
    settings = _row(getattr(message, name))
    return {name: settings} if any(settings.values()) else str(name)


def _row(message: Message) -> dict[str, Any]:
    row: dict[str, Any] = {}
    fields: Iterable[Any] = message.DESCRIPTOR.fields
    for field in fields:
        if field.has_presence and not message.HasField(field.name):
            continue
        value = getattr(message, field.name)
        if isinstance(value, _CHOICES):
            row[field.name] = _choice(value)
        elif isinstance(value, Message):
            inner = _row(value)
            is_taken = {*row, *message.DESCRIPTOR.fields_by_name}.__contains__
            row |= {f"{field.name}.{name}" if is_taken(name) else name: one for name, one in inner.items()}
        elif not isinstance(value, str | bytes | int | float):
            row[field.name] = list(value)
        else:
            row[field.name] = enum_names(field).get(int(value)) if field.enum_type else value
    return row


def to_frame(messages: Iterable[Message]) -> pd.DataFrame:
    """A row for each message, such as a tuning's `candidates` or an evaluation's `classes`.

    The fields of a nested message are columns too. Choices are spelled as arguments take them.
    """
    return pd.DataFrame([_row(message) for message in messages])
