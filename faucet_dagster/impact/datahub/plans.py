"""What each open case would write to DataHub. Planning needs no connection and no token."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from pydantic import RootModel

from faucet_dagster.core.errors import RunError
from faucet_dagster.impact.cases import Case, open_cases
from faucet_dagster.impact.certificate import digest
from faucet_dagster.impact.decisions import Decision, Verdict, worst_first
from faucet_dagster.ledger.tables.audit import AuditEntry
from faucet_dagster.lineage.datahub.marks import Mark
from faucet_dagster.lineage.graph.graph import ColumnGraph
from faucet_dagster.project.approvals import Proposal, decide, standing
from faucet_dagster.project.blocks.datahub import Address
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.graph.datahub import written_settings

MAX_NOTE = 500
_ID_LENGTH = 12
_TAGS = {Verdict.BLOCK: "blocked", Verdict.INCOMPLETE: "incomplete"}


@dataclass(frozen=True)
class Plan:
    """`evidence` is a digest of the server, the case's evidence and every mark. `absent` are not in DataHub."""

    case_id: str
    cause: str
    server: str
    evidence: str
    marks: tuple[Mark, ...]
    absent: tuple[str, ...]

    @property
    def id(self) -> str:
        return self.evidence[:_ID_LENGTH]

    @property
    def proposal(self) -> Proposal:
        return Proposal("datahub", self.case_id, self.evidence)


def plan_datahub(estate: Estate) -> list[Plan]:
    """One for each open case."""
    prefix, graph = written_settings(estate).tag_prefix, estate.graph()
    return [
        _plan(case, graph, prefix, _address(estate, "link"), server_of(estate)) for case in open_cases(estate, graph)
    ]


def plan_called(estate: Estate, plan_id: str) -> Plan:
    found = next((plan for plan in plan_datahub(estate) if plan_id.strip().lower() in (plan.id, plan.evidence)), None)
    if found is None:
        problem = f"there is no plan {plan_id}: its case has closed, or it has changed"
        raise RunError(f"{problem}. See today's with: faucet-dagster datahub plan")
    return found


def decide_plan(
    estate: Estate, plan_id: str, *, approve: bool, by: str | None, reason: str, until: datetime | None = None
) -> AuditEntry:
    """Approve or reject this very plan."""
    return decide(estate, plan_called(estate, plan_id).proposal, approve=approve, by=by, reason=reason, until=until)


def state_of(estate: Estate, plan: Plan) -> str:
    decision = standing(estate, plan.proposal)
    return "waiting" if decision is None else {"approve": "approved", "reject": "rejected"}[decision.action]


def server_of(estate: Estate) -> str:
    """The address may come from a reference, which is never stored."""
    return digest({"url": _address(estate, "url")})[:_ID_LENGTH]


def _address(estate: Estate, key: str) -> str:
    written: str = getattr(written_settings(estate), key)
    return estate.resolved(RootModel[Address], "datahub", key).root if "${" in written else written


def _plan(case: Case, graph: ColumnGraph, prefix: str, link: str, server: str) -> Plan:
    against: dict[str, list[Decision]] = defaultdict(list)
    for decision in (each for each in case.decisions if each.decision is not Verdict.ALLOW):
        against[decision.consumer].append(decision)
    said = {}
    if (origin := graph.node_of(case.dataset)) is not None:
        said[origin] = "bad-data", f"Bad data in {', '.join(case.fields)}"
    for consumer, decisions in against.items():
        worst = worst_first(decisions)[0]
        said[graph.dataset(consumer)] = _TAGS[worst.decision], f"{worst.decision} for {worst.field}"
    marks, absent = [], []
    for node, (tag, text) in said.items():
        urns = sorted(name.name for name in graph.nodes[node].names if name.namespace == "datahub")
        absent += [] if urns else [graph.nodes[node].label]
        note = f"Case {case.id}. {text}: {case.cause}"[:MAX_NOTE]
        for urn in urns:
            marks += [Mark(urn, f"{prefix}-{tag}"), Mark(urn, note, f"{link}#{prefix}-case-{case.id}")]
    evidence = digest({"server": server, "case": case.evidence, "marks": sorted(marks)})
    return Plan(case.id, case.cause, server, evidence, tuple(marks), tuple(absent))
