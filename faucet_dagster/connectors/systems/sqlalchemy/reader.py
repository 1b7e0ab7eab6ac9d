"""Streams rows through SQLAlchemy, as the driver gives them: its own types would round and reparse."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa

from faucet_dagster.connectors.increments import Since, cursor_place
from faucet_dagster.connectors.retrying import PassingError
from faucet_dagster.connectors.systems.sqlalchemy.values import Tally, as_array
from faucet_dagster.connectors.tables.address import Url
from faucet_dagster.connectors.tables.reader import (
    TableReader,
    fetched,
    no_such_table,
    refuse_missing_file,
    refuse_repeated_names,
)
from faucet_dagster.core.batch import Batch
from faucet_dagster.core.errors import RunError, missing_extra

try:
    import sqlalchemy as sa
except ImportError:
    raise missing_extra("sqlalchemy", "this source needs SQLAlchemy") from None

# No statement makes a transaction read-only everywhere. It is always rolled back.
_SNAPSHOT = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"
_IN_MYSQL = ("SET time_zone = '+00:00'", _SNAPSHOT)
_BEGINNINGS = {
    "postgresql": (_SNAPSHOT,),
    "mysql": _IN_MYSQL,
    "mariadb": _IN_MYSQL,
    "oracle": ("SET TRANSACTION READ ONLY",),
    "sqlite": ("PRAGMA query_only = ON", "PRAGMA temp_store = MEMORY", "BEGIN"),
}
_TALLY_ROWS = 2000


@contextmanager
def connected(text: str, path: Path | None, what: str) -> Iterator[sa.Connection]:
    if path:
        refuse_missing_file(path, "url")
    url = Url.parse(text)
    try:
        # By its parts, since SQLAlchemy would take what follows an @ in a password for the host.
        address = sa.URL.create(
            text.strip().partition("://")[0],
            url.user or None,
            url.password or None,
            url.host or None,
            int(url.port) if url.port else None,
            str(path or url.database) or None,
            url.options,
        )
        engine = sa.create_engine(address, poolclass=sa.NullPool, hide_parameters=True)
    except (ImportError, sa.exc.NoSuchModuleError):
        raise RunError(f"cannot read {what}: the driver that `url` names is not installed. Install it.") from None
    except (sa.exc.SQLAlchemyError, ValueError, TypeError):
        raise RunError(f"cannot read {what}: SQLAlchemy does not take this `url`. Check its options.") from None
    try:
        connection = engine.connect()
    except (sa.exc.SQLAlchemyError, TypeError):
        cure = "Check that it runs, and the host, the user and the password in `url`"
        raise PassingError(f"cannot connect to {what}. {cure}.") from None
    with ExitStack() as stack:
        stack.callback(connection.invalidate)
        with withholding(what):
            for statement in _BEGINNINGS.get(engine.dialect.name, ()):
                connection.exec_driver_sql(statement)
        yield connection


class SQLAlchemyReader(TableReader):
    """`rows` is a query, or a table's schema and name. They are read twice: first only to find their types."""

    def __init__(
        self, connection: sa.Connection, rows: str | tuple[str | None, str], what: str, since: Since | None
    ) -> None:
        self._connection = connection
        self._what = what
        with withholding(what):
            source: Any
            if isinstance(rows, str):
                source = sa.text(rows.replace(":", "\\:")).columns().subquery("q")
            else:
                source = sa.table(rows[1], schema=rows[0])
                self.key = self._key_of(*rows)
            everything: Any = sa.select(sa.literal_column("*")).select_from(source)
            with connection.execute(everything.where(sa.false())) as result:
                names = list(result.keys())
            refuse_repeated_names(names, what)
            self._queries = [everything] if since is None else self._parts(everything, names, since)
            tallies = [Tally() for _ in names]
            for result in self._results():
                while some := result.fetchmany(_TALLY_ROWS):
                    for tally, values in zip(tallies, zip(*some, strict=True), strict=True):
                        tally.add(values)
        self.schema = pa.schema((str(name), tally.type) for name, tally in zip(names, tallies, strict=True))
        if since:
            since.place_in(self.schema)

    def columns_of(self, schema: str | None, table: str) -> list[str]:
        with withholding(self._what):
            inspector = sa.inspect(self._connection)
            return (
                [each["name"] for each in inspector.get_columns(table, schema)]
                if inspector.has_table(table, schema)
                else []
            )

    def _key_of(self, schema: str | None, table: str) -> tuple[str, ...]:
        inspector = sa.inspect(self._connection)
        if not inspector.has_table(table, schema):
            raise no_such_table(f"the table {table} of {self._what}")
        return tuple(inspector.get_pk_constraint(table, schema)["constrained_columns"])

    def _parts(self, everything: Any, names: Sequence[str], since: Since) -> list[Any]:
        cursor: Any = sa.column(names[cursor_place(since.column, names)])
        floor = None if since.floor is None else since.floor.as_py()
        if isinstance(floor, Decimal) and not self._connection.dialect.supports_native_decimal:
            floor = float(floor)
        rest = cursor.is_not(None) if floor is None else cursor >= sa.bindparam("floor", floor, sa.types.NullType())
        return [everything.where(cursor.is_(None)), everything.where(rest).order_by(cursor)]

    def _results(self) -> Generator[sa.CursorResult[Any], None, None]:
        for query in self._queries:
            with self._connection.execute(query, execution_options={"stream_results": True}) as result:
                yield result

    def _read(self) -> Generator[Batch, None, None]:
        with withholding(self._what), closing(self._results()) as results:
            for result in results:
                yield from fetched(result.fetchmany, self._batch)

    def _batch(self, columns: Sequence[Sequence[Any]]) -> Batch:
        try:
            return Batch(pa.record_batch(list(map(as_array, columns, self.schema.types)), self.schema))
        except (pa.ArrowException, TypeError, OverflowError):
            message = f"cannot read {self._what}: a column's values changed type while it was read. Run again."
            raise RunError(message, retryable=True) from None


@contextmanager
def withholding(what: str) -> Iterator[None]:
    try:
        yield
    except sa.exc.SQLAlchemyError as error:
        if getattr(error, "connection_invalidated", False):
            raise PassingError(f"cannot read {what}: the connection was lost. Run again.") from None
        raise RunError(
            f"cannot read {what}: the driver gave {type(error).__name__}. Its text is withheld, as it may quote data. "
            "Try the query in the database's own client, as this user."
        ) from None
