"""INSERT, UPDATE, DELETE and MERGE."""

from collections.abc import Iterator
from dataclasses import replace

from sqlglot import exp

from faucet_dagster.core.names import fold
from faucet_dagster.lineage.evidence import Flow
from faucet_dagster.lineage.sql import gaps
from faucet_dagster.lineage.sql.ordering import limited
from faucet_dagster.lineage.sql.queries import query, with_ctes
from faucet_dagster.lineage.sql.relations import Output, Relation, Rest, Uses, merged, through
from faucet_dagster.lineage.sql.scope import Scope
from faucet_dagster.lineage.sql.sources import add_source
from faucet_dagster.lineage.sql.tables import UnfollowedError, dataset_of, written
from faucet_dagster.lineage.sql.values import deciding, value
from faucet_dagster.lineage.sql.writes import Write

_OF_ANY = ("this", "with_", "hint", "returning", "where", "options")
_OF_AN_INSERT = (
    *_OF_ANY,
    *("expression", "source", "conflict", "overwrite", "exists", "alternative", "ignore", "by_name", "partition"),
    *("settings", "default"),
)


def inserted(node: exp.Insert, scope: Scope) -> list[Write]:
    scope.reading.only(node, _OF_AN_INSERT)
    scope = with_ctes(node, scope)
    target = node.this.this if isinstance(node.this, exp.Schema) else node.this
    write = _write_to(target, scope)
    body = node.expression or node.args.get("source")
    if not body and not node.args.get("default"):
        raise UnfollowedError("an INSERT of this form")
    result = query(body, scope) if body else Relation()
    names = [each.name for each in node.this.expressions] if target is not node.this else target.alias_column_names
    if node.args.get("by_name"):
        names = [column.name for column in result.columns]
    write.columns += _placed(result, names or _positions(write, target, node, scope), write, scope)
    write.rows += (result.rows, through(merged(rest.uses for rest in result.rests), Flow.JOIN))
    write.order = result.order
    if where := node.args.get("where"):  # REPLACE WHERE
        write.rows.append(deciding(where, _scope_of(target, scope), Flow.FILTER))
    if node.args.get("overwrite"):
        write.rows += _partitions(target, node, write)
    if any(node.args.get(key) for key in ("conflict", "alternative", "ignore")):
        _on_conflict(node.args.get("conflict"), target, body, write, scope)
        # Of the rows that share a key, their order picks the one that stays. A GROUP BY hands on no order.
        if body and (body.args.get("order") or not body.args.get("group")):
            write.rows.append(result.order)
    return [write]


def updated(node: exp.Update, scope: Scope) -> list[Write]:
    scope.reading.only(node, (*_OF_ANY, "expressions", "from_", "order", "limit"))
    others = [node.args["from_"].this] if node.args.get("from_") else []
    target, inner = _target_among(node.this, others, with_ctes(node, scope))
    chosen = _chosen_rows(node, inner)
    # MySQL can set the columns of any table that it joins.
    tables = [target, *(join.this for join in target.args.get("joins") or () if scope.reading.family == "mysql")]
    writes: dict[int, Write] = {}
    for assignment in node.expressions:
        for table in _owners(assignment.this, tables, inner):
            write = writes.setdefault(id(table), _write_to(table, inner))
            write.columns += _assigned(assignment, table, inner, chosen)
    return list(writes.values())


def deleted(node: exp.Delete, scope: Scope) -> list[Write]:
    scope.reading.only(node, (*_OF_ANY, "using", "tables", "order", "limit"))
    named, using = node.args.get("tables") or [], node.args.get("using") or []
    others = [*([node.this] if named and node.this else []), *(using if isinstance(using, list) else [using])]
    writes = []
    for each in named or [node.this]:
        target, inner = _target_among(each, others, with_ctes(node, scope))
        writes.append(replace(_write_to(target, inner), rows=[_chosen_rows(node, inner)]))
    return writes


def merged_into(node: exp.Merge, scope: Scope) -> list[Write]:
    """A clause is taken only if those before it are not, so their conditions count for it too."""
    scope.reading.only(node, (*_OF_ANY, "using", "on", "using_cond", "whens"))
    scope = with_ctes(node, scope)
    target = node.this.this if isinstance(node.this, exp.Schema) else node.this
    write, own, source = _write_to(target, scope), _scope_of_target(target, scope), _scope_of(node.args["using"], scope)
    both = replace(own, sources=own.sources + source.sources, joined=own.joined.beside(source.joined))
    keys = [node.args["on"]] if node.args.get("on") else [exp.column(key.name) for key in node.args["using_cond"]]
    sides = [both] if node.args.get("on") else [own, source]
    matching = merged([both.joined.rows, *(deciding(key, side, Flow.JOIN) for key in keys for side in sides)])
    taken: dict[tuple[bool, bool], Uses] = {}
    for when in node.args["whens"].expressions:
        case, then = (bool(when.args.get("matched")), bool(when.args.get("source"))), when.args["then"]
        seen = both if case[0] else replace(both, joined=(own if case[1] else source).joined)
        conditions = [each for each in (when.args.get("condition"), then.args.get("where")) if each]
        chosen = taken[case] = merged(
            [taken.get(case, matching), *(deciding(c, both, Flow.FILTER) for c in conditions)]
        )
        if isinstance(then, exp.Update | exp.Insert):
            write.columns += _merged_columns(then, target, write, seen, source.joined, chosen)
        if not isinstance(then, exp.Update) and then.name.upper() != "DO NOTHING":
            write.rows.append(chosen)
    return [write]


