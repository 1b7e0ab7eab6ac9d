"""What an agent may ask. Each public method is a tool, and its docstring is what the agent is told of it."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from faucet_dagster.core.errors import ConfigError
from faucet_dagster.core.identity import full_name
from faucet_dagster.core.names import fold
from faucet_dagster.impact.assessment import decide_impact, signing_key
from faucet_dagster.impact.cases import closed_cases, open_cases
from faucet_dagster.impact.certificate import verify
from faucet_dagster.impact.decisions import worst_first
from faucet_dagster.impact.faults.fault import table_of
from faucet_dagster.ledger.tables.certificates import CertificateRow
from faucet_dagster.ledger.tables.drift import DriftEvent
from faucet_dagster.lineage.graph.graph import Field
from faucet_dagster.lineage.graph.trace import gaps_in
from faucet_dagster.mcp.read_only import ReadOnlyEstate
from faucet_dagster.monitors.open_findings import open_anomalies
from faucet_dagster.monitors.scores import check_scores
from faucet_dagster.policy.classification import classify
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.graph.tracing import trace_column

PAGE = 200
MAX_DAYS = 3660
Answer = dict[str, Any]


class Tools:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def list_datasets(self, search: str = "", offset: int = 0) -> Answer:
        """The datasets that lineage knows, with their owners. `search` is a part of a dataset's or a column's name."""
        found = [
            {"dataset": node.label, "owner": node.owner or None, "columns": len(node.columns)}
            for node in sorted(self._estate().graph().nodes, key=lambda node: node.label)
            if any(fold(search) in fold(name) for name in (node.label, *(column.name for column in node.columns)))
        ]
        return _page("datasets", found, offset)

    def describe_dataset(self, dataset: str) -> Answer:
        """A dataset's columns with their types and tags, its owner, its neighbours, and the gaps in its lineage."""
        graph = (estate := self._estate()).graph()
        node = graph.nodes[place := graph.dataset(dataset)]
        declared, tags = estate.config.datasets.get(node.declared or ""), classify(estate, graph).columns
        return {
            "dataset": node.label,
            "names": [full_name(name).removeprefix("::") for name in node.names],
            "owner": node.owner or None,
            "on_call": declared and declared.on_call,
            "purpose": node.about or None,
            "schema_is_whole": node.has_schema,
            "columns": [
                {"name": each.name, "type": each.type, "tags": [t.name for t in tags[Field(place, each.name)].tags]}
                for each in node.columns
            ],
            "made_from": sorted({graph.nodes[each].label for step in graph.makers[place] for each in step.sources}),
            "read_by": sorted({graph.nodes[step.output].label for step in graph.readers[place]}),
            "gaps": [gap for step in graph.makers[place] for gap in gaps_in(graph, step)],
        }

    def dataset_sql(self, dataset: str) -> Answer:
        """The jobs that write a dataset, each with its SQL if it has any."""
        graph = self._estate().graph()
        steps = graph.makers[graph.dataset(dataset)]
        return {"jobs": [{"job": step.job, "place": step.place or None, "sql": step.sql or None} for step in steps]}

    def trace_column(self, column: str, upstream: bool = False, offset: int = 0) -> Answer:
        """Where the value of DATASET.COLUMN goes, or comes from, with what is done to it on the way."""
        found = trace_column(self._estate(), column, upstream=upstream)
        return _page("edges", found.edges, offset) | {"quarantines": found.quarantines, "gaps": found.gaps[:PAGE]}

    def impact(self, column: str, offset: int = 0) -> Answer:
        """Which consumers a bad DATASET.COLUMN would reach. INCOMPLETE is never a yes. Asking holds and frees none."""
        decisions, unplaced = decide_impact(self._estate(), [column])
        return _page("decisions", worst_first(decisions), offset) | {"undecided_for_unknown_inputs": unplaced[:PAGE]}

    def quality(self, dataset: str, days: int = 30) -> Answer:
        """A dataset's check scores by day, its changes of shape, and the anomalies that still stand."""
        if not 1 <= days <= MAX_DAYS:
            raise ConfigError(f"days takes a number from 1 to {MAX_DAYS}.")
        graph, ledger = (estate := self._estate()).graph(), estate.ledger
        names = graph.nodes[graph.dataset(dataset)].names
        anomalies = open_anomalies(ledger)
        where = {"table_namespace": {each.namespace for each in names}, "table_name": {each.name for each in names}}
        since = datetime.now(UTC) - timedelta(days=days)
        return {
            "checks": check_scores(ledger, since, where),
            "drift": ledger.rows(DriftEvent, where, since=since)[-PAGE:],
            "anomalies": [each for each in anomalies if table_of(each) in names],
        }

    def list_cases(self, closed: bool = False, offset: int = 0) -> Answer:
        """The open cases with their decisions, or the closed ones. Only a person can approve or close one."""
        return _page("cases", (closed_cases if closed else open_cases)(self._estate())[::-1], offset)

    def list_certificates(self, offset: int = 0) -> Answer:
        """The coverage certificates that were issued, the latest first."""
        rows = self._estate().ledger.columns(CertificateRow, ("hash", "fields", "signed", "issued_at"))
        return _page("certificates", rows.to_pylist()[::-1], offset)

    def get_certificate(self, hash: str) -> Answer:
        """One certificate, and whether today's lineage still gives the same."""
        estate = self._estate()
        for row in estate.ledger.rows(CertificateRow, {"hash": [hash]}):
            found = verify(estate.graph(), certificate := json.loads(row.body), signing_key(estate))
            return {"certificate": certificate, "valid": found.valid, "problems": found.problems}
        raise ConfigError("no certificate has that hash. Call list_certificates.")

    def _estate(self) -> Estate:
        """Anew for each question, as a server outlives edits of `faucet.yaml`."""
        return ReadOnlyEstate.around(self._folder)


def _page(name: str, items: Sequence[Any], offset: int) -> Answer:
    if offset < 0:
        raise ConfigError("offset takes a number from 0.")
    end = offset + PAGE
    return {name: items[offset:end], "total": len(items), "next_offset": end if end < len(items) else None}
