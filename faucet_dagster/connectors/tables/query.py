"""The tables that a source's query names. Import it late: sqlglot is slow to load."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers
from sqlglot.optimizer.scope import traverse_scope

from faucet_dagster.connectors.tables.names import NamedTable
from faucet_dagster.core.lineage import TracedQuery

_Table = TypeVar("_Table", bound=NamedTable)


@dataclass(frozen=True)
class Query(Generic[_Table]):
    """`locate` is given a catalog, a schema and a name. It gives None for what is no table of this database."""

    text: str
    dialect: str
    locate: Callable[[str, str, str], _Table | None]

    def tables(self) -> list[_Table]:
        """The tables and views that it names. Empty if sqlglot cannot follow it."""
        try:
            scopes = traverse_scope(self._parsed())
        except (SqlglotError, RecursionError):
            return []
        sources = (source for scope in scopes for source in scope.sources.values() if isinstance(source, exp.Table))
        return list(dict.fromkeys(filter(None, map(self._table, sources))))

    def traced(self, names: Sequence[str], columns_of: Callable[[_Table], Sequence[str]]) -> TracedQuery:
        return TracedQuery(
            self.text, self.dialect, {table.dataset: columns_of(table) for table in self.tables()}, names
        )

    def _parsed(self) -> exp.Expr:
        """A comment after the last semicolon parses as a statement of its own."""
        statements = (each for each in sqlglot.parse(self.text, self.dialect) if not isinstance(each, exp.Semicolon))
        return normalize_identifiers(next(filter(None, statements), exp.Select()), dialect=self.dialect)

    def _table(self, source: exp.Table) -> _Table | None:
        is_named = isinstance(source.this, exp.Identifier)
        return self.locate(source.catalog, source.db, source.name) if is_named else None
