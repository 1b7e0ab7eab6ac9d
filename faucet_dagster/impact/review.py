"""What people may decide of holds and cases."""

from collections.abc import Sequence
from dataclasses import dataclass

from faucet_dagster.core.errors import ConfigError, RunError, suggestion
from faucet_dagster.core.spans import end_of_term
from faucet_dagster.impact.cases import Case, closed_cases, open_cases
from faucet_dagster.impact.decisions import Verdict
from faucet_dagster.impact.faults.history import case_event, record_cases
from faucet_dagster.impact.hold_events import standing_holds
from faucet_dagster.impact.holds import Concern, OpenCases
from faucet_dagster.ledger.tables.audit import AuditEntry
from faucet_dagster.ledger.tables.cases import CaseEvent, HoldEvent
from faucet_dagster.project.approvals import Proposal, decide
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.loading.discovery import find_pipelines

DEFAULT_TERM = "7d"
_LIST = "List them with: faucet-dagster review list"


@dataclass(frozen=True)
class Agenda:
    """`concerns` are those of the guarded assets that an open case has held. `holds` are all that still wait."""

    cases: list[Case]
    concerns: list[Concern]
    holds: list[HoldEvent]


def agenda(estate: Estate) -> Agenda:
    """All that is open or held. Reading it writes nothing."""
    current, holds = OpenCases(estate), standing_holds(estate.ledger)
    since = min((case.opened_at for case in current.cases), default=None)
    recent = estate.ledger.rows(HoldEvent, since=since) if since else []
    assets = sorted({event.asset for event in (*holds, *recent) if event.guarded})
    return Agenda(current.cases, [concern for asset in assets for concern in current.concerns(asset)], holds)


def look_up(estate: Estate, name: str) -> Agenda:
    """The part of the agenda that an id or an asset's key means. A case may be a closed one."""
    whole, name = agenda(estate), name.strip()
    concerns = [each for each in whole.concerns if name in (each.id, each.asset, each.case.id)]
    assets = {name, *(each.asset for each in concerns)}
    holds = [each for each in whole.holds if each.asset in assets or name in each.case_ids]
    cases = [case for case in whole.cases if case.id in (name, *(each.case.id for each in concerns))]
    if not (cases or holds):
        cases = [case for case in closed_cases(estate) if case.id == name]
    if not (cases or holds):
        raise _unknown(name, whole)
    return Agenda(cases, concerns, holds)


def review_hold(
    estate: Estate,
    name: str,
    *,
    approve: bool,
    reason: str,
    by: str | None = None,
    until: str | None = None,
    despite_block: bool = False,
) -> AuditEntry:
    """`name` is the id of a concern, or the key of an asset that has one. An approval always has an end."""
    until = until or (DEFAULT_TERM if approve else None)
    end, concern = end_of_term(until) if until else None, _concern(agenda(estate), name.strip())
    if approve and concern.decision.decision is Verdict.BLOCK and not despite_block:
        raise RunError(
            f"{concern.decision.field} is proven to reach {concern.asset}. "
            "Mend the data, or let it run on bad data with --despite-block."
        )
    return decide(estate, concern.proposal, approve=approve, by=by, reason=reason, until=end)


def close_case(estate: Estate, case_id: str, *, reason: str, by: str | None = None) -> CaseEvent:
    """Closes a case on an approver's word. The next bad load opens a new one."""
    case = _open_case(estate, case_id)
    entry = decide(estate, Proposal("case", case.id, case.evidence), approve=True, by=by, reason=reason)
    record_cases(estate)
    event = case_event(case, "cleared", f"{entry.decided_by} closed it: {entry.reason}", entry.decided_at)
    estate.ledger.record([event])
    return event


def recheck_case(estate: Estate, case_id: str) -> CaseEvent:
    """Judges the whole table by the case's check, and closes the case if it passes."""
    from faucet_dagster.impact.faults.recheck import can_recheck, recheck

    case, pipelines = _open_case(estate, case_id), find_pipelines(estate.folder)
    if not can_recheck(case, pipelines):
        raise RunError(f"the case {case.id} has no check that the table's own values can answer. See: review close")
    record_cases(estate)
    return recheck(estate, case, pipelines)


def _open_case(estate: Estate, case_id: str) -> Case:
    for case in (case for case in open_cases(estate) if case.id == case_id.strip()):
        return case
    raise ConfigError(f"no open case has the id '{case_id}'. {_LIST}")


def _concern(whole: Agenda, name: str) -> Concern:
    found = [each for each in whole.concerns if name in (each.id, each.asset)]
    if len(found) == 1:
        return found[0]
    if found:
        raise ConfigError(f"{name} is held by {len(found)} cases. Decide each by its id: {_ids(found)}.")
    if of_case := [each for each in whole.concerns if each.case.id == name]:
        raise ConfigError(f"{name} is a case, and each of its consumers is decided alone: {_ids(of_case)}.")
    if any(each.asset == name for each in whole.holds):
        raise ConfigError(f"{name} has nothing of its own to decide. See why it waits with: review show {name}")
    raise _unknown(name, whole)


def _unknown(name: str, whole: Agenda) -> ConfigError:
    cure = suggestion(name, [each.asset for each in whole.holds]) or f"An id changes with its evidence. {_LIST}"
    return ConfigError(f"nothing that is held goes by '{name}'. {cure}")


def _ids(concerns: Sequence[Concern]) -> str:
    return ", ".join(each.id for each in concerns)
