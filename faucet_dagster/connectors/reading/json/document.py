"""Streams the records out of a JSON document, holding a block or one record at a time."""

import re
from collections.abc import Iterator
from itertools import pairwise

import msgspec
import numpy as np

from faucet_dagster.connectors.reading import limits
from faucet_dagster.connectors.reading.json.records import Records, is_json
from faucet_dagster.connectors.reading.text import count_lines, take
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.names import fold
from faucet_dagster.core.values.json_outline import Marks

_SPACE = re.compile(rb"[ \t\r\n]*")
_KEY = re.compile(rb'("(?:[^"\\]|\\.)*")[ \t\r\n]*:')
_LONGEST_KEY = 1 << 16
_FIRST_WINDOW = 1 << 10


def folded_path(written: str) -> str:
    """A dotted path as it is matched: folded, and without JSONPath's `$` and closing `[*]`."""
    return fold(re.sub(r"^\$(\.|$|(?=\[))|\[\*?\]$", "", written))


class Document:
    """One or more JSON values in a row. Each is a record or an array of records, or holds one at a path."""

    def __init__(self, chunks: Iterator[bytes], name: str) -> None:
        self._chunks = chunks
        self._name = name
        self._buffer = b""
        self._position = 0
        self._line = 1

    def records(self, path: str) -> Iterator[Records]:
        while mark := self._next_mark():
            yield from self._objects() if mark == b"{" and not path else self._follow(path)

    def _follow(self, path: str) -> Iterator[Records]:
        """A key may itself hold dots, so each is tried against the start of the path."""
        mark = self._next_mark()
        if not path and mark == b"[":
            yield from self._array()
        elif not path and mark == b"{":
            yield self._take([self._value_length()], gap=0)
        elif path and mark == b"{":
            found = False
            for key in self._keys():
                if key != path and not path.startswith(f"{key}."):
                    self._skip_value()
                elif found:
                    raise self._failure("a key on `records_path` comes twice. Remove one.")
                else:
                    found = True
                    yield from self._follow(path[len(key) + 1 :])
            if not found:
                raise self._failure("the object that ends here has nothing at `records_path`. Check the path.")
        else:
            wanted = "an object with the keys of `records_path`" if path else "an object or an array of objects"
            raise self._failure(f"expected {wanted}. Check the file and `records_path`.")

    def _objects(self) -> Iterator[Records]:
        """Objects that follow each other with only white space between them."""
        window = _FIRST_WINDOW
        while self._next_mark() == b"{":
            text, marks = self._look_ahead(window)
            ends = marks.positions[marks.depths <= 0].tolist()
            whole = []
            for start, end in pairwise([-1, *ends]):
                if not text[start + 1 : end].lstrip().startswith(b"{"):
                    break
                whole.append(end + 1)
            if whole:
                yield self._take(whole, gap=0)
            window = min(4 * window, limits.BLOCK_BYTES) if whole else self._widen(window, text)

    def _array(self) -> Iterator[Records]:
        self._advance(1)
        window = _FIRST_WINDOW
        while self._next_mark() != b"]":
            text, marks = self._look_ahead(window)
            ends = _item_ends(marks)
            if not ends:
                window = self._widen(window, text)
                continue
            if text[ends[-1]] == ord("}"):
                raise self._failure("the brackets of the array do not match, here or below. Correct the JSON.")
            if len(ends) > 1 and text[ends[-1]] == ord("]") and not text[ends[-2] + 1 : ends[-1]].strip():
                ends.pop()  # A comma after the last record leaves no doubt.
            yield self._take(ends, gap=1)
            self._advance(int(text[ends[-1]] == ord(",")))
            window = min(4 * window, limits.BLOCK_BYTES)
        self._advance(1)

    def _keys(self) -> Iterator[str]:
        """The folded keys of the object that starts here. The caller moves past each key's value."""
        self._advance(1)
        while self._next_mark() != b"}":
            self._fill(_LONGEST_KEY)
            match = _KEY.match(self._buffer, self._position, self._position + _LONGEST_KEY)
            try:
                key = msgspec.json.decode(match[1] if match else b"", type=str)
            except (msgspec.DecodeError, UnicodeError):
                raise self._invalid() from None
            self._advance(len(match[0]) if match else 0)
            yield fold(key)
            if self._next_mark() not in (b",", b"}"):
                raise self._invalid()
            self._advance(int(self._next_mark() == b","))
        self._advance(1)

    def _skip_value(self) -> None:
        """Moves past a member's value. It is checked all the same, as a broken one could have taken in records."""
        length = self._value_length()
        if not is_json(self._buffer[self._position : self._position + length]):
            raise self._invalid()
        self._advance(length)

    def _value_length(self) -> int:
        window = _FIRST_WINDOW
        while True:
            text, marks = self._look_ahead(window)
            if ends := _item_ends(marks):
                return ends[0]
            window = self._widen(window, text)

    def _take(self, ends: list[int], *, gap: int) -> Records:
        """The records up to each of the ends, with `gap` bytes between them."""
        text = self._buffer[self._position : self._position + ends[-1]]
        records = Records([text[start + gap : end] for start, end in pairwise([-gap, *ends])], self._line)
        self._advance(len(text))
        return records

    def _look_ahead(self, size: int) -> tuple[bytes, Marks]:
        self._fill(size)
        text = self._buffer[self._position : self._position + size]
        return text, Marks.of(text)

    def _widen(self, window: int, text: bytes) -> int:
        if len(text) < window:
            raise self._failure(
                "the file ends before the JSON does. It is truncated, or a quote or bracket is missing."
            )
        limits.check_record(window, f"{self._name}, line {self._line}", "Check `records_path`.")
        return min(2 * window, limits.RECORD_BYTES + 1)

    def _next_mark(self) -> bytes:
        """The next byte that is not white space, or none at the end."""
        while True:
            self._fill(2)
            space = _SPACE.match(self._buffer, self._position)
            length = len(space[0]) if space else 0
            if not length:
                return self._buffer[self._position : self._position + 1]
            self._advance(length)

    def _fill(self, size: int) -> None:
        if len(self._buffer) - self._position < size and (more := take(self._chunks, size)):
            self._buffer, self._position = self._buffer[self._position :] + more, 0

    def _advance(self, length: int) -> None:
        self._fill(length + 1)
        start, self._position = self._position, self._position + length
        splits_line_end = length > 0 and self._buffer[self._position - 1 : self._position + 1] == b"\r\n"
        self._line += count_lines(self._buffer[start : self._position]) - splits_line_end

    def _invalid(self) -> RunError:
        return self._failure("this is not valid JSON. Correct it, or get a whole copy of the file.")

    def _failure(self, message: str) -> RunError:
        return RunError(f"{self._name}, line {self._line}: {message}")


def _item_ends(marks: Marks) -> list[int]:
    """Inside an array or object: the commas between its items, then its closing bracket if that is in sight."""
    closing = np.flatnonzero(marks.depths < 0)[:1]
    commas = np.flatnonzero(marks.are(",") & (marks.depths == 0))
    inside = commas[commas < closing[0]] if len(closing) else commas
    return [*marks.positions[inside].tolist(), *marks.positions[closing].tolist()]
