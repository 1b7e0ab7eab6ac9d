"""Whether SQL reads a dataset more than once. Its edges look the same either way."""

from collections import Counter
from collections.abc import Sequence

from sqlglot import exp

from faucet_dagster.core.identity import ending, endings
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.lineage.sql.parsing import parse

# A step does not keep its dialect, and any that parses the text finds the same tables.
_DIALECTS = ("duckdb", "postgres", "snowflake", "bigquery", "mysql", "tsql", "databricks")


def may_read_twice(sql: str, names: Sequence[Dataset]) -> bool:
    """True if it reads the dataset of those names twice, or any CTE twice, or if it cannot be parsed."""
    if (tree := _parsed(sql)) is None:
        return True
    ctes = {ending(cte.alias) for cte in tree.find_all(exp.CTE)}
    tables = (table for table in tree.find_all(exp.Table) if table.find_ancestor(exp.Select))
    read = Counter(ending(".".join(part.name for part in table.parts)) for table in tables)
    own = [count for name, count in read.items() if name not in ctes and any(_fits(name, each) for each in names)]
    return sum(own) > 1 or any(read[name] > 1 for name in ctes)


def _fits(name: str, dataset: Dataset) -> bool:
    return name in endings(dataset.name) or ending(dataset.name) in endings(name)


def _parsed(sql: str) -> exp.Expr | None:
    trees = (parse(sql, dialect) for dialect in _DIALECTS)
    return next((tree for tree in trees if tree and not isinstance(tree, exp.Command)), None)
