"""Which of Dagster's assets must wait for the open cases, and why."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from faucet_dagster.core.errors import RunError
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.impact.cases import Case, case_of
from faucet_dagster.impact.certificate import digest
from faucet_dagster.impact.decisions import Decision, Verdict, worst_first
from faucet_dagster.impact.faults.fault import ID_LENGTH, Fault
from faucet_dagster.impact.faults.history import all_faults
from faucet_dagster.ledger.tables.audit import AuditEntry
from faucet_dagster.lineage.graph.graph import ColumnGraph, Field
from faucet_dagster.project.approvals import Proposal, standing
from faucet_dagster.project.estate import Estate

DAGSTER = "dagster"
"""The namespace of asset keys, and the kind of the jobs that they are evidence of."""
HOLD_TOPIC = "hold"
READ = "reads"
"""The expression of an edge from a column that an asset is only known to read."""


@dataclass(frozen=True)
class Consumer:
    """An asset. `bound` are those without which it cannot be materialized."""

    key: str
    guarded: bool
    bound: tuple[str, ...] = ()


@dataclass(frozen=True)
class Concern:
    """One case that is not proven to spare one asset. `review` is what was decided on this very `evidence`."""

    asset: str
    case: Case
    decision: Decision
    evidence: str
    through: tuple[str, ...] = ()
    review: AuditEntry | None = None

    @property
    def id(self) -> str:
        return self.evidence[:ID_LENGTH]

    @property
    def proposal(self) -> Proposal:
        return Proposal(HOLD_TOPIC, self.asset, self.evidence)

    @property
    def state(self) -> str:
        if self.review:
            return "approved" if self.review.action == "approve" else "rejected"
        return "blocked" if self.decision.decision is Verdict.BLOCK else "waiting"

    def __str__(self) -> str:
        verdict, field, reason = self.decision.decision, self.decision.field, self.decision.reason.rstrip(".")
        text = f"{verdict} for {field}: {reason}. Case {self.case.id}: {self.case.cause}."
        if self.review:
            return f"{text} It was {self.state} by {self.review.decided_by}: {self.review.reason}"
        return text if verdict is Verdict.BLOCK else f"{text} It waits for review: faucet-dagster review show {self.id}"


@dataclass(frozen=True)
class Hold:
    """The `concerns` are the asset's own, or those of the one that it is held `behind`."""

    concerns: tuple[Concern, ...]
    behind: str | None = None

    def __str__(self) -> str:
        own = " ".join(map(str, self.concerns))
        return f"It waits for {self.behind}, which is held. {own}" if self.behind else own

    def passed_on(self) -> "Hold":
        return replace(self, behind=self.concerns[0].asset)


class OpenCases:
    """The open cases, the lineage and the reviews, each as it stands when first needed. It writes nothing."""

    def __init__(self, estate: Estate, faults: Sequence[Fault] | None = None) -> None:
        # The ledger only warns of such a file, and it may hold the very result that opens a case.
        if unreadable := [path for path, entry in estate.ledger.spool.entries() if entry is None]:
            cure = "Restore it, or remove it and load again."
            raise RunError(f"{unreadable[0]} is part of the ledger, and cannot be read. {cure}")
        self._estate = estate
        faults = all_faults(estate) if faults is None else faults
        self.cases = [case_of(fault, self.graph) for fault in faults if fault.closed_at is None]

    @cached_property
    def graph(self) -> ColumnGraph:
        return self._estate.graph()

    @cached_property
    def _reviews(self) -> list[AuditEntry]:
        return self._estate.ledger.rows(AuditEntry, {"topic": [HOLD_TOPIC]})

    def concerns(self, asset: str) -> list[Concern]:
        found = (concern for case in self.cases if (concern := _concern(self.graph, case, asset)))
        return [replace(each, review=standing(self._estate, each.proposal, self._reviews)) for each in found]

    def holds(self, consumers: Sequence[Consumer]) -> dict[str, Hold]:
        """The guarded ones with a concern that nobody has approved, and all that are below or bound to one."""
        holds = {
            consumer.key: Hold(concerns)
            for consumer in consumers
            if consumer.guarded
            and (concerns := tuple(each for each in self.concerns(consumer.key) if each.state != "approved"))
        }
        if not holds:
            return holds
        places = {each.key: _node(self.graph, each.key) for each in consumers}
        spreading = list(holds)
        while spreading:
            behind = self._behind({place: holds[key] for key in spreading if (place := places[key]) is not None})
            spreading = []
            for consumer in (each for each in consumers if each.key not in holds):
                bound = (holds[key] for key in consumer.bound if key in holds)
                if hold := behind.get(places[consumer.key]) or next(bound, None):
                    holds[consumer.key] = hold.passed_on()
                    spreading.append(consumer.key)
        return holds

    def _behind(self, held: dict[int, Hold]) -> dict[int | None, Hold]:
        behind: dict[int | None, Hold] = {}
        for node, above in self.graph.below(held).items():
            behind[node] = held.get(above) or behind[above]
        return behind


def _node(graph: ColumnGraph, asset: str) -> int | None:
    return graph.node_of(Dataset(DAGSTER, asset))


def _concern(graph: ColumnGraph, case: Case, asset: str) -> Concern | None:
    origin, node = graph.node_of(case.dataset), _node(graph, asset)
    if origin is None or node is None or node == origin:
        if (doubt := _doubt(graph, case, origin, node)) is None:
            return None
        decision = Decision(case.fields[0], asset, Verdict.INCOMPLETE, (), doubt)
        return Concern(asset, case, decision, digest({"asset": asset, "case": case.id, "doubt": doubt}))
    label = graph.nodes[node].label
    against = [each for each in case.decisions if each.consumer == label and each.decision is not Verdict.ALLOW]
    if not against:
        return None
    between = set(_above(graph, node)) & graph.below([origin]).keys() - {origin}
    steps = sorted(step.digest for each in between for step in graph.makers[each])
    reasons = [(each.field, each.decision, each.reason) for each in against]
    evidence = digest({"asset": asset, "case": case.id, "decisions": reasons, "steps": steps})
    worst = worst_first(against)[0]
    read = (link for step in graph.makers[node] for link in step.links if link.expression == READ)
    if names := {graph.name(Field(link.source, link.source_column)) for link in read} & {*worst.path[-2:-1]}:
        worst = replace(worst, reason=f"it reads {names.pop()}")
    return Concern(asset, case, worst, evidence, tuple(sorted(_assets(graph, between - {node}))))


def _doubt(graph: ColumnGraph, case: Case, origin: int | None, node: int | None) -> str | None:
    """Why no search could be made. The asset whose own table is bad has to run, as that is how it heals."""
    if origin is None:
        cure = f"Declare it in faucet.yaml, or if it is no longer used: review close {case.id}"
        return f"lineage does not know {case.dataset.name}, and so who reads it. {cure}"
    if node is None:
        return "lineage does not know this asset. Give it deps"
    if any(node in step.sources and step.job.startswith(f"{DAGSTER}:") for step in graph.makers[node]):
        return "its names fit the table that it reads. Give it a key and a dagster/table_name of its own"
    return None


def _above(graph: ColumnGraph, node: int) -> list[int]:
    """The node, and every dataset upstream of it."""
    queue, seen = [node], {node}
    for each in queue:
        sources = {source for step in graph.makers[each] for source in step.sources} - seen
        seen |= sources
        queue += sources
    return queue


def _assets(graph: ColumnGraph, nodes: Iterable[int]) -> Iterator[str]:
    return (name.name for node in nodes for name in graph.nodes[node].names if name.namespace == DAGSTER)
