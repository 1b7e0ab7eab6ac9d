"""A check's rule as a condition in a table's own SQL, with the meaning that it has in a pipeline."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

import pyarrow as pa
from sqlglot import ErrorLevel, exp
from sqlglot.errors import SqlglotError

from faucet_dagster.connectors.aggregates.table import ROWS, LiveTable
from faucet_dagster.core.batch import CameAs
from faucet_dagster.core.errors import RunError, missing_column
from faucet_dagster.core.names import FieldPath, fold
from faucet_dagster.core.sql.expression import TABLE
from faucet_dagster.core.sql.parse import parse_expression, parse_tree
from faucet_dagster.core.types import INSTANTS, NUMBERS, kind, type_at
from faucet_dagster.core.values.convert import convert
from faucet_dagster.guardrails.comparison import INSTANT, NUMERAL, TEXTUAL
from faucet_dagster.guardrails.predicates import failing
from faucet_dagster.guardrails.quality.config import Rule
from faucet_dagster.guardrails.quality.stage import find_field
from faucet_dagster.monitors.profile import FINITE

_OPERATORS = {"gt": ">", "gte": ">=", "lt": "<", "lte": "<=", "min_length": ">=", "max_length": "<="}
_LONGEST_AGE = timedelta(days=100_000)


class BeyondDialectError(RunError):
    """The table's own SQL cannot say it."""

    def __init__(self) -> None:
        super().__init__("this database's SQL has no way to say it.")


@dataclass(frozen=True)
class CheckedField:
    """A column, or a field of a struct column."""

    table: LiveTable
    path: FieldPath
    type: pa.DataType

    @classmethod
    def named(cls, table: LiveTable, name: str) -> "CheckedField":
        path = find_field(name, dict(zip(table.schema.names, table.schema.types, strict=True)))
        return cls(table, path, type_at(table.schema.field(path[0]).type, path[1:]))

    @property
    def sql(self) -> str:
        return self.table.column(*self.path)

    @property
    def text(self) -> str:
        return self.table.dialect.as_text.format(self.sql)

    @property
    def comparable(self) -> str:
        """SQL that is equal only for equal values, whatever the column's collation."""
        return self.text if kind(self.type) in TEXTUAL else self.sql

    def holds(self, rule: Rule, now: datetime) -> str:
        """SQL that is true for a good row. For a bad one it may be null."""
        failing(rule.name, rule.argument, self.type)  # It refuses a rule that does not suit the type.
        if rule.name == "not_null" or (kind(self.type) == "null" and rule.name == "not_empty"):
            return f"{self.sql} IS NOT NULL"
        if rule.name == "not_empty":
            return self._not_empty()
        return f"{self.sql} IS NULL" + ("" if kind(self.type) == "null" else f" OR {self._test(rule, now)}")

    def _test(self, rule: Rule, now: datetime) -> str:
        match rule.name:
            case "eq" | "in" | "ne" | "not_in":
                among = self._among([rule.argument] if rule.name in ("eq", "ne") else rule.argument)
                return among if rule.name in ("eq", "in") else f"NOT ({among})"
            case "min_length" | "max_length":
                return f"{self._length()} {_OPERATORS[rule.name]} {min(rule.argument, 2**62)}"
            case "matches":
                return _supported(self.table.dialect.matches).format(
                    self.text, self.table.dialect.literal(rule.argument)
                )
            case "not_future" | "within":
                moment = now - min(rule.argument or timedelta(0), _LONGEST_AGE)
                bound = moment.date() if kind(self.type) == "date" else moment
                return f"{self._instant()} {'>=' if rule.name == 'within' else '<='} {self._moment(bound)}"
        return self._ordered(_OPERATORS[rule.name], rule.argument)

    def _not_empty(self) -> str:
        if kind(self.type) in TEXTUAL:
            bare = self.text
            for space in "\t\n\r\u00a0":
                bare = f"REPLACE({bare}, {self.table.dialect.literal(space)}, '')"
            return f"{self.table.dialect.length.format(f'TRIM({bare})')} > 0"
        return f"{self._length()} > 0" if kind(self.type) in ("list", "binary") else f"{self.sql} IS NOT NULL"

    def _length(self) -> str:
        if kind(self.type) == "list":
            return _supported(self.table.dialect.list_length).format(self.sql)
        if kind(self.type) == "binary":
            return self.table.dialect.byte_length.format(self.sql)
        return self.table.dialect.length.format(self.text)

    def _ordered(self, operator: str, bound: str) -> str:
        """In a column of text, numbers and times compare as such, and a word fails."""
        dialect, name = self.table.dialect, kind(self.type)
        if name in (*NUMBERS, *TEXTUAL) and NUMERAL.fullmatch(bound):
            number = (_supported(dialect.text_as_float) if name in TEXTUAL else dialect.as_number).format(self.sql)
            is_a_number = f" AND {FINITE.format(number)}" if name not in ("integer", "decimal") else ""
            return f"{number} {operator} {bound}{is_a_number}"
        if name in (*INSTANTS, *TEXTUAL) and (moment := _as_moment(bound)):
            if name == "date" and moment.time() != time():
                operator = {">=": ">", "<": "<="}.get(operator, operator)
            return f"{self._instant()} {operator} {self._moment(moment.date() if name == 'date' else moment)}"
        return f"{self.text} {operator} {dialect.literal(bound)}"

    def _among(self, constants: Sequence[str]) -> str:
        """A constant that is no value of the column's type is in no row."""
        dialect, name = self.table.dialect, kind(self.type)
        if name in NUMBERS:
            value, listed = dialect.as_number.format(self.sql), [each for each in constants if NUMERAL.fullmatch(each)]
        elif name in INSTANTS:
            moments = filter(None, map(_as_moment, constants))
            value, listed = self._instant(), [self._moment(each.date() if name == "date" else each) for each in moments]
        elif name == "boolean":
            flags = (_as(each, pa.bool_()) for each in constants)
            value, listed = self.sql, [str(each).upper() for each in flags if each is not None]
        else:
            value, listed = self.text, list(map(dialect.literal, constants))
        return f"{value} IN ({', '.join(listed)})" if listed else "1 = 0"

    def _instant(self) -> str:
        dialect = self.table.dialect
        return (_supported(dialect.text_as_instant) if kind(self.type) in TEXTUAL else dialect.as_instant).format(
            self.sql
        )

    def _moment(self, moment: date) -> str:
        dialect = self.table.dialect
        if not isinstance(moment, datetime):
            return dialect.date.format(moment)
        spelling = dialect.timestamp if kind(self.type) == "timestamp" else dialect.timestamptz
        return spelling.format(moment.astimezone(UTC).replace(tzinfo=None))


