"""The statements that move a load from its staging table into the target."""

from collections.abc import Sequence
from datetime import datetime

from faucet_dagster.connectors.protocol import WriteMode
from faucet_dagster.connectors.slices import Point
from faucet_dagster.connectors.systems.bigquery.names import Table, literal, quoted
from faucet_dagster.connectors.systems.bigquery.plan import Existing
from faucet_dagster.connectors.systems.bigquery.resources import Field
from faucet_dagster.connectors.systems.bigquery.staging import Prepared
from faucet_dagster.connectors.systems.bigquery.types import arrow_field, is_repeated, type_of

_OLD, _NEW = "_faucet_old", "_faucet_new"


def writing_statements(load: Prepared, target_fields: Sequence[Field], existing: Existing, target: Table) -> list[str]:
    """Each of `target_fields` takes the load's field at its place."""
    clearing = _clearing_statements(load, existing, target)
    if not load.count:
        return clearing
    names = [quoted(field["name"]) for field in target_fields]
    values = (_value(staged, field) for staged, field in zip(load.fields, target_fields, strict=True))
    rows = f"SELECT {', '.join(map('{} AS {}'.format, values, names))} FROM {load.table.sql} AS {_NEW}"
    if not load.key:
        return [*clearing, f"INSERT INTO {target.sql} ({', '.join(names)}) {rows}"]
    key = [name for name, staged in zip(names, load.fields, strict=True) if staged["name"] in load.key]
    changes = [f"{name} = {_NEW}.{name}" for name in names if name not in key]
    if existing.is_ours:  # In a table of the user's, an update leaves alone the columns that only the user fills.
        absent = (quoted(field["name"]) for field in existing.fields if field.get("mode") != "REQUIRED")
        changes += [f"{name} = NULL" for name in absent if name not in names]
    same = " AND ".join(f"{_OLD}.{name} = {_NEW}.{name}" for name in key)
    update = f"WHEN MATCHED THEN UPDATE SET {', '.join(changes)} " if changes else ""
    insert = f"INSERT ({', '.join(names)}) VALUES ({', '.join(f'{_NEW}.{name}' for name in names)})"
    return [
        f"MERGE INTO {target.sql} AS {_OLD} USING ({rows}) AS {_NEW} ON {same} {update}WHEN NOT MATCHED THEN {insert}"
    ]


def tombstone_statements(keys: Prepared, existing: Existing, target: Table) -> list[str]:
    """By the keys of a load's tombstones. A table that lacks a column of the key has none of their rows."""
    olds = existing.named([field["name"] for field in keys.fields])
    if None in olds or not keys.count:
        return []
    pairs = zip(keys.fields, filter(None, olds), strict=True)
    same = " AND ".join(f"{_OLD}.{quoted(old['name'])} = {_value(staged, staged)}" for staged, old in pairs)
    return [f"DELETE FROM {target.sql} AS {_OLD} WHERE EXISTS (SELECT 1 FROM {keys.table.sql} AS {_NEW} WHERE {same})"]


def _clearing_statements(load: Prepared, existing: Existing, target: Table) -> list[str]:
    """TRUNCATE leaves all else of a table as it is."""
    if load.slice is None:
        return [f"TRUNCATE TABLE {target.sql}"] if load.mode is WriteMode.REPLACE and existing.fields else []
    [field] = existing.named([load.slice.column])
    if field is None:
        return []
    extent, value = load.slice.over(arrow_field(field).type), f"{_OLD}.{quoted(field['name'])}"
    value = f"COLLATE({value}, '')" if field.get("collation") else value
    return [f"DELETE FROM {target.sql} AS {_OLD} WHERE {extent.sql(value, _point_sql)}"]


def _point_sql(point: Point) -> str:
    if isinstance(point, int | str):
        return literal(point) if isinstance(point, str) else str(point)
    sql_type = ("TIMESTAMP" if point.tzinfo else "DATETIME") if isinstance(point, datetime) else "DATE"
    return f"{sql_type} '{point}'"


def _value(staged: Field, target_field: Field) -> str:
    value, to = f"{_NEW}.{quoted(staged['name'])}", type_of(target_field)
    if to == "JSON":
        # Each number is known to print the same as a float, which `exact` does not promise to accept.
        return f"PARSE_JSON({value}, wide_number_mode => 'round')"
    return f"PARSE_{to}({value})" if type_of(staged).endswith("NUMERIC") and not is_repeated(staged) else value
