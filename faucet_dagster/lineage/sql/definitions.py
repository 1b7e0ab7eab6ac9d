"""CREATE, SELECT INTO and ALTER."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from sqlglot import exp

from faucet_dagster.core.lineage import Dataset
from faucet_dagster.core.names import fold
from faucet_dagster.lineage.evidence import Column, Description, Effect, Extent, Flow
from faucet_dagster.lineage.sql import functions, gaps
from faucet_dagster.lineage.sql.queries import query, with_ctes
from faucet_dagster.lineage.sql.relations import AS_IT_IS, Output, Relation, Rest, merged, through
from faucet_dagster.lineage.sql.scope import Scope, Source
from faucet_dagster.lineage.sql.sources import has_star, renamed
from faucet_dagster.lineage.sql.table_rules import add_rules
from faucet_dagster.lineage.sql.tables import UnfollowedError, file_at, written
from faucet_dagster.lineage.sql.values import value
from faucet_dagster.lineage.sql.writes import Write

_Named = TypeVar("_Named", Column, Output)
_COMPUTED = (exp.ComputedColumnConstraint, exp.GeneratedAsIdentityColumnConstraint)
_HARMLESS = (exp.AddConstraint, exp.AlterSet, exp.AlterIndex, exp.AlterSortKey, exp.AlterDistStyle, exp.RenameIndex)


def defined(table: Dataset, node: exp.Expr | None, effect: Effect, result: Relation, scope: Scope) -> Write:
    """A table or a view that holds a query's result."""
    result = result.with_unique_names()
    columns = scope.reading.listed(result)
    extent = Extent.PARTIAL if result.unlisted else Extent.DEFINED
    description = Description(table, tuple(Column(each.name, each.type) for each in columns), extent)
    unplaced = through(merged(rest.uses for rest in result.rests), Flow.JOIN)
    return Write(table, node, effect, list(columns), [result.rows, unplaced], description, result.order)


def created(node: exp.Create, scope: Scope) -> list[Write]:
    target = node.this.this if isinstance(node.this, exp.Schema) else node.this
    if node.kind not in ("TABLE", "VIEW"):
        raise UnfollowedError(f"CREATE {node.kind}")
    scope, body = with_ctes(node, scope), node.expression or (node.args.get("clone") and node.args["clone"].this)
    if not body and not (node.kind == "TABLE" and (node.this.expressions or node.args.get("properties"))):
        raise UnfollowedError("a CREATE with no query and no columns")
    if not body:
        return _listed(node, target, scope)
    result, listed = query(body, scope), list(_column_definitions(node.this))
    if scope.reading.family == "mysql" and node.kind == "TABLE":  # Its list adds columns, and renames none.
        own = (Output(each.name, {}) for each in listed if not result.named(each.name))
        result = replace(result, columns=(*own, *result.columns))
    elif listed:
        result = renamed(result, [each.name for each in listed], scope.reading, has_star=has_star(body))
    types = {each.name: _type(each, scope) for each in listed}
    result = replace(result, columns=tuple(replace(c, type=types.get(c.name) or c.type) for c in result.columns))
    result = replace(result, columns=_as_stored(result.columns, node, scope))
    write = defined(written(target), target, Effect.VIEW if node.kind == "VIEW" else Effect.TABLE, result, scope)
    add_rules(node, write, scope.reading)
    if to := node.find(exp.ToTableProperty):  # ClickHouse's materialized view fills another table.
        return [write, Write(written(to.this), to.this, columns=write.columns, rows=write.rows)]
    if node.args.get("exists"):  # An earlier definition may still stand.
        write.effect = Effect.SHAPE
    return [write]


def selected_into(node: exp.Expr, into: exp.Expr, scope: Scope) -> list[Write]:
    return [defined(written(into.this), into.this, Effect.TABLE, query(node, scope), scope)]


def altered(node: exp.Alter, scope: Scope) -> list[Write]:
    table, actions = written(node.this), node.args.get("actions") or []
    if isinstance(first := next(iter(actions), None), exp.Query):
        return [defined(table, node.this, Effect.VIEW, query(first, scope), scope)]
    if isinstance(first, exp.AlterRename | exp.SwapTable) and len(actions) == 1:
        return _moved(node.this, first, scope)
    added = [each for action in actions for each in _column_definitions(action)]
    write = Write(table, node.this, Effect.SHAPE)
    for action in actions:
        write.columns += _changed(action, table, scope)
    write.columns += _computed(added, table, scope.reading.columns_of(table), scope)
    columns = {each.name: Column(each.name) for each in write.columns}
    columns |= {each.name: Column(each.name, _type(each, scope)) for each in added}
    write.description = Description(table, tuple(columns.values())) if columns else None
    add_rules(node, write, scope.reading)
    if any(_reorders(each, scope.reading.columns_of(table)) for each in added):
        scope.reading.note(gaps.REORDERED)
        scope.reading.table(table)
    return [write] if columns or write.columns or write.rows else []