def _merged_columns(
    then: exp.Expr, target: exp.Expr, write: Write, scope: Scope, source: Relation, chosen: Uses
) -> Iterator[Output]:
    is_update, names = isinstance(then, exp.Update), scope.reading.columns_of(write.table)
    assignments = [each for each in then.iter_expressions() if each.arg_key == "expressions"]
    if is_update and assignments and not isinstance(assignments[0], exp.Star):
        yield from (column for each in assignments for column in _assigned(each, target, scope, chosen))
    elif given := then.expression:
        values = Relation(tuple(Output(each.name or "?", value(each, scope)) for each in given.expressions or [given]))
        listed = [each.name for each in then.this.expressions] if then.this else None
        yield from _placed(values, listed or names, write, scope)
    else:  # All the columns: by name in Spark and by position in DuckDB, so it counts as both.
        by_position = _placed(source, names, write, scope) if scope.reading.family != "spark" else ()
        by_name = (
            each for each in scope.reading.listed(source) if names is None or fold(each.name) in map(fold, names)
        )
        for column in (*by_position, *by_name):
            yield replace(column, uses=merged((column.uses, chosen))) if is_update else column


def _write_to(target: exp.Expr, scope: Scope) -> Write:
    table = written(target)
    if fold(table.name) in scope.ctes and scope.reading.family == "tsql":
        raise UnfollowedError("a change through a CTE")
    return Write(table, target)


def _scope_of(table: exp.Expr, scope: Scope) -> Scope:
    add_source(table, inner := scope.inner())
    return inner


def _scope_of_target(table: exp.Expr, scope: Scope) -> Scope:
    """A CTE does not hide the table that is changed."""
    others = {name: relation for name, relation in scope.ctes.items() if name != fold(table.name)}
    return replace(_scope_of(table, replace(scope, ctes=others)), ctes=scope.ctes)


def _target_among(target: exp.Expr, others: list[exp.Expr], scope: Scope) -> tuple[exp.Expr, Scope]:
    """T-SQL and MySQL name the target again, or its alias, among the tables that are read."""
    tables = [table for each in others for table in (each, *(join.this for join in each.args.get("joins") or ()))]
    twins = [each for each in tables if not target.text("db") and fold(each.alias) == fold(target.name)]
    if scope.reading.family in ("tsql", "mysql") and not target.alias:
        twins += (each for each in tables if dataset_of(each) == written(target))
    inner = scope.inner() if twins else _scope_of_target(target, scope)
    for each in others:
        add_source(each, inner)
    return twins[0] if twins else target, inner


def _chosen_rows(node: exp.Expr, scope: Scope) -> Uses:
    where = [deciding(node.args["where"].this, scope, Flow.FILTER)] if node.args.get("where") else []
    return limited(node, scope.joined.deciding(*where), scope).rows


def _owners(column: exp.Expr, tables: list[exp.Expr], scope: Scope) -> list[exp.Expr]:
    if len(tables) == 1 or not isinstance(column, exp.Column):
        return tables[:1]
    if column.table:
        return [table for table in tables if fold(table.alias_or_name) == fold(column.table)] or tables[:1]
    relations = [(table, scope.source([table.alias_or_name])) for table in tables if dataset_of(table)]
    listing = [table for table, relation in relations if relation and relation.named(column.name)]
    return listing or [table for table, relation in relations if relation and relation.unlisted] or tables[:1]


def _assigned(assignment: exp.Expr, target: exp.Expr, scope: Scope, chosen: Uses) -> Iterator[Output]:
    """What picks the rows to change reaches the columns that are set, and no others."""
    if not isinstance(assignment, exp.EQ):
        # `SET a = b OR c` may parse as `(a = b) OR c`.
        first = next((each for each in assignment.dfs() if isinstance(each, exp.EQ)), None)
        if first is None:
            raise UnfollowedError("a SET of this form")
        yield Output(_column_set(first.this, target, scope), merged((value(assignment, scope), chosen)))
        return
    left, right = assignment.this, assignment.expression
    columns = left.expressions if isinstance(left, exp.Tuple) else [left]
    if len(columns) > 1 and isinstance(right, exp.Subquery):
        result = query(right, scope)
        values = [merged((each.uses, result.rows)) for each in scope.reading.listed(result)]
    else:
        values = [value(each, scope) for each in (right.expressions if len(columns) > 1 else [right])]
    for position, column in enumerate(columns):
        uses = values[position] if len(values) == len(columns) else value(right, scope)
        subscripts = [value(each, scope) for bracket in column.find_all(exp.Bracket) for each in bracket.expressions]
        yield Output(_column_set(column, target, scope), merged((uses, chosen, *subscripts)))


