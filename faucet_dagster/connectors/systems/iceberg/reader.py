"""Streams one snapshot of a table."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

import pyarrow as pa
from pyiceberg.expressions import AlwaysTrue, BooleanExpression, GreaterThanOrEqual, IsNull, Or, Reference
from pyiceberg.expressions.literals import literal
from pyiceberg.table import Table

from faucet_dagster.connectors.aggregates.table import TABLE_UUID
from faucet_dagster.connectors.increments import Since
from faucet_dagster.connectors.systems.iceberg.faults import attempted, explaining
from faucet_dagster.connectors.systems.iceberg.ordering import Ordering
from faucet_dagster.connectors.systems.iceberg.scanning import Scan, plan_files
from faucet_dagster.connectors.systems.iceberg.tables import NamedTable
from faucet_dagster.connectors.systems.iceberg.types import Layout
from faucet_dagster.connectors.writing.fitting import MisfitError, fitted
from faucet_dagster.connectors.writing.groups import grouped
from faucet_dagster.core.batch import Batch
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.names import fold
from faucet_dagster.core.types import NESTED, kind

_BATCH_BYTES = 4 << 20


class IcebergReader:
    def __init__(self, named: NamedTable, since: Since | None, *, in_order: bool = True) -> None:
        self._action = f"read {named}"
        table = attempted(self._action, named.load)
        if table is None:
            raise RunError(f"cannot read {named}: there is no such table. Check `table`.", retryable=True)
        layout = Layout.of(table.metadata).for_reading
        self._scan = Scan(table, layout)
        self.schema = pa.schema(column.remove_metadata() for column in self._scan.schema)
        self.key = identifier_fields(table)
        self.identified = self._scan.schema.with_metadata({TABLE_UUID: str(table.metadata.table_uuid)})
        if len(set(map(fold, self.schema.names))) < len(self.schema):
            raise RunError(f"cannot read {named}: two columns have one name, but for case or spaces. Rename one.")
        self._floor: pa.Scalar | None = None
        self._ordering: Ordering | None = None
        if since is None or not self.schema.names:
            self._tasks = attempted(self._action, lambda: plan_files(table, named))
            return
        place = since.place_in(self.schema)
        cursor = self.schema[place]
        if kind(cursor.type) in (*NESTED, "json") or cursor.type == pa.uuid():
            raise RunError(
                f"cannot read {named} in the order of '{cursor.name}'. Use a number or a timestamp as cursor."
            )
        if since.floor is not None:
            with suppress(MisfitError):  # The engine leaves out old rows too.
                self._floor = fitted(pa.repeat(since.floor, 1), cursor.type)[0]
        self._tasks = attempted(self._action, lambda: plan_files(table, named, _from(cursor, self._floor)))
        if in_order:
            self._ordering = Ordering(self._scan, self._tasks, layout.schema.fields[place], place)

    def batches(self, run_id: str) -> Iterator[Batch]:
        groups: list[pa.RecordBatch] = []
        with explaining(self._action), grouped(groups.append, _BATCH_BYTES) as add:
            for rows in self._rows():
                add(pa.RecordBatch.from_arrays(rows.columns, schema=self.schema))
                while groups:
                    yield Batch(groups.pop(0))
        yield from map(Batch, groups)

    def detected(self) -> Mapping[str, str]:
        return {}

    def _rows(self) -> Iterator[pa.RecordBatch]:
        if self._ordering:
            return self._ordering.rows(self._floor)
        return (rows for task in self._tasks for rows in self._scan.rows(task))


def identifier_fields(table: Table) -> tuple[str, ...]:
    """Empty if one of them is nested, as a key is made of columns."""
    schema = table.schema()
    key = tuple(own.name for own in schema.fields if own.field_id in schema.identifier_field_ids)
    return key if len(key) == len(schema.identifier_field_ids) else ()


def _from(cursor: pa.Field, floor: pa.Scalar | None) -> BooleanExpression:
    """What lets the planner pass over whole manifests and partitions."""
    if floor is None or kind(cursor.type) not in ("integer", "decimal", "string", "date", "timestamp", "timestamptz"):
        return AlwaysTrue()
    column, value = Reference(cursor.name), floor.value if pa.types.is_temporal(cursor.type) else floor.as_py()
    return Or(GreaterThanOrEqual(term=column, value=literal(value)), IsNull(term=column))
