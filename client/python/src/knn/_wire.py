"""Moves whole arrays into and out of messages through the wire format, as protobuf's own API takes a value at a time.

Varints are written at a fixed width, which every parser accepts and which spares a pass to size them.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import Message
from google.protobuf.unknown_fields import UnknownFieldSet
from numpy.typing import NDArray

Array = NDArray[Any]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]

VARINT, FIXED64, DELIMITED, FIXED32 = 0, 1, 2, 5
_UINT32_BYTES, _INT64_BYTES = 5, 10
_SHIFTS = 7 * np.arange(_INT64_BYTES, dtype=np.uint64)[:, None]
# The most that a tag and a length add to a string or a message, or that a uint32 takes.
FIELD_BYTES = 1 + _UINT32_BYTES
# Wider ids are held as Python strings, so that one long id does not widen every cell of an array.
_WIDEST_FIXED_TEXT = 64


def _varints(values: Array, width: int) -> Array:
    """A row of `width` bytes for each value."""
    # A place at a time, as NumPy is slow over short rows.
    places = (values.astype(np.uint64) >> _SHIFTS[:width]).astype(np.uint8)
    places[:-1] |= 0x80
    return places.T


def _tag(number: int, kind: int) -> int:
    assert number < 16, "the tag must fit one byte"
    return number << 3 | kind


def fill(message: Message, field: str, values: Array) -> None:
    """Appends to a packed field: floats and doubles from an array of just that type, or uint32s."""
    if values.dtype.kind != "f":
        values = _varints(values, _UINT32_BYTES)
    payload = np.ascontiguousarray(values, values.dtype.newbyteorder("<")).reshape(-1).view(np.uint8)
    tag, size = _tag(message.DESCRIPTOR.fields_by_name[field].number, DELIMITED), len(payload)
    head = bytes([tag, *(size >> shift & 0x7F | 0x80 for shift in (0, 7, 14, 21)), size >> 28])
    message.MergeFromString(b"".join([head, payload.data]))


def read_varints(data: Array) -> Integers:
    is_last = data < 0x80
    if is_last.all():
        return data.astype(np.int64)
    starts = np.flatnonzero(np.concatenate([[True], is_last[:-1]]))
    places = np.arange(len(data)) - np.repeat(starts, np.diff(starts, append=len(data)))
    return np.add.reduceat((data & 0x7F).astype(np.int64) << 7 * places, starts)


class Packed:
    """The packed fields of some messages of one type, each joined into one array."""

    def __init__(self, kind: type[Message], messages: Iterable[Message]) -> None:
        self._fields = kind.DESCRIPTOR.fields_by_name
        self._payloads: dict[int, list[bytes]] = {}
        for message in messages:
            for field in UnknownFieldSet(Empty.FromString(message.SerializeToString())):  # type: ignore[attr-defined]
                self._payloads.setdefault(field.field_number, []).append(field.data)

    def raw(self, field: str, dtype: str = "u1") -> Array:
        """Of bytes, or with a dtype of floats, doubles or booleans."""
        return np.frombuffer(bytearray().join(self._payloads.get(self._fields[field].number, [])), dtype)

    def integers(self, field: str) -> Integers:
        return read_varints(self.raw(field))


def starts_of(sizes: Array) -> Integers:
    """Where each of some runs starts when they are laid end to end, and then where the last one ends."""
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.add.accumulate(sizes, dtype=np.int64, out=starts[1:])
    return starts


def pad(values: Array, sizes: Integers, filler: object) -> Array:
    """Runs that are laid end to end, as the rows of a matrix."""
    width = sizes.max(initial=0)
    if len(values) == width * len(sizes):
        return values.reshape(len(sizes), width)
    rows = np.full((len(sizes), width), filler, values.dtype)
    rows[np.arange(width) < sizes[:, None]] = values
    return rows


def split_text(data: Array, sizes: Integers) -> Array:
    """The strings whose UTF-8 is laid end to end."""
    # NumPy's fixed-width strings would drop a trailing NUL.
    if len(data) and sizes.max() <= _WIDEST_FIXED_TEXT and data.min() > 0 and data.max() < 0x80:
        rows = pad(data, sizes, 0)
        return rows.astype(np.uint32).view(f"U{rows.shape[1]}")[:, 0]
    ends = starts_of(sizes).tolist()
    pieces = map(data.tobytes().__getitem__, map(slice, ends, ends[1:]))
    return np.fromiter(map(bytes.decode, pieces), object, len(sizes))


@dataclass(frozen=True)
class _Piece:
    """Some bytes for each row: `sizes[row]` of them, from `data[starts[row]]` on."""

    data: Array
    starts: Integers
    sizes: Integers


def _spread(starts: Integers, sizes: Integers) -> Array:
    """The position of every byte of these runs."""
    ends = np.cumsum(sizes)
    positions: Array = np.arange(ends[-1])
    positions += np.repeat(starts - ends + sizes, sizes)
    return positions


class Column:
    """A few encoded fields for each of many rows. Adding two puts each row's fields side by side."""

    def __init__(self, pieces: Sequence[_Piece], sizes: Integers) -> None:
        self._pieces, self.sizes = pieces, sizes

    @staticmethod
    def empty(count: int) -> "Column":
        return Column([], np.zeros(count, np.int64))

    @staticmethod
    def of_bytes(data: Array, sizes: Integers) -> "Column":
        return Column([_Piece(data, starts_of(sizes)[:-1], sizes)], sizes)

    @staticmethod
    def of_rows(rows: Array) -> "Column":
        """The memory of each row of a matrix."""
        data = np.ascontiguousarray(rows).view(np.uint8)
        return Column.of_bytes(data.reshape(-1), np.full(len(data), data.shape[1]))

    @staticmethod
    def constant(data: bytes, count: int) -> "Column":
        sizes = np.full(count, len(data))
        return Column([_Piece(np.frombuffer(data, np.uint8), np.zeros(count, np.int64), sizes)], sizes)

    @staticmethod
    def integers(number: int, values: Array) -> "Column":
        return Column._tagged(_tag(number, VARINT), _varints(values, _INT64_BYTES))

    @staticmethod
    def doubles(number: int, values: Array) -> "Column":
        return Column._tagged(_tag(number, FIXED64), values.astype("<f8").reshape(-1, 1).view(np.uint8))

    @staticmethod
    def _tagged(tag: int, rows: Array) -> "Column":
        return Column.of_rows(np.column_stack([np.full(len(rows), tag, np.uint8), rows]))

    def __add__(self, other: "Column") -> "Column":
        return Column([*self._pieces, *other._pieces], self.sizes + other.sizes)

    def as_field(self, number: int) -> "Column":
        """Each row as the content of a string, a message or a packed array."""
        width = max(1, -(-int(self.sizes.max(initial=0)).bit_length() // 7))
        return Column._tagged(_tag(number, DELIMITED), _varints(self.sizes, width)) + self

    def where(self, kept: Mask) -> "Column":
        """Leaves the other rows empty."""
        if kept.all():
            return self
        return Column([_Piece(one.data, one.starts, one.sizes * kept) for one in self._pieces], self.sizes * kept)

    def encode(self, rows: slice) -> bytes:
        """At least one row, one after another."""
        places = starts_of(self.sizes[rows])
        encoded, places = np.empty(places[-1], np.uint8), places[:-1]
        for piece in self._pieces:
            sizes = piece.sizes[rows]
            encoded[_spread(places, sizes)] = piece.data[_spread(piece.starts[rows], sizes)]
            places += sizes
        return encoded.tobytes()
