"""A value of every type."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

import pyarrow as pa

from faucet_dagster.core.types import JSON

SAME = object()
UID = UUID("0f8fad5b-d9cb-469f-a165-70867728950e")
NOON = datetime(2024, 2, 29, 12, 0, 1)  # noqa: DTZ001


@dataclass(frozen=True)
class Sample:
    """A value of one Arrow type, which the suite writes, with its text and its JSON."""

    type: pa.DataType
    value: object
    text: str
    json: object = SAME
    """If not given, the text."""

    @property
    def as_json(self) -> object:
        """What a JSON parser that keeps decimals gives for it."""
        return self.text if self.json is SAME else self.json


def _number(arrow_type: pa.DataType, text: str) -> Sample:
    return Sample(arrow_type, (int if pa.types.is_integer(arrow_type) else Decimal)(text), text, Decimal(text))


SAMPLES = [
    Sample(pa.string(), 'a,"b"\n\\ é😀', 'a,"b"\n\\ é😀'),
    Sample(pa.large_string(), "007", "007"),
    Sample(pa.string_view(), "NA", "NA"),
    Sample(pa.dictionary(pa.int8(), pa.string()), "pro", "pro"),
    Sample(pa.bool_(), True, "true", True),
    _number(pa.int8(), "-128"),
    _number(pa.int64(), "9223372036854775807"),
    _number(pa.uint64(), "18446744073709551615"),
    _number(pa.decimal32(5, 2), "0.10"),
    _number(pa.decimal128(38, 18), "-12345678901234567890.123456789012345678"),
    _number(pa.decimal128(5, -2), "1200"),
    _number(pa.decimal256(50, 2), "1.50"),
    Sample(pa.float16(), 1.5, "1.5", Decimal("1.5")),
    Sample(pa.float32(), 0.25, "0.25", Decimal("0.25")),
    Sample(pa.float64(), 0.1, "0.1", Decimal("0.1")),
    Sample(pa.float64(), float("-inf"), "-Infinity"),
    Sample(pa.date32(), date(1, 1, 1), "0001-01-01"),
    Sample(pa.date64(), date(9999, 12, 31), "9999-12-31"),
    Sample(pa.time32("s"), time(23, 59, 59), "23:59:59"),
    Sample(pa.time64("us"), time(1, 2, 3, 4), "01:02:03.000004"),
    Sample(pa.timestamp("s"), NOON, "2024-02-29T12:00:01"),
    Sample(pa.timestamp("us"), NOON.replace(microsecond=7), "2024-02-29T12:00:01.000007"),
    Sample(pa.timestamp("ms", "Europe/Oslo"), NOON.replace(tzinfo=UTC), "2024-02-29T12:00:01Z"),
    Sample(pa.duration("s"), timedelta(seconds=90), "PT90S"),
    Sample(pa.binary(), b"\0\xff", "AP8="),
    Sample(pa.binary(2), b"hi", "aGk="),
    Sample(pa.uuid(), UID, str(UID)),
    Sample(JSON, '{"a":[1.10]}', '{"a":[1.10]}', {"a": [Decimal("1.10")]}),
    Sample(pa.list_(pa.int64()), [1, None], "[1,null]", [1, None]),
    Sample(pa.large_list(pa.string()), [], "[]", []),
    Sample(pa.list_(pa.int32(), 2), [1, 2], "[1,2]", [1, 2]),
    Sample(pa.list_(pa.null()), [None], "[null]", [None]),
    Sample(pa.map_(pa.string(), pa.float16()), [("k", 0.5)], '{"k":0.5}', {"k": Decimal("0.5")}),
    Sample(
        pa.struct([('a "b".c', pa.list_(pa.struct([("d", pa.date64())]))), ("e", pa.null())]),
        {'a "b".c': [{"d": date(2024, 1, 2)}, None], "e": None},
        '{"a \\"b\\".c":[{"d":"2024-01-02"},null],"e":null}',
        {'a "b".c': [{"d": "2024-01-02"}, None], "e": None},
    ),
]
