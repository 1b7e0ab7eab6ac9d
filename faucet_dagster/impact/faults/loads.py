"""The good loads of a table, any of which may end a fault."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime

from faucet_dagster.core.lineage import Dataset
from faucet_dagster.ledger.tables.runs import RunRow


def good_loads(runs: Iterable[RunRow]) -> Mapping[Dataset, list[RunRow]]:
    loads: dict[Dataset, list[RunRow]] = defaultdict(list)
    for run in runs:
        if run.kind == "load" and run.status == "succeeded" and run.rows_written:
            loads[Dataset(str(run.table_namespace), str(run.table_name))].append(run)
    return loads


def loads_reaching(loads: Iterable[RunRow], pipeline: str | None, partition: str | None) -> list[RunRow]:
    """Those of that partition, and those of the whole table."""
    return [run for run in loads if not run.partition_key or (run.pipeline, run.partition_key) == (pipeline, partition)]


def replaces(run: RunRow) -> bool:
    return run.write_mode == "replace"


def end_of(run: RunRow) -> datetime:
    return run.ended_at or run.started_at
