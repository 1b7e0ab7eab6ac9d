"""PIVOT and UNPIVOT after a table."""

from dataclasses import replace

from sqlglot import exp

from faucet_dagster.core.names import fold
from faucet_dagster.lineage.evidence import Flow
from faucet_dagster.lineage.sql import gaps
from faucet_dagster.lineage.sql.relations import Output, Relation, Rest, merged, one_of, through
from faucet_dagster.lineage.sql.scope import Scope
from faucet_dagster.lineage.sql.values import deciding, value


def pivoted(node: exp.Expr, scope: Scope) -> Relation:
    """`scope` holds what is pivoted."""
    fields = node.args.get("fields") or []
    if not fields or not all(isinstance(each, exp.In) for each in fields):
        scope.reading.note(gaps.unfollowed("a PIVOT of this form"))
        return scope.joined.deciding(through(scope.reading.whole(scope.joined), Flow.GROUP))
    return _unpivot(node, fields[0], scope) if node.args.get("unpivot") else _pivot(node, fields, scope)


def _pivot(node: exp.Expr, fields: list[exp.Expr], scope: Scope) -> Relation:
    """Each new column counts as made by all the aggregates, as dialects order and name them differently."""
    keys = [field.this for field in fields]
    if group := node.args.get("group"):
        kept = Relation(tuple(Output(each.name, value(each, scope)) for each in group.expressions))
    else:
        kept = _others(scope.joined, [*node.expressions, *keys])
    queries = [query for field in fields for query in field.find_all(exp.Select)]
    chosen = merged(deciding(key, scope, Flow.CONDITION) for key in [*keys, *queries])
    cells = merged([one_of(value(each, scope) for each in node.expressions), chosen])
    rows = merged([scope.joined.rows, through(merged([scope.reading.whole(kept), chosen]), Flow.GROUP, "PIVOT")])
    names = node.args.get("columns")
    if not names or queries or node.find(exp.PivotAny):
        return Relation(kept.columns, rows, (*kept.rests, Rest(None, cells)))
    return Relation((*kept.columns, *(Output(name.name, cells) for name in names)), rows, kept.rests)


def _unpivot(node: exp.Expr, field: exp.Expr, scope: Scope) -> Relation:
    stacked = [each.this if isinstance(each, exp.Alias) else each for each in field.expressions]
    if field.find(exp.Columns, exp.Star):
        scope.reading.note(gaps.UNTOLD_COLUMNS)
    cells = merged(value(each, scope) for each in stacked)
    names = [name.name for each in node.expressions for name in each.find_all(exp.Identifier)]
    values = [Output(name, cells if len(names) == 1 else one_of((cells, {}))) for name in names]
    label = Output(field.this.name, {})
    added = (*values, label) if node.args.get("value_columns_first") else (label, *values)
    kept = _others(scope.joined, stacked)
    dropping_nulls = {} if node.args.get("include_nulls") else through(cells, Flow.FILTER, "UNPIVOT")
    return replace(kept, columns=(*kept.columns, *added)).deciding(dropping_nulls)


def _others(relation: Relation, nodes: list[exp.Expr]) -> Relation:
    named = {fold(column.name) for node in nodes for column in node.find_all(exp.Column)}
    columns = tuple(column for column in relation.columns if fold(column.name) not in named)
    return Relation(columns, relation.rows, tuple(rest.hiding(named) for rest in relation.rests))
