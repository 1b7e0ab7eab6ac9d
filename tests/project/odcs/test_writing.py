import os
import subprocess

import pytest
import yaml
from typer.testing import CliRunner

from faucet_dagster import ConfigError
from faucet_dagster.cli import app
from faucet_dagster.project.contracts import export_contract
from scripts import datacontract_cli
from tests.connectors.targets import no_server
from tests.project.odcs.contracts import define, prop, unenforced
from tests.workspace import masks, quality

SAME = {"masking": masks(email="hash", card="partial")}
EVERYTHING = yaml.safe_load("""
contract:
  version: 3
  on_breach: quarantine
  allow_extra_fields: false
  fields:
    - { name: region, type: string, primary_key: true, key_position: 2, enum: ["NO", "007", "null"], tags: [public] }
    - { name: id, type: integer, required: true, primary_key: true, key_position: 1, exclusive_min: 0, enum: [1, 2] }
    - { name: email, type: string, pattern: "^[0-9a-f]{64}$", tags: [eu_only, pii.email] }
    - { name: card, type: string, max_length: 19 }
    - { name: "Total: €", type: "decimal(10,2)", min: "0.10", max: 500, max_length: 6 }
    - { name: rate, type: float, exclusive_max: 1 }
    - { name: n, type: number }
    - { name: d, type: decimal }
    - { name: "on", type: boolean, enum: ["true"] }
    - { name: day, type: date, min: "2020-01-01" }
    - { name: at, type: timestamptz, max: "2030-01-01T00:00:00Z" }
    - { name: seen, type: timestamp }
    - { name: opens, type: time }
    - { name: raw, type: binary, max_length: 9 }
    - { name: blob, type: string, format: base64, min_length: 4 }
    - { name: untyped, min: 3, pattern: x }
    - { name: labels, type: map }
    - { name: doc, type: json, fields: [{ name: k, required: true }] }
    - { name: docs, type: json, items: { type: integer } }
    - name: lines
      type: list
      min_length: 1
      items: { type: struct, fields: [{ name: qty, type: integer, min: 1, enum: [1], tags: [public] }] }
quality:
  checks:
    - { field: region, rule: not_null, on_failure: abort }
    - { field: region, rule: { in: ["NO", SE] }, on_failure: warn, dimension: consistency }
    - { field: region, rule: { not_in: ["", XX] }, on_failure: quarantine, name: known region }
    - { field: region, rule: not_empty, on_failure: quarantine }
    - { field: id, rule: unique, on_failure: quarantine }
    - { field: id, rule: { unique_with: [region] }, on_failure: warn }
    - { field: email, rule: { matches: "@" }, before_masking: true, on_failure: quarantine }
    - { field: rate, rule: { max_null_rate: 0.125 }, on_failure: abort }
    - { field: rate, rule: { gte: 0 }, when: "id > 1", threshold: 0.99, on_failure: abort }
    - { field: at, rule: { within: 7d }, on_failure: warn }
    - { field: at, rule: not_future, on_failure: quarantine }
    - { field: doc.k, rule: not_null, on_failure: warn }
    - { rule: { sql: "n <= d" }, on_failure: quarantine }
    - { rule: { min_rows: 1 }, on_failure: abort }
    - { rule: { max_rows: 100 }, on_failure: warn }
sla: { max_staleness_secs: 7200, min_rows_per_run: 1, volume: { method: iqr, sensitivity: 2.5 } }
""")


def exported(workspace, **blocks):
    workspace.define(**SAME, **blocks)
    return workspace.write("p.odcs.yaml", export_contract(workspace.pipeline()))


def behaviour(config):
    checks = {each.check.name: (each.check, each.rule, each.before_masking) for each in config.quality.checks}
    return config.contract.model_dump(exclude={"odcs", "table"}), checks, config.sla


def test_an_export_keeps_the_name_of_the_table_that_was_read(workspace):
    assert yaml.safe_load(export_contract(define(workspace, prop("v"))))["schema"][0]["name"] == "orders"


def test_an_export_reads_back_to_the_same_contract_checks_and_service_levels(workspace):
    exported(workspace, **EVERYTHING)
    workspace.define(name="back", contract={"odcs": "p.odcs.yaml"}, **SAME)
    back = workspace.pipeline("back")
    assert (behaviour(back.config), unenforced(back)) == (behaviour(workspace.pipeline().config), {})


def test_the_standards_own_words_are_used_where_they_mean_the_same(workspace):
    field = {"name": "total", "type": "decimal(10,2)", "required": True, "primary_key": True, "min": "0.10"}
    contract = {"version": "1.2.0", "fields": [field | {"tags": ["pii"]}]}
    workspace.define(contract=contract, quality=quality("total", "unique", "warn"), sla={"max_staleness_secs": 7200})
    printed = CliRunner().invoke(app, ["contract", "export", str(workspace.folder / "p.yaml")]).stdout
    document = yaml.safe_load(printed)
    assert document["schema"][0]["properties"] == [
        {
            "name": "total",
            "logicalType": "number",
            "physicalType": "decimal(10,2)",
            "required": True,
            "primaryKey": True,
            "primaryKeyPosition": 1,
            "logicalTypeOptions": {"minimum": 0.1},
            "classification": "pii",
            "tags": ["pii"],
            "quality": [
                {"id": "total_unique", "description": "total unique", "dimension": "uniqueness"}
                | {"severity": "warning", "metric": "duplicateValues", "mustBe": 0}
            ],
        }
    ]
    assert document["slaProperties"] == [{"property": "latency", "value": 2, "unit": "h"}]
    assert (document["version"], "minimum: 0.10\n" in printed) == ("1.2.0", True)


@pytest.mark.parametrize(
    ("blocks", "message"),
    [
        ({}, "it has no contract"),
        ({"contract": {"version": 1, "fields": [{"name": "v", "enum": ["${env:MASK_KEY}"]}]}}, "holds no secret"),
    ],
)
def test_what_cannot_be_exported_is_refused(workspace, blocks, message):
    with pytest.raises(ConfigError, match=message):
        exported(workspace, **blocks)


@pytest.mark.slow
def test_datacontract_cli_accepts_an_export_and_not_a_damaged_one(workspace):
    if not datacontract_cli.PROGRAM.exists():
        no_server("datacontract-cli is not installed. Run: python3 scripts/datacontract_cli.py")
    path = exported(workspace, **EVERYTHING)

    def lint():
        offline = ["--json-schema", datacontract_cli.schema(), "--no-inline-references"]
        command = [datacontract_cli.PROGRAM, "lint", path, "--all-errors", *offline]
        environment = {"HOME": str(workspace.folder), "DO_NOT_TRACK": "1", "PATH": os.defpath, "COLUMNS": "200"}
        return subprocess.run(command, cwd=workspace.folder, env=environment, capture_output=True, text=True)

    accepted = lint()
    assert (accepted.returncode, "warning" in accepted.stdout) == (0, False), accepted.stdout
    path.write_text(path.read_text().replace("logicalType: integer", "logicalType: bigint"))
    assert lint().returncode == 1
