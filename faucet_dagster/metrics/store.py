"""Keeps the metrics in one SQLite file, so that they outlive a process and several can count at once."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from faucet_dagster.core.errors import RunError, os_failure, written_later
from faucet_dagster.metrics.catalog import Metric, Sample, Subject

STORE_VERSION = 1
BUSY_SECS = 15

_CREATE = "create table series (metric text, labels text, value real not null, primary key (metric, labels))"
_UPSERT = "insert into series values (?, ?, ?) on conflict (metric, labels) do update set value = "
_ADD = _UPSERT + "value + max(excluded.value, 0)"
_SET = _UPSERT + "excluded.value"
_SET_ONCE = _UPSERT + "value"
_OF_SUBJECT = " and ".join(f"json_extract(labels, '$.{label}') is :{label}" for label in vars(Subject()))


@dataclass(frozen=True)
class MetricStore:
    home: Path

    @property
    def path(self) -> Path:
        return self.home / "metrics.sqlite"

    def add(self, samples: Iterable[Sample], *, replacing: Iterable[tuple[Subject, Metric]] = ()) -> None:
        """Raises counters and sets gauges, all or none. The gauges that it is `replacing` lose their other series."""
        try:
            self.home.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise os_failure(f"keep metrics in {self.home}", error) from None
        with self._connection() as database:
            database.execute("begin immediate")
            if not self._has_table(database):
                database.execute(_CREATE)
                database.execute(f"pragma user_version = {STORE_VERSION}")
            for subject, gauge in replacing:
                parameters = vars(subject) | {"gauge": gauge}
                database.execute(f"delete from series where metric = :gauge and {_OF_SUBJECT}", parameters)
            for sample in samples:
                row = (sample.metric, json.dumps(sample.labels, sort_keys=True), sample.value)
                database.execute(_statement(sample.metric), row)
            database.execute("commit")

    def forget(self, subject: Subject) -> None:
        with self._connection() as database:
            database.execute(f"delete from series where {_OF_SUBJECT}", vars(subject))

    def read(self, subject: Subject | None = None) -> list[Sample]:
        """The stored samples. It makes no file, and passes over a metric that only a later release knows."""
        if not self.path.exists():
            return []
        with self._connection() as database:
            if not self._has_table(database):
                return []
            query = f"select metric, labels, value from series where {_OF_SUBJECT if subject else 1} order by 1, 2"
            rows = database.execute(query, vars(subject) if subject else {}).fetchall()
        known = set(Metric)
        return [Sample(Metric(name), json.loads(labels), value) for name, labels, value in rows if name in known]

    def _has_table(self, database: sqlite3.Connection) -> bool:
        (version,) = database.execute("pragma user_version").fetchone()
        if version > STORE_VERSION:
            raise written_later(self.path)
        return bool(version)

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=BUSY_SECS, isolation_level=None)) as database:
                yield database
        except sqlite3.Error as error:
            raise RunError(f"cannot use the metrics in {self.path}: {_trouble(error)}") from None


def _statement(metric: Metric) -> str:
    return _ADD if metric.is_counter else _SET_ONCE if metric is Metric.FIRST_SEEN else _SET


def _trouble(error: sqlite3.Error) -> str:
    if error.sqlite_errorname.startswith("SQLITE_BUSY"):
        return f"another process kept the file locked for {BUSY_SECS} s. Close what has it open."
    if error.sqlite_errorname.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT")):
        return "the file is damaged. Delete it, and the counters start again from 0."
    return f"{error.sqlite_errorname}. Check the folder's permissions and free space."
