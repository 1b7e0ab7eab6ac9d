"""What a table's definition has it do by itself: cascade, replace or expire rows, and number them."""

import re
from collections.abc import Iterator

from sqlglot import exp

from faucet_dagster.core.names import fold
from faucet_dagster.lineage.evidence import Flow
from faucet_dagster.lineage.sql import functions
from faucet_dagster.lineage.sql.relations import Output, Relation, Uses, merged, through
from faucet_dagster.lineage.sql.scope import Reading
from faucet_dagster.lineage.sql.tables import written
from faucet_dagster.lineage.sql.writes import Write

_ACTION = re.compile(r"ON (DELETE|UPDATE) (CASCADE|SET)")
_SERIALS = (exp.DType.SERIAL, exp.DType.SMALLSERIAL, exp.DType.BIGSERIAL)
_COLLAPSING_ENGINE = re.compile(r"(replacing|collapsing|summing|aggregating|coalescing|graphite)mergetree")
_NAME_A_COLUMN = (exp.Column, exp.ColumnDef, exp.PartitionedByProperty)
_PARTITIONS = (exp.PartitionedByProperty, exp.PartitionByRangeProperty, exp.PartitionByListProperty)


def add_rules(node: exp.Expr, write: Write, reading: Reading) -> None:
    """`node` is the CREATE or the ALTER that makes `write`."""
    own = Relation.of_table(write.table, None)
    parts = list(node.walk(prune=lambda each: isinstance(each, exp.Query)))

    def using(names: list[str], flow: Flow, expression: str) -> Uses:
        return through(merged(reading.column(own, name) for name in names), flow, expression)

    for part in parts:
        if isinstance(part, exp.Reference):
            _add_cascades(part, own, write, reading)
        elif _is_serial(part) and (column := part.find_ancestor(exp.ColumnDef, exp.AlterColumn)):
            write.columns.append(Output(column.name, through(own.order, Flow.SORT, "serial number")))
        elif isinstance(part, exp.MaskingPolicyColumnConstraint) and (column := part.find_ancestor(exp.ColumnDef)):
            write.columns.append(
                Output(column.name, using(_names(*part.expressions), Flow.CONDITION, "masking policy"))
            )
    if keys := [name for part in parts for name in _replacing_keys(part, node, reading)]:
        # Of the rows that share a key, their order picks the one that stays.
        write.rows.append(merged((using(keys, Flow.DISTINCT, "a key that replaces rows"), own.order)))
    if filters := [name for part in parts for name in _filtering_columns(part, node)]:
        write.rows.append(using(filters, Flow.FILTER, "a rule of the table"))
    if reading.family == "sqlite" and (key := _integer_key(parts)):  # It is the rowid, by which rows are kept.
        write.columns.append(Output(key, through(own.order, Flow.SORT, "serial number")))
        write.order = using([key], Flow.SORT, "rowid")


def partition_columns(create: exp.Expr) -> list[str]:
    properties = create.args["properties"].expressions if create.args.get("properties") else []
    return _names(*(each for each in properties if isinstance(each, _PARTITIONS)))


def _add_cascades(reference: exp.Reference, own: Relation, write: Write, reading: Reading) -> None:
    """Where the parent's key is not named, any of its columns may be that key."""
    options = " ".join(map(str, reference.args.get("options") or ())).upper()
    if not (actions := _ACTION.findall(options)):
        return
    table = reference.this.this if isinstance(reference.this, exp.Schema) else reference.this
    reading.table_nodes.append(table)
    parent, theirs = reading.table(written(table)), [each.name for each in reference.this.expressions]
    holder = reference.find_ancestor(exp.ColumnDef) or reference.parent
    ours = [holder.name] if isinstance(holder, exp.ColumnDef) else _names(*(holder.expressions if holder else ()))
    key = merged(reading.column(parent, name) for name in theirs) if theirs else reading.whole(parent)
    for event, action in actions:
        uses = merged((key, parent.rows if event == "DELETE" else {}))
        if (event, action) == ("DELETE", "CASCADE"):
            write.rows.append(
                through(merged((uses, *(reading.column(own, name) for name in ours))), Flow.JOIN, "ON DELETE CASCADE")
            )
        else:
            write.columns += (Output(name, through(uses, Flow.JOIN, f"ON {event}")) for name in ours)


def _is_serial(part: exp.Expr) -> bool:
    if isinstance(part, exp.GeneratedAsIdentityColumnConstraint):
        return not part.expression
    is_type = isinstance(part, exp.DataType) and (part.this in _SERIALS or fold(part.text("kind")) == "serial")
    return is_type or isinstance(part, exp.AutoIncrementColumnConstraint) or functions.is_next_value(part)


def _replacing_keys(part: exp.Expr, node: exp.Expr, reading: Reading) -> list[str]:
    if isinstance(part, exp.EngineProperty) and _COLLAPSING_ENGINE.search(fold(part.this.name)) and part.parent:
        sorting = (each for each in part.parent.expressions if isinstance(each, exp.Order | exp.PrimaryKey))
        return [*_names(part, *sorting), *_keys(node), *partition_columns(node)]
    if isinstance(part, exp.Property) and (fold(part.name), fold(part.text("value"))) == ("ignore_dup_key", "on"):
        return _names(part.find_ancestor(exp.PrimaryKey, exp.Constraint, exp.ColumnDef) or node)
    if isinstance(part, exp.OnConflict) and part.text("action").upper() in ("REPLACE", "IGNORE"):
        return _names(part.parent or node)
    is_key = isinstance(part, exp.PrimaryKey | exp.UniqueKeyProperty)
    return _names(part) if is_key and reading.dialect in ("doris", "starrocks") else []


def _filtering_columns(part: exp.Expr, node: exp.Expr) -> list[str]:
    """Those by which rows expire, or are hidden."""
    if isinstance(part, exp.Property) and fold(part.name) == "partition_expiration_days":
        return partition_columns(node)
    if isinstance(part, exp.RowAccessProperty):
        return _names(*part.expressions)
    return _names(part) if isinstance(part, exp.MergeTreeTTL) else []


def _keys(node: exp.Expr) -> Iterator[str]:
    """The columns of its primary key."""
    for key in node.find_all(exp.PrimaryKey, exp.PrimaryKeyColumnConstraint):
        yield from [column.name] if (column := key.find_ancestor(exp.ColumnDef)) else _names(key)


def _integer_key(parts: list[exp.Expr]) -> str | None:
    keys = [fold(name) for name in _keys(parts[0])]
    columns = (each for each in parts if isinstance(each, exp.ColumnDef) and [fold(each.name)] == keys)
    return next((each.name for each in columns if each.kind and each.kind.is_type("int")), None)


def _names(*nodes: exp.Expr) -> list[str]:
    """Of the columns in these clauses. The name of a key or of a partition is none."""
    found = (each for node in nodes for each in node.find_all(exp.Identifier))
    return [each.name for each in found if each.arg_key != "this" or isinstance(each.parent, _NAME_A_COLUMN)]