def translated(table: LiveTable, sql: str) -> tuple[str, tuple[str, ...]]:
    """A user's condition, which is in DuckDB's SQL, in the table's own. With it come the columns that it reads."""
    names = table.schema.names
    reads = tuple(dict.fromkeys(read.path[0] for read in parse_expression(sql).resolve(names)))
    for name in reads:
        if name not in names:
            raise missing_column(name, names)
    spelling = {fold(name): name for name in reads}

    def qualified(node: exp.Expr) -> exp.Expr:
        if not isinstance(node, exp.Column):
            return node
        path = [part.name for part in node.parts]
        path = path[1:] if len(path) > 1 and fold(path[0]) == TABLE and fold(path[1]) in spelling else path
        if fold(path[0]) not in spelling:
            return node
        column = exp.column(exp.to_identifier(spelling[fold(path[0])], quoted=True), ROWS)
        return (
            exp.Dot.build([column, *(exp.to_identifier(key, quoted=True) for key in path[1:])]) if path[1:] else column
        )

    try:
        tree = parse_tree(sql, exp.Condition).transform(qualified)
        return (
            f"({tree.sql(_supported(table.dialect.sqlglot), comments=False, unsupported_level=ErrorLevel.RAISE)})",
            reads,
        )
    except SqlglotError:
        raise BeyondDialectError from None


def _supported(template: str | None) -> str:
    if template is None:
        raise BeyondDialectError
    return template


def _as_moment(constant: str) -> datetime | None:
    moment: datetime | None = _as(constant, INSTANT)
    return moment


def _as(constant: str, arrow_type: pa.DataType) -> Any:
    return convert(pa.array([constant]), CameAs.TEXT, arrow_type, declared=True).values[0].as_py()
