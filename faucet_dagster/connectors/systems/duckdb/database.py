"""Opens a DuckDB file for one step, and says what went wrong in words that quote no value."""

import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Annotated, TypeAlias

from pydantic import AfterValidator

from faucet_dagster.connectors.writing.paths import FilePath
from faucet_dagster.core.config import refusal
from faucet_dagster.core.deferred import duckdb
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.filesystem import locked

Connection: TypeAlias = "duckdb.DuckDBPyConnection"

RETRY_PAUSES = (0.05, 0.1, 0.2, 0.4, 0.8, 1.5, 2.0, 2.0, 3.0)

_ALWAYS = {"autoinstall_known_extensions": "false"}
_NO_SPILL = {"temp_directory": ""}
_SESSION = """
    SET SESSION TimeZone = 'UTC';
    SET SESSION enable_progress_bar = false;
    SET SESSION python_enable_replacements = false;
    SET SESSION preserve_insertion_order = true;
    SET SESSION arrow_lossless_conversion = false;
"""


def _busy() -> tuple[type[Exception], ...]:
    return duckdb.ConnectionException, duckdb.ResourceInUseException


def _passing() -> tuple[type[Exception], ...]:
    return duckdb.IOException, duckdb.TransactionException, duckdb.InterruptException, duckdb.OutOfMemoryException


def _on_disk(path: str) -> str:
    if path.startswith((":memory:", "md:")):
        raise refusal("only a DuckDB file on this machine can be used. Name one, such as warehouse.duckdb.")
    return path


DatabasePath = Annotated[FilePath, AfterValidator(_on_disk)]


@contextmanager
def reading(path: Path) -> Iterator[Connection]:
    """One snapshot of a file that exists. Its rows may be raw, so none is ever spilled to disk."""
    with _connected(path, read_only=True, always=_ALWAYS | _NO_SPILL, if_ours={}) as connection:
        connection.execute("BEGIN TRANSACTION READ ONLY")
        yield connection


@contextmanager
def changing(path: Path, settings: Mapping[str, str]) -> Iterator[Connection]:
    """One transaction, which is rolled back unless the caller commits it. Our writers take turns."""
    with (
        locked(path.resolve().parent),
        _connected(path, read_only=False, always=_ALWAYS, if_ours=settings) as connection,
    ):
        connection.execute("BEGIN TRANSACTION")
        yield connection


@contextmanager
def withholding(action: str) -> Iterator[None]:
    """Keep only the class of an error of DuckDB's. `action` completes "cannot ..."."""
    try:
        yield
    except duckdb.Error as error:
        raise RunError(
            f"cannot {action}: DuckDB gave {type(error).__name__}. Its text is withheld, as it may quote data.",
            retryable=isinstance(error, _passing()),
        ) from None


@contextmanager
def _connected(
    path: Path, *, read_only: bool, always: Mapping[str, str], if_ours: Mapping[str, str]
) -> Iterator[Connection]:
    with ExitStack() as stack:
        connection = stack.enter_context(closing(_connect(path, read_only, {**always, **if_ours})))
        # Given a CSV or Parquet file, DuckDB opens a database in memory with a view of it.
        if not connection.sql("FROM duckdb_databases() WHERE database_name = current_database() AND path NOTNULL"):
            raise _not_a_database(path)
        for name, value in always.items():
            stack.enter_context(_setting(connection, name, value))
        session = stack.enter_context(closing(connection.cursor()))
        session.execute(_SESSION)
        yield session


def _connect(path: Path, read_only: bool, settings: Mapping[str, str]) -> Connection:
    for pause in (0, *RETRY_PAUSES):
        time.sleep(pause)
        try:
            return _open_or_join(str(path.resolve()), read_only, settings)
        except _busy():
            holder = "this process has it open with other settings. Close that connection"
        except duckdb.Error as error:
            if "Could not set lock" not in str(error):
                raise _not_a_database(path) from None
            holder = "another process has it locked. Close that program's connection"
    raise RunError(f"cannot open {path}: {holder}, and run again.", retryable=True)


def _open_or_join(path: str, read_only: bool, settings: Mapping[str, str]) -> Connection:
    """A process has one instance of a file. If the user's code opened it, we can only ask for the same settings."""
    with suppress(*_busy()):
        return duckdb.connect(path, read_only=read_only, config=dict(settings))
    if read_only:
        with suppress(*_busy()):
            return duckdb.connect(path, read_only=True)
    return duckdb.connect(path)


@contextmanager
def _setting(connection: Connection, name: str, value: str) -> Iterator[None]:
    """Hold a setting of an instance that we joined, and give it back as it was."""
    [(before,)] = connection.execute("SELECT current_setting(?)::VARCHAR", [name]).fetchall()
    if before == value:
        yield
        return
    connection.execute(f"SET GLOBAL {name} = ?", [value])
    try:
        yield
    finally:
        connection.execute(f"SET GLOBAL {name} = ?", [before])


def _not_a_database(path: Path) -> RunError:
    return RunError(
        f"cannot open {path} as a DuckDB database. Check that it is one, that this user may open it, "
        f"and that DuckDB {duckdb.__version__} can read its version."
    )
