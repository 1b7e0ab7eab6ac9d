"""Rows on their way into a staging table, as Parquet files that have no name on this machine."""

import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO, TYPE_CHECKING

import pyarrow as pa
import pyarrow.parquet as pq

from faucet_dagster.connectors.retrying import retrying
from faucet_dagster.connectors.systems.bigquery.names import Table
from faucet_dagster.connectors.systems.bigquery.resources import Field
from faucet_dagster.connectors.systems.bigquery.types import arrow_field, bare
from faucet_dagster.connectors.writing.disk import writing
from faucet_dagster.connectors.writing.groups import grouped
from faucet_dagster.connectors.writing.row_fitter import RowFitter
from faucet_dagster.core.errors import RunError

if TYPE_CHECKING:
    from faucet_dagster.connectors.systems.bigquery.service import Service

KEPT_DAYS = 30
# A table takes 1,500 load jobs a day, and BigQuery likes row groups of 16 MiB and more.
_FILE_BYTES = 256 << 20
_GROUP_BYTES = 32 << 20


class Upload:
    """Creates and fills `table`, which BigQuery removes by itself if nobody comes back for it."""

    def __init__(self, service: "Service", table: Table, fields: Sequence[Field], stack: ExitStack) -> None:
        self._service = service
        self._table = table
        self._fields = list(map(bare, fields))
        self._schema = pa.schema(map(arrow_field, self._fields))
        self._fitter = RowFitter(self._schema, lambda values, field: (), "")
        self._stack = stack
        self._file: tuple[IO[bytes], pq.ParquetWriter] | None = None
        self._files = 0
        self._grouping = ExitStack()
        self._add = self._grouping.enter_context(grouped(self._write_group, _GROUP_BYTES))
        self.count = 0
        expiry = str(round(time.time() + KEPT_DAYS * 86_400) * 1000)
        retrying(lambda: service.create(table, {"schema": {"fields": self._fields}, "expirationTime": expiry}))

    def write(self, rows: pa.RecordBatch) -> None:
        """Each value must fit its field. This gives it the very type that Google's client would."""
        self._add(self._fitter.fit(rows))
        self.count += len(rows)

    def finish(self) -> None:
        self._grouping.close()
        self._send()
        found = retrying(lambda: self._service.table(self._table)) if self.count else {}
        if found is None or int(found.get("numRows", self.count)) != self.count:
            raise RunError(f"{self._table} does not hold the rows that were staged. Run again.", retryable=True)

    def _write_group(self, rows: pa.RecordBatch) -> None:
        with writing(Path(tempfile.gettempdir())):
            if self._file is None:
                new = self._stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
                writer = pq.ParquetWriter(new, self._schema, compression="zstd", store_schema=False)
                self._file = new, self._stack.enter_context(writer)
            file, writer = self._file
            writer.write_batch(rows)
        if file.tell() >= _FILE_BYTES:
            self._send()

    def _send(self) -> None:
        if self._file:
            (file, writer), self._file = self._file, None
            with file:
                with writing(Path(tempfile.gettempdir())):
                    writer.close()
                    file.flush()
                name = f"{self._table.name.removeprefix('_faucet_')}_file{self._files}"
                retrying(lambda: self._service.load_once(name, file, self._table, self._fields))
            self._files += 1
