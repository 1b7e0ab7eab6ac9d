"""A BigQuery table as a target: rows wait in a staging table beside it, and land in one transaction."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator, field_validator

from faucet_dagster.connectors.protocol import Feature, Fence, Load, Note, Sink, SinkConfig, Source, Staging
from faucet_dagster.connectors.retrying import retrying
from faucet_dagster.connectors.systems.bigquery.driver import connect
from faucet_dagster.connectors.systems.bigquery.names import Account, AccountConfig, Lists, Table, checked_table
from faucet_dagster.connectors.systems.bigquery.source import BigQuerySource
from faucet_dagster.connectors.tables.names import BOOKKEEPING
from faucet_dagster.core.config import Name, refusal
from faucet_dagster.core.lineage import Dataset

if TYPE_CHECKING:
    from faucet_dagster.connectors.systems.bigquery.books import Books
    from faucet_dagster.connectors.systems.bigquery.service import Service


@dataclass(frozen=True)
class BigQuerySink:
    account: Account
    table: Table
    lists: Lists
    native_json: bool
    is_table = True

    @property
    def dataset(self) -> Dataset:
        return self.table.dataset

    def own_key(self) -> tuple[str, ...]:
        from faucet_dagster.connectors.systems.bigquery.reader import primary_key

        return retrying(lambda: primary_key(self._service.table(self._target) or {}))

    def source(self) -> Source | None:
        exists = retrying(lambda: self._service.table(self._target))
        return BigQuerySource(self.account, self.table, self.table.schema) if exists else None

    def note(self, owner: str) -> Note | None:
        return retrying(lambda: self._books.note(owner))

    @contextmanager
    def stage(self, load: Load) -> Iterator[Staging]:
        from faucet_dagster.connectors.systems.bigquery.staging import BigQueryStaging
        from faucet_dagster.connectors.systems.bigquery.types import Typing
        from faucet_dagster.connectors.tables.split_staging import SplitStaging
        from faucet_dagster.connectors.tables.tombstones import without_flag

        opened = ExitStack()
        try:
            typing = Typing(self.lists, self.native_json)
            rows = BigQueryStaging(self._service, self._target, typing, without_flag(load), opened)
            yield SplitStaging(load, rows, rows.keys) if load.tombstones else rows
        finally:
            # If a file is still open, its rows are given up, and a full disk must not hide the reason.
            with suppress(Exception):
                opened.close()

    def publish(self, load_id: str, fence: Fence | None = None) -> None:
        from faucet_dagster.connectors.systems.bigquery.publishing import Publication

        retrying(Publication(self._service, self._target, load_id, fence).publish)

    def is_published(self, load_id: str) -> bool:
        return retrying(lambda: self._books.standing(load_id)).has_landed

    def kept(self, prefix: str) -> Sequence[str]:
        from faucet_dagster.connectors.systems.bigquery.staging import keys_table, staging_table

        starts = [table(self._target, "").name for table in (staging_table, keys_table)]
        names = retrying(lambda: self._service.table_names(self._target))
        return sorted(
            {name.removeprefix(start) for name in names for start in starts if name.startswith(start + prefix)}
        )

    def release(self, load_id: str) -> None:
        from faucet_dagster.connectors.systems.bigquery.staging import keys_table, staging_table

        retrying(lambda: self._service.drop(self._books.parts(load_id)))
        retrying(lambda: self._service.drop(staging_table(self._target, load_id)))
        retrying(lambda: self._service.drop(keys_table(self._target, load_id)))

    @cached_property
    def _service(self) -> Service:
        return connect(self.account, f"write {self.table}")

    @property
    def _target(self) -> Table:
        return self._service.located(self.table)

    @property
    def _books(self) -> Books:
        from faucet_dagster.connectors.systems.bigquery.books import Books

        return Books(self._service, self._target)


class BigQuerySinkConfig(AccountConfig, SinkConfig):
    supports = frozenset(Feature)
    dataset: Name
    """The table's dataset, which is made if it is missing."""
    table: Annotated[Name, AfterValidator(checked_table)]
    """The table, which is made if it is missing."""
    lists: Lists = "array"
    """What a new column of lists becomes. BigQuery's arrays hold no null."""
    native_json: bool = False
    """Gives a new `json` column the type JSON."""

    @field_validator("table")
    @classmethod
    def _not_ours(cls, table: str) -> str:
        if table.lower().startswith(f"{BOOKKEEPING}_"):
            raise refusal(f"tables named {BOOKKEEPING}_* are for bookkeeping. Use another name.")
        return table

    def sink(self, folder: Path) -> Sink:
        account = self.account()
        table = Table(account.project, self.dataset, self.table)
        return BigQuerySink(account, table, self.lists, self.native_json)


CONFIG = BigQuerySinkConfig
