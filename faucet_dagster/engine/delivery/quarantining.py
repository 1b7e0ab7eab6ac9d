"""Where the bad rows end: in the DLQ, each in an envelope."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.connectors.protocol import Staging
from faucet_dagster.core.errors import RunError, located
from faucet_dagster.core.page import Reason
from faucet_dagster.core.values.spell import to_json
from faucet_dagster.engine.delivery.good_rows import PositionedRows
from faucet_dagster.engine.judged import Judged
from faucet_dagster.engine.quarantine.envelope import EnvelopeMaker, as_dicts, with_json
from faucet_dagster.guardrails.types.stage import Records

PREVIEW_ROWS = 10


@dataclass(frozen=True)
class Quarantined:
    """What a run has put in the DLQ so far."""

    by_reason: Counter[Reason] = field(default_factory=Counter)
    preview: tuple[Mapping[str, Any], ...] = field(default=(), repr=False)

    def plus(self, envelopes: pa.RecordBatch) -> "Quarantined":
        counts = {Reason(each["values"]): each["counts"] for each in pc.value_counts(envelopes["reason"]).to_pylist()}
        shown = as_dicts(envelopes[: PREVIEW_ROWS - len(self.preview)]) if len(self.preview) < PREVIEW_ROWS else ()
        return Quarantined(self.by_reason + Counter(counts), (*self.preview, *shown))


class Quarantine:
    """`watch` is shown each batch of envelopes."""

    def __init__(
        self, staging: Staging, envelopes: EnvelopeMaker, so_far: Quarantined, watch: Callable[[pa.RecordBatch], None]
    ) -> None:
        self._staging = staging
        self._envelopes = envelopes
        self._watch = watch
        self.so_far = so_far

    def write(self, judged: Sequence[Judged], set_aside: Sequence[Judged], records: Records) -> None:
        """The bad rows of one stretch of the input, in its order."""
        batches = [
            _tombstones_as_text(
                self._envelopes.of_rows(each.page, each.verdicts, bad, is_finished=is_finished), each.are_tombstones
            )
            for pages, is_finished in ((judged, True), (set_aside, False))
            for each in pages
            if (bad := each.bad).true_count
        ]
        if records.unreadable:
            batches.append(self._envelopes.of_unreadable(records.unreadable))
        if batches:
            envelopes = pa.concat_batches(batches)
            envelopes = envelopes.take(pc.sort_indices(envelopes["record_index"]))
            self._stage(envelopes, records.cursors_at(envelopes["record_index"]))

    def go_on_with(self, envelopes: EnvelopeMaker) -> None:
        """For a run that has been planned again."""
        self._envelopes = envelopes

    def write_refused(self, refused: PositionedRows, messages: Sequence[str]) -> None:
        envelopes = self._envelopes.of_refused(refused.rows, refused.positions, messages)
        self._stage(_tombstones_as_text(envelopes, refused.is_tombstone), refused.cursors)

    def prepare(self) -> None:
        with located("dlq"):
            for refusal in self._staging.prepare():
                raise RunError(f"the DLQ refuses an envelope: {refusal.message}. Give it a table of its own.")

    def _stage(self, envelopes: pa.RecordBatch, cursors: pa.StringArray) -> None:
        envelopes = with_json(envelopes, "cursor", cursors)
        self.so_far = self.so_far.plus(envelopes)
        self._watch(envelopes)
        with located("dlq"):
            self._staging.write(envelopes)


def _tombstones_as_text(envelopes: pa.RecordBatch, is_tombstone: pa.BooleanArray | bool) -> pa.RecordBatch:
    """A tombstone's payload is a text, like an unreadable record's, so that no replay takes it for a row of nulls."""
    if is_tombstone is False:
        return envelopes
    payloads = envelopes["payload"].storage
    return with_json(envelopes, "payload", pc.if_else(is_tombstone, to_json(payloads), payloads))
