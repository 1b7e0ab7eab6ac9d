"""A table or a query of BigQuery, as a source."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import AfterValidator, model_validator

from faucet_dagster.connectors.aggregates.table import LiveTable
from faucet_dagster.connectors.increments import KeyedReader, Since
from faucet_dagster.connectors.protocol import Source, SourceConfig
from faucet_dagster.connectors.retrying import retrying
from faucet_dagster.connectors.systems.bigquery.account import Account, AccountConfig
from faucet_dagster.connectors.systems.bigquery.driver import connect
from faucet_dagster.connectors.systems.bigquery.names import Table, checked_table, quoted
from faucet_dagster.connectors.systems.bigquery.resources import fields_of, primary_key
from faucet_dagster.connectors.tables.ordered import OrderedTables
from faucet_dagster.core.config import Name, refusal
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.lineage import Dataset, TracedQuery

if TYPE_CHECKING:
    from faucet_dagster.connectors.systems.bigquery.reader import BigQueryReader
    from faucet_dagster.connectors.systems.bigquery.service import Service
    from faucet_dagster.connectors.tables.query import Query

_TOKENS = re.compile(
    r"""(?P<idle>[\s;]|(?:--|\#)[^\n]*|/\*.*?\*/)|(?P<quote>'''|\"\"\"|['"`])(?:\\.|.)*?(?P=quote)|.""", re.DOTALL
)


@dataclass
class BigQuerySource(OrderedTables):
    """`rows` is a table, or the text of a query, in which a bare name is a table of `default_dataset`."""

    account: Account
    rows: Table | str
    default_dataset: str | None
    traced: TracedQuery | None = None

    @property
    def datasets(self) -> Sequence[Dataset]:
        return [table.dataset for table in self._tables]

    def open_since(self, since: Since | None) -> AbstractContextManager[KeyedReader]:
        rows = self.rows
        service = connect(self.account, f"read {rows if isinstance(rows, Table) else 'the BigQuery query'}")
        if isinstance(rows, Table):
            return nullcontext(retrying(lambda: _table_reader(service, service.located(rows), since)))
        return nullcontext(retrying(lambda: self._query_reader(service, rows, since)))

    def live(self) -> AbstractContextManager[LiveTable]:
        from faucet_dagster.connectors.systems.bigquery.live import live_table

        assert isinstance(self.rows, Table)
        return nullcontext(live_table(self.account, self.rows))

    def _query_reader(self, service: Service, query: str, since: Since | None) -> BigQueryReader:
        from faucet_dagster.connectors.systems.bigquery.reader import BigQueryReader

        home = service.located(Table("", self.default_dataset or "", ""))
        options = {"defaultDataset": {"projectId": home.project, "datasetId": home.schema}} if home.schema else {}
        statement, fields = service.describe(query, options)
        if statement != "SELECT":
            raise RunError("a query must be one SELECT statement.", at=("source", "config", "query"))
        reader = BigQueryReader(service, query, fields, options, since)

        def columns_of(table: Table) -> list[str]:
            return [field["name"] for field in fields_of(service.table(service.located(table)))]

        self.traced = self._query(query).traced(reader.schema.names, columns_of)
        return reader

    @cached_property
    def _tables(self) -> list[Table]:
        return [self.rows] if isinstance(self.rows, Table) else self._query(self.rows).tables()

    def _query(self, text: str) -> Query[Table]:
        from faucet_dagster.connectors.tables.query import Query  # sqlglot is slow to import.

        return Query(text, "bigquery", self._locate)

    def _locate(self, project: str, dataset: str, name: str) -> Table | None:
        dataset = dataset or self.default_dataset or ""
        is_plain = dataset and "*" not in name and "INFORMATION_SCHEMA" not in f"{dataset} {name}".upper()
        return Table(project or self.account.project, dataset, name) if is_plain else None


def _nestable(query: str) -> str:
    """Without its last semicolons and comments, of which GoogleSQL has a kind of its own."""
    return query[: max((token.end() for token in _TOKENS.finditer(query) if not token["idle"]), default=0)]


def _table_reader(service: Service, table: Table, since: Since | None) -> BigQueryReader:
    from faucet_dagster.connectors.systems.bigquery.reader import BigQueryReader

    if (resource := service.table(table)) is None:
        raise RunError(f"cannot read {table}: there is no such table. Check `dataset` and `table`.", retryable=True)
    fields = fields_of(resource)
    query = f"SELECT {', '.join('_faucet_table.' + quoted(field['name']) for field in fields)}"
    reader = BigQueryReader(service, f"{query} FROM {table.sql} AS _faucet_table", fields, {}, since)
    reader.key = primary_key(resource)
    return reader


class BigQuerySourceConfig(AccountConfig, SourceConfig):
    dataset: Name | None = None
    """The table's dataset, or the query's default one."""
    table: Annotated[Name | None, AfterValidator(checked_table)] = None
    """The table or view to read."""
    query: Name | None = None
    """One SELECT in GoogleSQL, in place of `table`."""

    @model_validator(mode="after")
    def _table_or_query(self) -> Self:
        if (self.table is None) == (self.query is None):
            raise refusal("give either `table` or `query`.")
        if self.table and not self.dataset:
            raise refusal("a table needs its `dataset`.", "table")
        return self

    def source(self, folder: Path) -> Source:
        account = self.account()
        rows = _nestable(self.query) if self.query else Table(account.project, self.dataset or "", self.table or "")
        return BigQuerySource(account, rows, self.dataset)


CONFIG = BigQuerySourceConfig
