"""What a pipeline's partitions have in common: the masking key, and what a new partition starts from.

It is the state of the pipeline as a whole. A table has it as one more note, so that workers agree on it though they
share nothing else. It seldom changes, and so keeps no partition waiting.
"""

from collections.abc import Callable
from dataclasses import replace

from faucet_dagster.core.errors import ConfigError, RunError
from faucet_dagster.engine.commit import Commits
from faucet_dagster.engine.job import Job
from faucet_dagster.engine.state.models import State
from faucet_dagster.engine.state_changes import key_fingerprint
from faucet_dagster.guardrails.contract.versions import refuse_breaking_change
from faucet_dagster.guardrails.sla.config import MAX_WINDOW

_TRIES = 8


def starting_state(job: Job, own: State) -> State:
    """The state that a run goes by. It binds the pipeline to its key before any row is hashed under that."""
    if job.partition is None:
        return own
    common = _update(job, lambda common: _with_key(common, job))
    refuse_breaking_change(common.contract, job.written.contract)
    # An old partition that is loaded again is not late, so no staleness is judged by its last run.
    changes = {"last_success": None, "volumes": common.volumes}
    if own.accepted is None:
        changes |= {name: getattr(common, name) for name in ("accepted", "vetted", "masked_fields_seen", "contract")}
    return own.model_copy(update=changes)


def share(job: Job, before: State, after: State, written: int | None = None) -> None:
    """Follows a partition's commit. `written` is of a load that counts towards the volume's baseline."""
    if job.partition is None:
        return
    volumes = (written,) if written is not None and job.config.sla.volume else ()
    _update(job, lambda common: _having_learned(common, before, after, volumes))


def _with_key(common: State, job: Job) -> State:
    before, now = common.key_fingerprint, key_fingerprint(job.config)
    if before and now and before != now and not job.changes_key:
        raise ConfigError(
            f"other partitions were masked under another key (fingerprint {before}, now {now}), so their rows would "
            "not join these. Restore that key, or replace them all: run with --all-partitions --full-refresh.",
            at=("masking", "key"),
        )
    return common.model_copy(update={"key_fingerprint": now or before})


def _having_learned(common: State, before: State, after: State, volumes: tuple[int, ...]) -> State:
    """A partition that was behind, as an old one is, does not take the accepted schema back to its own."""
    changes: dict[str, object] = {
        "contract": after.contract or common.contract,
        "masked_fields_seen": tuple(sorted({*common.masked_fields_seen, *after.masked_fields_seen})),
        "volumes": (*common.volumes, *volumes)[-MAX_WINDOW:],
    }
    if after.vetted is not None:
        changes["vetted"] = tuple(dict.fromkeys([*(common.vetted or ()), *after.vetted]))
    if after.accepted and common.accepted in (None, before.accepted):
        changes["accepted"] = after.accepted
        if common.accepted != after.accepted:
            changes["last_read"] = after.last_read
    return common.model_copy(update=changes)


def _update(job: Job, change: Callable[[State], State]) -> State:
    """Workers that start together all try, and the fence lets one through. The others then find nothing to change."""
    ends = replace(job.ends, dlq=None)
    whole = replace(job, store=job.store.common, partition=None, ends=ends, before_commit=lambda: None)
    for tries_left in reversed(range(_TRIES)):
        state = Commits(whole).state if job.ends.sink.is_table else whole.store.state()
        if (changed := change(state)) == state or job.dry_run:
            break
        try:
            return _commit(whole, change)
        except RunError as error:
            if not (error.retryable and tries_left):
                raise
    return changed


def _commit(whole: Job, change: Callable[[State], State]) -> State:
    if whole.ends.sink.is_table:
        with Commits.of(whole) as commits:
            commits.record(change(commits.state))
            return commits.state
    with whole.store.locked():
        whole.store.save_state(changed := change(whole.store.state()))
        return changed
