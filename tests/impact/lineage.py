"""A project whose lineage a test gives as SQL or as evidence."""

from datetime import UTC, datetime

from faucet_dagster.core.identity import parse_dataset
from faucet_dagster.impact.assessment import decide_impact
from faucet_dagster.lineage.evidence import Column, Derivation, Description, Edge, Evidence, Extent, Flow
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.graph.tracing import add_evidence, import_lineage


class Lineage:
    def __init__(self, workspace):
        self.workspace = workspace

    @property
    def estate(self):
        return Estate.around(self.workspace.folder)

    def sql(self, text, name="models.sql", dialect="duckdb"):
        return import_lineage(self.estate, [self.workspace.write(name, text)], dialect=dialect)

    def table(self, name, *columns, aliases=()):
        others = tuple(map(parse_dataset, aliases))
        described = Description(parse_dataset(name), tuple(map(Column, columns)), Extent.SEEN, others)
        add_evidence(self.estate, [Evidence(f"test:{name}", datetime.now(UTC), descriptions=(described,))])

    def copy(self, source, output, *columns, at=None, job=None, **more):
        """A job that copies some columns."""
        source, output = parse_dataset(source), parse_dataset(output)
        edges = tuple(Edge(source, column, column, Flow.IDENTITY) for column in columns)
        made = Derivation(output, (source,), edges, **more)
        add_evidence(self.estate, [Evidence(job or f"test:to {output.name}", at or datetime.now(UTC), (made,))])

    def decisions(self, field, **options):
        return {each.consumer: each.decision.value for each in decide_impact(self.estate, [field], **options).decisions}
