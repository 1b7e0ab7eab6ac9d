"""What a query reads, as far as its text proves it. Import it late: sqlglot is slow to load.

These origins are the edges in a run's report, and hold only what is certain. The column graph also needs filters, joins
and gaps, and so analyses the same `TracedQuery` itself, in `lineage.graph.queries`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.lineage import Node, lineage
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers
from sqlglot.optimizer.scope import traverse_scope

from faucet_dagster.connectors.tables.names import NamedTable, caseless
from faucet_dagster.core.lineage import DatasetColumn, TracedQuery

_Table = TypeVar("_Table", bound=NamedTable)
# With any of these, a name in the text may not be the column that it seems to be, or may not feed the result.
_OBSCURE = (exp.Columns, exp.Pivot, exp.PositionalColumn, exp.Lateral, exp.Except)


@dataclass(frozen=True)
class Query(Generic[_Table]):
    """`locate` is given a catalog, a schema and a name. It gives None for what is no table of this database."""

    text: str
    dialect: str
    locate: Callable[[str, str, str], _Table | None]

    def tables(self) -> list[_Table]:
        """The tables and views that it names. Empty if sqlglot cannot follow it."""
        try:
            sources = self._sources(self._parsed())
        except (SqlglotError, RecursionError):
            return []
        return list(dict.fromkeys(filter(None, map(self._table, sources))))

    def traced(self, names: Sequence[str], columns_of: Callable[[_Table], Sequence[str]]) -> TracedQuery:
        return TracedQuery(
            self.text, self.dialect, {table.dataset: columns_of(table) for table in self.tables()}, names
        )

    def origins(self, query: TracedQuery) -> dict[str, list[DatasetColumn]]:
        """For each of the query's columns that can be traced all the way, the table columns that feed it."""
        names, columns = query.result, {table: query.tables[table.dataset] for table in self.tables()}
        try:
            traced = self._trace(columns)
        except (SqlglotError, ValueError, RecursionError):
            return {}
        if len(traced) != len(names):
            return {}
        found = {name: self._proven(node, columns) for name, node in zip(names, traced, strict=True)}
        return {name: proven for name, proven in found.items() if proven}

    def _parsed(self) -> exp.Expr:
        """A comment after the last semicolon parses as a statement of its own."""
        statements = (each for each in sqlglot.parse(self.text, self.dialect) if not isinstance(each, exp.Semicolon))
        return normalize_identifiers(next(filter(None, statements), exp.Select()), dialect=self.dialect)

    def _sources(self, tree: exp.Expr) -> list[exp.Table]:
        sources = (source for scope in traverse_scope(tree) for source in scope.sources.values())
        return [source for source in sources if isinstance(source, exp.Table)]

    def _trace(self, columns: Mapping[_Table, Sequence[str]]) -> list[Node]:
        tree = self._parsed()
        # sqlglot pairs the columns of a union by position, even one that is by name.
        if tree.find(*_OBSCURE) or any(union.args.get("by_name") for union in tree.find_all(exp.SetOperation)):
            return []
        for source in self._sources(tree):
            if table := self._table(source):
                source.set("catalog", None)
                source.set("db", exp.to_identifier(table.schema, quoted=True))
        schema: dict[str, dict[str, dict[str, str]]] = {}
        for table, names in columns.items():
            if names:
                fields = {self._identifier(name): "unknown" for name in names}
                schema.setdefault(self._identifier(table.schema), {})[self._identifier(table.name)] = fields
        return list(lineage(None, tree, schema, dialect=self.dialect, trim_selects=False).values())

    def _proven(self, node: Node, columns: Mapping[_Table, Sequence[str]]) -> list[DatasetColumn] | None:
        proven = []
        for leaf in node.walk():
            if isinstance(leaf.expression, exp.Placeholder) or leaf.name == "*":
                return None
            if isinstance(leaf.expression, exp.Table):
                place = (leaf.expression.catalog, leaf.expression.db, leaf.expression.name)
                table = next((each for each in columns if place == ("", each.schema, each.name)), None)
                if table is None or leaf.expression.alias_column_names:
                    return None
                wanted, names = exp.to_column(leaf.name).name, columns.get(table, ())
                alike = [wanted] if wanted in names else [each for each in names if caseless(each) == caseless(wanted)]
                if not alike:
                    return None
                proven.append(DatasetColumn(table.dataset, alike[0]))
        return sorted(set(proven), key=lambda column: (column.dataset.name, column.name))

    def _table(self, source: exp.Table) -> _Table | None:
        is_named = isinstance(source.this, exp.Identifier)
        return self.locate(source.catalog, source.db, source.name) if is_named else None

    def _identifier(self, name: str) -> str:
        return exp.to_identifier(name, quoted=True).sql(self.dialect)
