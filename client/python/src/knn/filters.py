"""Builds filters: `(column("island") == "Dream") & ~(attribute("year") < 2008)`."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from knn import v1

Value = str | int | float | bool | np.generic


def _attribute(given: Value) -> v1.Attribute:
    value = given.item() if isinstance(given, np.number | np.bool_) else given
    match value:
        case bool():
            return v1.Attribute(boolean=value)
        case int():
            return v1.Attribute(integer=value)
        case float():
            return v1.Attribute(number=value)
        case str():
            return v1.Attribute(text=value)
    raise TypeError(f"a filter compares with text, a number or a boolean, not with {given!r}")


@dataclass(frozen=True)
class Condition:
    """Which points a call applies to. Combine conditions with `&`, `|` and `~`."""

    message: v1.Filter

    def _join(self, other: "Condition", kind: str) -> "Condition":
        if not isinstance(other, Condition):
            raise TypeError(f"a condition cannot be joined with {other!r}: put each comparison in parentheses")
        joined = v1.Filter()
        # A chain becomes one list, as the API limits depth.
        for side in self.message, other.message:
            getattr(joined, kind).filters.extend(getattr(side, kind).filters if side.HasField(kind) else [side])
        return Condition(joined)

    def __and__(self, other: "Condition") -> "Condition":
        return self._join(other, "all_of")

    def __or__(self, other: "Condition") -> "Condition":
        return self._join(other, "any_of")

    def __invert__(self) -> "Condition":
        return Condition(v1.Filter(negate=self.message))

    def __bool__(self) -> NoReturn:
        raise TypeError("a condition has no truth value: use &, | and ~ for and, or and not, and between() for a range")


class Subject:
    """What a condition tests. A test of a missing value is false, so `!=`, which negates one, is true of it."""

    def __init__(self, **field: Any) -> None:
        self._field = field

    def _test(self, **test: Any) -> Condition:
        return Condition(v1.Filter(**self._field, **test))

    def _range(self, **ends: Value) -> Condition:
        return self._test(range={end: _attribute(value) for end, value in ends.items()})

    def __eq__(self, value: Value) -> Condition:  # type: ignore[override]
        return self._test(equals=_attribute(value))

    def __ne__(self, value: Value) -> Condition:  # type: ignore[override]
        return ~(self == value)

    def __lt__(self, value: Value) -> Condition:
        return self._range(lt=value)

    def __le__(self, value: Value) -> Condition:
        return self._range(lte=value)

    def __gt__(self, value: Value) -> Condition:
        return self._range(gt=value)

    def __ge__(self, value: Value) -> Condition:
        return self._range(gte=value)

    def between(self, low: Value, high: Value) -> Condition:
        """Both ends are included."""
        return self._range(gte=low, lte=high)

    def isin(self, values: Iterable[Value]) -> Condition:
        if isinstance(values, str):
            raise TypeError(f"isin takes several values, not the text {values!r}")
        return self._test(one_of={"values": map(_attribute, values)})


def attribute(name: str) -> Subject:
    return Subject(attribute=name)


def column(name: str) -> Subject:
    """The raw value in a column of a table."""
    return Subject(column=name)


def label() -> Subject:
    return Subject(label=True)
