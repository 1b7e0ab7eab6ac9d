"""Empties envelopes: those that are older than `dlq.retention_days`, or an erased person's. The envelopes stay."""

from collections.abc import Callable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.connectors.protocol import Load, WriteMode
from faucet_dagster.core.errors import located
from faucet_dagster.core.values.arrays import flags, only
from faucet_dagster.engine.commit import Commits, dlq_load
from faucet_dagster.engine.job import Job
from faucet_dagster.engine.quarantine.dlq_state import ADDRESS, Closure, addresses
from faucet_dagster.engine.quarantine.envelope import ENVELOPE_SCHEMA, now_ms, with_json

Picks = Callable[[pa.RecordBatch], pa.BooleanArray]

_DAY_MS = 86_400_000


def expire_payloads(job: Job, commits: Commits) -> None:
    """A dry run only closes the envelopes, in memory."""
    days = job.config.dlq.retention_days if job.config.dlq else None
    if days is None or job.holds_payloads():
        return
    dlq_reader, cutoff = job.dlq_reader, now_ms() - round(days * _DAY_MS)

    def is_old(envelopes: pa.RecordBatch) -> pa.BooleanArray:
        return pc.and_(pc.less_equal(envelopes["ts_ms"], cutoff), dlq_reader.is_own(envelopes))

    empty_envelopes(job, commits, is_old, Closure.EXPIRED, ("payload",))


def empty_envelopes(job: Job, commits: Commits, picks: Picks, closure: Closure, columns: Sequence[str]) -> int:
    """They are closed first, so that none is ever open with no payload. Gives how many had one."""
    dlq_reader, state = job.dlq_reader, commits.state

    def is_due(envelopes: pa.RecordBatch) -> pa.BooleanArray:
        return pc.and_(picks(envelopes), envelopes["payload"].is_valid())

    opened = [(each.select(ADDRESS), picks(each)) for each in dlq_reader.open(state.envelopes)]
    if any(picked.true_count for _, picked in opened):
        places, picked = zip(*opened, strict=True)
        dlq_state = state.envelopes.closing(addresses(places), {closure: flags(pa.concat_arrays(picked))})
        commits.record(state.model_copy(update={"envelopes": dlq_state}))
    if job.dry_run or not (count := sum(is_due(envelopes).true_count for envelopes in dlq_reader.all())):
        return 0
    dlq = dlq_reader.dlq
    with commits.next() as commit, located("dlq"):
        mode, key = (WriteMode.MERGE, ("id",)) if dlq.is_table else (WriteMode.REPLACE, ())
        with dlq.stage(Load(dlq_load(commit), ENVELOPE_SCHEMA, mode, key, rewrites=not dlq.is_table)) as staging:
            for envelopes in dlq_reader.all():
                due, emptied = is_due(envelopes), envelopes
                for name in columns:
                    emptied = with_json(emptied, name, only(envelopes[name].storage, pc.invert(due)))
                staging.write(emptied.filter(due) if dlq.is_table else emptied)
            staging.prepare()
        dlq.publish(dlq_load(commit))
    return int(count)
