"""Turns a query that counts a table's bad rows into a condition on one row."""

import re
from collections.abc import Collection

from faucet_dagster.core.errors import ConfigError
from faucet_dagster.core.names import FieldPath, fold, quoted

_COUNT = re.compile(
    r"select\s+count\s*\(\s*[*1]\s*\)(?:\s+(?:as\s+)?\w+)??\s+from\s+(?P<table>[^\s;]+)"
    r"(?:\s+where\b(?P<bad>.+?))?\s*;?",
    re.IGNORECASE | re.DOTALL,
)
_TABLE = re.compile(r"\$?\{(?:object|table|model)\}")
_COLUMN = re.compile(r"\$?\{(?:property|column|field)\}")
_ALIKE_EVERYWHERE = {"and", "or", "not", "in", "between", "abs", "coalesce", "lower", "upper", "trim", "length"}


def counts_all_rows(query: str, tables: Collection[str]) -> bool:
    count = _count_of(query, tables)
    return count is not None and count["bad"] is None


def row_condition(query: str, tables: Collection[str], columns: Collection[str], path: FieldPath) -> str:
    """True for a good row. `tables` and `columns` are folded. It raises `ConfigError` with why there is none."""
    count = _count_of(query, tables)
    if not (count and count["bad"]):
        raise ConfigError("only a query of the form 'select count(*) from TABLE where …' can judge each row.")
    from faucet_dagster.core.sql.parse import parse_expression  # sqlglot loads only for a contract that has SQL

    bad = _COLUMN.sub(lambda _: ".".join(map(quoted, path)), count["bad"]).strip()
    expression = parse_expression(bad)
    # The query is in its server's dialect, and is run in DuckDB's.
    if not set(re.findall(r"(\w+)\s*\(", expression.outline.lower())) <= _ALIKE_EVERYWHERE or "--" in bad:
        raise ConfigError(
            "it has a comment, or a function that differs among databases. Write a check in the pipeline."
        )
    for read in expression.resolve(columns):
        if read.path[0] not in columns:
            raise ConfigError(f"it reads '{read.path[0]}', which is no property of this table.")
    return f"({bad}) is not true"


def _count_of(query: str, tables: Collection[str]) -> re.Match[str] | None:
    """The query's parts, if it counts rows of the contract's own table."""
    count = _COUNT.fullmatch(query)
    if count and (_TABLE.fullmatch(count["table"]) or fold(count["table"].split(".")[-1].strip('"`')) in tables):
        return count
    return None
