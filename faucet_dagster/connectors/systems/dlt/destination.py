"""All that is asked of dlt itself. Each session has a new working folder, so only the destination remembers."""

import hashlib
import json
import logging
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import dlt
import pyarrow as pa
from dlt.common.configuration.exceptions import ConfigFieldMissingException
from dlt.common.destination import Destination as Factory
from dlt.common.destination.client import WithStateSync
from dlt.common.destination.exceptions import DestinationUndefinedEntity, UnknownDestinationModule
from dlt.common.exceptions import MissingDependencyException
from dlt.pipeline.state_sync import load_pipeline_state_from_destination

from faucet_dagster.connectors.protocol import WriteMode
from faucet_dagster.connectors.systems.dlt.books import Books
from faucet_dagster.connectors.systems.dlt.config import DltOptions
from faucet_dagster.connectors.systems.dlt.staging import Commit
from faucet_dagster.connectors.user_code import REFERENCE, first_cause, imported, type_and_place
from faucet_dagster.core.errors import FaucetError, RunError
from faucet_dagster.core.paths import expanded
from faucet_dagster.core.types import JSON

_KEY = "faucet_dagster"
_ROWS_A_READ = 20_000
_PATH_OPTIONS = {"duckdb": "credentials", "filesystem": "bucket_url"}
"""dlt would take these as relative to the working folder."""


@contextmanager
def session(options: DltOptions, folder: Path, work: Path | None, action: str) -> Iterator["Destination"]:
    """`action` completes "cannot ...". dlt's log is off meanwhile, as it quotes the destination's errors."""
    logger = logging.getLogger("dlt")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        with ExitStack() as stack:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=work, prefix="session-")))
            destination = Destination(options, _factory(options, folder, stack), scratch)
            stack.callback(destination.close)
            yield destination
    except FaucetError:
        raise
    except Exception as error:
        raise _failure(action, first_cause(error), options) from None
    finally:
        logger.disabled = was_disabled


class Destination:
    def __init__(self, options: DltOptions, factory: Any, scratch: Path) -> None:
        digest = hashlib.sha256(options.table.encode()).hexdigest()[:8]
        self._name = "_".join(["faucet", *re.findall(r"[a-z]+", options.table.lower())[:2], "t" + digest])[-48:]
        self._name = self._name.lstrip("_")
        self._table = options.table
        # The staging dataset would otherwise keep a copy of the last load's rows.
        dlt.config[f"{self._name}.load.truncate_staging_dataset"] = True
        self._pipeline: Any = dlt.pipeline(
            self._name, str(scratch), destination=factory, staging=options.staging, dataset_name=options.dataset
        )
        self._client: Any = self._pipeline.destination_client()
        self._is_missing = _is_a_missing_file(self._client)

    def close(self) -> None:
        if self._pipeline.is_active:
            self._pipeline.deactivate()

    @property
    def keeps_state(self) -> bool:
        return isinstance(self._client, WithStateSync)

    @property
    def merges(self) -> bool:
        """Asked to merge where it cannot, dlt appends."""
        return "delete-insert" in self._strategies("merge")

    def column_name(self, name: str) -> str:
        return str(self._client.schema.naming.normalize_path(name))

    def books(self) -> Books:
        state: Any = None
        if not self._is_missing:
            with suppress(DestinationUndefinedEntity), self._client:
                state = load_pipeline_state_from_destination(self._name, self._client)
        sources = (state or {}).get("sources", {}).values()
        return Books.parsed(next((each[_KEY] for each in sources if _KEY in each), None))

    def load(self, commit: Commit) -> None:
        """dlt shows the commit's books once all of its rows are in."""

        def rows() -> Iterator[Any]:
            dlt.current.source_state()[_KEY] = commit.books.text
            yield from commit.batches

        disposition: Any = commit.mode.value
        if commit.mode is WriteMode.MERGE or commit.mark_column:
            disposition = {"disposition": "merge", "strategy": "delete-insert"}
        if commit.mode is WriteMode.REPLACE and "insert-from-staging" in self._strategies("replace"):
            dlt.config[f"{self._name}.destination.replace_strategy"] = "insert-from-staging"
        columns: Any = {name: _hints(name, arrow_type) for name, arrow_type in commit.types.items()}
        resource = dlt.resource(rows, name=self._table, write_disposition=disposition, columns=columns)
        resource.apply_hints(primary_key=list(commit.key), merge_key=[commit.mark_column] if commit.mark_column else [])
        self._forget_keys()
        refresh = "drop_resources" if commit.drops_table else None
        self._pipeline.run(resource, refresh=refresh, loader_file_format=self._file_format(commit.survives_csv))

    def read(self, types: Mapping[str, pa.DataType]) -> Iterator[pa.RecordBatch]:
        with self._pipeline.sql_client() as client:
            table = client.make_qualified_table_name(self._client.schema.naming.normalize_tables_path(self._table))
            names = ", ".join(map(client.escape_column_name, types))
            with client.execute_query(f"SELECT {names} FROM {table}") as cursor:
                while rows := cursor.fetchmany(_ROWS_A_READ):
                    columns = map(_as_array, zip(*rows, strict=True), types.values())
                    yield pa.RecordBatch.from_arrays(list(columns), names=list(types))

    def _forget_keys(self) -> None:
        """dlt's schema keeps those of earlier loads, and would merge an append by them."""
        self._pipeline.sync_destination()
        for schema in self._pipeline.schemas.values():
            for table in schema.data_tables():
                for column in table["columns"].values():
                    column.pop("primary_key", None)
                    column.pop("merge_key", None)

    def _file_format(self, survives_csv: bool) -> str | None:
        """For Arrow, dlt overrules what a user's destination asks for, and on PostgreSQL makes empty text null."""
        abilities = self._client.capabilities
        if self._client.config.destination_type == "destination":
            return str(abilities.preferred_loader_file_format)
        may_take_csv = {"csv", "insert_values"} <= set(abilities.supported_loader_file_formats or ())
        return "insert_values" if may_take_csv and not survives_csv else None

    def _strategies(self, mode: str) -> Sequence[str]:
        abilities = self._client.capabilities
        supported = getattr(abilities, f"supported_{mode}_strategies") or ()
        if selector := getattr(abilities, f"{mode}_strategies_selector"):
            return selector(supported, table_schema={"name": self._table, "columns": {}}) or ()
        return supported


