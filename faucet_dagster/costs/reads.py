"""When each dataset was last read, by our own log and by those that were imported."""

import os
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from faucet_dagster.core.errors import ConfigError
from faucet_dagster.core.identity import parse_dataset
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.costs.sheet import Sheet
from faucet_dagster.ledger.ledger import Ledger
from faucet_dagster.ledger.tables.access import AccessEntry
from faucet_dagster.ledger.tables.costs import ImportedRead
from faucet_dagster.lineage.graph.graph import ColumnGraph
from faucet_dagster.project.estate import Estate


@dataclass(frozen=True)
class ReadLog:
    """What an imported log had. `unmatched` are its names that fit no dataset, or several."""

    datasets: int
    unmatched: list[str]


def import_reads(estate: Estate, path: str | os.PathLike[str], *, date_format: str | None = None) -> ReadLog:
    """Take in a log with the columns `dataset` and `read_at`."""
    sheet, now = Sheet.read(Path(path), date_format=date_format), datetime.now(UTC)
    sheet.require("dataset", "read_at")
    last: dict[str, datetime] = {}
    times = sheet.times("read_at", ZoneInfo(estate.config.costs.timezone))
    for row, (name, time) in enumerate(zip(sheet.texts("dataset"), times, strict=True)):
        if not name:
            raise sheet.error(row, "dataset", "it is empty. Fill it in, or remove the row.")
        if (time - now).days > 0:
            raise sheet.error(row, "read_at", "it is in the future. Correct it, or give --date-format.")
        last[name] = max(time, last.get(name, time))
    estate.ledger.record(ImportedRead(dataset=name, last_read_at=time, imported_at=now) for name, time in last.items())
    graph = estate.graph()
    return ReadLog(len(last), sorted(name for name in last if _node(graph, parse_dataset(name)) is None))


def last_reads(ledger: Ledger, graph: ColumnGraph) -> dict[int, datetime]:
    """When each node was last read. A read that was denied does not count."""
    ours = ledger.columns(AccessEntry, ("dataset_namespace", "dataset_name", "read_at"), {"allowed": [True]})
    latest = ours.group_by(["dataset_namespace", "dataset_name"]).aggregate([("read_at", "max")])
    reads = [(Dataset(namespace, name), time) for namespace, name, time in map(dict.values, latest.to_pylist())]
    reads += ((parse_dataset(row.dataset), row.last_read_at) for row in ledger.rows(ImportedRead))
    last: dict[int, datetime] = {}
    for dataset, time in reads:
        if (node := _node(graph, dataset)) is not None:
            last[node] = max(time, last.get(node, time))
    return last


def _node(graph: ColumnGraph, dataset: Dataset) -> int | None:
    """A warehouse's log names the database too, which SQL files often leave out."""
    if (node := graph.node_of(dataset)) is not None or dataset.name.count(".") != 2:
        return node
    try:
        node = graph.dataset(dataset.name.partition(".")[2])
    except ConfigError:
        return None
    return node if graph.nodes[node].label.count(".") == 1 else None
