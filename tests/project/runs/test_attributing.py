"""A run and a replay tag what they ask of a database."""

from contextlib import closing

import pytest

from faucet_dagster import replay_dlq
from faucet_dagster.core.attribution import current_tag
from faucet_dagster.erasure.execution import plan_erasure
from faucet_dagster.erasure.requests import open_erasure
from faucet_dagster.erasure.retention import plan_retention
from faucet_dagster.monitors.watch import monitor
from faucet_dagster.policy.reading import read_dataset
from faucet_dagster.policy.scanning import scan_stores
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.runs.attributing import work_tag
from faucet_dagster.project.stores import DataStore
from tests.connectors.targets import Target
from tests.workspace import end, quality


@pytest.mark.parametrize(("owners", "team"), [(["a@example.com", "team:ml", "team:bi"], "ml"), ([], "billing")])
def test_the_team_is_the_assets_or_else_the_targets_owner(workspace, owners, team):
    workspace.write("faucet.yaml", "datasets: {out.jsonl: {owner: billing}}")
    workspace.write("other.yaml", "pipeline: {broken: true}")
    workspace.define(asset={"owners": owners})
    assert work_tag(workspace.pipeline()).labels == {"team": team, "pipeline": "p"}


@pytest.mark.parametrize("dry_run", [False, True])
def test_postgres_sees_the_tag_as_the_application_name(workspace, dry_run):
    with closing(Target.of("postgres", workspace.folder)) as server:
        source = end("postgres", url=server.url, query="select current_setting('application_name') as name")
        workspace.define(
            source,
            asset={"owners": "team:ML"},
            quality=quality("name", {"in": ["x"]}),
            sink=end("jsonl", path="out.jsonl", write_mode="append"),
        )
        report = workspace.run(dry_run=dry_run)
    assert report.quarantine_preview[0]["payload"] == {"name": f"team=ml/pipeline=p/run={report.run_id[:8]}"}


def test_bigquery_jobs_of_a_run_and_of_a_replay_have_labels(workspace):
    def labels_of(work):
        before = set(table.server.jobs)
        result = work()
        jobs = [job for name, job in list(table.server.jobs.items()) if name not in before]
        return result, {tuple(sorted(job["configuration"].get("labels", {}).items())) for job in jobs}

    with closing(Target.of("bigquery", workspace.folder)) as table:
        workspace.write("in.csv", "id\n1\n-2\n")
        workspace.define(sink=table.block("append"), asset={"owners": "team:ml"}, quality=quality("id", {"gte": 0}))
        report, labels = labels_of(workspace.run)
        assert labels == {(("pipeline", "p"), ("run", report.run_id), ("team", "ml"))}
        workspace.define(sink=table.block("append"), asset={"owners": "team:bi"})
        _, (labels,) = labels_of(lambda: replay_dlq(workspace.pipeline()))
    assert (dict(labels)["team"], len(dict(labels)["run"])) == ("bi", 36)


PROJECT = """
erasure: { key: a-key-of-its-own }
policy: { version: 1, roles: [analyst], regions: [EU], tags: { public: {} } }
datasets:
  out.jsonl:
    owner: crm
    columns: { id: [public] }
    subject: { id: id }
    retention: { column: day, delete_after: 1d }
"""


@pytest.mark.slow
def test_work_on_a_store_is_charged_to_its_owner(workspace, monkeypatch):
    workspace.write("faucet.yaml", PROJECT)
    workspace.write("in.csv", "id,day\n7,2020-01-01\n")
    workspace.define(dlq=None)
    workspace.run()
    estate, tags, source = Estate.around(workspace.folder), [], DataStore.source
    monkeypatch.setattr(DataStore, "source", lambda store: tags.append(current_tag().short_text) or source(store))
    monitor(estate)
    scan_stores(estate)
    with read_dataset(estate, "out.jsonl", role="analyst", region="EU"):
        pass
    plan_erasure(estate, open_erasure(estate, {"id": 7}, ground="asked", verified_by="sam").request_id)
    plan_retention(estate)
    assert set(tags) == {f"team=crm/pipeline={work}" for work in ("monitor", "scan", "read", "erase", "retention")}
