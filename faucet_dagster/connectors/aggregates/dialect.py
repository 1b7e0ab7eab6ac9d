"""How each system spells the few things that an aggregate query needs."""

from collections.abc import Callable
from dataclasses import dataclass

from faucet_dagster.connectors.tables.names import literal, ticked
from faucet_dagster.core.names import quoted


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """Templates, which are standard SQL unless a system says otherwise. None is for what it cannot do.

    Every session is in UTC. `sqlglot` names the dialect into which a user's DuckDB SQL can be translated.
    """

    sqlglot: str | None = None
    quoted: Callable[[str], str] = quoted
    literal: Callable[[str], str] = literal
    as_float: str = "CAST({0} AS DOUBLE PRECISION)"
    as_number: str = "{0}"
    as_text: str = "CAST({0} AS VARCHAR(4000))"
    as_instant: str = "{0}"
    day_of: str = "CAST({0} AS DATE)"
    date: str = "DATE '{0}'"
    timestamp: str = "TIMESTAMP '{0}'"
    timestamptz: str = "TIMESTAMP '{0}'"
    length: str = "LENGTH({0})"
    byte_length: str = "LENGTH({0})"
    list_length: str | None = None
    matches: str | None = None
    text_as_float: str | None = None
    text_as_instant: str | None = None
    or_false: str = "{0}"
    """A condition, which is false for a row on which it fails."""
    p95: str | None = None
    rough_p95: str | None = None
    rough_distinct: str | None = None


STANDARD = Dialect(sqlglot="postgres")

DUCKDB = Dialect(
    sqlglot="duckdb",
    as_text="CAST({0} AS VARCHAR)",
    byte_length="octet_length({0})",
    list_length="len({0})",
    matches="regexp_matches({0}, {1})",
    text_as_float="TRY_CAST({0} AS DOUBLE)",
    text_as_instant="TRY_CAST({0} AS TIMESTAMPTZ)",
    or_false="coalesce(try({0}), false)",
    p95="quantile_cont({0}, 0.95)",
    rough_p95="approx_quantile({0}, 0.95)",
    rough_distinct="approx_count_distinct({0})",
)

POSTGRES = Dialect(
    sqlglot="postgres",
    as_text='CAST({0} AS text) COLLATE "C"',
    list_length="cardinality({0})",
    matches="{0} ~ {1}",
    p95="percentile_cont(0.95) WITHIN GROUP (ORDER BY {0})",
)

MYSQL = Dialect(
    sqlglot="mysql",
    quoted=ticked,
    # As bytes, it means the same under every sql_mode.
    literal=lambda text: f"_utf8mb4 X'{text.encode().hex()}'",
    as_float="CAST({0} AS DOUBLE)",
    as_text="CONVERT({0} USING utf8mb4) COLLATE utf8mb4_bin",
    length="CHAR_LENGTH({0})",
    matches="{0} REGEXP {1}",
)

# Decimals and times are kept as text, on which a user's SQL would compare letters. Any column may hold a word.
SQLITE = Dialect(
    as_float="CASE WHEN CAST({0} AS NUMERIC) = {0} THEN CAST({0} AS REAL) END",
    as_number="CASE WHEN CAST({0} AS NUMERIC) = {0} THEN CAST({0} AS NUMERIC) END",
    as_text="CAST({0} AS TEXT) COLLATE BINARY",
    as_instant="julianday({0})",
    day_of="date({0})",
    date="julianday('{0}')",
    timestamp="julianday('{0}')",
    timestamptz="julianday('{0}')",
)
