"""Reads one field of many small messages at once. Python runs for each field of one, not for each message."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from knn._wire import DELIMITED, FIXED32, FIXED64, Array, Integers, Mask, starts_of

_WORD = 8
_LOW_BYTES = np.array([256**count - 1 for count in range(_WORD + 1)], np.uint64)


@cache
def shallow(descriptor: Any) -> Any:
    """A class that parses as this message does, but leaves the messages inside it as bytes."""
    file = FileDescriptorProto(name="shallow.proto", syntax="proto3")
    descriptor.CopyToProto(file.message_type.add())
    for field in file.message_type[0].field:
        if field.type == field.TYPE_MESSAGE:
            field.type = field.TYPE_BYTES
            field.ClearField("type_name")
    return GetMessageClass(
        DescriptorPool().AddSerializedFile(file.SerializeToString()).message_types_by_name[descriptor.name]
    )


def _varints_at(data: Array, starts: Integers) -> tuple[Integers, Integers]:
    """Their values, and where they end."""
    values, ends = data[starts].astype(np.int64), starts + 1
    longer, shift = np.flatnonzero(values >= 0x80), 7
    values &= 0x7F
    while len(longer):
        more = data[ends[longer]].astype(np.int64)
        values[longer] |= (more & 0x7F) << shift
        ends[longer] += 1
        longer, shift = longer[more >= 0x80], shift + 7
    return values, ends


@dataclass(frozen=True, eq=False)
class Spans:
    """Messages of one kind, or the values of one field, as ranges of a buffer. An absent one ends at 0."""

    _buffer: bytes
    _starts: Integers
    _ends: Integers
    _kind: Any

    @staticmethod
    def of(kind: type[Message], messages: Sequence[bytes]) -> "Spans":
        bounds = starts_of(np.fromiter(map(len, messages), np.int64, len(messages)))
        # A whole word can be read at any place.
        return Spans(b"".join([*messages, bytes(_WORD)]), bounds[:-1], bounds[1:], kind.DESCRIPTOR)

    @cached_property
    def _fields(self) -> list[tuple[Integers, Integers, Integers, Integers]]:
        """For the first field of each message, then for the second and so on: message, number, start and end."""
        data, steps = np.frombuffer(self._buffer, np.uint8), []
        owners = np.flatnonzero(self.sizes)
        places, limits = self._starts[owners], self._ends[owners]
        while len(owners):
            tags, starts = _varints_at(data, places)
            types = tags & 7
            is_fixed = (types == FIXED64) | (types == FIXED32)
            lengths, places = _varints_at(data, np.where(is_fixed, -1, starts))
            places = np.where(is_fixed, starts + np.where(types == FIXED64, 8, 4), places)
            starts = np.where(types == DELIMITED, places, starts)
            places += np.where(types == DELIMITED, lengths, 0)
            steps.append((owners, tags >> 3, starts, places))
            if not (goes_on := places < limits).all():
                owners, places, limits = owners[goes_on], places[goes_on], limits[goes_on]
        return steps

    def every(self, name: str) -> tuple[Integers, "Spans"]:
        """Each value of a field, in no set order, and which message has it."""
        field, none = self._kind.fields_by_name[name], np.empty(0, np.int64)
        found = [(none, none, none)]
        for owners, numbers, starts, ends in self._fields:
            if (kept := numbers == field.number).any():
                found.append((owners[kept], starts[kept], ends[kept]))
        owners, starts, ends = map(np.concatenate, zip(*found, strict=True))
        return owners, Spans(self._buffer, starts, ends, field.message_type)

    def __getitem__(self, name: str) -> "Spans":
        """Of each message, a field that is single or packed."""
        owners, values = self.every(name)
        starts, ends = np.zeros((2, len(self)), np.int64)
        starts[owners], ends[owners] = values._starts, values._ends
        return Spans(self._buffer, starts, ends, values._kind)

    def __len__(self) -> int:
        return len(self._starts)

    def where(self, kept: Array | slice) -> "Spans":
        return Spans(self._buffer, self._starts[kept], self._ends[kept], self._kind)

    @property
    def present(self) -> Mask:
        return self._ends > 0

    @property
    def sizes(self) -> Integers:
        return self._ends - self._starts

    def _words(self, places: Integers) -> Array:
        words: Array = np.ndarray((len(self._buffer) - _WORD + 1,), "<u8", self._buffer, strides=(1,))[places]
        return words

    def doubles(self, default: float) -> Array:
        return np.where(self.present, self._words(self._starts).view("<f8"), default)

    def integers(self) -> Integers:
        return _varints_at(np.frombuffer(self._buffer, np.uint8), np.where(self.present, self._starts, -1))[0]

    def pieces(self) -> Iterator[bytes]:
        return map(self._buffer.__getitem__, map(slice, self._starts.tolist(), self._ends.tolist()))

    def joined(self, dtype: str = "u1") -> Array:
        return np.frombuffer(bytearray().join(self.pieces()), dtype)

    def texts(self) -> Array:
        return np.fromiter(map(bytes.decode, self.pieces()), object, len(self))

    def coded(self) -> tuple[Integers, Array]:
        """Short texts that repeat: the distinct ones, after each span's place among them."""
        codes = sizes = self.sizes
        for offset in range(0, sizes.max(initial=0), _WORD):
            words = self._words(np.minimum(self._starts + offset, self._ends))
            words &= _LOW_BYTES[np.clip(sizes - offset, 0, _WORD)]
            codes = pd.factorize(codes * len(self) + pd.factorize(words)[0])[0]
        examples = np.empty(codes.max(initial=-1) + 1, np.int64)
        examples[codes] = np.arange(len(self))
        return codes, self.where(examples).texts()
