"""What MySQL says about a table, and the columns that we make in one."""

import re
from dataclasses import replace

import pyarrow as pa

from faucet_dagster.connectors.systems.mysql.address import Table
from faucet_dagster.connectors.tables.columns import OUR_COMMENT, Column, Existing, decimal_size, decimal_type
from faucet_dagster.connectors.tables.names import literal, ticked
from faucet_dagster.connectors.tables.session import VALUE, Run
from faucet_dagster.core.types import JSON, NESTED, kind, value_type

# MySQL's own type with a zone ends in 2038, and MariaDB's JSON is text. So the comment says what ours hold.
_IN_UTC = "datetime(6) in UTC"
_COMMENTS = {_IN_UTC: f"{OUR_COMMENT} In UTC.", "json": f"{OUR_COMMENT} JSON."}
_MADE = {
    "boolean": ("tinyint(1)", pa.bool_()),
    "integer": ("bigint", pa.int64()),
    "float": ("double", pa.float64()),
    "binary": ("longblob", pa.binary()),
    "date": ("date", pa.date32()),
    "time": ("time(6)", pa.time64("us")),
    "timestamp": ("datetime(6)", pa.timestamp("us")),
    "timestamptz": (_IN_UTC, pa.timestamp("us", "UTC")),
    **dict.fromkeys((*NESTED, "json"), ("json", JSON)),
}
_HELD = {
    "float": pa.float32(),
    "double": pa.float64(),
    "json": JSON,
    "date": pa.date32(),
    "time": pa.time64("us"),
    "datetime": pa.timestamp("us"),
    "timestamp": pa.timestamp("us", "UTC"),
    "year": pa.int64(),
    "bit": pa.uint64(),
}
_MOST_DIGITS, _MOST_SCALE = 65, 30
_HERE = f"table_schema = {VALUE} AND table_name = {VALUE}"


def column_for(name: str, arrow_type: pa.DataType) -> Column:
    arrow_type = value_type(arrow_type)
    if arrow_type == pa.uint64():
        return Column(name, "bigint unsigned", arrow_type)
    if kind(arrow_type) == "decimal":
        precision, scale = decimal_size(arrow_type)
        if precision <= _MOST_DIGITS and scale <= _MOST_SCALE:
            return Column(name, f"decimal({precision},{scale})", decimal_type(precision, scale))
    return Column(name, *_MADE.get(kind(arrow_type), ("longtext", pa.string())))


def definition(column: Column, *, is_mariadb: bool) -> str:
    """Text is compared by its bytes, so that keys which differ in case or in a last space stay apart."""
    sql = column.sql.removesuffix(" in UTC")
    if sql == "longtext" or (sql == "json" and is_mariadb):
        sql = f"longtext CHARACTER SET utf8mb4 COLLATE {exact_collation(is_mariadb=is_mariadb)}"
    comment = literal(_COMMENTS.get(column.sql, OUR_COMMENT))
    return f"{ticked(column.name)} {sql} {'NOT NULL' * column.is_required} COMMENT {comment}"


def exact_collation(*, is_mariadb: bool) -> str:
    return "utf8mb4_nopad_bin" if is_mariadb else "utf8mb4_0900_bin"


def engine_of(run: Run, table: Table) -> str | None:
    """None if there is no such table, and empty for a view."""
    rows = run(f"SELECT coalesce(engine, '') FROM information_schema.tables WHERE {_HERE}", table.schema, table.name)
    return rows[0][0] if rows else None


def describe(run: Run, table: Table) -> Existing | None:
    if (engine := engine_of(run, table)) is None:
        return None
    place = (table.schema, table.name)
    keys = run(f"SELECT column_name FROM information_schema.statistics WHERE {_HERE}", *place)
    parents = run(f"SELECT referenced_table_name FROM information_schema.key_column_usage WHERE {_HERE}", *place)
    rules = run(f"SELECT 1 FROM information_schema.table_constraints WHERE {_HERE}", *place)
    triggers = has_triggers(run, table)
    # No catalog says which columns a view uses, and a dropped one would break it.
    views = run(f"SELECT view_definition FROM information_schema.views WHERE table_schema = {VALUE}", table.schema)
    used = "".join(text for (text,) in views if ticked(table.name) in (text or ""))
    used += "".join(ticked(name) for (name,) in keys if name)
    found = [
        replace(column, is_used=triggers or column.is_required or ticked(column.name) in used)
        for column in columns(run, table)
    ]
    has_rules = bool(rules or triggers) or any(each.is_required or not each.is_ours for each in found)
    # A trigger may fill a null in, and one that this user may not see is not listed. So the server judges those.
    found = [each if each.is_ours else replace(each, is_required=False) for each in found]
    return Existing(tuple(found), primary_key(run, table), has_rules, (table.name,) in parents, is_view=not engine)


def columns(run: Run, table: Table) -> list[Column]:
    rows = run(
        "SELECT column_name, column_type, column_comment, extra, is_nullable, character_maximum_length "
        f"FROM information_schema.columns WHERE {_HERE} ORDER BY ordinal_position",
        table.schema,
        table.name,
    )
    return [_column(*row) for row in rows]


def has_triggers(run: Run, table: Table) -> bool:
    where = f"event_object_schema = {VALUE} AND event_object_table = {VALUE}"
    return bool(run(f"SELECT 1 FROM information_schema.triggers WHERE {where}", table.schema, table.name))


def checks(run: Run, table: Table) -> dict[str, str]:
    """MariaDB's CHECK constraints: each one's name, by its clause. MySQL lists them otherwise."""
    where = f"constraint_schema = {VALUE} AND table_name = {VALUE}"
    query = f"SELECT check_clause, constraint_name FROM information_schema.check_constraints WHERE {where}"
    return dict(run(query, table.schema, table.name))


def primary_key(run: Run, table: Table) -> tuple[str, ...]:
    where = f"{_HERE} AND index_name = 'PRIMARY' ORDER BY seq_in_index"
    rows = run(f"SELECT column_name FROM information_schema.statistics WHERE {where}", table.schema, table.name)
    return tuple(name for (name,) in rows)


def _column(name: str, sql: str, comment: str, extra: str, is_nullable: str, length: object) -> Column:
    base, is_ours = re.split(r"[( ]", sql)[0], comment.startswith(OUR_COMMENT)
    sizes = [] if base in ("enum", "set") else list(map(int, re.findall(r"\d+", sql)))
    # An ENUM's type would spell out its values.
    sql = base if base in ("enum", "set") else re.sub(r"^bigint\(\d+\)", "bigint", sql)
    sql = next((special for special, marked in _COMMENTS.items() if marked == comment), sql)
    held = dict(_MADE.values()).get(sql) if is_ours else None
    if held is None and len(sizes) == 2:
        held = decimal_type(*sizes)
    elif held is None and base.endswith("int") and "point" not in base:
        held = pa.uint64() if "unsigned" in sql else pa.int64()
    elif held is None:
        held = pa.binary() if re.search("blob|binary|geo|point|line|polygon", base) else _HELD.get(base, pa.string())
    return Column(
        name,
        sql,
        held,
        length=int(str(length)) if base in ("char", "varchar") else None,
        digits=(sizes or [0])[0] if base in ("time", "datetime", "timestamp") else None,
        is_ours=is_ours,
        is_generated=bool(re.search("(VIRTUAL|STORED) GENERATED", extra)),
        is_required=is_nullable == "NO" and "auto_increment" not in extra,
    )
