"""A whole pipeline from PostgreSQL, with every default, against the emulator itself."""

import hmac

from scripts.services import BigQueryEmulator, Postgres
from tests.connectors.systems.bigquery.target import PROJECT
from tests.workspace import KEY

PIPELINE = """\
pipeline:
  source: { type: postgres, config: { query: "select * from members" } }
  sink: { type: bigquery, config: { dataset: landing, table: members, write_mode: merge } }
  dlq: { type: jsonl, config: { path: rejected/members.jsonl } }
  masking:
    key: ${env:MASK_KEY}
    rules: [{ field: phone, action: hash }, { field: passport, action: redact }]
  quality:
    checks:
      - { field: phone, rule: not_null, on_failure: quarantine }
      - { field: age, rule: { lte: 120 }, on_failure: abort }
  contract:
    version: 3
    on_breach: quarantine
    fields:
      - { name: id, type: integer, required: true }
      - { name: plan, type: string, enum: [free, pro] }
  drift: { on_drift: fail }
  lineage: { namespace: club, include_column_lineage: true }
  sla: { max_staleness_secs: 3600, min_rows_per_run: 100 }
"""


def test_members_are_masked_checked_and_merged(workspace, warehouse, new_target, monkeypatch):
    club, project = new_target("postgres", workspace.folder), f"{PROJECT}-{warehouse.label[2:]}"
    variables = {
        "PGHOST": "127.0.0.1",
        "PGPORT": str(Postgres().port),
        "PGUSER": "faucet",
        "PGPASSWORD": Postgres().password,
        "PGDATABASE": "faucet",
        "PGOPTIONS": f"-csearch_path={club.label}",
        "GOOGLE_CLOUD_PROJECT": project,
        "BIGQUERY_EMULATOR_HOST": BigQueryEmulator().url,
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    workspace.write("p.yaml", PIPELINE)
    club.sql(
        "create table members (id bigint, phone text, passport text, age int, plan text);"
        "insert into members values (1, '+4711111111', 'NO1234567', 30, 'free'), (2, null, 'NO7654321', 40, 'pro'),"
        "(3, '+4733333333', null, 50, 'gold')"
    )
    first = workspace.run()
    club.sql("update members set plan = 'pro' where id in (1, 3)")
    second = workspace.run()

    assert [(run.rows.written, run.rows.quarantined) for run in (first, second)] == [(1, 2), (2, 1)]
    hashed = [hmac.new(KEY.encode(), phone, "sha256").hexdigest() for phone in (b"+4711111111", b"+4733333333")]
    assert warehouse.sql(f"SELECT * FROM `{project}.landing.members` ORDER BY id") == [
        {"id": 1, "phone": hashed[0], "passport": "***", "age": 30, "plan": "pro"},
        {"id": 3, "phone": hashed[1], "passport": None, "age": 50, "plan": "pro"},
    ]
    assert workspace.pipeline().ends().sink.dataset.name == f"{project}.landing.members"
    assert workspace.leaks("+4711111111", "+4733333333", "NO1234567", "NO7654321") == []
    warehouse.client.delete_dataset(f"{project}.landing", delete_contents=True, retry=None)
