"""Streams the result of one query, which is one snapshot."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from faucet_dagster.connectors.increments import Since
from faucet_dagster.connectors.resuming import resuming
from faucet_dagster.connectors.retrying import retrying
from faucet_dagster.connectors.systems.bigquery.cells import columns_of
from faucet_dagster.connectors.systems.bigquery.names import literal, quoted
from faucet_dagster.connectors.systems.bigquery.resources import Field
from faucet_dagster.connectors.systems.bigquery.types import Typing, arrow_field, type_of
from faucet_dagster.core.batch import Batch
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.names import fold
from faucet_dagster.core.types import NESTED, kind
from faucet_dagster.core.values.spell import to_text

if TYPE_CHECKING:
    from faucet_dagster.connectors.systems.bigquery.service import Result, Service

_ROWS = "_faucet_rows"


class BigQueryReader:
    """`query` can stand in parentheses, and gives `fields`. `options` are its job's."""

    def __init__(
        self, service: "Service", query: str, fields: Sequence[Field], options: dict[str, Any], since: Since | None
    ) -> None:
        self._service = service
        self._options = options
        self.schema = pa.schema(arrow_field(field).remove_metadata() for field in fields)
        self.key: tuple[str, ...] = ()
        if len(set(map(fold, self.schema.names))) < len(fields):
            raise RunError("two columns have one name, but for case or spaces. Give one another, with AS in a `query`.")
        self._query = _ordered(query, fields[since.place_in(self.schema)], since.floor) if since else query

    def batches(self, run_id: str) -> Iterator[Batch]:
        if not self.schema.names:
            return
        for page in resuming(self._result.pages, size=len):
            if page:
                yield Batch(self._rows(page))

    def detected(self) -> Mapping[str, str]:
        return {}

    @cached_property
    def _result(self) -> "Result":
        return retrying(lambda: self._service.query(self._query, self._options))

    def _rows(self, page: list[dict[str, Any]]) -> pa.RecordBatch:
        try:
            if len(page[0]["f"]) == len(self.schema):
                return pa.RecordBatch.from_arrays(columns_of(page, self.schema.types), schema=self.schema)
        except (pa.ArrowException, TypeError, ValueError):
            pass
        raise RunError(
            "a BigQuery column has changed as the run began, or has a value that no type here holds, as a BIGNUMERIC "
            "of 39 digits before its point. Run again, or cast it to STRING in a `query`.",
            retryable=True,
        )


def _ordered(query: str, field: Field, floor: pa.Scalar | None) -> str:
    """Text is compared by its code points, which sort as its bytes do, whatever the column's own collation."""
    held = kind(arrow_field(field).type)
    if held in (*NESTED, "json", "binary") or (held == "string" and type_of(field) != "STRING"):
        raise RunError(f"BigQuery cannot be read in the order of '{field['name']}'. Use a number or a timestamp.")
    cursor = f"{_ROWS}.{quoted(field['name'])}"
    cursor = f"COLLATE({cursor}, '')" if held == "string" else cursor
    condition = ""
    if floor is not None:
        lowest = literal(to_text(pa.repeat(floor, 1))[0].as_py())
        is_alike = kind(floor.type) == held
        own = field if is_alike else Typing().field_for("", floor.type) or field
        to = type_of(own)
        lowest = f"PARSE_{to}({lowest})" if to.endswith("NUMERIC") else f"CAST({lowest} AS {to})"
        condition = f"WHERE {cursor} >= {lowest} OR {cursor} IS NULL "
    return f"SELECT * FROM ({query}) AS {_ROWS} {condition}ORDER BY {cursor} ASC NULLS FIRST"
