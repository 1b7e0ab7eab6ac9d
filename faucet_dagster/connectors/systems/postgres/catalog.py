"""What PostgreSQL's catalog says about tables and types."""

from collections.abc import Sequence
from dataclasses import dataclass

from faucet_dagster.connectors.systems.postgres.address import Table
from faucet_dagster.connectors.systems.postgres.types import Type
from faucet_dagster.connectors.tables.columns import OUR_COMMENT, Column, Existing
from faucet_dagster.connectors.tables.names import caseless
from faucet_dagster.connectors.tables.session import VALUE, Run
from faucet_dagster.core.names import quoted

# The catalog is asked directly, as to_regclass may answer from a cache that is behind what others have committed.
_FIND = f"""
    SELECT n.nspname, c.relname, c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relname = {VALUE} AND c.relkind IN ('r', 'p', 'f', 'v', 'm') AND n.nspname = ANY ({VALUE}::name[])
    ORDER BY array_position({VALUE}::name[], n.nspname)
"""
_TYPES = f"""
    WITH RECURSIVE step (place, depth, type, modifier, is_array) AS (
        SELECT place, 0, type, modifier, false
        FROM unnest({VALUE}::oid[], {VALUE}::int4[]) WITH ORDINALITY given (type, modifier, place)
      UNION ALL
        SELECT place, depth + 1, CASE WHEN typtype = 'd' THEN typbasetype ELSE typelem END,
            CASE WHEN typtype = 'd' THEN typtypmod ELSE modifier END, is_array OR typtype <> 'd'
        FROM step JOIN pg_type t ON t.oid = type WHERE typtype = 'd' OR (typelem <> 0 AND typlen = -1)
    )
    SELECT DISTINCT ON (place)
        CASE WHEN typtype = 'c' THEN 'record' WHEN typnamespace = 'pg_catalog'::regnamespace THEN typname ELSE '' END,
        modifier, is_array, format_type(type, -1)
    FROM step JOIN pg_type t ON t.oid = type ORDER BY place, depth DESC
"""
_COLUMNS = f"""
    SELECT attname, atttypid, atttypmod, format_type(atttypid, atttypmod), col_description(attrelid, attnum),
        attgenerated <> '', attidentity = 'a', attnotnull,
        EXISTS (SELECT FROM pg_depend
            WHERE refclassid = 'pg_class'::regclass AND refobjid = attrelid AND refobjsubid = attnum)
    FROM pg_attribute WHERE attrelid = {VALUE} AND attnum > 0 AND NOT attisdropped ORDER BY attnum
"""
_TABLE = f"""
    SELECT relkind IN ('v', 'm'),
        EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal) OR relkind = 'p',
        EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid AND confrelid = c.oid)
    FROM pg_class c WHERE oid = {VALUE}
"""
_KEY = f"""
    SELECT attname FROM pg_constraint, unnest(conkey) WITH ORDINALITY k (number, place), pg_attribute
    WHERE conrelid = {VALUE} AND contype = 'p' AND attrelid = conrelid AND attnum = number ORDER BY place
"""


@dataclass(frozen=True)
class Place:
    """Where a table is, or with no `oid` where it would be made."""

    schema: str
    name: str
    oid: int | None = None

    @property
    def sql(self) -> str:
        return f"{quoted(self.schema)}.{quoted(self.name)}"


def find(run: Run, table: Table) -> Place:
    """By its exact spelling, and else in lower case, as PostgreSQL reads a name with no quotes."""
    schemas = [table.written_schema, caseless(table.written_schema)]
    if not table.written_schema:
        schemas = run("SELECT current_schemas(false)::text[]")[0][0] or ["public"]
    for name in dict.fromkeys([table.name, caseless(table.name)]):
        if place := find_exactly(run, schemas, name):
            return place
    there = {name for (name,) in run(f"SELECT nspname FROM pg_namespace WHERE nspname = ANY ({VALUE})", schemas)}
    return Place(next((each for each in schemas if each in there), schemas[0]), table.name)


def find_exactly(run: Run, schemas: list[str], name: str) -> Place | None:
    rows = run(_FIND, name, schemas, schemas)
    return Place(*rows[0]) if rows else None


def resolve(run: Run, types: Sequence[tuple[int, int]]) -> list[tuple[Type, str]]:
    """Types, by their ids and modifiers. Each comes with the SQL of a cast to it that cuts nothing."""
    rows = run(_TYPES, [oid for oid, _ in types], [modifier for _, modifier in types])
    return [(Type(name, modifier, is_array), cast + "[]" * is_array) for name, modifier, is_array, cast in rows]


def describe(run: Run, oid: int) -> Existing:
    [(is_view, may_have_triggers, refers_to_itself)] = run(_TABLE, oid)
    rows, columns = run(_COLUMNS, oid), []
    for row, (pg_type, cast) in zip(rows, resolve(run, [row[1:3] for row in rows]), strict=True):
        name, _, _, sql, comment, is_generated, is_identity, is_not_null, is_used = row
        columns.append(
            Column(
                name,
                sql,
                pg_type.held,
                cast,
                pg_type.length,
                pg_type.digits,
                is_ours=comment == OUR_COMMENT,
                is_generated=is_generated,
                is_identity=is_identity,
                is_required=is_not_null and not may_have_triggers,
                is_used=is_used or is_not_null,
            )
        )
    return Existing(tuple(columns), primary_key(run, oid), refers_to_itself=refers_to_itself, is_view=is_view)


def primary_key(run: Run, oid: int) -> tuple[str, ...]:
    return tuple(name for (name,) in run(_KEY, oid))


def column_names(run: Run, oid: int) -> list[str]:
    return [name for name, *_ in run(_COLUMNS, oid)]
