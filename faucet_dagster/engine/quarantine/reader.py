"""Reads envelopes back, from whatever sink is the DLQ."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.connectors.protocol import Sink
from faucet_dagster.core.batch import Batch, CameAs
from faucet_dagster.core.errors import RunError, located
from faucet_dagster.core.names import fold
from faucet_dagster.core.values.convert import convert
from faucet_dagster.engine.quarantine.dlq_state import DlqState
from faucet_dagster.engine.quarantine.envelope import ENVELOPE_SCHEMA, ENVELOPE_VERSION

_MAY_BE_NULL = ("cursor", "payload")


@dataclass(frozen=True)
class EnvelopeReader:
    """Pipelines and environments may share a DLQ. An envelope's id ends in `/PARTITION` and `@ENVIRONMENT`, if any."""

    dlq: Sink
    pipeline: str
    id_suffix: str

    def all(self) -> Iterator[pa.RecordBatch]:
        """Those of other pipelines too."""
        with located("dlq"):
            if source := self.dlq.source():
                with source.open() as reader:
                    yield from map(_as_envelopes, filter(len, reader.batches("")))

    def is_own(self, envelopes: pa.RecordBatch) -> pa.BooleanArray:
        return pc.and_(pc.equal(envelopes["pipeline"], self.pipeline), pc.equal(_suffixes(envelopes), self.id_suffix))

    def partitions(self) -> list[str]:
        """Asked of a whole pipeline: the keys of those that have ever had an envelope."""
        found: set[str] = set()
        for envelopes in self.all():
            found.update(
                _suffixes(envelopes).filter(pc.equal(envelopes["pipeline"], self.pipeline)).unique().to_pylist()
            )
        parts = (suffix.partition("@") for suffix in found)
        return sorted(unquote(key[1:]) for key, at, environment in parts if key and at + environment == self.id_suffix)

    def open(self, dlq_state: DlqState) -> Generator[pa.RecordBatch, None, None]:
        for envelopes in self.all() if dlq_state.may_have_open else ():
            found = envelopes.filter(pc.and_(self.is_own(envelopes), pa.array(dlq_state.is_open(envelopes))))
            if found.num_rows:
                yield found


def _suffixes(envelopes: pa.RecordBatch) -> pa.StringArray:
    return pc.replace_substring_regex(envelopes["id"], "^[^/@]*", "")


def _as_envelopes(batch: Batch) -> pa.RecordBatch:
    if batch.unreadable:
        raise RunError(f"the DLQ is damaged ({batch.unreadable[0].message}). Mend or remove that line.")
    given = {fold(column.name): column for column in batch.rows.schema}
    columns = []
    for column in ENVELOPE_SCHEMA:
        came = given.get(column.name)
        values = pa.nulls(len(batch)) if came is None else batch.rows[came.name]
        came_as = CameAs.TYPED if came is None else CameAs.of(came)
        if came_as is CameAs.TEXT:  # A CSV file has a quote mark before what would be a formula, as before -5.
            values = pc.replace_substring_regex(values, "^'([-=+@])", r"\1")
        result = convert(values, came_as, column.type, declared=True)
        if column.name == "version" and (pc.max(result.values).as_py() or 0) > ENVELOPE_VERSION:
            raise RunError("the DLQ holds envelopes of a later faucet-dagster. Upgrade.")
        if result.misfit is not None or (result.values.null_count and column.name not in _MAY_BE_NULL):
            raise RunError(f"the DLQ holds a row that is no envelope (see its `{column.name}`). Move that row away.")
        columns.append(result.values)
    return pa.RecordBatch.from_arrays(columns, schema=ENVELOPE_SCHEMA)