def _listed(node: exp.Create, target: exp.Expr, scope: Scope) -> list[Write]:
    """A CREATE TABLE with no query."""
    table, reading = written(target), scope.reading
    parents = [
        parent
        for each in node.find_all(exp.InheritsProperty, exp.PartitionedOfProperty)
        for parent in each.expressions or [each.this]
    ]
    columns: list[Column] = []
    is_whole = True
    listed = list(_column_definitions(node.this))
    properties = node.args["properties"].expressions if node.args.get("properties") else []
    listed += (
        each for p in properties if isinstance(p, exp.PartitionedByProperty) for each in p.find_all(exp.ColumnDef)
    )
    likes = [each.this for each in node.find_all(exp.LikeProperty)]
    in_order = [each.this if isinstance(each, exp.LikeProperty) else each for each in node.this.expressions]
    for each in {id(each): each for each in (*parents, *in_order, *likes, *listed)}.values():
        if isinstance(each, exp.Table):
            reading.table_nodes.append(each)
            reading.shapes.append(written(each))
            names = reading.columns_of(written(each))
            columns += map(Column, names or ())
            is_whole &= names is not None
        elif isinstance(each, exp.ColumnDef | exp.Identifier):
            columns.append(Column(each.name, _type(each, scope)))
    description = Description(
        table, _as_stored(columns, node, scope), Extent.DEFINED if is_whole and columns else Extent.PARTIAL
    )
    names = tuple(column.name for column in columns)
    write = Write(table, target, Effect.SHAPE, list(_computed(listed, table, names, scope)), [], description)
    add_rules(node, write, reading)
    for location in (each for each in properties if isinstance(each, exp.LocationProperty) and each.this.is_string):
        write.rows.append(reading.table(file := file_at(location.name)).rows)
        write.columns += (Output(name, {(file, name): AS_IT_IS}) for name in names)
    # A parent shows the rows of its children, and a partition holds rows that were written to its parent.
    shared = [Write(written(parent), None, Effect.SHAPE) for parent in parents]
    for parent in shared:
        inherited = reading.listed(Relation.of_table(parent.table, reading.columns_of(parent.table)))
        parent.columns += (Output(each.name, {(table, each.name): AS_IT_IS}) for each in inherited)
        parent.rows.append(Relation.of_table(table, ()).rows)
        if node.find(exp.PartitionedOfProperty):
            write.rows += (reading.table(parent.table).rows, through(merged(c.uses for c in inherited), Flow.FILTER))
            write.columns += inherited
    return [write, *(replace(each, effect=Effect.CHANGE) for each in shared)]


def _as_stored(columns: Sequence[_Named], node: exp.Create, scope: Scope) -> tuple[_Named, ...]:
    """Spark moves the columns that partition a table to its end, but not in Delta or Iceberg."""
    partitions = node.find(exp.PartitionedByProperty) if scope.reading.family == "spark" else None
    if partitions is None:
        return tuple(columns)
    given = node.find(exp.FileFormatProperty)
    if given.name.lower() in ("delta", "iceberg") if given else scope.reading.dialect == "databricks":
        return tuple(columns)
    places = {fold(each.name): n for n, each in enumerate(partitions.this.expressions)}
    return tuple(sorted(columns, key=lambda column: places.get(fold(column.name), -1)))


def _column_definitions(node: exp.Expr) -> Iterator[exp.Expr]:
    inside = (
        node.expressions
        if isinstance(node, exp.Schema)
        else [node.this if isinstance(node, exp.ModifyColumn) else node]
    )
    return (each for each in inside if isinstance(each, exp.ColumnDef | exp.Identifier))


def _type(definition: exp.Expr, scope: Scope) -> str:
    return scope.reading.text(kind) if (kind := definition.args.get("kind")) else ""


def _own_scope(table: Dataset, names: tuple[str, ...] | None, scope: Scope) -> Scope:
    relation = replace(Relation.of_table(table, names), rests=(Rest(table),))
    return replace(scope.inner(), sources=(Source(tuple(fold(table.name).split(".")), relation),), joined=relation)


def _computed(listed: list[exp.Expr], table: Dataset, names: tuple[str, ...] | None, scope: Scope) -> Iterator[Output]:
    """Generated columns, and defaults that read other columns."""
    for definition in listed:
        for rule in definition.find_all(*_COMPUTED, exp.DefaultColumnConstraint):
            formula = rule.args.get("expression") or rule.this
            if isinstance(formula, exp.Expr) and _reads_columns(formula):
                yield Output(definition.name, value(formula, _own_scope(table, names, scope)))


def _reads_columns(formula: exp.Expr) -> bool:
    return bool(formula.find(exp.Column)) and not functions.is_next_value(formula)


def _changed(action: exp.Expr, table: Dataset, scope: Scope) -> Iterator[Output]:
    """A renamed column stays under both names, as SQL from before and after may be imported."""
    if isinstance(action, exp.RenameColumn) or action.args.get("rename_from"):
        old, new = (
            (action.this, action.args["to"]) if "to" in action.args else (action.args["rename_from"], action.this)
        )
        yield Output(new.name, {(table, old.name): AS_IT_IS})
        yield Output(old.name, {(table, new.name): AS_IT_IS})
    elif isinstance(action, exp.AlterColumn):
        formula = action.args.get("using") or action.args.get("default")
        if formula and _reads_columns(formula):
            yield Output(action.name, value(formula, _own_scope(table, scope.reading.columns_of(table), scope)))
    elif not isinstance(action, (*_HARMLESS, exp.ColumnDef, exp.Schema, exp.ModifyColumn, exp.Drop, exp.DropPartition)):
        raise UnfollowedError("an ALTER of this form")


def _reorders(definition: exp.Expr, names: tuple[str, ...] | None) -> bool:
    position = definition.args.get("position")
    return bool(position and names and fold(position.name) != fold(names[-1]))


def _moved(old: exp.Table, action: exp.Expr, scope: Scope) -> list[Write]:
    new = action.this
    if isinstance(action, exp.SwapTable):
        pairs = ((old, new), (new, old))
        return [defined(written(to), to, Effect.CHANGE, query(origin, scope), scope) for origin, to in pairs]
    table = written(new)
    if not new.db and old.db and scope.reading.family != "mysql":  # It stays in its schema.
        table, new = Dataset(table.namespace, f"{written(old).name.removesuffix(old.name)}{table.name}"), None
    return [defined(table, new, Effect.TABLE, query(old, scope), scope)]
