"""What a query gives: its columns and its rows, each with the stored columns that decide it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from faucet_dagster.core.lineage import Dataset
from faucet_dagster.core.names import fold
from faucet_dagster.lineage.evidence import Flow
from faucet_dagster.lineage.sql.parsing import shortened

_VALUES = (Flow.IDENTITY, Flow.TRANSFORMATION, Flow.AGGREGATION, Flow.CONDITION)
_DISTANCE = dict.fromkeys(Flow, len(_VALUES)) | {flow: n for n, flow in enumerate(_VALUES)}
_TELLING = _DISTANCE | {Flow.AGGREGATION: 0, Flow.IDENTITY: 2}


class Use(NamedTuple):
    """One that is not `is_certain` is counted to be safe, where the SQL has several readings."""

    flow: Flow
    expression: str = ""
    is_certain: bool = True


Origin = tuple[Dataset, str | None]
"""A stored column, or with None, which rows a table has."""
Uses = Mapping[Origin, Use]
AS_IT_IS = Use(Flow.IDENTITY)
ORDER = "\0"
"""In place of a column: the order of a table's rows, which another statement may have sorted."""


def further(outer: Flow, inner: Flow) -> Flow:
    """Of two steps in a row, the one that leaves less of the value."""
    return outer if _DISTANCE[outer] >= _DISTANCE[inner] else inner


def through(uses: Uses, flow: Flow, expression: str = "") -> Uses:
    """After one more step. The expressions read from the last step to the first."""
    if flow is Flow.IDENTITY and not expression:
        return uses
    return {
        origin: Use(further(flow, use.flow), _chained(expression, use.expression) if origin[1] else "", use.is_certain)
        for origin, use in uses.items()
    }


def merged(many: Iterable[Uses]) -> Uses:
    """Of two uses of one column, the one that tells more of its value is kept."""
    others = iter(many)
    result = dict(next(others, {}))
    for uses in others:
        for origin, use in uses.items():
            if (known := result.get(origin)) is None or _TELLING[use.flow] < _TELLING[known.flow]:
                result[origin] = use
    return result


def one_of(readings: Iterable[Uses]) -> Uses:
    """For a value that is made from one of these, where it is not known which."""
    readings = list(readings)
    uses = merged(readings)
    return {
        origin: use if all(origin in each for each in readings) else use._replace(is_certain=False)
        for origin, use in uses.items()
    }


def _chained(last: str, earlier: str) -> str:
    return shortened(f"{last} ← {earlier}") if last and earlier else last or earlier


@dataclass(frozen=True, eq=False)
class Output:
    name: str
    uses: Uses
    type: str = ""


@dataclass(frozen=True)
class Rest:
    """The columns that are not listed: those of a `table`, or such as the fields of a struct, made from `uses`.

    If it `is_listed`, there should be none, and it only tells where a missing column was looked for.
    """

    table: Dataset | None
    uses: Uses = field(default_factory=dict)
    is_listed: bool = False
    without: frozenset[str] = frozenset()

    def column(self, name: str) -> Uses:
        return self.uses if self.table is None else {(self.table, name): AS_IT_IS}

    def hiding(self, names: Iterable[str]) -> "Rest":
        return replace(self, without=self.without.union(map(fold, names)))


@dataclass(frozen=True)
class Relation:
    """`order` is what sorted it, which decides nothing until something takes its first rows."""

    columns: tuple[Output, ...] = ()
    rows: Uses = field(default_factory=dict)
    rests: tuple[Rest, ...] = ()
    order: Uses = field(default_factory=dict)

    @classmethod
    def of_table(cls, table: Dataset, columns: tuple[str, ...] | None) -> "Relation":
        outputs = tuple(Output(name, {(table, name): AS_IT_IS}) for name in columns or ())
        rests = (Rest(table, is_listed=columns is not None),)
        return cls(outputs, {(table, None): Use(Flow.FILTER)}, rests, {(table, ORDER): Use(Flow.SORT)})

    @property
    def unlisted(self) -> list[Rest]:
        return [rest for rest in self.rests if not rest.is_listed]

    def named(self, name: str) -> list[Output]:
        return self._by_name.get(fold(name), [])

    def deciding(self, *more: Uses) -> "Relation":
        """With more that decides its rows."""
        return replace(self, rows=merged((self.rows, *more)))

    def beside(self, other: "Relation") -> "Relation":
        rows, order = merged((self.rows, other.rows)), merged((self.order, other.order))
        return Relation(self.columns + other.columns, rows, self.rests + other.rests, order)

    def with_unique_names(self) -> "Relation":
        """A second `id` is `id_1`, as in DuckDB. Where only case tells them apart, the first stands for both."""
        if len(self._by_name) == len(self.columns):
            return self
        columns: dict[str, Output] = {}
        for column in self.columns:
            name, count = column.name, 0
            while fold(name) in columns:
                count += 1
                name = f"{column.name}_{count}"
            alike = (other.uses for other in self.named(name) if other.name != name)
            columns[fold(name)] = replace(column, name=name, uses=one_of((column.uses, *alike)))
        return replace(self, columns=tuple(columns.values()))

    @cached_property
    def _by_name(self) -> dict[str, list[Output]]:
        index: dict[str, list[Output]] = {}
        for column in self.columns:
            index.setdefault(fold(column.name), []).append(column)
        return index
