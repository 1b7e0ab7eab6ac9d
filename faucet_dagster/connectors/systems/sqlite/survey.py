"""Finds the type of a column from what is declared and what is stored, since in SQLite the two may differ."""

import re
import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from faucet_dagster.connectors.systems.sqlite.types import affinity, spelt_type
from faucet_dagster.connectors.tables.reader import decimal_for, parsed
from faucet_dagster.connectors.tables.texts import as_json, json_text
from faucet_dagster.core.batch import CameAs
from faucet_dagster.core.names import quoted
from faucet_dagster.core.types import JSON, kind
from faucet_dagster.core.values import json_text as json_texts
from faucet_dagster.core.values.numbers import digit_counts, written_out

_BY_CLASS = {"integer": pa.int64(), "real": pa.float64(), "text": pa.string(), "blob": pa.binary()}
_AT_ONCE = 500
_WHOLE_IN_A_FLOAT = 2**53


@dataclass(frozen=True)
class Decoder:
    """Decodes a column. `came` makes an array of the driver's values: in the field's type, or as text to parse."""

    field: pa.Field
    came: Callable[[Sequence[Any]], pa.Array]

    def typed(self, came: pa.Array) -> pa.Array:
        return came if came.type == self.field.type else parsed(came, self.field.type)


class Survey:
    """`source` is a table or a view, and `wheres` choose the rows that will be read."""

    def __init__(self, connection: sqlite3.Connection, source: str, wheres: Sequence[str], floor: object) -> None:
        self._connection = connection
        self._source = source
        self._wheres = wheres
        self._floor = {"floor": floor}

    def decoders(self, declared: dict[str, str]) -> list[Decoder]:
        """A column with no declared type is judged by all its rows, so that each increment agrees on it."""
        classes = self._classes([name for name in declared if declared[name]], self._wheres)
        classes |= self._classes([name for name in declared if not declared[name]], ["1"])
        return [self._decoder(name, declared[name].upper(), classes[name]) for name in declared]

    def _decoder(self, name: str, declared: str, classes: set[str]) -> Decoder:
        def decoder(arrow_type: pa.DataType, came: Callable[[Sequence[Any]], pa.Array] | None = None) -> Decoder:
            return Decoder(pa.field(name, arrow_type), came or (lambda values: pa.array(values, arrow_type)))

        if declared in ("JSON", "JSON_TEXT") or (declared == "JSONB" and "blob" not in classes):
            return decoder(JSON, _documents)
        if (spelt := spelt_type(declared)) and classes <= {"text"}:
            return decoder(spelt, _texts)
        if declared.startswith("BOOL") and classes <= {"integer"} and not self._any(name, "{} NOT IN (0, 1)"):
            return decoder(pa.bool_(), lambda values: pa.array(values, pa.int8()).cast(pa.bool_()))
        if declared.startswith("BOOL") and classes != {"text"}:
            return decoder(JSON, lambda values: as_json(bool(each) if each in (0, 1) else each for each in values))
        if re.search("DATE|TIME", declared) and classes <= {"text"} and affinity(declared) == "numeric":
            return Decoder(CameAs.TEXT.field(name), _texts)
        if classes <= {"integer", "real"} and (number := self._number(name, declared, classes)):
            return decoder(number, _numerals if kind(number) == "decimal" else None)
        if not classes:
            return decoder(_BY_CLASS.get(affinity(declared), pa.null()) if declared else pa.null())
        only, *others = classes
        is_as_declared = affinity(declared) in (only, "blob") or (affinity(declared) == "numeric" and only != "text")
        is_odd_text = only == "text" and affinity(declared) == "numeric" and not _is_a_number(declared)
        return decoder(_BY_CLASS[only]) if not others and (is_as_declared or is_odd_text) else decoder(JSON, as_json)

    def _number(self, name: str, declared: str, classes: set[str]) -> pa.DataType | None:
        """SQLite stores 2.0 as 2 in a numeric column, so there it is no sign of an integer."""
        size = re.fullmatch(r"(?:DEC|DECIMAL|NUMERIC|NUMBER) *\( *\d+ *(?:, *(\d+) *)?\)", declared)
        if size or (affinity(declared) == "integer" and "real" in classes):
            return self._decimal(name, int(size[1] or 0) if size else 0)
        if _is_a_number(declared) or len(classes) > 1:
            too_large = f"typeof({{0}}) = 'integer' AND {{0}} NOT BETWEEN -{_WHOLE_IN_A_FLOAT} AND {_WHOLE_IN_A_FLOAT}"
            return self._decimal(name, 0) if self._any(name, too_large) else pa.float64()
        return None

    def _decimal(self, name: str, scale: int) -> pa.DataType | None:
        whole = 19
        for where in self._wheres:
            query = f"SELECT {quoted(name)} FROM {self._source} WHERE ({where}) AND typeof({quoted(name)}) = 'real'"
            rows = self._connection.execute(query, self._floor)
            while values := [value for (value,) in rows.fetchmany(50_000)]:
                if not all(abs(value) < 1e76 and (value == 0 or abs(value) > 1e-76) for value in values):
                    return None
                before, after = digit_counts(_numerals(values))
                whole, scale = max(whole, int(before.max())), max(scale, int(after.max()))
        found = decimal_for(whole, scale)
        return None if found == JSON else found

    def _any(self, name: str, condition: str) -> bool:
        query = f"SELECT 1 FROM {self._source} WHERE {condition.format(quoted(name))} AND "
        return any(self._connection.execute(f"{query}({where})", self._floor).fetchone() for where in self._wheres)

    def _classes(self, names: Sequence[str], wheres: Sequence[str]) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {name: set() for name in names}
        for start in range(0, len(names), _AT_ONCE):
            some = names[start : start + _AT_ONCE]
            listed = ", ".join(f"group_concat(DISTINCT typeof({quoted(name)}))" for name in some)
            for where in wheres:
                row = self._connection.execute(f"SELECT {listed} FROM {self._source} WHERE {where}", self._floor)
                for name, classes in zip(some, row.fetchone(), strict=True):
                    found[name] |= set((classes or "null").split(",")) - {"null"}
        return found


def _is_a_number(declared: str) -> bool:
    return declared.startswith(("NUMERIC", "NUMBER", "DEC", "MONEY"))


def _texts(values: Sequence[Any]) -> pa.Array:
    return pa.array(values, pa.string())


def _numerals(values: Sequence[Any]) -> pa.Array:
    """A float by the fewest digits that tell it from its neighbours."""
    return written_out(_texts([None if value is None else repr(value) for value in values]))


def _documents(values: Sequence[Any]) -> pa.Array:
    """Text that is no JSON is kept, as a JSON string."""
    texts = [value if value is None or isinstance(value, str) else json_text(value) for value in values]
    _, broken = json_texts.parsed(_texts(texts))
    if broken.true_count:
        texts = [
            json_text(text) if is_broken else text for text, is_broken in zip(texts, broken.to_pylist(), strict=True)
        ]
    return pa.array(texts, JSON)
