"""Finds the keys and values of a column of JSON, at any depth, and the scope that each one stands in."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from typing import TypeVar

import msgspec
import numpy as np
import pyarrow as pa

from faucet_dagster.core import bits
from faucet_dagster.core.bits import Flags, Positions
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.values.arrays import bounds_of, concat, places_by_code, text_bytes
from faucet_dagster.core.values.json_outline import Marks, without_escaped_quotes
from faucet_dagster.core.values.json_text import unquote
from faucet_dagster.core.values.spell import to_json
from faucet_dagster.guardrails.masking.joined_texts import Places
from faucet_dagster.guardrails.masking.pieces import pieces, spliced
from faucet_dagster.guardrails.masking.scope import Scope

_Treatment = TypeVar("_Treatment", bound=Hashable)
_VALUES = msgspec.json.Decoder(list[msgspec.Raw])
_IDLE = 0
MAX_DEPTH = 500


class JsonPlaces:
    """Where the keys and values of JSON texts stand, and what masking does to each.

    `texts` are the values, none null, with no white space, one spelling for a string, and a comma after each.
    So a mark ends each *slot*: a key, a bare value, or the nothing before a bracket. A repeated key has two slots.
    """

    def __init__(self, texts: pa.StringArray, scope: Scope) -> None:
        given = concat(texts, ",")
        _refuse_invalid(given)
        self.texts = _compact(given)
        data = text_bytes(self.texts)
        marks = Marks.of(data.tobytes())
        ends = marks.positions[marks.are(",") & (marks.depths == 0)] + 1
        if marks.depths.max(initial=0) > MAX_DEPTH or not np.array_equal(ends, bounds_of(self.texts)[1:]):
            raise _invalid()
        self._slots = Places(np.append(0, marks.positions[:-1] + 1), marks.positions.copy())
        self._first_bytes, self._is_key = data[self._slots.starts], marks.are(":")
        self._is_object = marks.are("{")
        self._is_bare = (self._slots.ends > self._slots.starts) & ~self._is_key & (self._first_bytes != ord("n"))
        self._scopes = [Scope((), "", {}, (), {}), scope]
        self._scope_of = np.ones(len(marks.positions), np.intp)
        self._descend(marks)

    def secrets(self) -> Iterator[tuple[Scope, Places]]:
        """What is masked whole. Where a rule expects an object and finds a bare value, that may be the very thing."""
        has_mask, names_keys = self._where(lambda scope: scope.mask), self._where(lambda scope: scope.names_keys)
        chosen = (has_mask & self._is_object) | ((has_mask | names_keys) & self._is_bare)
        return self._grouped(chosen, lambda scope: (scope.field, scope.mask))

    def strings(self) -> Iterator[tuple[Scope, Places]]:
        """The keys and the other strings that detectors read."""
        is_clear = self._is_key | self._where(lambda scope: not (scope.mask or scope.names_keys))
        chosen = (self._first_bytes == ord('"')) & is_clear & self._where(lambda scope: scope.detectors)
        return self._grouped(chosen, lambda scope: tuple(scope.detectors.items()))

    def _descend(self, marks: Marks) -> None:
        """Depth by depth, each slot takes the scope of what holds it, and then that of its key."""
        opens, closes = self._is_object | marks.are("["), marks.are("}") | marks.are("]")
        depths = marks.depths - opens + closes
        outer, *levels = places_by_code(depths, int(depths.max()) + 1)
        for slots in levels:
            holders, last = outer[opens[outer]], closes[slots]
            self._slots.ends[holders] = marks.positions[slots[last]] + 1
            is_hidden = self._is_object[holders] & self._where(lambda scope: scope.mask, holders)
            self._scope_of[slots] = np.where(is_hidden, _IDLE, self._scope_of[holders])[np.cumsum(last) - last]
            keys = slots[self._is_key[slots] & self._where(lambda scope: scope.masks or scope.patterns, slots)]
            self._scope_of[keys + 1] = self._members(keys)
            outer = slots

    def _members(self, keys: Positions) -> Positions:
        """The number of the scope of each key's value. Python sees a key once for each scope that has it."""
        if not len(keys):
            return keys
        spelt = pieces(self.texts, self._slots.at(keys)).dictionary_encode()
        names = unquote(spelt.dictionary).to_pylist()
        pairs = pa.array(self._scope_of[keys] * len(names) + spelt.indices.to_numpy()).dictionary_encode()
        numbers = []
        for holder, name in (divmod(pair, len(names)) for pair in pairs.dictionary.to_pylist()):
            scope = self._scopes[holder].member(names[name], in_schema=False)
            numbers.append(_IDLE if scope.is_idle else len(self._scopes))
            self._scopes += [] if scope.is_idle else [scope]
        return np.array(numbers, np.intp)[np.asarray(pairs.indices, np.intp)]

    def _where(self, test: Callable[[Scope], object], slots: Positions | slice = slice(None)) -> Flags:
        return np.array([bool(test(scope)) for scope in self._scopes]).take(self._scope_of[slots])

    def _grouped(self, chosen: Flags, treatment: Callable[[Scope], _Treatment]) -> Iterator[tuple[Scope, Places]]:
        slots, alike = np.flatnonzero(chosen), defaultdict(list)
        numbers = self._scope_of[slots]
        for number in np.flatnonzero(np.bincount(numbers)).tolist():
            alike[treatment(self._scopes[number])].append(number)
        for own in alike.values():
            yield self._scopes[own[0]], self._slots.at(slots[np.isin(numbers, own)])


def _compact(texts: pa.StringArray) -> pa.StringArray:
    """With no white space between tokens, and no escape that is not needed."""
    data = text_bytes(texts)
    text = data.tobytes()
    quotes = bits.find(without_escaped_quotes(text), b'"')
    spaces = bits.positions(bits.pack(data <= ord(" ")) & ~bits.between(quotes))
    changes = [(Places(spaces, spaces + 1), pa.repeat("", len(spaces)))]
    if b"\\" in text:
        edges = bits.positions(quotes)
        holders = np.searchsorted(edges[1::2], np.flatnonzero(data == ord("\\")))
        escaped = Places(edges[::2], edges[1::2] + 1).at(holders[np.diff(holders, prepend=-1) > 0])
        changes.append((escaped, to_json(unquote(pieces(texts, escaped)))))
    return spliced(texts, changes)


def _refuse_invalid(texts: pa.StringArray) -> None:
    """Raises unless all are JSON. A typed source may call any text so, and no key could then be found."""
    text = b"[" + text_bytes(texts).tobytes() + b"0]"
    # DuckDB and Python write NaN and Infinity.
    if not (_is_json(text) or _is_json(text.replace(b"NaN", b"0").replace(b"Infinity", b"0"))):
        raise _invalid()


def _is_json(text: bytes) -> bool:
    try:
        _VALUES.decode(text)
    except (msgspec.DecodeError, RecursionError):
        return False
    return True


def _invalid() -> RunError:
    return RunError(
        f"a json column holds text that is not JSON, or that nests over {MAX_DEPTH} levels deep, "
        "so it cannot be masked. Mask the whole column."
    )
