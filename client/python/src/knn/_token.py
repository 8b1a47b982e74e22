"""The write token, by which any node of a cluster knows which writes a read must wait for."""

import re
import threading
from collections.abc import Iterable

HEADER = "knn-token"
_MOST_KEYS = 300
_ENTRY = re.compile(r"((?:(?![,=])[!-~])+)=([0-9]{1,20})")


class Token:
    """The greatest number seen for each key. Thread-safe."""

    def __init__(self) -> None:
        self.text = ""
        self._lock = threading.Lock()
        # The most recently raised key is last.
        self._numbers: dict[str, int] = {}

    def add(self, text: str) -> None:
        entries = []
        for entry in text.split(",") if text else ():
            if not (match := _ENTRY.fullmatch(entry)) or int(match[2]) >= 2**64:
                raise ValueError("the write token is not of the form KEY=NUMBER,KEY=NUMBER")
            entries.append((match[1], int(match[2])))
        with self._lock:
            for key, number in entries:
                if number > self._numbers.get(key, -1):
                    self._numbers.pop(key, None)
                    self._numbers[key] = number
            self._numbers = dict(list(self._numbers.items())[-_MOST_KEYS:])
            self.text = ",".join(f"{key}={number}" for key, number in self._numbers.items())

    def add_from(self, trailers: Iterable[tuple[str, str]] | None) -> None:
        for name, value in trailers or ():
            if name == HEADER:
                self.add(value)
