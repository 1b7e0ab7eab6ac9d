"""Joins an INSERT OVERWRITE with the CREATE that says how its table is partitioned."""

import re
from collections.abc import Iterator, Sequence

from faucet_dagster.lineage.evidence import Derivation, Edge, Effect, Flow
from faucet_dagster.lineage.graph.schemas import Root
from faucet_dagster.lineage.graph.statements import JobStatement

_OVERWRITE = re.compile(r"\binsert\s+overwrite\b", re.IGNORECASE)


def overwritten_partitions(statements: Sequence[JobStatement], root: Root) -> Iterator[tuple[JobStatement, Derivation]]:
    """The values written to a partition's column decide which rows are replaced, though no PARTITION clause says so."""
    overwriting = {root(each.statement.writes[0]): each for each in statements if _OVERWRITE.search(each.statement.sql)}
    for create in (each.statement for each in statements if each.statement.effect is not Effect.CHANGE):
        if (insert := overwriting.get(root(table := create.writes[0]))) is None:
            continue
        from faucet_dagster.lineage.sql.parsing import parse
        from faucet_dagster.lineage.sql.table_rules import partition_columns

        tree = parse(create.sql, create.dialect)
        if names := partition_columns(tree) if tree else ():
            yield (
                insert,
                Derivation(table, edges=tuple(Edge(table, name, None, Flow.FILTER, "PARTITION") for name in names)),
            )
