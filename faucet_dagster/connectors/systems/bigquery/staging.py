"""A load in its staging table. It is prepared once the table's description says what to do with it."""

import json
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from faucet_dagster.connectors.protocol import Load, Refusal, Slice, WriteMode
from faucet_dagster.connectors.retrying import retrying
from faucet_dagster.connectors.systems.bigquery.names import Table
from faucet_dagster.connectors.systems.bigquery.plan import CURE, Existing, key_names, landings
from faucet_dagster.connectors.systems.bigquery.rules import Rules
from faucet_dagster.connectors.systems.bigquery.types import NUMERIC, Field, Typing, arrow_field, is_repeated, type_of
from faucet_dagster.connectors.systems.bigquery.uploads import Upload
from faucet_dagster.connectors.tables.slicing import refuse_unsliced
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


def staging_table(target: Table, load_id: str) -> Table:
    return target.beside(f"load_{load_id}")


def keys_table(target: Table, load_id: str) -> Table:
    """For a load's tombstones."""
    return target.beside(f"keys_{load_id}")


@dataclass(frozen=True)
class Prepared:
    """`fields` are those that its columns want in the target. It `deletes` if it has a `keys_table`."""

    table: Table
    mode: WriteMode
    key: Sequence[str]
    count: int
    fields: Sequence[Field]
    slice: Slice | None
    deletes: bool

    @classmethod
    def of(cls, table: Table, resource: Mapping[str, Any] | None) -> "Prepared | None":
        if not resource or not resource.get("description"):
            return None
        told, types = json.loads(resource["description"]), {text: name for name, text in _AS_TEXT.items()}
        if told["version"] > _VERSION:
            raise written_later(table)
        fields = [
            {"name": field["name"], "type": types[field["description"]], "mode": "NULLABLE"}
            if field.get("description") in types
            else field
            for field in resource["schema"]["fields"]
            if field["name"] != _NO_COLUMNS["name"]
        ]
        part = Slice.from_json(told["slice"]) if told["slice"] else None
        return cls(table, WriteMode(told["mode"]), told["key"], told["rows"], fields, part, told["deletes"])


class BigQueryStaging:
    def __init__(self, service: "Service", target: Table, typing: Typing, load: Load, stack: ExitStack) -> None:
        self._service = service
        self._target = target
        self._typing = typing
        self._load = load
        self._stack = stack
        self._table = staging_table(target, load.id)
        self._deletes = False
        retrying(lambda: service.find_dataset(target, create=True))
        self._existing = Existing.of(retrying(lambda: service.table(target)), target)
        self._fields: dict[int, Field] = {}
        self._key: list[str] = []
        self._wide: set[int] = set()
        self._begun: tuple[RowFitter, Upload] | None = None

    def keys(self, load: Load) -> "BigQueryStaging":
        """Tombstones are staged as if for a table that has only the key."""
        keys = BigQueryStaging(self._service, self._target, self._typing, load, self._stack)
        keys._existing = replace(keys._existing, fields=list(filter(None, keys._existing.named(load.schema.names))))
        keys._table, self._deletes = keys_table(self._target, load.id), True
        return keys

    def write(self, rows: pa.RecordBatch) -> None:
        if not len(rows):
            return
        fitter, upload = self._begun = self._begun or self._begin(has_rows=True)
        good = fitter.fit(rows.select(list(self._fields)))
        columns = []
        for values, (place, field) in zip(good.columns, self._fields.items(), strict=True):
            if _is_sent_as_text(field):
                if type_of(field) == "BIGNUMERIC" and not _fits_numeric(values):
                    self._wide.add(place)
                values = values.storage if type_of(field) == "JSON" else to_text(values)
            columns.append(values)
        upload.write(pa.record_batch(columns, good.schema.names))

    def prepare(self) -> Sequence[Refusal]:
        fitter, upload = self._begun or self._begin(has_rows=False)
        upload.finish()
        for place, field in self._fields.items():
            if type_of(field) == "BIGNUMERIC" and _is_sent_as_text(field) and place not in self._wide:
                self._fields[place] = field | {"type": "NUMERIC"}
        part = self._load.slice and self._load.slice.to_json()
        told = {
            "version": _VERSION,
            "mode": self._load.mode,
            "key": self._key,
            "rows": upload.count,
            "slice": part,
            "deletes": self._deletes,
        }
        ready = {"description": json.dumps(told), "schema": {"fields": self._staged()}}
        retrying(lambda: self._service.patch(self._table, ready))
        return fitter.refusals

    def _begin(self, *, has_rows: bool) -> tuple[RowFitter, Upload]:
        """Only now, since a load with no rows need not fit the table."""
        if has_rows or not self._existing.fields:
            self._fields = landings(self._load, self._existing, self._typing, self._target)
        if has_rows:
            refuse_unsliced(self._load, self._target)
            if not self._fields:
                message = (
                    f"cannot write {self._target}: the rows have no columns with a value. Check `select` and `drop`."
                )
                raise RunError(message)
            self._key = key_names(self._load, self._fields, self._target)
        rules = Rules(self._typing.lists == "array_or_empty")
        upload = Upload(self._service, self._table, self._staged(), self._stack)
        return RowFitter(pa.schema(map(arrow_field, self._fields.values())), rules, CURE), upload

    def _staged(self) -> list[Field]:
        return [_staged(field) for field in self._fields.values()] or [_NO_COLUMNS]


def _staged(field: Field, *, is_nested: bool = False) -> Field:
    """It keeps a description, which may say that a text is JSON, and no rule or setting."""
    if not is_nested and _is_sent_as_text(field):
        return {"name": field["name"], "type": "STRING", "mode": "NULLABLE", "description": _AS_TEXT[type_of(field)]}
    kept = {key: field[key] for key in ("name", "type", "description") if field.get(key)}
    inner = {"fields": [_staged(each, is_nested=True) for each in field["fields"]]} if field.get("fields") else {}
    return kept | inner | {"mode": "REPEATED" if is_repeated(field) else "NULLABLE"}


def _is_sent_as_text(field: Field) -> bool:
    return type_of(field) in _AS_TEXT and not is_repeated(field)


def _fits_numeric(values: pa.Array) -> bool:
    try:
        fitted(values, NUMERIC)
    except MisfitError:
        return False
    return True
