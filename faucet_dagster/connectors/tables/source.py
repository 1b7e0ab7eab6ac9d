"""A table or a query of a database, as a source."""

import re
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Generic, Self, TypeVar

from pydantic import model_validator

from faucet_dagster.connectors.increments import KeyedReader, Since
from faucet_dagster.connectors.protocol import SourceConfig
from faucet_dagster.connectors.retrying import retrying
from faucet_dagster.connectors.tables.names import NamedTable, TableName
from faucet_dagster.connectors.tables.ordered import OrderedTables
from faucet_dagster.connectors.tables.reader import TableReader
from faucet_dagster.core.config import Name, refusal
from faucet_dagster.core.lineage import Dataset, TracedQuery

if TYPE_CHECKING:
    from faucet_dagster.connectors.tables.query import Query

_Table = TypeVar("_Table", bound=NamedTable)
_TOKENS = re.compile(r"""(?P<idle>--[^\n]*|/\*.*?\*/|[\s;])|'[^']*'|"[^"]*"|`[^`]*`|.""", re.DOTALL)


class TableSourceConfig(SourceConfig):
    table: TableName | None = None
    """The table or view to read: `name` or `schema.name`."""
    query: Name | None = None
    """One SELECT, in place of `table`."""

    @model_validator(mode="after")
    def _table_or_query(self) -> Self:
        if (self.table is None) == (self.query is None):
            raise refusal("give either `table` or `query`.")
        return self


class TableSource(OrderedTables, Generic[_Table]):
    """A source in a database. Its `rows` are a table, or the text of a query."""

    dialect: str
    traced: TracedQuery | None = None

    def __init__(self, rows: _Table | str) -> None:
        self.rows = rows

    @property
    def table(self) -> _Table:
        """For what is asked only of a source that reads a table."""
        assert not isinstance(self.rows, str)
        return self.rows

    @property
    def datasets(self) -> Sequence[Dataset]:
        return [table.dataset for table in self._tables]

    @contextmanager
    def open_since(self, since: Since | None) -> Iterator[KeyedReader]:
        def attempt() -> tuple[TableReader, ExitStack]:
            with ExitStack() as stack:
                reader = stack.enter_context(closing(self._reader(stack, since)))
                return reader, stack.pop_all()

        reader, opened = retrying(attempt)
        with opened:
            yield reader

    @abstractmethod
    def _reader(self, stack: ExitStack, since: Since | None) -> TableReader:
        """Whatever it opens goes on the stack."""

    @abstractmethod
    def _locate(self, catalog: str, schema: str, name: str) -> _Table | None:
        """The table that a query names so."""

    def _trace(self, reader: TableReader, columns_of: Callable[[_Table], Sequence[str]]) -> None:
        if isinstance(self.rows, str):
            self.traced = self._query(self.rows).traced(reader.schema.names, columns_of)

    @cached_property
    def _tables(self) -> list[_Table]:
        return self._query(self.rows).tables() if isinstance(self.rows, str) else [self.rows]

    def _query(self, text: str) -> "Query[_Table]":
        from faucet_dagster.connectors.tables.query import Query

        return Query(nestable(text), self.dialect, self._locate)


def nestable(query: str) -> str:
    """A query without its last semicolons, and with a last line break, so that it can stand in parentheses."""
    end = max((token.end() for token in _TOKENS.finditer(query) if not token["idle"]), default=0)
    return (query[:end] if ";" in query[end:] else query) + "\n"
