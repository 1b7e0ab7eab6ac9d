"""A project in which everything has happened once, so that each table of the ledger has a row.

The same rows are kept twice: in Iceberg, and in `spool/` as they were before the flush.
"""

import json
import shutil
import tempfile
from contextlib import contextmanager
from unittest.mock import patch

import dagster as dg

import faucet_dagster as faucet
from faucet_dagster.core.errors import RunError
from faucet_dagster.costs.reads import import_reads
from faucet_dagster.impact.datahub.plans import decide_plan, plan_datahub
from faucet_dagster.impact.datahub.writing import apply_plan
from faucet_dagster.ledger.ledger import Ledger
from faucet_dagster.project.graph.datahub import import_datahub
from tests.assets.deployment import Deployment
from tests.formats.pipelines_scene import keep_of_home
from tests.workspace import end, masks, quality

SETTINGS = """\
approvers: [ada]
certificates: { key: "${env:SIGNING_KEY}" }
erasure: { key: "${env:ERASURE_KEY}" }
policy: { version: 1, roles: [analyst], regions: [EU], tags: { public: {} } }
datasets:
  visits.jsonl:
    owner: clinic
    subject: { email: email }
    columns: { id: [public] }
    monitor: { columns: [] }
    retention: { column: day, delete_after: 90y }
"""
VISITS = """\
id,email,amount,age,day,room
1,one@example.com,10,30,2020-01-01,7
2,gone@example.com,20,40,2020-01-01,7
3,three@example.com,-30,50,2020-01-01,7
4,four@example.com,40,400,2020-01-01,7
"""
LAST_ATTEMPT = "faucet/last_attempt/visits"
SENSORS = ("visits_sensor", "visits_replayer", "holds")


def play(workspace):
    workspace.write("faucet.yaml", SETTINGS)
    checks = [*quality("amount", {"gte": 0}, "warn")["checks"], *quality("age", {"lte": 120})["checks"]]
    lineage = {"transport": {"type": "file", "log_file_path": "events.jsonl", "append": True}}
    blocks = {"masking": masks(email="hash"), "quality": {"checks": checks}, "lineage": lineage}
    workspace.define(end("csv", path="in.csv"), "visits.jsonl", name="visits", drift={"on_drift": "warn"}, **blocks)
    with patch.object(Ledger, "flush", lambda *_, **__: 0):
        for story in (_load_and_hold, _tell_datahub, _erase, _watch_and_account, _certify, _replay_half):
            story(workspace)
    estate = faucet.Estate.around(workspace.folder)
    shutil.copytree(estate.ledger.spool.folder, workspace.folder / "spool")
    estate.ledger.flush()
    (workspace.folder / "events.jsonl").unlink()
    keep_of_home(workspace, "pipelines", "ledger", "erased.json", "metrics.sqlite", "replays")


@contextmanager
def deployed(workspace):
    """In a new Dagster instance, with one guarded consumer."""
    quiet = {"telemetry": {"enabled": False}}
    with tempfile.TemporaryDirectory() as home, dg.DagsterInstance.local_temp(home, overrides=quiet) as instance:
        billing = dg.asset(name="billing", deps=["visits"])(lambda: None)
        yield Deployment(workspace.folder, instance), faucet.guarded(workspace.folder)(billing)


def _load_and_hold(workspace):
    """The consumer is held and approved, and the sensor has just asked for its run."""
    workspace.write("in.csv", "id,email,amount,age,day\n1,one@example.com,10,30,2020-01-01\n")
    workspace.run("visits")
    workspace.write("in.csv", VISITS)
    with deployed(workspace) as (deployment, billing):
        deployment.materialize(own=[billing])
        faucet.review_hold(faucet.Estate.around(workspace.folder), "billing", approve=True, reason="refunds", by="ada")
        kept = {sensor: deployment.tick(sensor, own=[billing]).cursor for sensor in SENSORS}
        kept |= deployment.instance.daemon_cursor_storage.get_cursor_values({LAST_ATTEMPT})
    workspace.write("dagster.json", json.dumps(kept, indent=2))


def _tell_datahub(workspace):
    from tests.lineage.datahub.stand_in import serving, urn

    with serving() as hub:
        hub.add(urn(str(workspace.folder / "visits.jsonl"), "file"), "amount age")
        workspace.write("faucet.yaml", SETTINGS + f'datahub: {{ url: "{hub.url}", token: "${{env:DATAHUB_TOKEN}}" }}')
        estate = faucet.Estate.around(workspace.folder)
        import_datahub(estate)
        (plan,) = plan_datahub(estate)
        decide_plan(estate, plan.id, approve=True, by="ada", reason="seen")
        apply_plan(estate, plan.id)
    workspace.write("faucet.yaml", SETTINGS)


def _erase(workspace):
    estate, who = faucet.Estate.around(workspace.folder), {"email": "gone@example.com"}
    request = faucet.open_erasure(estate, who, ground="asked for it", verified_by="sam", by="sam").request_id
    plan = faucet.plan_erasure(estate, request, by="sam")
    faucet.approve_erasure(estate, request, plan_id=plan.plan_id, reason="checked", by="ada")
    faucet.run_erasure(estate, request)


def _watch_and_account(workspace):
    estate = faucet.Estate.around(workspace.folder)
    faucet.monitor(estate)
    faucet.plan_retention(estate, by="ada")
    with faucet.read_dataset(estate, "visits.jsonl", role="analyst", region="EU", columns=["id"], by="sam") as reading:
        list(reading.batches)
    faucet.report_costs(estate, workspace.write("usage.csv", "tag,credits,rate\nteam=clinic,3,2.5\n"), "10")
    import_reads(estate, workspace.write("reads.csv", "dataset,read_at\nvisits.jsonl,2020-01-02T00:00:00Z\n"))


def _certify(workspace):
    estate = faucet.Estate.around(workspace.folder)
    sql = f"""
    create table totals as select sum(amount) as total from '{workspace.folder}/visits.jsonl';
    create table ages as select age from '{workspace.folder}/visits.jsonl';
    """
    faucet.import_lineage(estate, [workspace.write("models.sql", sql)], dialect="duckdb")
    faucet.decide_impact(estate, ["visits.jsonl.amount"], certificate=workspace.folder / "certificate.json")


def _replay_half(workspace):
    with patch("faucet_dagster.lineage.replay.send", side_effect=[None, RunError("the server is down")]):
        faucet.replay_lineage(faucet.Estate.around(workspace.folder))
