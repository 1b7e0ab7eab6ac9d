"""Reads a local table without PyIceberg, whose import takes longer than most questions do.

Each of our commits lists the table's data files in a property. If anything else has happened to the table since, or
anything is amiss, there is no shortcut, and PyIceberg reads it or says what is wrong.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import pyarrow as pa

from faucet_dagster.ledger.place import LedgerPlace
from faucet_dagster.ledger.row import LEDGER_VERSION, VERSION_PROPERTY, Row, stored_schema

if TYPE_CHECKING:
    import pyarrow.dataset as ds

FILES_PROPERTY = "faucet.ledger.files"


class _Metadata(msgspec.Struct, rename="kebab"):
    current_snapshot_id: int
    current_schema_id: int
    properties: dict[str, str]


class Listing(msgspec.Struct, frozen=True):
    """The names of a table's data files, as of one snapshot and one schema."""

    snapshot_id: int
    schema_id: int
    columns: dict[str, str]
    files: list[str]

    @classmethod
    def of(cls, snapshot_id: int, schema_id: int, schema: pa.Schema, paths: Iterable[str]) -> "Listing":
        return cls(snapshot_id, schema_id, _columns(schema), [Path(path).name for path in paths])


def listed_dataset(place: LedgerPlace, table: type[Row], metadata_location: str) -> "ds.Dataset | None":
    """The table's rows, or None if its listing is out of date. It may raise OSError, or any of `DECODING_ERRORS`."""
    import pyarrow.dataset as ds

    folder = Path(place.folder_of(table.table))
    metadata = msgspec.json.decode((folder / "metadata" / Path(metadata_location).name).read_bytes(), type=_Metadata)
    listing = msgspec.json.decode(metadata.properties.get(FILES_PROPERTY, ""), type=Listing)
    schema = stored_schema(table)
    is_current = (listing.snapshot_id, listing.schema_id) == (metadata.current_snapshot_id, metadata.current_schema_id)
    is_known = metadata.properties.get(VERSION_PROPERTY) == str(LEDGER_VERSION)
    if not (is_current and is_known and listing.columns.items() <= _columns(schema).items()):
        return None
    parquet = ds.ParquetFileFormat()
    fragments = [parquet.make_fragment(pa.OSFile(str(folder / "data" / name))) for name in listing.files]
    return ds.FileSystemDataset(fragments, schema, parquet)


def _columns(schema: pa.Schema) -> dict[str, str]:
    return {column.name: str(column.type) for column in schema}
