"""One SELECT: the columns that it lists, and the clauses that decide its rows."""

from collections.abc import Iterator
from dataclasses import replace

from sqlglot import exp

from faucet_dagster.core.names import fold
from faucet_dagster.lineage.evidence import Flow
from faucet_dagster.lineage.sql import functions, gaps
from faucet_dagster.lineage.sql.ordering import key_uses, keys_in, limited
from faucet_dagster.lineage.sql.parsing import printed
from faucet_dagster.lineage.sql.relations import Output, Relation, Rest, Uses, merged, one_of, through
from faucet_dagster.lineage.sql.scope import Scope
from faucet_dagster.lineage.sql.sources import add_joins, add_pivots, add_source
from faucet_dagster.lineage.sql.stars import is_star, picked, starred
from faucet_dagster.lineage.sql.values import Walk, deciding, value

ENDINGS = (
    "with_",
    "order",
    "sort",
    "cluster",
    "distribute",
    "limit",
    "offset",
    "locks",
    "settings",
    "options",
    "sample",
)
_OF_A_SELECT = (
    *ENDINGS,
    *("expressions", "from_", "joins", "laterals", "pivots", "prewhere", "where", "connect", "group", "having"),
    *("windows", "qualify", "distinct", "into", "kind", "hint", "operation_modifiers", "format", "for_"),
)
_APART = (exp.Query, exp.Window, exp.Column)


def selected(node: exp.Select, outer: Scope) -> Relation:
    scope, clauses = outer.inner(), node.args
    scope.reading.only(node, _OF_A_SELECT)
    if clauses.get("from_"):
        add_source(clauses["from_"].this, scope)
    add_joins(node, scope)
    add_pivots(node, scope)
    scope.windows = {fold(window.name): window for window in clauses.get("windows") or ()}
    if scope.reading.family == "clickhouse":
        _add_aliases_early(node, scope)
    items = [_item(each, scope) for each in node.expressions]
    if scope.reading.family == "sqlite":
        items = _from_extreme_row(node, items, scope)
    result = Relation(
        columns=tuple(column for item in items for column in item.columns),
        rows=merged([scope.joined.rows, *(item.rows for item in items)]),
        rests=tuple(rest for item in items for rest in item.rests),
        order=scope.joined.order,
    )
    result = limited(node, result.deciding(*_filters(node, scope), *_groups(node, items, result, scope)), scope)
    if clauses.get("order"):
        result = _numbered_after_sorting(node, items, result)
    if clauses.get("for_"):  # FOR XML and FOR JSON make one text of all the rows.
        return Relation((Output("text", merged((scope.reading.whole(result), result.order))),), result.rows)
    if isinstance(node.parent, exp.Subquery | exp.CTE) and _has_one_row(node, items):
        return Relation(tuple(replace(each, uses=merged((each.uses, result.rows))) for each in result.columns))
    return result


def _numbered_after_sorting(node: exp.Select, items: list[Relation], result: Relation) -> Relation:
    """A sequence gives its values to the rows in the order of the query's own ORDER BY."""
    pairs = zip(node.expressions, items, strict=True)
    numbered = {
        column
        for written, item in pairs
        if any(map(functions.is_next_value, written.walk()))
        for column in item.columns
    }
    columns = (
        replace(each, uses=merged((each.uses, result.order))) if each in numbered else each for each in result.columns
    )
    return replace(result, columns=tuple(columns))


def _from_extreme_row(node: exp.Select, items: list[Relation], scope: Scope) -> list[Relation]:
    """Beside a min() or a max(), SQLite takes a column that is not aggregated from the row that has that value."""
    extremes = [part for part in _own_parts(node) if isinstance(part, exp.Min | exp.Max) and not part.expressions]
    if not extremes:
        return items
    picking = merged(deciding(extreme, scope, Flow.SORT) for extreme in extremes)
    keys = list(keys_in(node.args["group"])) if node.args.get("group") else []
    picked = []
    for written, item in zip(node.expressions, items, strict=True):
        is_bare = written.unalias() not in keys and Walk(scope, skips_aggregates=True).uses(written)
        columns = tuple(replace(column, uses=merged((column.uses, picking))) for column in item.columns)
        picked.append(replace(item, columns=columns) if is_bare else item)
    return picked


def _has_one_row(node: exp.Select, items: list[Relation]) -> bool:
    """Whether it aggregates with no GROUP BY. What decides the rows that it reads then reaches only its columns."""
    if any(
        given and key not in ("expressions", "from_", "joins", "where", "with_") for key, given in node.args.items()
    ):
        return False
    if any(item.rows or item.rests for item in items):
        return False
    return any(isinstance(part, functions.TOTALS) and not part.expressions for part in _own_parts(node))


def _add_aliases_early(node: exp.Select, scope: Scope) -> None:
    """In ClickHouse an alias can be used before it is given. Gaps are left to the second pass."""
    known = dict(scope.reading.gaps)
    for item in (each for each in reversed(node.expressions) if isinstance(each, exp.Alias)):
        scope.aliases[fold(item.alias)] = value(item, scope)
    scope.reading.gaps = known


