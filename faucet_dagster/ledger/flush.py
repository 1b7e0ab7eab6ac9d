"""Moves the spool into Iceberg, each row exactly once.

A row carries the id of its entry, and a table takes no entry that it has. So a flush may die at any point, or meet
one from another machine, and a file leaves the spool only when all of its rows are in their tables.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pyarrow as pa

from faucet_dagster.core.errors import RunError
from faucet_dagster.ledger.entry import DECODING_ERRORS, Entry
from faucet_dagster.ledger.iceberg.catalog import LedgerCatalog
from faucet_dagster.ledger.iceberg.table import LedgerTable
from faucet_dagster.ledger.place import LedgerPlace
from faucet_dagster.ledger.spool import Spool
from faucet_dagster.ledger.tables import all_tables

BATCH_FILES = 2_000


@dataclass(frozen=True)
class _Waiting:
    """A file, and those of its `rows` that can be read. Unless it `is_whole`, it has others."""

    path: Path
    entry: str
    rows: dict[str, pa.RecordBatch]
    is_whole: bool


class Flush:
    """A table that has a fault holds up no other, and its error is raised at the end."""

    def __init__(self, spool: Spool, place: LedgerPlace, catalog: LedgerCatalog) -> None:
        self._spool = spool
        self._place = place
        self._catalog = catalog
        self._faults: list[RunError] = []
        self._stored: set[str] = set()
        self._moved = 0

    def run(self, batches: int | None = None) -> int:
        """Moves that many batches of files, or all, and gives the number of rows."""
        waiting = (_read(path, entry) for path, entry in self._spool.entries())
        for batch in islice(iter(lambda: list(islice(waiting, BATCH_FILES)), []), batches):
            self._move(batch)
        if self._spool.is_due_for_upkeep():
            self._maintain_idle_tables()
        if self._faults:
            raise self._faults[0]
        return self._moved

    def _move(self, batch: Sequence[_Waiting]) -> None:
        by_table: dict[str, dict[str, pa.RecordBatch]] = defaultdict(dict)
        for file in batch:
            for name, rows in file.rows.items():
                by_table[name][file.entry] = rows
        self._stored.clear()
        for name, entries in by_table.items():
            with self._noting_fault():
                self._store(name, entries)
        with self._spool.writing():
            for file in batch:
                if not file.rows.keys() <= self._stored:
                    continue
                if file.is_whole:
                    file.path.unlink(missing_ok=True)
                else:
                    self._spool.set_aside(file.path)

    def _store(self, name: str, entries: dict[str, pa.RecordBatch]) -> None:
        def step(table: LedgerTable) -> None:
            self._moved += table.append(entries)
            self._stored.add(name)
            table.maintain(self._place.keep_snapshots, thorough=False)

        self._catalog.change(all_tables()[name], step)

    def _maintain_idle_tables(self) -> None:
        """A table that gets no rows has snapshots that grow old all the same."""
        self._spool.remove_old_drafts()
        for name, row in all_tables().items():
            with self._noting_fault():
                if self._catalog.has(row):
                    self._store(name, {})

    @contextmanager
    def _noting_fault(self) -> Iterator[None]:
        try:
            yield
        except RunError as error:
            if error.retryable:  # A catalog or storage that is down or busy would keep the other tables waiting too.
                raise
            self._faults.append(error)


def _read(path: Path, entry: Entry | None) -> _Waiting:
    if entry is None:
        return _Waiting(path, "", {}, is_whole=False)
    rows = {}
    for name in entry.tables:
        try:
            rows[name] = entry.arrow(all_tables()[name])
        except (KeyError, *DECODING_ERRORS):
            continue
    return _Waiting(path, entry.id, rows, is_whole=len(rows) == len(entry.tables))