def _column_set(node: exp.Expr, target: exp.Expr, scope: Scope) -> str:
    """Of `t.address.city`, that is `address`."""
    column = node.find(exp.Column)
    if column is None and not isinstance(node, exp.Identifier):
        raise UnfollowedError("a SET of this form")
    parts = [part.name for part in column.parts] if column else [node.name]
    qualifiers = {fold(each) for each in (target.alias, *written(target).name.lstrip("#").split("."))}
    while len(parts) > 1 and fold(parts[0]) in qualifiers:
        del parts[0]
    names = scope.reading.columns_of(written(target))
    if names is not None and fold(parts[0]) not in map(fold, names):
        scope.reading.note(gaps.missing_column(parts[0], [written(target).name]))
    return parts[0]


def _partition_keys(target: exp.Expr, node: exp.Expr) -> list[exp.Expr]:
    partition = target.args.get("partition") or node.args.get("partition")
    return list(partition.expressions) if isinstance(partition, exp.Partition) else []


def _positions(write: Write, target: exp.Expr, node: exp.Expr, scope: Scope) -> tuple[str, ...] | None:
    """The columns that a query fills, which those of a fixed partition are not."""
    fixed = {fold(each.this.name) for each in _partition_keys(target, node) if isinstance(each, exp.EQ)}
    names = scope.reading.columns_of(write.table)
    return names and tuple(name for name in names if fold(name) not in fixed)


def _partitions(target: exp.Expr, node: exp.Expr, write: Write) -> Iterator[Uses]:
    """The values of a dynamic partition decide which rows are overwritten."""
    dynamic = {fold(each.name) for each in _partition_keys(target, node)}
    return (through(each.uses, Flow.FILTER, "PARTITION") for each in write.columns if fold(each.name) in dynamic)


def _placed(result: Relation, names: list[str] | tuple[str, ...] | None, write: Write, scope: Scope) -> list[Output]:
    """Where the position of a column cannot be told, it keeps its own name, and there is a gap."""
    reading, columns = scope.reading, scope.reading.listed(result)
    if not any(column.uses for column in columns):
        return []
    if names is None:
        reading.note(gaps.unknown_schema(write.table.name))
        return list(columns)
    if len(names) != len(columns) and not result.unlisted:
        reading.note(gaps.MISCOUNTED)
    known = reading.columns_of(write.table)
    for name in (name for name in names if known is not None and fold(name) not in map(fold, known)):
        reading.note(gaps.missing_column(name, [write.table.name]))
    return [replace(column, name=names[n]) if n < len(names) else column for n, column in enumerate(columns)]


def _on_conflict(clause: exp.Expr | None, target: exp.Expr, body: exp.Expr | None, write: Write, scope: Scope) -> None:
    """The keys decide which rows are added. Where they are not named, any column may be one."""
    if not any(column.uses for column in write.columns) and not (clause and clause.expressions):
        return
    own = _scope_of_target(target, scope)
    new = Relation(tuple(write.columns), rests=(Rest(None),))
    keys = clause.args.get("conflict_keys") if clause else None
    if keys:
        for side in (own, replace(own, joined=new)):
            write.rows += (deciding(key, side, Flow.DISTINCT) for key in keys)
    else:
        stored = (scope.reading.column(own.joined, column.name) for column in write.columns)
        write.rows.append(through(merged([scope.reading.whole(new), *stored]), Flow.DISTINCT, "ON CONFLICT"))
    if clause is None:
        return
    both = own.adding("excluded", new)
    if clause.args.get("duplicate"):  # MySQL also sees what the query reads, and the new row as VALUES(column).
        both = _as_mysql_sees(clause, body, both.adding(fold(body.alias) if body else "", new))
    conditions = [each for key in ("where", "index_predicate") if (each := clause.args.get(key))]
    chosen = merged(deciding(each, both, Flow.FILTER) for each in conditions)
    write.rows += (deciding(each, both, Flow.FILTER) for each in conditions if each.arg_key == "index_predicate")
    write.columns += [column for each in clause.expressions for column in _assigned(each, target, both, chosen)]


def _as_mysql_sees(clause: exp.Expr, body: exp.Expr | None, scope: Scope) -> Scope:
    for call in [each for each in clause.find_all(exp.Anonymous) if each.name.upper() == "VALUES"]:
        call.replace(exp.column(call.expressions[0].name, "excluded"))
    if not isinstance(body, exp.Select) or not body.args.get("from_"):
        return scope
    read = _scope_of(body.args["from_"].this, scope)
    for join in body.args.get("joins") or ():
        add_source(join.this, read, join)
    return replace(scope, sources=scope.sources + read.sources, joined=scope.joined.beside(read.joined))
