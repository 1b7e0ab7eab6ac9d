"""Any query: its CTEs, and the set operations between its SELECTs."""

from dataclasses import replace
from itertools import count, islice, zip_longest

from sqlglot import exp

from faucet_dagster.core.names import fold
from faucet_dagster.lineage.evidence import Flow
from faucet_dagster.lineage.sql import gaps
from faucet_dagster.lineage.sql.ordering import limited
from faucet_dagster.lineage.sql.recursion import most_rounds
from faucet_dagster.lineage.sql.relations import Output, Relation, merged, through
from faucet_dagster.lineage.sql.scope import Reading, Scope
from faucet_dagster.lineage.sql.selecting import ENDINGS, selected
from faucet_dagster.lineage.sql.sources import add_source, has_star, renamed
from faucet_dagster.lineage.sql.tables import UnfollowedError
from faucet_dagster.lineage.sql.values import value

_RECURSE_UNASKED = ("tsql", "oracle", "snowflake", "sqlite")
_FIRST_OF_VALUES = {"duckdb": ("col", 0), "spark": ("col", 1), "mysql": ("column_", 0), "trino": ("_col", 0)}


def query(node: exp.Expr, scope: Scope) -> Relation:
    scope = with_ctes(node, scope)
    if isinstance(node, exp.Select):
        return selected(node, scope)
    if isinstance(node, exp.SetOperation):
        result = _combined(node, scope)
    elif isinstance(node, exp.Subquery | exp.Paren):
        scope.reading.only(node, (*ENDINGS, "this", "alias", "joins", "laterals", "pivots"))
        result = query(node.this, scope)
    elif isinstance(node, exp.Values):
        result = _values(node, scope)
    elif isinstance(node, exp.Table):
        add_source(node, inner := scope.inner())
        return inner.joined
    else:
        raise UnfollowedError(f"{node.key.upper()} inside a query")
    return _ended(node, result, scope)


def with_ctes(node: exp.Expr, scope: Scope) -> Scope:
    if not (clause := node.args.get("with_")):
        return scope
    reading = scope.reading
    reading.only(clause, ("expressions", "recursive"))
    may_recurse = clause.args.get("recursive") or reading.family in _RECURSE_UNASKED
    scope = replace(scope, ctes=(ctes := dict(scope.ctes)), aliases=dict(scope.aliases))
    for position, cte in enumerate(clause.expressions):
        reading.only(cte, ("this", "alias", "materialized", "scalar"))
        if cte.args.get("scalar"):
            raise UnfollowedError("a WITH that names a value")
        name, named = fold(cte.alias), _bare_tables(cte.this) if may_recurse else set()
        sees_later = clause.args.get("recursive") or reading.family == "sqlite"
        if sees_later and named.intersection(fold(later.alias) for later in clause.expressions[position + 1 :]):
            reading.note(gaps.unfollowed("a CTE before it is defined"))
        anchor = _anchor(cte.this, name) if name in named else None
        ctes[name] = _of_cte(cte, anchor or cte.this, scope)
        # Each round may carry a column one place further.
        for _ in islice(count(), most_rounds(cte.this, name, ctes[name])) if anchor else ():
            if _size(grown := _of_cte(cte, cte.this, scope)) <= _size(ctes[name]):
                break
            ctes[name] = grown
    return scope


def _of_cte(cte: exp.Expr, body: exp.Expr, scope: Scope) -> Relation:
    names = cte.alias_column_names
    return renamed(query(body, scope), names, scope.reading, has_star=bool(names) and has_star(body))


def _bare_tables(node: exp.Expr) -> set[str]:
    return {fold(table.name) for table in node.find_all(exp.Table) if not table.db}


def _anchor(body: exp.Expr, name: str) -> exp.Expr | None:
    """The part of a recursive CTE that does not read it."""
    while name in _bare_tables(body):
        if not isinstance(body, exp.SetOperation | exp.Subquery):
            return None
        if body.args.get("with_"):
            raise UnfollowedError("a WITH inside a recursive CTE")
        body = body.this
    return body


def _size(relation: Relation) -> int:
    return len(relation.rows) + sum(len(column.uses) + 1 for column in relation.columns)


def _ended(node: exp.Expr, result: Relation, scope: Scope) -> Relation:
    if not any(node.args.get(key) for key in ("order", "limit", "offset", "sort", "cluster", "distribute")):
        return result
    inner = replace(scope.inner(), joined=result)
    # An ORDER BY after a UNION may name a column as the first SELECT does, with its table.
    for table in {column.table for column in node.args["order"].find_all(exp.Column)} if node.args.get("order") else ():
        inner = inner.adding(fold(table), result)
    return limited(node, result, inner)


def _combined(node: exp.SetOperation, scope: Scope) -> Relation:
    """In a loop, as a UNION may have thousands of parts. INTERSECT binds tighter, but sqlglot reads from the left."""
    chain: list[exp.Expr] = [node]
    while isinstance(left := chain[-1].this, exp.SetOperation) and not any(map(left.args.get, ENDINGS)):
        chain.append(left)
    result = query(chain[-1].this, scope)
    for operation in reversed(chain):
        scope.reading.only(operation, (*ENDINGS, "this", "expression", "distinct", "by_name", "side", "kind"))
        result = _set_operation(operation, result, query(operation.expression, scope), scope.reading)
    return result


def _set_operation(node: exp.Expr, left: Relation, right: Relation, reading: Reading) -> Relation:
    if node.args.get("by_name"):
        names = {fold(column.name): None for column in (*reading.listed(left), *reading.listed(right))}
        pairs = [[*left.named(name), *right.named(name)] for name in names]
        if node.args.get("side") in ("LEFT", "RIGHT") or node.args.get("kind") == "INNER":
            reading.note(gaps.UNTOLD_COLUMNS)
    else:
        if len(reading.listed(left)) != len(reading.listed(right)) and not (left.unlisted or right.unlisted):
            reading.note(gaps.MISCOUNTED)
        pairs = [[each for each in pair if each] for pair in zip_longest(left.columns, right.columns)]
    columns = tuple(replace(pair[0], uses=merged(each.uses for each in pair)) for pair in pairs)
    both = replace(left.beside(right), columns=columns)
    if isinstance(node, exp.Union) and not node.args.get("distinct"):
        return both
    flow = Flow.DISTINCT if isinstance(node, exp.Union) else Flow.FILTER
    both = both.deciding(through(reading.whole(both), flow, node.key.upper()))
    return replace(left, rows=both.rows) if isinstance(node, exp.Except) else both


def _values(node: exp.Values, scope: Scope) -> Relation:
    rows = [row.expressions if isinstance(row, exp.Tuple) else [row] for row in node.expressions]
    prefix, first = _FIRST_OF_VALUES.get(scope.reading.family, ("column", 1))
    cells = (merged(value(cell, scope) for cell in column if cell) for column in zip_longest(*rows))
    return Relation(tuple(Output(f"{prefix}{n}", uses) for n, uses in enumerate(cells, first)))
