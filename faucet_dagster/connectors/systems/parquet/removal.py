"""Removes rows from a Parquet file, which keeps its schema, its row groups and its compression."""

import pyarrow as pa
import pyarrow.parquet as pq

from faucet_dagster.connectors.reading.stored import StoredFile
from faucet_dagster.connectors.removing.files import FileRemover, cannot_rewrite
from faucet_dagster.connectors.removing.removal import Removal
from faucet_dagster.connectors.writing.fitting import retyped
from faucet_dagster.core.types import value_type

_CODECS = {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4"}


class ParquetRemover(FileRemover):
    def _rewrite(self, file: StoredFile, out: pa.NativeFile, removal: Removal) -> None:
        try:
            with file.open() as stream, pq.ParquetFile(stream) as old:
                if any(column.physical_type == "INT96" for column in old.schema):
                    raise cannot_rewrite(file, "it has INT96 timestamps, which cannot be written again unchanged")
                _copy(old, out, removal)
        except pa.ArrowException:
            raise cannot_rewrite(file, "it is not a plain, whole Parquet file") from None


def _copy(old: pq.ParquetFile, out: pa.NativeFile, removal: Removal) -> None:
    codec = old.metadata.row_group(0).column(0).compression
    with pq.ParquetWriter(out, old.schema_arrow, compression=_CODECS.get(codec, codec)) as new:
        for group in range(old.num_row_groups):
            batches = old.read_row_group(group).to_batches()
            staying = [_own_values(removal.applied(rows, removal.picked(rows))) for rows in batches]
            new.write_table(pa.Table.from_batches(staying, old.schema_arrow))


def _own_values(rows: pa.RecordBatch) -> pa.RecordBatch:
    """Builds each dictionary anew. Else it would be written whole, with the values of the rows that are gone."""
    columns = [values.cast(retyped(values.type, value_type)).cast(values.type) for values in rows.columns]
    return pa.RecordBatch.from_arrays(columns, schema=rows.schema)


REMOVER = ParquetRemover
