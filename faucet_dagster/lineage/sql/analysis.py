"""What one statement does with each column, given the columns of the tables that it names."""

from collections.abc import Iterator

from msgspec.structs import replace
from sqlglot import exp

from faucet_dagster.core.lineage import Dataset, DatasetColumn
from faucet_dagster.core.names import fold
from faucet_dagster.lineage.evidence import Analysis, Derivation, Edge, Effect, Gap, Ordering, Statement
from faucet_dagster.lineage.sql import gaps
from faucet_dagster.lineage.sql.changes import deleted, inserted, merged_into, updated
from faucet_dagster.lineage.sql.definitions import altered, created, defined, selected_into
from faucet_dagster.lineage.sql.parsing import parse
from faucet_dagster.lineage.sql.queries import query
from faucet_dagster.lineage.sql.relations import ORDER, Uses, merged
from faucet_dagster.lineage.sql.scope import ColumnsOf, Reading, Scope
from faucet_dagster.lineage.sql.tables import UnfollowedError, dataset_of, written
from faucet_dagster.lineage.sql.writes import Write


def analyse(statement: Statement, columns_of: ColumnsOf) -> Analysis:
    """Never raises. A statement with no SQL is one that could not be followed, and has its own gaps."""
    if not statement.sql and statement.gaps and not statement.effect.derives:
        return _unseen(statement, *statement.gaps)
    tree = parse(statement.sql, statement.dialect, every_argument=True)
    if tree is None:
        return _unseen(statement, gaps.UNPARSED)
    reading = Reading(statement.dialect, columns_of, query)
    writes = followed(tree, reading, statement)
    if isinstance(writes, Gap):
        return _unseen(statement, writes)
    derivations = (_derivation(write, reading) for write in writes)
    return Analysis(
        tuple(each for each in derivations if statement.effect.derives or each != Derivation(each.output)),
        tuple(write.description for write in writes if write.description),
        orderings=tuple(each for each in map(_ordering, writes) if each.keys or each.takes),
    )


def certain_sources(statement: Statement, columns_of: ColumnsOf) -> list[list[DatasetColumn]]:
    """For each column of a bare query, those that are certain to feed its value. Empty if a gap may misplace one."""
    tree = parse(statement.sql, statement.dialect, every_argument=True)
    reading = Reading(statement.dialect, columns_of, query, with_expressions=False)
    writes = gaps.UNPARSED if tree is None else followed(tree, reading, statement)
    if isinstance(writes, Gap) or not all(map(gaps.is_unknown_function, reading.gaps)):
        return []
    return [
        [
            DatasetColumn(table, name)
            for (table, name), use in column.uses.items()
            if name and use.is_certain and use.flow.carries_value
        ]
        for column in writes[0].columns
    ]


def followed(tree: exp.Expr, reading: Reading, statement: Statement | None = None) -> list[Write] | Gap:
    """A bare query makes what its `statement` writes, and with none, nothing."""
    try:
        writes = _writes(tree, Scope(reading), statement)
    except UnfollowedError as error:
        return gaps.unfollowed(str(error))
    except Exception:  # sqlglot also builds trees for SQL that no database takes, with parts missing.
        return gaps.unfollowed("a form of SQL")
    if any(gap.hides_inputs for gap in reading.gaps):
        _add_unvisited_tables(tree, writes, reading)
    return writes


def _add_unvisited_tables(tree: exp.Expr, writes: list[Write], reading: Reading) -> None:
    """The result is downstream of the tables in a clause that was not followed, and so gets a decision for them."""
    passed = {*(fold(cte.alias) for cte in tree.find_all(exp.CTE)), *(fold(write.table.name) for write in writes)}
    for table in filter(None, map(dataset_of, tree.find_all(exp.Table))):
        if fold(table.name) not in passed:
            reading.table(table)


def _writes(tree: exp.Expr, scope: Scope, statement: Statement | None) -> list[Write]:
    if (returning := tree.args.get("returning")) and returning.args.get("into"):
        raise UnfollowedError("OUTPUT INTO")
    match tree:
        case exp.Create():
            return created(tree, scope)
        case exp.Cache() if tree.expression:
            return [defined(written(tree.this), tree.this, Effect.TABLE, query(tree.expression, scope), scope)]
        case exp.Cache():
            return []
        case exp.Alter():
            return altered(tree, scope)
        case exp.Insert():
            return inserted(tree, scope)
        case exp.Update():
            return updated(tree, scope)
        case exp.Delete():
            return deleted(tree, scope)
        case exp.Merge():
            return merged_into(tree, scope)
    if not isinstance(tree, exp.Query | exp.Values):
        raise UnfollowedError("a statement of this form")
    if into := tree.find(exp.Into):
        return selected_into(tree, into, scope)
    result = query(tree, scope)
    return [defined(statement.writes[0], None, statement.effect, result, scope)] if statement else []


def _unseen(statement: Statement, *found: Gap) -> Analysis:
    return Analysis(tuple(Derivation(table, statement.reads, gaps=found) for table in statement.writes))


def _derivation(write: Write, reading: Reading) -> Derivation:
    rows = merged(write.rows)
    inputs = tuple(table for table, column in rows if column is None and table != write.table)
    edges = [edge for column in write.columns for edge in _edges(column.uses, column.name, write.table)]
    edges += (edge for edge in _edges(rows, None, write.table) if edge.source_column is not None)
    edges = [edge for edge in edges if edge.source_column != ORDER]
    mentions = tuple(table for table in reading.tables if table not in inputs)
    return Derivation(write.table, inputs, tuple(dict.fromkeys(edges)), tuple(reading.gaps), mentions)


def _ordering(write: Write) -> Ordering:
    keys = (edge for edge in _edges(write.order, None, write.table) if edge.source_column is not None)
    targets = [*((column.name, column.uses) for column in write.columns), *((None, uses) for uses in write.rows)]
    takes = (
        Edge(table, None, target, use.flow, use.expression)
        for target, uses in targets
        for (table, column), use in uses.items()
        if column == ORDER
    )
    return Ordering(
        write.table,
        tuple(replace(key, source_column=None) if key.source_column == ORDER else key for key in keys),
        tuple(dict.fromkeys(takes)),
    )


def _edges(uses: Uses, column: str | None, output: Dataset) -> Iterator[Edge]:
    for (table, source_column), use in uses.items():
        if table != output or source_column not in (None, column):
            yield Edge(table, source_column, column, use.flow, use.expression)
