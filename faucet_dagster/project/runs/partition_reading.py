"""Has a database give only one partition's rows of a table."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import cast

import pyarrow as pa

from faucet_dagster.connectors.increments import KeyedReader, OrderedSource, Since
from faucet_dagster.connectors.protocol import Source, SourceConfig
from faucet_dagster.connectors.slices import Point, Slice
from faucet_dagster.connectors.tables.names import literal, split
from faucet_dagster.connectors.tables.ordered import OrderedTables
from faucet_dagster.core.errors import FaucetError, RunError
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.core.names import fold
from faucet_dagster.core.types import DeclaredType, kind
from faucet_dagster.engine.config import EngineConfig
from faucet_dagster.engine.slicing import input_behind
from faucet_dagster.transforms.compile import sketch

_QUOTES = {"postgres": '"', "duckdb": '"', "mysql": "`"}


def narrowed(config: EngineConfig, source: SourceConfig, folder: Path, rows: Slice) -> Source:
    """A source that gives only those rows. The engine filters anyway, so in any doubt it is the source as it is."""
    if config.source.type not in _QUOTES or not getattr(source, "table", None) or source.is_incremental:
        return source.source(folder)
    try:
        is_plain = input_behind(sketch(config.transforms, {rows.column: None}), rows.column) == rows.column
    except FaucetError:
        is_plain = False
    field = config.contract.field(rows.column) if config.contract else None
    declared = field.type if field else None
    return _Narrowed(config.source.type, source, folder, rows, declared) if is_plain else source.source(folder)


class _Narrowed(OrderedTables):
    """A table that is read through a query with a WHERE. To lineage it is still the table."""

    def __init__(self, system: str, config: SourceConfig, folder: Path, rows: Slice, declared: DeclaredType | None):
        self._system = system
        self._config = config
        self._folder = folder
        self._rows = rows
        self._declared = declared
        self._table = config.source(folder)

    @property
    def datasets(self) -> Sequence[Dataset]:
        return self._table.datasets

    def blocks(self, dataset: Dataset) -> bool:
        return cast(OrderedSource, self._table).blocks(dataset)

    @contextmanager
    def open_since(self, since: Since | None) -> Iterator[KeyedReader]:
        condition = self._condition()
        with (self._where(condition) if condition else self._table).open() as reader:
            yield cast(KeyedReader, reader)

    def _condition(self) -> str | None:
        """Nulls come too, as they must not go unseen."""
        try:
            with self._where("1 = 0").open() as reader:
                found = [each for each in reader.schema or () if fold(each.name) == fold(self._rows.column)]
            if len(found) != 1 or not self._compares_alike(found[0].type):
                return None
            column = self._quoted(found[0].name)
            return f"{self._rows.over(found[0].type).sql(column, self._spelt)} OR {column} IS NULL"
        except RunError:  # If the table cannot be read either, that says why.
            return None

    def _compares_alike(self, held: pa.DataType) -> bool:
        """A range of texts goes by the database's collation."""
        is_retyped = self._declared is not None and not self._declared.admits(held)
        return not is_retyped and (kind(held) != "string" or bool(self._rows.values))

    def _where(self, condition: str) -> Source:
        table = ".".join(self._quoted(part) for part in split(vars(self._config)["table"]) if part)
        query = f"SELECT * FROM {table} WHERE {condition}"
        return self._config.model_copy(update={"table": None, "query": query}).source(self._folder)

    def _quoted(self, name: str) -> str:
        quote = _QUOTES[self._system]
        return quote + name.replace(quote, quote * 2) + quote

    def _spelt(self, point: Point) -> str:
        if isinstance(point, datetime) and self._system == "mysql":
            point = point.replace(tzinfo=None)  # Its session is in UTC, and MariaDB takes no offset.
        return str(point) if isinstance(point, int) else literal(str(point))
