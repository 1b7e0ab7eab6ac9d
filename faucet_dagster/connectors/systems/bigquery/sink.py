"""A BigQuery table as a target: rows wait in a staging table beside it, and land in one transaction."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator, field_validator

from faucet_dagster.connectors.protocol import Feature, Fence, Load, Note, Sink, SinkConfig, Source, Staging
from faucet_dagster.connectors.retrying import retrying
from faucet_dagster.connectors.systems.bigquery.account import Account, AccountConfig
from faucet_dagster.connectors.systems.bigquery.driver import connect
from faucet_dagster.connectors.systems.bigquery.names import Lists, Table, checked_table
from faucet_dagster.connectors.systems.bigquery.resources import primary_key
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

        return retrying(lambda: primary_key(self._service.table(self._target)))

    def source(self) -> Source | None:
        exists = retrying(lambda: self._service.table(self._target))
        return BigQuerySource(self.account, self.table, self.table.schema) if exists else None

    def note(self, owner: str) -> Note | None:
        return retrying(lambda: self._books.note(owner))

    def stage(self, load: Load) -> AbstractContextManager[Staging]:
        from faucet_dagster.connectors.systems.bigquery.staging import staged
        from faucet_dagster.connectors.systems.bigquery.types import Typing

        return staged(self._service, self._target, Typing(self.lists, self.native_json), load)

    def publish(self, load_id: str, fence: Fence | None = None) -> None:
        from faucet_dagster.connectors.systems.bigquery.publishing import Publication

        retrying(Publication(self._service, self._target, load_id, fence).publish)

    def is_published(self, load_id: str) -> bool:
        return retrying(lambda: self._books.state(load_id)).has_landed

    def kept(self, prefix: str) -> Sequence[str]:

        starts = [self._target.staged_rows("").name, self._target.staged_keys("").name]
        names = retrying(lambda: self._service.table_names(self._target))
        return sorted(
            {name.removeprefix(start) for name in names for start in starts if name.startswith(start + prefix)}
        )

    def release(self, load_id: str) -> None:
        target = self._target
        for table in (target.staged_note(load_id), target.staged_rows(load_id), target.staged_keys(load_id)):
            retrying(partial(self._service.drop, table))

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
