"""The envelope in which a bad row goes to the DLQ. They are built by column, a page at a time."""

import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa

from faucet_dagster.core.batch import Unreadable
from faucet_dagster.core.page import Column, Reason, Verdict
from faucet_dagster.core.types import JSON
from faucet_dagster.core.values.arrays import concat, flags
from faucet_dagster.core.values.spell import Pieces, json_objects, json_pieces, json_records, to_json
from faucet_dagster.engine.quarantine.treatment import Treatment
from faucet_dagster.guardrails.masking.page import MaskedPage

ENVELOPE_VERSION = 1
_ERROR = pa.struct([("kind", pa.string()), ("message", pa.string())])
_WHY = pa.struct([("reason", pa.string()), ("checks", pa.list_(pa.string())), ("error", _ERROR)])
ENVELOPE_SCHEMA = pa.schema(
    [
        ("version", pa.int64()),
        ("id", pa.string()),
        ("pipeline", pa.string()),
        ("run_id", pa.string()),
        ("ts_ms", pa.int64()),
        ("record_index", pa.int64()),
        ("cursor", JSON),
        ("masked", JSON),
        *_WHY,
        ("payload", JSON),
    ]
)


@dataclass(frozen=True)
class EnvelopeMaker:
    """`finished` is the treatment of a row that went through every transform, and `untransformed` of one that did not.

    If the pipeline `masks`, text that could not be parsed is never kept. No envelope is dated before `earliest_ms`.
    """

    pipeline: str
    id_suffix: str
    run_id: str
    earliest_ms: int
    finished: Treatment
    untransformed: Treatment
    masks: bool

    def of_rows(
        self, page: MaskedPage, verdicts: Sequence[Verdict], bad: pa.BooleanArray, *, is_finished: bool
    ) -> pa.RecordBatch:
        failed = [verdict for verdict in verdicts if verdict.failed.true_count]
        matrix = np.ascontiguousarray(np.column_stack([flags(verdict.failed.filter(bad)) for verdict in failed]))
        # Rows fail in few distinct ways, so each way is described once.
        rows = pa.FixedSizeBinaryArray.from_buffers(pa.binary(len(failed)), len(matrix), [None, pa.py_buffer(matrix)])
        encoded = rows.dictionary_encode()
        ways = [_why(list(compress(failed, way))) for way in encoded.dictionary.to_pylist()]
        whys = pa.array(ways, _WHY).take(encoded.indices)
        members = {name: _as_json(column, bad) for name, column in page.columns.items()}
        payloads = json_objects(members, bad.true_count)
        treatment = self.finished if is_finished else self.untransformed
        return self._batch(page.positions.filter(bad), treatment, whys, payloads)

    def of_unreadable(self, records: Sequence[Unreadable]) -> pa.RecordBatch:
        whys = _plain_whys(Reason.PARSE, "unreadable", [record.message for record in records])
        texts = pa.array([None if self.masks else record.text for record in records], pa.string())
        positions = pa.array([record.offset for record in records], pa.int64())
        return self._batch(positions, self.finished, whys, to_json(texts))

    def of_refused(self, rows: pa.RecordBatch, positions: pa.Int64Array, messages: Sequence[str]) -> pa.RecordBatch:
        """Of good rows, as they were given to the target."""
        whys = _plain_whys(Reason.SINK, "refused", messages)
        return self._batch(positions, self.finished, whys, json_records(rows))

    def _batch(
        self, positions: pa.Int64Array, treatment: Treatment, whys: pa.StructArray, payloads: pa.StringArray
    ) -> pa.RecordBatch:
        count = len(positions)
        columns = [
            pa.repeat(ENVELOPE_VERSION, count),
            envelope_ids(self.run_id, positions, self.id_suffix),
            pa.repeat(str(self.pipeline), count),
            pa.repeat(self.run_id, count),
            pa.repeat(max(now_ms(), self.earliest_ms), count),
            positions,
            pa.nulls(count, JSON),
            pa.ExtensionArray.from_storage(JSON, pa.repeat(treatment.text, count)),
            *whys.flatten(),
            pa.ExtensionArray.from_storage(JSON, payloads),
        ]
        return pa.RecordBatch.from_arrays(columns, schema=ENVELOPE_SCHEMA)


def envelope_ids(run_ids: pa.StringArray | str, positions: pa.Int64Array, suffix: str) -> pa.StringArray:
    return concat(run_ids, ":", positions.cast(pa.string()), suffix)


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def with_json(envelopes: pa.RecordBatch, name: str, texts: pa.StringArray) -> pa.RecordBatch:
    """With other values in the column `cursor` or `payload`."""
    return envelopes.set_column(ENVELOPE_SCHEMA.names.index(name), name, pa.ExtensionArray.from_storage(JSON, texts))


def as_dicts(envelopes: pa.RecordBatch) -> list[Mapping[str, Any]]:
    return [json.loads(text, parse_float=Decimal) for text in json_records(envelopes).to_pylist()]


def _as_json(column: Column, rows: pa.BooleanArray) -> Pieces:
    return [column.filter(rows).json()] if column.misfit else json_pieces(column.values.filter(rows))


def _plain_whys(reason: Reason, error_kind: str, messages: Sequence[str]) -> pa.StructArray:
    count = len(messages)
    errors = pa.StructArray.from_arrays([pa.repeat(error_kind, count), pa.array(messages, pa.string())], type=_ERROR)
    no_checks = pa.repeat(pa.scalar([], _WHY["checks"].type), count)
    return pa.StructArray.from_arrays([pa.repeat(reason.value, count), no_checks, errors], type=_WHY)


def _why(failed: list[Verdict]) -> dict[str, object]:
    """The reason is the first that keeps the row out. The checks are all that it fails, also those that only warn."""
    failed = sorted(failed, key=lambda verdict: list(Reason).index(verdict.fault.reason))
    gating = [verdict.fault for verdict in failed if verdict.gates]
    return {
        "reason": gating[0].reason,
        "checks": list(dict.fromkeys(verdict.fault.check for verdict in failed if verdict.fault.check)),
        "error": {"kind": gating[0].kind, "message": "; ".join(dict.fromkeys(fault.message for fault in gating))},
    }
