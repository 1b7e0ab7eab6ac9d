"""ORDER BY, DISTINCT and LIMIT, and what the keys of such clauses stand for."""

from collections.abc import Iterator
from dataclasses import replace

from sqlglot import exp

from faucet_dagster.core.names import fold
from faucet_dagster.lineage.evidence import Flow
from faucet_dagster.lineage.sql import functions, gaps
from faucet_dagster.lineage.sql.relations import Relation, Uses, merged, through
from faucet_dagster.lineage.sql.scope import Scope
from faucet_dagster.lineage.sql.values import deciding

_GROUPINGS = (exp.Group, exp.Rollup, exp.Cube, exp.GroupingSets, exp.Tuple, exp.Paren)


def limited(node: exp.Expr, result: Relation, scope: Scope) -> Relation:
    """The result after its ORDER BY, DISTINCT and LIMIT."""
    clauses = node.args
    if sorting := [
        each for key in ("order", "sort", "cluster") if clauses.get(key) for each in clauses[key].expressions
    ]:
        keys = merged(key_uses(each, result, scope, Flow.SORT) for each in sorting)
        result = replace(result, order=merged((keys, result.order)) if _may_tie(sorting, result) else keys)
        result = result.deciding(*_rows_made_by(sorting, result, scope))
    if spread := clauses.get("distribute"):
        keys = merged(key_uses(each, result, scope, Flow.SORT) for each in spread.expressions)
        result = replace(result, order=merged((result.order, keys)))
    if isinstance(distinct := clauses.get("distinct"), exp.Distinct):
        if on := distinct.args.get("on"):
            result = result.deciding(
                *(key_uses(each, result, scope, Flow.DISTINCT) for each in keys_in(on)), result.order
            )
        else:
            result = result.deciding(through(scope.reading.whole(result), Flow.DISTINCT, "DISTINCT"))
    if clauses.get("sample"):
        result = result.deciding(result.order)
    for limit in (clauses[key] for key in ("limit", "offset") if clauses.get(key)):
        result = result.deciding(
            result.order, *(_key_of_limit(each, result, scope) for each in limit.iter_expressions())
        )
    return result


def _may_tie(sorting: list[exp.Expr], result: Relation) -> bool:
    """Whether rows that differ can have equal keys, and so keep their earlier order."""
    keys = [key.this if isinstance(key, exp.Ordered) else key for key in sorting]
    names = {fold(key.name) for key in keys if isinstance(key, exp.Column) and not key.table}
    return bool(result.unlisted) or any(fold(column.name) not in names for column in result.columns)


def _rows_made_by(sorting: list[exp.Expr], result: Relation, scope: Scope) -> Iterator[Uses]:
    """By an unnest in a sort key, or by WITH FILL, which adds the rows that its keys skip."""
    fills = [fill for key in sorting if (fill := key.args.get("with_fill"))]
    yield from (deciding(fill, scope, Flow.JOIN, aliases_too=True) for fill in fills)
    for key in sorting:
        if fills or any(map(functions.makes_rows, key.walk(prune=lambda each: isinstance(each, exp.Query)))):
            yield key_uses(key, result, scope, Flow.JOIN)


def _key_of_limit(node: exp.Expr, result: Relation, scope: Scope) -> Uses:
    """A subquery that gives the count, or what ClickHouse limits by."""
    if node.arg_key == "expressions":
        return key_uses(node, result, scope, Flow.SORT)
    is_all = isinstance(node, exp.Column) and node.name.upper() == "ALL"
    return {} if is_all or isinstance(node, exp.Literal) else deciding(node, scope, Flow.FILTER)


def keys_in(node: exp.Expr) -> Iterator[exp.Expr]:
    if isinstance(node, _GROUPINGS):
        yield from (key for each in node.iter_expressions() for key in keys_in(each))
    else:
        yield node


def key_uses(node: exp.Expr, result: Relation, scope: Scope, flow: Flow) -> Uses:
    """A key may be a position in the result, or a name in it."""
    node = node.this if isinstance(node, exp.Ordered) else node
    reading, bare = scope.reading, node.this if isinstance(node, exp.Collate | exp.PositionalColumn) else node.unnest()
    if isinstance(bare, exp.Literal) and bare.is_int:
        columns, position = reading.listed(result), int(bare.name)
        if not 0 < position <= len(columns):
            reading.note(gaps.MISCOUNTED)
            return {}
        return through(columns[position - 1].uses, flow, columns[position - 1].name)
    if isinstance(bare, exp.Var | exp.Column) and bare.name.upper() == "ALL" and not result.named("all"):
        return through(reading.whole(result), flow, "ALL")
    if flow is not Flow.GROUP and isinstance(bare, exp.Column) and not bare.table and result.named(bare.name):
        named = through(reading.column(result, bare.name), flow, bare.name)
        return named if bare is node else merged((named, deciding(node, scope, flow)))
    column_wins = flow is Flow.GROUP and reading.dialect in ("duckdb", "postgres")
    return deciding(node, scope, flow, aliases_too=not column_wins)