def _item(node: exp.Expr, scope: Scope) -> Relation:
    if is_star(node):
        columns = starred(node, scope, value)
        makes_rows = isinstance(node, exp.Dot) and any(map(functions.makes_rows, node.this.walk()))
        return columns.deciding(deciding(node.this, scope, Flow.JOIN)) if makes_rows else columns
    if isinstance(node, exp.Column):
        return Relation((Output(node.name, value(node, scope)),))
    body = node.this if isinstance(node, exp.Alias | exp.Aliases) else node
    if isinstance(body, exp.Binary | exp.Not | exp.Apply) and any(map(is_star, _left_edge(body))):
        scope.reading.note(gaps.UNTOLD_COLUMNS)
    if many := next(_columns_calls(body), None):
        return _for_each_column(node, many, scope)
    walk = Walk(scope)
    uses = walk.value(body)
    rows = through(merged(walk.rows), Flow.JOIN, scope.reading.text(body)) if walk.rows else {}
    if isinstance(node, exp.Aliases):
        return Relation(tuple(Output(each.name, uses) for each in node.expressions), rows)
    if isinstance(node, exp.Alias):
        scope.aliases[fold(node.alias)] = one_of((uses, scope.aliases.get(fold(node.alias), uses)))
    elif functions.makes_rows(body):  # Of a struct or a map it makes several columns.
        return Relation((), rows, (Rest(None, uses),))
    is_cast = isinstance(body, exp.Cast) and scope.reading.with_expressions
    return Relation((Output(_name(node, scope), uses, scope.reading.text(body.args["to"]) if is_cast else ""),), rows)


def _left_edge(node: exp.Expr) -> Iterator[exp.Expr]:
    while isinstance(node, exp.Binary | exp.Not | exp.Apply):
        yield (node := node.this)


def _columns_calls(node: exp.Expr) -> Iterator[exp.Columns]:
    inside = node.walk(prune=lambda each: isinstance(each, exp.Query | exp.Column))
    return (each for each in inside if isinstance(each, exp.Columns) and not each.args.get("unpack"))


def _for_each_column(node: exp.Expr, many: exp.Columns, scope: Scope) -> Relation:
    if "\\" in node.alias.replace("\\0", ""):
        scope.reading.note(gaps.UNTOLD_COLUMNS)
    walks = [(column, Walk(scope, each_column=column.uses)) for column in picked(many, scope, value)]
    columns = [Output((node.alias or "\\0").replace("\\0", column.name), walk.value(node)) for column, walk in walks]
    made = [column.uses for column, (_, walk) in zip(columns, walks, strict=True) if walk.rows]
    return Relation(tuple(columns), through(merged(made), Flow.JOIN))


def _name(node: exp.Expr, scope: Scope) -> str:
    """With no alias, as the database names it, where that can be told."""
    if isinstance(node, exp.Alias):
        return node.alias
    is_postgres = scope.reading.family == "postgres"
    while isinstance(node, exp.Paren) or (is_postgres and isinstance(node, exp.Cast | exp.Window | exp.Filter)):
        node = node.this
    if isinstance(node, exp.Column | exp.Dot) and node.name:
        return node.name
    text = printed(node, scope.reading.dialect)
    return text.split("(")[0].lower() if is_postgres and text.split("(")[0].isidentifier() else text


def _filters(node: exp.Select, scope: Scope) -> Iterator[Uses]:
    for key in ("prewhere", "where", "having", "qualify"):
        if clause := node.args.get(key):
            yield deciding(clause.this, scope, Flow.FILTER, aliases_too=_may_mean_alias(node, key, scope))
    if clause := node.args.get("connect"):
        yield deciding(clause, scope, Flow.JOIN)


def _may_mean_alias(node: exp.Select, clause: str, scope: Scope) -> bool:
    """When a name is both a column and an alias. In DuckDB's QUALIFY the column wins, unless rows are aggregated."""
    if clause != "qualify" or scope.reading.dialect != "duckdb" or node.args.get("group"):
        return clause in ("having", "qualify")
    return any(functions.is_aggregate(part, "duckdb") for part in _own_parts(node))


def _own_parts(node: exp.Select) -> Iterator[exp.Expr]:
    """Of its columns' expressions, outside windows and subqueries."""
    return (part for item in node.expressions for part in item.walk(prune=lambda each: isinstance(each, _APART)))


def _groups(node: exp.Select, items: list[Relation], result: Relation, scope: Scope) -> Iterator[Uses]:
    if not (group := node.args.get("group")):
        return
    keys = list(keys_in(group))
    if group.args.get("all") and not keys:
        for each, item in zip(node.expressions, items, strict=True):
            plain = scope.reading.whole(item) if is_star(each) else Walk(scope, skips_aggregates=True).uses(each)
            yield through(plain, Flow.GROUP, "GROUP BY ALL")
    for key in keys:
        yield key_uses(key, result, scope, Flow.GROUP)
