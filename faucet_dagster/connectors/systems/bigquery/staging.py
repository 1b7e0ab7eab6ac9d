"""A load in its staging table. It is prepared once the table's description says what to do with it."""

import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import pyarrow as pa

from faucet_dagster.connectors.protocol import Load, Refusal, Slice, Staging, WriteMode
from faucet_dagster.connectors.retrying import retrying
from faucet_dagster.connectors.systems.bigquery.names import Table
from faucet_dagster.connectors.systems.bigquery.plan import CURE, Existing, fields_for_load, key_names
from faucet_dagster.connectors.systems.bigquery.resources import Field, Resource
from faucet_dagster.connectors.systems.bigquery.rules import Rules
from faucet_dagster.connectors.systems.bigquery.types import NUMERIC, Typing, arrow_field, is_repeated, type_of
from faucet_dagster.connectors.systems.bigquery.uploads import Upload
from faucet_dagster.connectors.tables.slicing import refuse_unsliced
from faucet_dagster.connectors.tables.split_staging import SplitStaging
from faucet_dagster.connectors.tables.tombstones import without_flag
from faucet_dagster.connectors.writing.fitting import MisfitError, fitted
from faucet_dagster.connectors.writing.row_fitter import RowFitter
from faucet_dagster.core.errors import RunError, written_later
from faucet_dagster.core.values.spell import to_text

if TYPE_CHECKING:
    from faucet_dagster.connectors.systems.bigquery.service import Service

_VERSION = 1
_NO_COLUMNS: Field = {"name": "_faucet_nothing", "type": "STRING"}
# Parquet has no JSON that BigQuery loads, and a decimal's type is known only when all its values are.
_AS_TEXT = {"JSON": "To be JSON.", "NUMERIC": "To be NUMERIC.", "BIGNUMERIC": "To be BIGNUMERIC."}


@dataclass(frozen=True)
class Prepared:
    """`fields` are those that its columns want in the target. It `deletes` if it has tombstones too."""

    table: Table
    mode: WriteMode
    key: Sequence[str]
    count: int
    fields: Sequence[Field]
    slice: Slice | None
    deletes: bool

    @classmethod
    def of(cls, table: Table, resource: Resource | None) -> "Prepared | None":
        if not resource or not resource.get("description"):
            return None
        settings = json.loads(resource["description"])
        if settings["version"] > _VERSION:
            raise written_later(table)
        types = {text: name for name, text in _AS_TEXT.items()}
        fields = [
            {"name": field["name"], "type": types[field["description"]], "mode": "NULLABLE"}
            if field.get("description") in types
            else field
            for field in resource["schema"]["fields"]
            if field["name"] != _NO_COLUMNS["name"]
        ]
        part = Slice.from_json(settings["slice"]) if settings["slice"] else None
        mode = WriteMode(settings["mode"])
        return cls(table, mode, settings["key"], settings["rows"], fields, part, settings["deletes"])


@contextmanager
def staged(service: "Service", target: Table, typing: Typing, load: Load) -> Iterator[Staging]:
    opened = ExitStack()
    try:
        retrying(lambda: service.find_dataset(target, create=True))
        existing = Existing.of(retrying(lambda: service.table(target)), target)
        tables = _Tables(service, target, existing, target.staged_rows(load.id))
        rows = _BigQueryStaging(tables, typing, without_flag(load), opened)
        yield SplitStaging(load, rows, rows.keys) if load.tombstones else rows
    finally:
        # If a file is still open, its rows are given up, and a full disk must not hide the reason.
        with suppress(Exception):
            opened.close()


@dataclass(frozen=True)
class _Tables:
    """Rows are fitted to the `existing` fields of the `target`, and wait in the `staging` table."""

    service: "Service"
    target: Table
    existing: Existing
    staging: Table


