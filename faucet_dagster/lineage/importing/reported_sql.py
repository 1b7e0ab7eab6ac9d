"""Follows SQL that a producer reports beside its column lineage, which may lack the columns that decide rows."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace
from sqlglot import Dialect

from faucet_dagster.core.identity import ending, endings
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.lineage.evidence import Derivation, Description, Extent, Gap, Statement
from faucet_dagster.lineage.sql.analysis import analyse
from faucet_dagster.lineage.sql.script import query_statement, statements_in

_CURE = "Import its SQL as a file."
_DIALECTS = {
    **dict.fromkeys(("mssql", "sqlserver", "synapse"), "tsql"),
    **dict.fromkeys(("postgresql", "alloydb", "greenplum", "timescaledb"), "postgres"),
    **dict.fromkeys(("mariadb", "tidb"), "mysql"),
    **dict.fromkeys(("glue", "fabricspark"), "spark"),
    "awsathena": "athena",
    "impala": "hive",
}


class Query(NamedTuple):
    sql: str
    dialect: str | None


def dialect_of(system: str) -> str | None:
    """sqlglot's name for a dbt adapter, a DataHub platform or a namespace's scheme."""
    name = _DIALECTS.get(system.lower(), system.lower())
    return name if name and Dialect.get(name) else None


def followed(queries: Sequence[Query], outputs: Sequence[Dataset], tables: Sequence[Description]) -> list[Derivation]:
    """What the SQL does to each of `outputs`. It may give less of a name than the producer's `tables` do."""
    known = {each.dataset: each for each in tables}

    def meant(table: Dataset) -> Dataset:
        names = ((each.dataset, name.name) for each in tables for name in (each.dataset, *each.aliases))
        fits = {dataset for dataset, name in names if ending(table.name) in endings(name)}
        return fits.pop() if table not in known and len(fits) == 1 else table

    def columns(table: Dataset) -> tuple[str, ...] | None:
        found = known.get(meant(table))
        return tuple(column.name for column in found.columns) if found and found.extent is Extent.SEEN else None

    made = [
        Derivation(
            meant(each.output),
            tuple(map(meant, each.inputs)),
            tuple(replace(edge, source=meant(edge.source)) for edge in each.edges),
            (*each.gaps, *statement.gaps),
            tuple(map(meant, each.mentions)),
            sql=statement.sql,
        )
        for statement in _statements(queries, outputs)
        for each in analyse(statement, columns).derivations
    ]
    return [_whole(output, made, outputs) for output in outputs]


def _whole(output: Dataset, made: Sequence[Derivation], outputs: Sequence[Dataset]) -> Derivation:
    """No other evidence tells of a scratch table between two statements, so nothing would lead through it."""
    own = [each for each in made if each.output == output]
    if not own:
        return Derivation(output, gaps=(Gap("the SQL that is reported for it is not seen to write it", _CURE),))
    read = {table for each in own for table in each.sources}
    scratch = dict.fromkeys(each.output for each in made if each.output in read and each.output not in outputs)
    unreported = (Gap(f"its SQL goes through {table.name}, which is not reported", _CURE) for table in scratch)
    return Derivation(
        output,
        tuple(table for each in own for table in each.inputs),
        tuple(edge for each in own for edge in each.edges),
        (*(gap for each in own for gap in each.gaps), *unreported),
        tuple(table for each in own for table in each.mentions),
        sql=";\n".join(each.sql for each in own if each.sql),
    )


def _statements(queries: Sequence[Query], outputs: Sequence[Dataset]) -> Iterator[Statement]:
    """A script that writes nothing may be the query of the one output."""
    for query in queries:
        statements = statements_in(query.sql, query.dialect, "")
        if not statements and len(outputs) == 1:
            yield query_statement(query.sql, query.dialect, outputs[0], "")
        yield from statements
