"""The stored columns that an expression is made from."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlglot import exp

from faucet_dagster.core.names import fold
from faucet_dagster.core.sql.constants import HIDDEN
from faucet_dagster.lineage.evidence import Flow
from faucet_dagster.lineage.sql import functions, gaps
from faucet_dagster.lineage.sql.dialects import grammar
from faucet_dagster.lineage.sql.dropped_arguments import DROPPED
from faucet_dagster.lineage.sql.relations import Uses, further, merged, through
from faucet_dagster.lineage.sql.scope import Scope
from faucet_dagster.lineage.sql.stars import is_star, picked, starred

_NOTHING = (exp.Literal, exp.Identifier, exp.Var, exp.DataType, exp.Null, exp.Boolean)
_CLAUSES = {
    exp.If: {"this": Flow.CONDITION},
    exp.Case: {"this": Flow.CONDITION},
    exp.Filter: {"expression": Flow.CONDITION},
    exp.Order: {"expressions": Flow.SORT},
    exp.Window: dict.fromkeys(("partition_by", "order", "spec"), Flow.WINDOW),
}


def value(node: exp.Expr, scope: Scope, *, aliases_too: bool = False) -> Uses:
    return Walk(scope, aliases_too).value(node)


def deciding(node: exp.Expr, scope: Scope, flow: Flow, *, aliases_too: bool = False) -> Uses:
    """For a clause that decides rows."""
    return through(Walk(scope, aliases_too).uses(node), flow, scope.reading.text(node))


class _Place(NamedTuple):
    flow: Flow
    variables: frozenset[str] = frozenset()
    is_aggregated: bool = False

    def by(self, flow: Flow) -> "_Place":
        return _Place(further(flow, self.flow), self.variables, self.is_aggregated)


_Next = Iterator[tuple[exp.Expr, _Place]]


@dataclass
class Walk:
    """Visits an expression for its columns. It has a stack of its own, as a sum or an OR may have thousands of terms.

    `each_column` is what COLUMNS() stands for this time. `rows` gathers what functions such as unnest make rows of.
    """

    scope: Scope
    aliases_too: bool = False
    skips_aggregates: bool = False
    each_column: Uses | None = None
    rows: list[Uses] = field(default_factory=list)
    _found: list[Uses] = field(default_factory=list)

    def value(self, node: exp.Expr) -> Uses:
        while isinstance(node, exp.Paren | exp.Alias):
            node = node.this
        if isinstance(node, exp.Column) and not node.table and isinstance(node.this, exp.Identifier):
            return {} if self._is_syntax(node) else self._resolved([node.name], self.aliases_too)
        if isinstance(node, exp.Column | exp.Columns):
            return self.uses(node)
        uses = self.uses(node, Flow.IDENTITY if isinstance(node, exp.Subquery) else Flow.TRANSFORMATION)
        return through(uses, Flow.IDENTITY, self.scope.reading.text(node)) if uses else uses

    def uses(self, node: exp.Expr, flow: Flow = Flow.IDENTITY) -> Uses:
        self._found, stack = [], [(node, _Place(flow))]
        while stack:
            node, place = stack.pop()
            if not isinstance(node, _NOTHING):
                stack += reversed([*self._visit(node, place)])
        return self._found[0] if len(self._found) == 1 else merged(self._found)

    def _add(self, uses: Uses, place: _Place) -> None:
        self._found.append(through(uses, place.flow))

    def _visit(self, node: exp.Expr, place: _Place) -> _Next:
        scope, reading = self.scope, self.scope.reading
        if is_star(node):
            if not (isinstance(node, exp.Star) and isinstance(node.parent, exp.Count)) or any(node.args.values()):
                self._add(reading.whole(starred(node, scope, value)), place)
        elif isinstance(node, exp.Column) and functions.is_next_value(node) and not scope.lists(node.table):
            self._add(scope.joined.order, place)
        elif isinstance(node, exp.Column) and all(isinstance(part, exp.Identifier) for part in node.iter_expressions()):
            if node.table or not self._is_syntax(node):
                self._name([part.name for part in node.parts], place)
        elif isinstance(node, exp.Query | exp.Values):
            self._subquery(node, place)
        elif isinstance(node, exp.Columns):
            chosen = (column.uses for column in picked(node, scope, value))
            self._add(merged(chosen) if self.each_column is None else self.each_column, place)
        elif (position := _position(node, reading.family)) is not None:
            columns = reading.listed(scope.joined)
            self._add(columns[position - 1].uses if 0 < position <= len(columns) else {}, place)
        elif isinstance(node, exp.Column | exp.DynamicIdentifier | exp.Table):
            reading.note(gaps.DYNAMIC_NAME)
        elif isinstance(node, exp.Dot) and isinstance(node.expression, exp.Func):
            yield from self._dotted_call(node, place)
        elif isinstance(node, exp.Case) and _has_one_outcome(node, reading.dialect):
            yield node.args["default"], place
        elif isinstance(node, exp.Lambda | exp.Comprehension):
            yield from self._binding(node, place)
        else:
            yield from self._operation(node, place)

    def _name(self, parts: list[str], place: _Place) -> None:
        if place.variables and fold(parts[0]) in place.variables:
            return
        self._add(self._resolved(parts, self.aliases_too and not place.is_aggregated), place)

    def _resolved(self, parts: list[str], aliases_too: bool) -> Uses:
        uses = self.scope.resolve(parts, aliases_too=aliases_too or self.scope.reading.dialect == "clickhouse")
        if not functions.is_row_position(parts[-1]):
            return uses
        return merged((uses, (self.scope.source(parts[:-1]) or self.scope.joined).order))

    def _subquery(self, node: exp.Expr, place: _Place) -> None:
        relation = self.scope.reading.query(node, self.scope)
        self._add(relation.rows, place)
        if not isinstance(node.parent, exp.Exists):
            self._add(self.scope.reading.whole(relation), place)
        takes_first_row = self.scope.reading.family == "sqlite" and not isinstance(node.parent, exp.Exists | exp.In)
        if takes_first_row or isinstance(node.parent, exp.Array | exp.List):
            self._add(relation.order, place)

    def _dotted_call(self, node: exp.Dot, place: _Place) -> _Next:
        """`name.lower()` calls a method, and `finance.net(x)` a function of that schema."""
        parts, function = _identifiers(node.this), node.expression
        is_method = not parts or self.scope.lists(parts[0]) or fold(parts[0]) in place.variables
        if not is_method and functions.is_built_in_schema(parts[0]):
            self._note_rows_and_order(function, place)
            yield from self._arguments(function, place)
            return
        if not is_method and not (self.scope.reading.family == "duckdb" and self._is_known(function)):
            self.scope.reading.note(gaps.unknown_function(".".join([*parts, functions.name_of(function)])))
            yield from self._arguments(function, place)
            return
        if functions.makes_rows(function):
            self.rows.append(self.scope.resolve(parts) if parts else value(node.this, self.scope))
        if parts:
            self._name(parts, place)
        yield from ((node.this, place), (function, place))

    def _binding(self, node: exp.Expr, place: _Place) -> _Next:
        if isinstance(node, exp.Lambda):
            names = [each.name for each in node.expressions]
            used = {fold(each.name) for each in node.this.find_all(exp.Identifier)}
            # `payload -> 'key'` parses as a lambda when it is an argument.
            if (
                len(names) == 1
                and fold(names[0]) not in used
                and not node.args.get("colon")
                and self.scope.may_have(names[0])
            ):
                self._name(names, place)
        else:
            names = [each.name for key in ("expression", "position") if (each := node.args.get(key))]
            yield node.args["iterator"], place
        inside = place._replace(variables=place.variables.union(map(fold, names)))
        yield from ((each, inside) for each in node.iter_expressions() if each.arg_key != "iterator")

    def _is_syntax(self, column: exp.Column) -> bool:
        """A unit of time, or the LEVEL of a CONNECT BY, where no table can have a column of that name."""
        if f"'{column.name}'" == HIDDEN:  # sqlglot parses what some strings hold, such as the step of a series.
            return True
        if isinstance(column.parent, exp.Anonymous) and functions.is_unit(column.name, self.scope.reading.dialect):
            return not self.scope.may_have(column.name)
        select = column.parent_select if column.name.lower() == "level" else None
        return bool(select and select.args.get("connect")) and not self.scope.may_have(column.name)

    def _operation(self, node: exp.Expr, place: _Place) -> _Next:
        for parts in (each.name.split(".") for each in node.args.get(DROPPED) or ()):
            if self.scope.may_have(parts[0]):
                self._name(parts, place)
        # sqlglot takes the column in PostgreSQL's `date_part(period, paid_at)` for a unit.
        if isinstance(node, exp.Extract) and not functions.is_unit(node.name, None) and self.scope.lists(node.name):
            self._name([node.name], place)
        if isinstance(node, exp.PropertyEQ) and isinstance(node.this, exp.Parameter):
            self.scope.reading.note(gaps.ASSIGNED)
        if isinstance(node, exp.Func | exp.Window) and not isinstance(node, exp.Binary):
            if not self._is_known(node):
                self.scope.reading.note(gaps.unknown_function(functions.name_of(node)))
            self._note_rows_and_order(node, place)
        if isinstance(node, exp.Filter | exp.WithinGroup) or functions.is_aggregate(node, self.scope.reading.dialect):
            if self.skips_aggregates and not node.find_ancestor(exp.Window):
                return
            is_windowed = isinstance(node.parent, exp.Window)
            place = place.by(Flow.AGGREGATION)._replace(is_aggregated=not is_windowed)
        if isinstance(node, exp.Window):
            yield from ((each, place.by(Flow.WINDOW)) for each in self._named_windows(node))
        yield from self._arguments(node, place)

    def _note_rows_and_order(self, call: exp.Expr, place: _Place) -> None:
        if functions.makes_rows(call):
            self.rows += (value(each, self.scope) for each in call.iter_expressions())
        if functions.sees_order(call, self._named_windows(call)):
            self._add(self.scope.joined.order, place)

    def _arguments(self, node: exp.Expr, place: _Place) -> _Next:
        clauses = _CLAUSES.get(type(node), {})
        if isinstance(node, exp.Order) and isinstance(node.parent, exp.WithinGroup):
            clauses = clauses if isinstance(node.parent.this, exp.GroupConcat | exp.ArrayAgg) else {}
        for child in node.iter_expressions():
            if (
                child.arg_key == "this"
                and isinstance(node, exp.PropertyEQ | exp.Kwarg)
                and _is_label(child, node, self.scope.reading.family)
            ):
                continue
            if child.arg_key == "expression" and isinstance(node, exp.Collate):
                continue
            flow = clauses.get(child.arg_key or "")
            yield child, place.by(flow) if flow else place

    def _named_windows(self, node: exp.Expr) -> Iterator[exp.Expr]:
        seen = set()
        while node.alias and (name := fold(node.alias)) not in seen:
            seen.add(name)
            if name not in self.scope.windows:
                self.scope.reading.note(gaps.unfollowed("a window that it does not define"))
                return
            node = self.scope.windows[name]
            yield from node.iter_expressions()

    def _is_known(self, node: exp.Expr) -> bool:
        is_anonymous = isinstance(node, exp.Anonymous)
        return not is_anonymous or functions.is_built_in(functions.name_of(node), self.scope.reading.dialect)


def _identifiers(node: exp.Expr) -> list[str]:
    """The parts of a dotted name, or none if it is anything else."""
    if isinstance(node, exp.Dot) and isinstance(node.expression, exp.Identifier):
        return [*first, node.expression.name] if (first := _identifiers(node.this)) else []
    if isinstance(node, exp.Column):
        return [part.name for part in node.parts]
    return [node.name] if isinstance(node, exp.Identifier) else []


def _has_one_outcome(case: exp.Case, dialect: str | None) -> bool:
    """Each branch is the same column, so its conditions decide nothing."""
    outcomes = [case.args.get("default"), *(branch.args.get("true") for branch in case.args["ifs"])]
    columns = [each for each in outcomes if isinstance(each, exp.Column) and isinstance(each.this, exp.Identifier)]
    spelt = grammar(dialect).normalize_identifier
    names = {tuple(spelt(part.copy()).name for part in column.parts) for column in columns}
    return len(columns) == len(outcomes) and len(names) == 1


def _is_label(key: exp.Expr, pair: exp.Expr, family: str) -> bool:
    """The key of a struct is a label, and that of a map, or of Snowflake's OBJECT_CONSTRUCT, is a value."""
    if family == "snowflake" and isinstance(pair.parent, exp.Struct):
        return False
    in_map = pair.parent is not None and isinstance(pair.parent.parent, exp.ToMap)
    return isinstance(key, exp.Column) and not in_map


def _position(node: exp.Expr, family: str) -> int | None:
    """DuckDB's `#2`, and Snowflake's `$2`."""
    is_positional = isinstance(node, exp.PositionalColumn) or (family == "snowflake" and type(node) is exp.Parameter)
    return int(node.name) if is_positional and node.name.isdecimal() else None
