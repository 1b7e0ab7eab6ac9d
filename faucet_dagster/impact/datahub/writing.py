"""Writes an approved plan to DataHub, and takes it back when its case closes.

A mark is put on the record before it is written, so that one which a kill leaves behind is still known to be ours.
A mark that was there before we meant to write it is someone else's, and stays.
"""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime

from faucet_dagster.core.errors import RunError
from faucet_dagster.impact.datahub.plans import Plan, plan_called, server_of, state_of
from faucet_dagster.impact.faults.history import open_faults
from faucet_dagster.ledger.tables.datahub import DataHubChange
from faucet_dagster.lineage.datahub import marks
from faucet_dagster.lineage.datahub.client import DataHub
from faucet_dagster.lineage.datahub.marks import Mark
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.graph.datahub import connect, settings

_Held = dict[tuple[str, Mark], DataHubChange]
"""The last row of each mark that a case has on an asset, or may have."""


@dataclass
class Written:
    """`unchanged` were as they should be already. `gone` belong on assets that DataHub no longer has."""

    added: list[Mark] = field(default_factory=list)
    removed: list[Mark] = field(default_factory=list)
    unchanged: list[Mark] = field(default_factory=list)
    gone: list[Mark] = field(default_factory=list)


def apply_plan(estate: Estate, plan_id: str) -> Written:
    """Make DataHub show this plan, in place of an earlier one of its case. Call it again to resume."""
    plan = plan_called(estate, plan_id)
    if (state := state_of(estate, plan)) != "approved":
        problem = "was rejected" if state == "rejected" else "has no approval that holds"
        raise RunError(f"the plan {plan.id} {problem}. An approver can run: faucet-dagster datahub approve {plan.id}")
    with _writer(estate) as writer:
        for case_id, mark in [key for key in writer.held if key[0] == plan.case_id and key[1] not in plan.marks]:
            writer.undo(case_id, mark)
        for mark in plan.marks:
            writer.apply(plan, mark)
        return writer.written


def undo_closed(estate: Estate) -> Written:
    """Take away the tags and notes of cases that have closed. With none to take, it opens no connection."""
    if estate.config.datahub is None or not _of_closed_cases(estate, _held(estate)):
        return Written()
    with _writer(estate) as writer:
        for case_id, mark in _of_closed_cases(estate, writer.held):
            writer.undo(case_id, mark)
        return writer.written


def _of_closed_cases(estate: Estate, held: _Held) -> list[tuple[str, Mark]]:
    still_open = {fault.id for fault in open_faults(estate)} if held else set()
    return [(case_id, mark) for case_id, mark in held if case_id not in still_open]


def _held(estate: Estate) -> _Held:
    """What was written to another server is left for when `url` leads there again."""
    rows = estate.ledger.rows(DataHubChange)
    server = server_of(estate) if rows else None
    last = {(row.case_id, Mark(row.asset_urn, row.text, row.link)): row for row in rows if row.server == server}
    return {key: row for key, row in last.items() if row.action != "undone"}


class _Writer:
    def __init__(self, estate: Estate, datahub: DataHub) -> None:
        self._ledger, self._datahub, self._server = estate.ledger, datahub, server_of(estate)
        self.held, self.written = _held(estate), Written()
        self._cases = {case_id for case_id, _ in self.held}

    def apply(self, plan: Plan, mark: Mark) -> None:
        present = marks.marks_on(self._datahub, mark.asset)
        if mark in present:
            self.written.unchanged.append(mark)
            if (plan.case_id, mark) not in self.held and not self._is_shared(plan.case_id, mark):
                return
        elif marks.exists(self._datahub, mark.asset):
            self._record(plan.case_id, plan.id, mark, "intended")
            marks.add(self._datahub, mark, present)
            self.written.added.append(mark)
        else:
            self.written.gone.append(mark)
            return
        self._record(plan.case_id, plan.id, mark, "applied")

    def undo(self, case_id: str, mark: Mark) -> None:
        """A tag stays for as long as another case has it there."""
        if not self._is_shared(case_id, mark) and mark in (present := marks.marks_on(self._datahub, mark.asset)):
            marks.remove(self._datahub, mark, present)
            self.written.removed.append(mark)
        self._record(case_id, self.held[case_id, mark].plan_id, mark, "undone")
        del self.held[case_id, mark]

    def _is_shared(self, case_id: str, mark: Mark) -> bool:
        return any((other, mark) in self.held for other in self._cases - {case_id})

    def _record(self, case_id: str, plan_id: str, mark: Mark, action: str) -> None:
        if (last := self.held.get((case_id, mark))) and last.action == action:
            return
        row = self.held[case_id, mark] = DataHubChange(
            case_id=case_id,
            plan_id=plan_id,
            server=self._server,
            asset_urn=mark.asset,
            text=mark.text,
            link=mark.link,
            action=action,
            changed_at=datetime.now(UTC),
        )
        self._ledger.record([row])


@contextmanager
def _writer(estate: Estate) -> Iterator[_Writer]:
    """One at a time, as DataHub changes a list of tags by reading it and writing it back."""
    estate.home.mkdir(parents=True, exist_ok=True)
    with (estate.home / "datahub.lock").open("w") as lock, connect(settings(estate)) as datahub:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield _Writer(estate, datahub)
