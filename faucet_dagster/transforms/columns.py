"""The columns between two transforms, and the record of how they got there."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from faucet_dagster.core.deferred import pa
from faucet_dagster.core.errors import RunError, missing_column
from faucet_dagster.core.names import FieldPath, dotted, fold
from faucet_dagster.core.sql.expression import Expression
from faucet_dagster.core.types import DeclaredType, kind, struct_path
from faucet_dagster.transforms.steps import Cast, Compute, Copy, Filter, Project, Step
from faucet_dagster.transforms.trace import Origin, Stage, Trace, Traced

if TYPE_CHECKING:
    from faucet_dagster.core.sql.evaluate import BoundSql, SqlSession


@dataclass(frozen=True)
class PlannedColumn:
    """A column that a step will make. A sketch has no `recipe` for what it cannot compute."""

    name: str
    value: Traced
    recipe: Copy | Cast | Compute | None


class Columns:
    """The current columns, which each transform changes in turn.

    With no `session` this only sketches: a name that it has not met is taken for an input, and nothing fails.
    """

    def __init__(self, inputs: Mapping[str, pa.DataType | None], session: SqlSession | None) -> None:
        self._session = session
        self._inputs = {name: Traced.of(Origin(name), arrow_type) for name, arrow_type in inputs.items()}
        self._current = {fold(name): (name, value) for name, value in self._inputs.items()}
        self._values = list(self._inputs.values())
        self._computed_from: list[Traced] = []
        self._filters: list[Origin] = []
        self._asked_for: set[Origin] = set()
        self._clashed: set[Origin] = set()
        self._opened: set[Origin] = set()
        self.steps: list[Step] = []
        self.label = ""
        self.separator: str | None = None
        self._stages: list[Stage] = []
        self.end_stage()

    def end_stage(self) -> None:
        self._stages.append(Stage(dict(self._current.values()), len(self.steps), len(self._computed_from)))

    def trace(self) -> Trace:
        outputs, asked_for = dict(self._current.values()), frozenset(self._asked_for)
        return Trace(
            inputs=self._inputs,
            outputs=outputs,
            values=self._values,
            computed_from=self._computed_from,
            filters=self._filters,
            asked_for=asked_for,
            opened=frozenset(self._opened),
            stages=self._stages,
            displaced=frozenset(self._clashed - asked_for),
            separator=self.separator,
        )

    @property
    def is_sketch(self) -> bool:
        return self._session is None

    def has(self, name: str) -> bool:
        return fold(name) in self._current

    def all(self) -> list[PlannedColumn]:
        return [PlannedColumn(name, value, Copy(name)) for name, value in self._current.values()]

    def get(self, name: str) -> PlannedColumn:
        if not self.has(name):
            if not self.is_sketch:
                raise missing_column(name, (own for own, _ in self._current.values()))
            value = Traced.of(Origin(name), None)
            self._inputs.setdefault(name, value)
            self._values.append(value)
            self._current[fold(name)] = name, value
        own, value = self._current[fold(name)]
        self._asked_for.add(value.origin)
        self._note_parts([value])
        return PlannedColumn(own, value, Copy(own))

    def parts(self, column: PlannedColumn) -> list[tuple[str, PlannedColumn]]:
        """The fields of a struct column, by key. Any other column has none."""
        arrow_type = column.value.type
        if arrow_type is None or kind(arrow_type) != "struct":
            return []
        return [(field.name, _below(column, (field.name,))) for field in arrow_type]

    def cast(self, name: str, declared: DeclaredType) -> PlannedColumn:
        column = self.get(name)
        arrow_type = None if column.value.type is None else declared.for_column(column.value.type)
        value = replace(column.value, type=arrow_type, casts=(*column.value.casts, declared))
        return PlannedColumn(column.name, value, Cast(column.name, arrow_type))

    def compute(self, name: str, expression: Expression) -> PlannedColumn:
        reads = self._reads(expression)
        if expression.is_column:
            column, path = reads[0]
            arrow_type = column.value.type
            keys = struct_path(arrow_type, path) if arrow_type is not None else path
            if keys is not None:
                return replace(_below(column, keys), name=name)
        origin, sql = self._bind(name, expression, reads, predicate=False)
        return PlannedColumn(name, Traced.of(origin, sql.type if sql else None), Compute(sql) if sql else None)

    def filter(self, expression: Expression) -> None:
        origin, sql = self._bind(self.label, expression, self._reads(expression), predicate=True)
        self._filters.append(origin)
        if sql:
            self.steps.append(Filter(self.label, sql))

    def put(self, planned: Sequence[PlannedColumn]) -> None:
        """Each column takes the place of the one with its name, or else comes last."""
        self._note_parts(self._current[fold(column.name)][1] for column in planned if self.has(column.name))
        self.replace_all({fold(column.name): column for column in (*self.all(), *planned)}.values())

    def displace(self, planned: Collection[PlannedColumn]) -> None:
        self._note_parts(column.value for column in planned)
        self._clashed |= {column.value.origin for column in planned if not column.value.path}

    def replace_all(self, planned: Iterable[PlannedColumn]) -> None:
        columns: dict[str, PlannedColumn] = {}
        for column in planned:
            if rival := columns.get(fold(column.name)):
                if not self.is_sketch:
                    first, second = (dotted(each.value.aliases[-1]) for each in (rival, column))
                    raise RunError(f"'{first}' and '{second}' would both be named '{column.name}'. Rename or drop one.")
                self.displace((rival, column))
            columns[fold(column.name)] = column
        known = set(self._values)
        self._current = {key: (column.name, column.value.named(column.name)) for key, column in columns.items()}
        self._values.extend(value for _, value in self._current.values() if value not in known)
        self.steps.append(Project(self.label, {c.name: c.recipe for c in columns.values() if c.recipe}))

    def _note_parts(self, values: Iterable[Traced]) -> None:
        self._opened |= {value.origin for value in values if value.path}

    def _reads(self, expression: Expression) -> list[tuple[PlannedColumn, FieldPath]]:
        reads = expression.resolve(name for name, _ in self._current.values())
        return [(self.get(read.path[0]), read.path[1:]) for read in reads]

    def _bind(
        self, name: str, expression: Expression, reads: list[tuple[PlannedColumn, FieldPath]], *, predicate: bool
    ) -> tuple[Origin, BoundSql | None]:
        inputs = tuple(column.value.below(path) for column, path in reads)
        self._computed_from.extend(inputs)
        types = {column.name: column.value.type for column, _ in reads}
        sql = self._session.bind(expression, types, predicate=predicate) if self._session else None
        return Origin(name, expression.shown, inputs, expression.outline), sql


def _below(column: PlannedColumn, path: FieldPath) -> PlannedColumn:
    assert isinstance(column.recipe, Copy)
    return PlannedColumn(
        column.name, column.value.below(path), Copy(column.recipe.column, (*column.recipe.path, *path))
    )
