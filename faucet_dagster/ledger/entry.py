"""What one call records: rows of any tables, under one id."""

import secrets
import time
from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime

import msgspec
import pyarrow as pa

from faucet_dagster.ledger.row import LEDGER_VERSION, AnyRow, Row, to_arrow

DECODING_ERRORS = (msgspec.MsgspecError, ValueError, OverflowError, RecursionError, pa.ArrowException)
"""What reading an entry, or its rows, may raise."""


class Entry(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Each table's rows stay JSON until they are asked for."""

    version: int
    id: str
    tables: dict[str, msgspec.Raw]

    @classmethod
    def of(cls, rows: Iterable[Row]) -> "Entry":
        by_table = defaultdict(list)
        for row in rows:
            by_table[row.table].append(row)
        seconds, nanoseconds = divmod(time.time_ns(), 10**9)
        id_ = f"{datetime.fromtimestamp(seconds, UTC):%Y%m%dT%H%M%S}.{nanoseconds:09}-{secrets.token_hex(8)}"
        return cls(LEDGER_VERSION, id_, {name: msgspec.Raw(msgspec.json.encode(own)) for name, own in by_table.items()})

    @classmethod
    def read(cls, content: bytes) -> "Entry | None":
        """None if it is torn, foreign or of another version."""
        try:
            entry = msgspec.json.decode(content, type=cls)
        except DECODING_ERRORS:
            return None
        return entry if entry.version == LEDGER_VERSION else None

    def rows(self, table: type[AnyRow]) -> list[AnyRow]:
        return msgspec.json.decode(self.tables[table.table], type=list[table])  # type: ignore[valid-type]

    def arrow(self, table: type[Row]) -> pa.RecordBatch:
        return to_arrow(table, self.rows(table), self.id)


def last_id_at(moment: datetime) -> str:
    """No id that was given out by then sorts after this."""
    utc = moment.astimezone(UTC)
    return f"{utc.year:04}{utc:%m%dT%H%M%S.%f}~"
