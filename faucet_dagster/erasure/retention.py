"""Deletes rows that are past their dataset's retention: first as a plan, and then exactly as planned."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from enum import StrEnum

from faucet_dagster.connectors.removers import remover_of
from faucet_dagster.connectors.removing.removal import History, Removal
from faucet_dagster.core.attribution import WorkTag, tagged
from faucet_dagster.core.errors import ConfigError, RunError, missing_column
from faucet_dagster.core.identity import full_name
from faucet_dagster.erasure.ages import older_than
from faucet_dagster.erasure.holds import why_held
from faucet_dagster.erasure.locking import bookmark_updater, pipelines_locked
from faucet_dagster.erasure.mentions import failure_message
from faucet_dagster.erasure.recording import record, short_digest
from faucet_dagster.erasure.searches import read_texts
from faucet_dagster.guardrails.suppress.cells import is_among
from faucet_dagster.ledger.tables.erasure import RetentionResult
from faucet_dagster.project.approvals import current_user
from faucet_dagster.project.blocks.erasure import Retention
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.loading.discovery import find_pipelines
from faucet_dagster.project.pipeline import Pipeline
from faucet_dagster.project.runs.attributing import store_tag
from faucet_dagster.project.stores import DataStore, Role, stores_of


class ExpiryStatus(StrEnum):
    DUE = "due"
    HELD = "held"
    DELETED = "deleted"
    FAILED = "failed"


@dataclass(frozen=True)
class Expiry:
    """`rows` are those from before `cutoff`: due, held, or deleted. It is None if they could not be counted."""

    dataset: str
    status: ExpiryStatus
    cutoff: datetime
    rows: int | None
    detail: str = ""


@dataclass(frozen=True)
class RetentionReport:
    """What a plan found, or what applying it did, in each dataset that has a `delete_after`."""

    plan_id: str
    datasets: Sequence[Expiry]

    @property
    def succeeded(self) -> bool:
        return all(each.status != ExpiryStatus.FAILED for each in self.datasets)


def plan_retention(estate: Estate, *, by: str | None = None) -> RetentionReport:
    """Count the rows that are older than each dataset's `delete_after`, and record that as a plan. It deletes nothing.
    Returns the `plan_id`, and for each of `datasets` its `status`, `cutoff` and `rows`. One that cannot be read is
    `failed`. Raises `ConfigError` for a `retention` on a quarantine, or on a dataset that is out of reach.
    """
    rules, now = _rules(estate), datetime.now(UTC)
    found = [rule.look(now - rule.retention.delete_after) for rule in rules.values() if rule.retention.delete_after]
    return _recorded(estate, RetentionReport(short_digest(now, found), found), "plan", rules, by)


def apply_retention(estate: Estate, plan_id: str, *, purge: bool = False, by: str | None = None) -> RetentionReport:
    """Delete what that plan found due, by its cutoffs, except where a hold is in force. Returns a report like the
    plan's, which says if it `succeeded`. Raises `ConfigError` for an unknown plan, and `FaucetError` if a rule has
    changed since.
    """
    planned = estate.ledger.rows(RetentionResult, {"plan_id": [plan_id.strip()], "step": ["plan"]})
    if not planned:
        raise ConfigError(f"there is no plan '{plan_id}'. Make one with: faucet-dagster retention plan")
    rules = _rules(estate)
    for row in planned:
        if row.dataset not in rules or rules[row.dataset].digest != row.rule:
            problem = f"the retention of {row.dataset} has changed since that plan, so nothing was deleted."
            raise RunError(f"{problem} Plan again.")
    done = {
        row.dataset: Expiry(row.dataset, ExpiryStatus(row.status), row.cutoff, row.row_count, row.detail)
        for row in planned
    }
    waiting = [name for name, expiry in done.items() if expiry.status == ExpiryStatus.DUE]
    while waiting:  # Failures are tried again while any succeeds, as a foreign key may be the cause.
        done |= {name: rules[name].apply(done[name].cutoff, purge=purge) for name in waiting}
        failed = [name for name in waiting if done[name].status == ExpiryStatus.FAILED]
        waiting = failed if len(failed) < len(waiting) else []
    return _recorded(estate, RetentionReport(plan_id.strip(), list(done.values())), "apply", rules, by)


@dataclass(frozen=True)
class _Rule:
    """One dataset's retention. `pipelines` are all of the project's, as any may read its files."""

    name: str
    store: DataStore
    retention: Retention
    pipelines: Sequence[Pipeline]
    tag: WorkTag

    @property
    def digest(self) -> str:
        return short_digest(full_name(self.store.dataset), self.retention.model_dump())

    def look(self, cutoff: datetime) -> Expiry:
        held = why_held(self.store.declared)
        try:
            with tagged(self.tag):
                old, undated = self._count(cutoff)
            note = f"rows that stay, as they have no ISO date or time: {undated:,}" if undated else ""
            expiry = Expiry(self.name, ExpiryStatus.DUE, cutoff, old, note)
        except Exception as error:
            expiry = Expiry(self.name, ExpiryStatus.FAILED, cutoff, None, failure_message(error))
        return replace(expiry, status=ExpiryStatus.HELD, detail=held) if held else expiry

    def apply(self, cutoff: datetime, *, purge: bool) -> Expiry:
        if why_held(self.store.declared):
            return self.look(cutoff)
        try:
            count, note = self._delete(cutoff, purge=purge)
        except Exception as error:
            return Expiry(self.name, ExpiryStatus.FAILED, cutoff, None, failure_message(error))
        left = self.look(cutoff)
        if left.rows is None:
            return replace(left, status=ExpiryStatus.FAILED)
        if left.rows:
            return replace(left, status=ExpiryStatus.FAILED, detail="old rows are still there")
        return Expiry(self.name, ExpiryStatus.DELETED, cutoff, count, "; ".join(filter(None, [left.detail, note])))

    def _delete(self, cutoff: datetime, *, purge: bool) -> tuple[int, str]:
        column = self.retention.column
        removal = Removal(
            [column],
            lambda texts, length: older_than(cutoff, texts, column, length)[0],
            on_rewrite=bookmark_updater(self.pipelines),
        )
        with tagged(self.tag), pipelines_locked(self.store.pipelines):
            if (source := self.store.source()) is None:
                return 0, ""
            remover = remover_of(self.store.system, source)
            if remover is None or (obstacle := remover.obstacle()):
                raise RunError(f"no row can be deleted here: {obstacle if remover else 'it is only read'}.")
            count = remover.remove(removal)
            if purge:
                remover.purge(removal)
            is_kept = isinstance(remover, History) and count and not purge
            return count, "old snapshots have them, until they expire or --purge" if is_kept else ""

    def _count(self, cutoff: datetime) -> tuple[int, int]:
        """The rows from before the cutoff, and those with no date."""
        old = undated = 0
        column, names = self.retention.column, set[str]()
        for batch, texts in read_texts(source, [column]) if (source := self.store.source()) else ():
            is_old, is_undated = older_than(cutoff, texts, column, batch.rows.num_rows)
            old, undated = old + int(is_old.sum()), undated + int(is_undated.sum())
            names |= set(batch.rows.schema.names)
        if names and not is_among(column, names):
            raise missing_column(column, names)
        return old, undated


def _rules(estate: Estate) -> dict[str, _Rule]:
    pipelines, rules = find_pipelines(estate.folder), {}
    stores = {store.name: store for store in stores_of(estate, pipelines)}
    for name, declared in estate.config.datasets.items():
        if declared.retention and declared.retention.delete_after:
            at = ("datasets", name, "retention")
            if name not in stores:
                raise estate.error(at, "no pipeline writes this dataset, so it is out of reach. Give it an `at`.")
            if stores[name].role is Role.QUARANTINE:
                raise estate.error(
                    at, "this is a dlq, whose envelopes must stay. Give its pipeline dlq.retention_days."
                )
            tag = store_tag(estate, stores[name], "retention")
            rules[name] = _Rule(name, stores[name], declared.retention, pipelines, tag)
    return rules


def _recorded(
    estate: Estate, report: RetentionReport, step: str, rules: dict[str, _Rule], by: str | None
) -> RetentionReport:
    now = datetime.now(UTC)
    rows = [
        RetentionResult(
            plan_id=report.plan_id,
            step=step,
            dataset=each.dataset,
            rule=rules[each.dataset].digest,
            cutoff=each.cutoff,
            status=each.status.value,
            row_count=each.rows,
            detail=each.detail,
            recorded_by=by or current_user(),
            recorded_at=now,
        )
        for each in report.datasets
    ]
    record(estate, rows)
    return report
