"""What the page shows beside the graph."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Literal

from faucet_dagster.core.lineage import Dataset
from faucet_dagster.costs.billing import recorded_costs
from faucet_dagster.costs.money import exactly, spelt
from faucet_dagster.erasure.status import Stage, erasure_requests
from faucet_dagster.impact.cases import Case
from faucet_dagster.impact.decisions import Verdict, worst_first
from faucet_dagster.impact.review import agenda
from faucet_dagster.ledger.tables.costs import CostLine
from faucet_dagster.ledger.tables.drift import DriftEvent
from faucet_dagster.ledger.tables.runs import RunRow
from faucet_dagster.monitors.open_findings import open_anomalies
from faucet_dagster.monitors.scores import CheckScores, check_scores
from faucet_dagster.policy.classification import Classification
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.pipeline import Pipeline
from faucet_dagster.report.cells import Badge, Cell, Figure, Jump, Plot, Tab, Table, count, moment

_TONES: dict[Verdict, Literal["good", "warn", "bad"]] = {
    Verdict.BLOCK: "bad",
    Verdict.INCOMPLETE: "warn",
    Verdict.ALLOW: "good",
}
_PERIODS_SHOWN = 6


@dataclass(frozen=True)
class Sections:
    estate: Estate
    classification: Classification
    pipelines: Sequence[Pipeline]
    since: datetime
    now: datetime

    def tabs(self) -> list[Tab]:
        makers = (self._cases, self._quality, self._drift, self._quarantine, self._tags, self._erasure, self._costs)
        return [make() for make in makers]

    def _cases(self) -> Tab:
        open_now = agenda(self.estate)
        cases = [self._case(case) for case in open_now.cases]
        concerns: list[list[Cell]] = [
            [each.asset, Badge(each.state, "good" if each.state == "approved" else "warn"), each.case.id, each.id]
            for each in open_now.concerns
        ]
        tables = [
            Table("Open cases", ("Case", "Opened", "Columns", "Cause", "Consumers"), cases, "No case is open."),
            Table("Assets in Dagster", ("Asset", "State", "Case", "Review id"), concerns, "No case concerns an asset."),
        ]
        return Tab("Cases", tables, len(cases))

    def _case(self, case: Case) -> list[Cell]:
        worst: dict[str, Verdict] = {}
        for each in worst_first(case.decisions):
            worst.setdefault(each.consumer, each.decision)
        verdicts = [Badge(f"{n} {verdict}", _TONES[verdict]) for verdict, n in Counter(worst.values()).items()]
        columns = [self._jump(case.dataset, column) for column in case.columns or "*"]
        return [case.id, moment(case.opened_at), columns, case.cause, verdicts]

    def _quality(self) -> Tab:
        scores, anomalies = check_scores(self.estate.ledger, self.since), open_anomalies(self.estate.ledger)
        header = ("Dataset", "Check", "Dimension", "On failure", "Score by day", "Last day", "Threshold", "Last run")
        odd: list[list[Cell]] = [
            [
                self._jump(Dataset(each.table_namespace, each.table_name)),
                each.metric_name,
                str(each.partition_date),
                *(Figure("" if n is None else f"{n:,.6g}") for n in (each.metric_value, each.baseline_7d_avg)),
                Figure("" if each.z_score is None else f"{each.z_score:.1f}"),
            ]
            for each in anomalies
        ]
        tables = [
            Table("Checks", header, list(map(self._scores, scores)), "No check has been judged in this time."),
            Table("Anomalies", ("Dataset", "Metric", "Partition", "Value", "Baseline", "z"), odd, "None stands."),
        ]
        return Tab("Quality", tables, sum(not each.passed for each in scores) + len(odd))

    def _scores(self, scores: CheckScores) -> list[Cell]:
        points, last = [(each.day, each.score) for each in scores.days if each.score is not None], scores.days[-1].score
        return [
            self._jump(scores.dataset),
            scores.check,
            scores.dimension,
            scores.on_failure,
            Plot(self.since.date(), self.now.date(), points, scores.threshold),
            # Cut and not rounded, so that a few bad rows never show as 100%.
            Figure("" if last is None else f"{int(last * 10_000 + 1e-9) / 100:.2f}%"),
            Figure(f"{scores.threshold * 100:g}%"),
            Badge("passed", "good") if scores.passed else Badge("failed", "bad"),
        ]

    def _drift(self) -> Tab:
        rows: list[list[Cell]] = [
            [
                moment(each.detected_at),
                self._jump(Dataset(each.table_namespace, each.table_name), each.column_name),
                each.drift_type,
                " → ".join(filter(None, (each.old_type, each.new_type))),
                Badge("safe", "good") if each.is_safe else Badge("breaks readers", "bad"),
                f"the pipeline {each.pipeline}" if each.pipeline else "the monitor",
            ]
            for each in reversed(self.estate.ledger.rows(DriftEvent, since=self.since))
        ]
        header = ("Detected", "Column", "Change", "Type", "Effect", "Found by")
        return Tab("Drift", [Table("Changes of shape", header, rows, "No shape has changed in this time.")])

    def _quarantine(self) -> Tab:
        read: Counter[str] = Counter()
        days: dict[str, Counter[date]] = defaultdict(Counter)
        names = ("pipeline", "started_at", "rows_read", "rows_quarantined")
        for run in self.estate.ledger.columns(RunRow, names, {"kind": ["load"]}, since=self.since).to_pylist():
            read[run["pipeline"]] += run["rows_read"] or 0
            days[run["pipeline"]][run["started_at"].date()] += run["rows_quarantined"] or 0
        still_open = {each.name: each.store.overview().envelopes.open for each in self.pipelines if each.config.dlq}
        rows: list[list[Cell]] = [
            [
                name,
                Plot(self.since.date(), self.now.date(), sorted(days[name].items())),
                *map(count, (read[name], days[name].total(), still_open.get(name))),
            ]
            for name in sorted({*still_open, *(name for name in read if days[name].total())})
        ]
        header = ("Pipeline", "Quarantined by day", "Read", "Quarantined", "Open envelopes")
        return Tab("Quarantine", [Table("Bad rows", header, rows, "No pipeline has a quarantine.")])

    def _tags(self) -> Tab:
        rows: list[list[Cell]] = [
            [
                Jump(column.name, field.node, field.column),
                [*(Badge(tag.name) for tag in column.tags), *(Badge(f"{tag}?", "warn") for tag in column.suspected)],
                ", ".join(dict.fromkeys(tag.origin for tag in column.tags if tag.origin != column.name)),
            ]
            for field, column in sorted(self.classification.columns.items(), key=lambda each: each[1].name)
            if column.tags or column.suspected
        ]
        title = "Tagged columns (? marks a tag that a gap may hide)"
        return Tab("Tags", [Table(title, ("Column", "Tags", "Inherited from"), rows, "No column has a tag.")])

    def _erasure(self) -> Tab:
        requests = erasure_requests(self.estate)[::-1]
        rows: list[list[Cell]] = [
            [
                each.request_id,
                Badge(each.state.replace("_", " "), "good" if each.state is Stage.CLOSED else "warn"),
                moment(each.opened_at),
                each.ground,
                each.approved_by,
                [Badge(f"{p.place}: {p.status}", "good" if p.status.is_settled else "warn") for p in each.places],
            ]
            for each in requests
        ]
        header = ("Request", "State", "Opened", "Ground", "Approved by", "Places")
        waiting = sum(each.state not in (Stage.CLOSED, Stage.REJECTED) for each in requests)
        return Tab("Erasure", [Table("Requests", header, rows, "Nobody has asked to be erased.")], waiting)

    def _costs(self) -> Tab:
        reports = recorded_costs(self.estate.ledger)[:_PERIODS_SHOWN]
        nothing = Table("Costs", (), [], "No bill has been shared out. Run: faucet-dagster costs report")
        return Tab("Costs", list(map(_bill, reports)) or [nothing])

    def _jump(self, dataset: Dataset, column: str | None = None) -> Jump | Badge:
        graph = self.classification.graph
        node = graph.node_of(dataset)
        text = ".".join(filter(None, (dataset.name if node is None else graph.nodes[node].label, column)))
        return Badge(text) if node is None else Jump(text, node, graph.nodes[node].column(column or "") or column)


def _bill(lines: Sequence[CostLine]) -> Table:
    teams: dict[str, list[CostLine]] = defaultdict(list)
    for line in lines:
        teams[line.team].append(line)
    with exactly():
        totals = {team: sum(Decimal(line.amount) for line in own) + Decimal() for team, own in teams.items()}
        bill = sum(totals.values(), Decimal())
    rows: list[list[Cell]] = [
        [team, Figure(spelt(total)), Figure(f"{total / bill:.1%}" if bill else ""), ", ".join(_dearest(teams[team]))]
        for team, total in sorted(totals.items(), key=lambda each: -each[1])
    ]
    title = f"{lines[0].period or f'Reported {moment(lines[0].reported_at)}'}: a bill of {spelt(bill)}"
    return Table(title, ("Team", "Cost", "Share", "Dearest pipelines"), rows, "")


def _dearest(lines: Sequence[CostLine], most: int = 5) -> Iterator[str]:
    named = sorted((line for line in lines if line.pipeline), key=lambda line: -Decimal(line.amount))
    return (f"{line.pipeline} ({line.amount})" for line in named[:most])
