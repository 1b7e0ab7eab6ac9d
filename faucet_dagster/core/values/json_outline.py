"""Finds where the parts of JSON values start and end, in many values at once and without parsing them."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from faucet_dagster.core import bits
from faucet_dagster.core.bits import Flags, Positions
from faucet_dagster.core.values.arrays import between, bounds_of, text_bytes

_STEPS = np.zeros(256, np.int8)
_STEPS[list(b"[{")] = 1
_STEPS[list(b"]}")] = -1
_CURLS = ord("{") - ord("[")


def without_escaped_quotes(text: bytes) -> bytes:
    """A text of the same length, in which every quote opens or closes a string."""
    return text.replace(b"\\\\", b"__").replace(b'\\"', b"__") if b"\\" in text else text


@dataclass(frozen=True, repr=False)
class Marks:
    """The brackets, commas and colons outside strings, each with how many brackets are open just after it."""

    positions: Positions
    signs: NDArray[np.uint8]
    depths: NDArray[np.int32]

    @classmethod
    def of(cls, text: bytes) -> "Marks":
        """`text` starts outside a string, and may stop anywhere."""
        text = without_escaped_quotes(text)
        data = np.frombuffer(text, np.uint8)
        curled = data | _CURLS
        brackets = bits.pack(curled == ord("{")) | bits.pack(curled == ord("}"))
        marks = brackets | bits.find(text, b",") | bits.find(text, b":")
        positions = bits.positions(marks & ~bits.between(bits.find(text, b'"')))
        signs = data.take(positions)
        return cls(positions, signs, np.cumsum(_STEPS.take(signs), dtype=np.int32))

    def are(self, sign: str) -> Flags:
        return np.asarray(self.signs == ord(sign))

    def at(self, places: Positions) -> "Marks":
        return Marks(self.positions[places], self.signs[places], self.depths[places])


@dataclass(frozen=True, repr=False)
class Spans:
    """Pieces of a text, in order, each with the row that holds it. They keep the white space around them."""

    text: pa.Buffer
    rows: Positions
    starts: Positions
    ends: Positions

    def at(self, places: Positions) -> "Spans":
        return replace(self, rows=self.rows[places], starts=self.starts[places], ends=self.ends[places])

    def texts(self) -> pa.StringArray:
        return between(self.text, self.starts, self.ends)


class Outline:
    """The structure of a column of valid JSON objects, or of valid JSON arrays, with no null among them."""

    def __init__(self, texts: pa.StringArray) -> None:
        data, bounds = text_bytes(texts), bounds_of(texts)
        self._text = pa.py_buffer(data)
        self._ends = bounds[1:] - bounds[0]
        self._marks = Marks.of(data.tobytes())

    def members(self) -> tuple[Spans, Spans]:
        """The keys of the objects, and their values."""
        own = self._outermost()
        colons = np.flatnonzero(own.are(":"))
        rows = np.cumsum(own.are("}"), dtype=np.intp)[colons]
        return self._after(own, colons - 1, rows), self._after(own, colons, rows)

    def elements(self) -> Spans:
        """The elements of the arrays. An empty array gives one, which is blank."""
        own = self._outermost()
        before = np.flatnonzero(~own.are("]"))
        return self._after(own, before, np.cumsum(own.are("]"), dtype=np.intp)[before])

    def inner_keys(self) -> tuple[Spans, Positions]:
        """The keys of all the objects inside, and for each a number that only those of its object share."""
        marks = self._marks
        is_colon = marks.are(":")
        places = np.flatnonzero((is_colon | marks.are("{")) & (marks.depths > 1))
        # Among the marks of one depth, an object's colons follow its brace.
        by_depth = np.argsort(marks.depths[places], kind="stable")
        objects = np.empty(len(places), np.intp)
        objects[by_depth] = np.cumsum(~is_colon[places[by_depth]])
        colons = places[is_colon[places]]
        return self._after(marks, colons - 1, self._rows_of(colons)), objects[is_colon[places]]

    def deeper_than(self, depth: int) -> Positions:
        """The rows that nest more deeply, some more than once."""
        return self._rows_of(np.flatnonzero(self._marks.depths > depth))

    def _outermost(self) -> Marks:
        marks = self._marks
        if marks.depths.max(initial=0) <= 1:
            return marks
        return marks.at(np.flatnonzero(marks.depths + (marks.are("}") | marks.are("]")) == 1))

    def _after(self, marks: Marks, places: Positions, rows: Positions) -> Spans:
        """What stands between each of those marks and the next."""
        return Spans(self._text, rows, marks.positions[places] + 1, marks.positions[places + 1])

    def _rows_of(self, places: Positions) -> Positions:
        return np.searchsorted(self._ends, self._marks.positions[places], "right")
