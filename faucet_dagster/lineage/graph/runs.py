"""Our own runs as evidence."""

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

from faucet_dagster.core.lineage import ColumnEdge, Dataset, EdgeKind
from faucet_dagster.core.names import fold
from faucet_dagster.core.types import type_name
from faucet_dagster.engine.quarantine.envelope import ENVELOPE_SCHEMA
from faucet_dagster.engine.report import Run, RunReport
from faucet_dagster.ledger.ledger import Ledger
from faucet_dagster.lineage.evidence import Column, Derivation, Description, Edge, Evidence, Extent, Flow
from faucet_dagster.lineage.graph.archive import record_evidence

_FLOWS = {EdgeKind.IDENTITY: Flow.IDENTITY, EdgeKind.TRANSFORMATION: Flow.TRANSFORMATION, EdgeKind.FILTER: Flow.FILTER}


@dataclass(frozen=True)
class GraphObserver:
    """Records what a run did with each column. `cursor` is the source's, and `partition_column` the target's."""

    ledger: Ledger
    cursor: str | None = None
    partition_column: str | None = None

    def started(self, run: Run) -> None:
        """A run that has written nothing says nothing yet of its target."""

    def finished(self, report: RunReport) -> None:
        if report.output_schema and report.input_schema and (report.succeeded or report.rows.written):
            record_evidence(self.ledger, [self._evidence(report, report.input_schema, report.output_schema)])

    def _evidence(self, report: RunReport, read: pa.Schema, written: pa.Schema) -> Evidence:
        made = Derivation(report.target, report.inputs, tuple(self._edges(report)))
        descriptions = [_described(report.target, written)]
        if report.query:
            from faucet_dagster.lineage.graph.queries import through_query

            made = through_query(report.query, made)
            tables = ((table, tuple(map(Column, names))) for table, names in report.query.tables.items() if names)
            descriptions += (Description(table, columns, Extent.SEEN) for table, columns in tables)
        elif len(report.inputs) == 1:
            descriptions.append(_described(report.inputs[0], read))
        derivations = [made]
        if report.quarantine:
            held = {(e.source, e.source_column): e.masked for e in reversed(made.edges) if e.source_column}
            into = (Edge(*source, "payload", Flow.TRANSFORMATION, masked=masked) for source, masked in held.items())
            derivations.append(Derivation(report.quarantine, made.inputs, tuple(into), made.gaps))
            descriptions.append(_described(report.quarantine, ENVELOPE_SCHEMA, is_quarantine=True))
        return Evidence(f"run:{report.pipeline}", report.ended_at, tuple(derivations), tuple(descriptions))

    def _edges(self, report: RunReport) -> Iterator[Edge]:
        """A merge key decides which rows stay, a cursor which are read, and a partition's column which are loaded."""
        edges = report.query_edges if report.query else report.edges
        yield from map(_edge, edges)
        for edge in (edge for edge in edges if edge.target in report.merge_key):
            yield Edge(edge.source.dataset, edge.source.name, None, Flow.DISTINCT, "merge key")
        for edge in (edge for edge in edges if edge.target and fold(edge.target) == fold(self.partition_column or "")):
            yield Edge(edge.source.dataset, edge.source.name, None, Flow.FILTER, "partition")
        for dataset in report.inputs[:1] if self.cursor else ():
            yield Edge(dataset, self.cursor, None, Flow.FILTER, "cursor")


def _edge(edge: ColumnEdge) -> Edge:
    return Edge(edge.source.dataset, edge.source.name, edge.target, _FLOWS[edge.kind], edge.expression, edge.masked)


def _described(dataset: Dataset, schema: pa.Schema, *, is_quarantine: bool = False) -> Description:
    columns = tuple(Column(field.name, type_name(field.type)) for field in schema)
    return Description(dataset, columns, Extent.SEEN, is_quarantine=is_quarantine)