def _as_array(values: Sequence[Any], arrow_type: pa.DataType) -> pa.Array:
    """Some drivers parse JSON, and some do not."""
    if arrow_type == JSON:
        values = [each if each is None or isinstance(each, str) else json.dumps(each) for each in values]
    return pa.array(values, arrow_type)


def _hints(name: str, arrow_type: pa.DataType) -> dict[str, Any]:
    return {"name": name, "nullable": True} | ({"data_type": "json"} if arrow_type == JSON else {})


def _factory(options: DltOptions, folder: Path, stack: ExitStack) -> Any:
    arguments = dict(options.options)
    if credentials := options.credentials:
        arguments["credentials"] = credentials
    path = arguments.get(option := _PATH_OPTIONS.get(options.destination, ""))
    if isinstance(path, str) and ":" not in path:
        arguments[option] = str(folder / expanded(path))
    if not REFERENCE.fullmatch(options.destination):
        return Factory.from_reference(options.destination, **arguments)
    found = stack.enter_context(imported(options.destination, folder))
    return found if isinstance(found, Factory) else found(**arguments)


def _is_a_missing_file(client: Any) -> bool:
    """Connecting would make it."""
    return client.config.destination_type == "duckdb" and not Path(client.config.credentials.database).exists()


def _failure(action: str, error: BaseException, options: DltOptions) -> RunError:
    if isinstance(error, MissingDependencyException | ModuleNotFoundError):
        return RunError(f"cannot {action}: a driver is missing. Install it: pip install 'dlt[{options.destination}]'")
    if isinstance(error, UnknownDestinationModule):
        return RunError(f"cannot {action}: dlt has no such destination. Check `destination` and `staging`.")
    if isinstance(error, ConfigFieldMissingException):
        return RunError(f"cannot {action}: dlt lacks {', '.join(error.fields)}. Check `credentials` and `options`.")
    return RunError(f"cannot {action}: dlt raised {type_and_place(error)}", retryable=True)