class _BigQueryStaging:
    def __init__(self, tables: _Tables, typing: Typing, load: Load, stack: ExitStack) -> None:
        self._tables = tables
        self._typing = typing
        self._load = load
        self._stack = stack
        self._deletes = False
        self._fields: dict[int, Field] = {}
        self._key: list[str] = []
        self._too_wide_for_numeric: set[int] = set()
        self._begun: tuple[RowFitter, Upload] | None = None

    def keys(self, load: Load) -> Staging:
        """Tombstones are staged as if for a table that has only the key."""
        self._deletes, whole = True, self._tables.existing
        only_key = replace(whole, fields=list(filter(None, whole.named(load.schema.names))))
        tables = replace(self._tables, existing=only_key, staging=self._tables.target.staged_keys(load.id))
        return _BigQueryStaging(tables, self._typing, load, self._stack)

    def write(self, rows: pa.RecordBatch) -> None:
        if not len(rows):
            return
        fitter, upload = self._begun = self._begun or self._begin(has_rows=True)
        good = fitter.fit(rows.select(list(self._fields)))
        columns = []
        for values, (place, field) in zip(good.columns, self._fields.items(), strict=True):
            if _is_sent_as_text(field):
                if type_of(field) == "BIGNUMERIC" and not _fits_numeric(values):
                    self._too_wide_for_numeric.add(place)
                values = values.storage if type_of(field) == "JSON" else to_text(values)
            columns.append(values)
        upload.write(pa.record_batch(columns, good.schema.names))

    def prepare(self) -> Sequence[Refusal]:
        fitter, upload = self._begun or self._begin(has_rows=False)
        upload.finish()
        for place, field in self._fields.items():
            if type_of(field) == "BIGNUMERIC" and _is_sent_as_text(field) and place not in self._too_wide_for_numeric:
                self._fields[place] = field | {"type": "NUMERIC"}
        part = self._load.slice and self._load.slice.to_json()
        settings = {
            "version": _VERSION,
            "mode": self._load.mode,
            "key": self._key,
            "rows": upload.count,
            "slice": part,
            "deletes": self._deletes,
        }
        ready = {"description": json.dumps(settings), "schema": {"fields": self._staging_fields()}}
        retrying(lambda: self._tables.service.patch(self._tables.staging, ready))
        return fitter.refusals

    def _begin(self, *, has_rows: bool) -> tuple[RowFitter, Upload]:
        """Only now, since a load with no rows need not fit the table."""
        target, existing = self._tables.target, self._tables.existing
        if has_rows or not existing.fields:
            self._fields = fields_for_load(self._load, existing, self._typing, target)
        if has_rows:
            refuse_unsliced(self._load, target)
            if not self._fields:
                cure = "Check `select` and `drop`."
                raise RunError(f"cannot write {target}: the rows have no columns with a value. {cure}")
            self._key = key_names(self._load, self._fields, target)
        rules = Rules(self._typing.lists == "array_or_empty")
        upload = Upload(self._tables.service, self._tables.staging, self._staging_fields(), self._stack)
        return RowFitter(pa.schema(map(arrow_field, self._fields.values())), rules, CURE), upload

    def _staging_fields(self) -> list[Field]:
        return [_staging_field(field) for field in self._fields.values()] or [_NO_COLUMNS]


def _staging_field(field: Field, *, is_nested: bool = False) -> Field:
    """Has none of the target's rules or settings, but keeps a description, which may say that a text is JSON."""
    if not is_nested and _is_sent_as_text(field):
        return {"name": field["name"], "type": "STRING", "mode": "NULLABLE", "description": _AS_TEXT[type_of(field)]}
    kept = {key: field[key] for key in ("name", "type", "description") if field.get(key)}
    if field.get("fields"):
        kept["fields"] = [_staging_field(inner, is_nested=True) for inner in field["fields"]]
    return kept | {"mode": "REPEATED" if is_repeated(field) else "NULLABLE"}


def _is_sent_as_text(field: Field) -> bool:
    return type_of(field) in _AS_TEXT and not is_repeated(field)


def _fits_numeric(values: pa.Array) -> bool:
    try:
        fitted(values, NUMERIC)
    except MisfitError:
        return False
    return True
