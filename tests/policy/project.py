"""A project with a policy, and lineage that is written out edge by edge."""

import json
from collections import defaultdict
from datetime import UTC, datetime

import yaml
from typer.testing import CliRunner

from faucet_dagster.cli import app
from faucet_dagster.core.errors import FaucetError
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.lineage.evidence import Column, Derivation, Description, Edge, Evidence, Extent, Flow
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.graph.tracing import add_evidence

POLICY = {
    "version": 7,
    "roles": ["analyst", "support", "admin"],
    "regions": ["EU", "US"],
    "tags": {"public": {}, "pii.email": {"roles": ["support", "admin"]}, "eu_only": {"regions": ["EU"]}},
}
REVIEWED = {"reason": "shared by many", "reviewed_by": "privacy"}


def evidence(*edges, gaps=None, columns=()):
    """An edge is `a.x b.y`, with a flow after it unless it is a copy. `*` is a dataset's rows."""
    made, schemas = defaultdict(list), defaultdict(dict)
    for edge in edges:
        source, target, *flow = edge.split()
        (first, read), (second, written) = (_split(each, schemas) for each in (source, target))
        made[second].append(Edge(Dataset("", first), read, written, Flow(flow[0] if flow else "identity")))
    for column in columns:
        name, *tags = column.split()
        dataset, name = _split(name, schemas)
        schemas[dataset][name] = tuple(tags)
    derivations = (
        Derivation(
            Dataset("", name), tuple({edge.source: None for edge in links}), tuple(links), (gaps or {}).get(name, ())
        )
        for name, links in made.items()
    )
    descriptions = (
        Description(Dataset("", name), tuple(Column(each, tags=tags) for each, tags in schema.items()), Extent.DEFINED)
        for name, schema in schemas.items()
    )
    return Evidence("sql:models", datetime(2026, 1, 1, tzinfo=UTC), tuple(derivations), tuple(descriptions))


def _split(field, schemas):
    dataset, column = field.rsplit(".", 1)
    if column != "*":
        schemas[dataset].setdefault(column, ())
    return dataset, None if column == "*" else column


class Project:
    def __init__(self, workspace):
        self.workspace = workspace

    @property
    def estate(self):
        return Estate.around(self.workspace.folder)

    def declare(self, datasets=None, policy=POLICY, **more):
        document = {"datasets": datasets or {}} | ({"policy": policy} if policy else {}) | more
        self.workspace.write("faucet.yaml", yaml.safe_dump(document, sort_keys=False))

    def lineage(self, *edges, **more):
        add_evidence(self.estate, [evidence(*edges, **more)])

    def cli(self, *arguments, exit=0):
        """An error that `main` would print is raised."""
        done = CliRunner().invoke(app, arguments, catch_exceptions=False)
        self.workspace.printed.append(done.output)
        assert done.exit_code == exit, done.output
        return done

    def ask(self, *arguments, exit=0):
        return json.loads(self.cli(*arguments, "--json", exit=exit).stdout)

    def error(self, *arguments):
        try:
            self.cli(*arguments)
        except FaucetError as error:
            return error.message
        raise AssertionError("it did not fail")

    def tagged(self, tag):
        """With no folder in a file's name."""
        return [name.rpartition("/")[2] for name in self.ask("tags", tag)["columns"]]

    def denial(self, column, role="admin", region="EU"):
        return self.ask("access", "check", column, "--role", role, "--region", region, exit=1)["reason"]

    def permit(self, column, role="analyst", region="US"):
        return self.ask("access", "check", column, "--role", role, "--region", region)["reason"]
