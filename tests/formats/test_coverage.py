"""No stored format is without a fixture."""

import json
import re
from fnmatch import filter as matching
from pathlib import Path

import faucet_dagster
from faucet_dagster.ledger.tables import all_tables
from tests.formats.storage import FORMATS, stored, versions

PACKAGE = Path(faucet_dagster.__file__).parent
DECLARED = re.compile(r"^(?:_?(?:[A-Z]+_)*VERSION = | +version: (?:Literal\[[\d, ]+\]|int) = )(\d+)$", re.MULTILINE)
FIXTURES = {
    "adoption/plan/result.py": "pipelines/plan.json",
    "assets/cursors.py": "estate/dagster.json",
    "connectors/systems/bigquery/books.py": "bigquery/server.json",
    "connectors/systems/bigquery/staging.py": "bigquery/server.json",
    "connectors/systems/dlt/books.py": "dlt/out.duckdb",
    "connectors/systems/iceberg/notes.py": "iceberg/lake/shop/t/metadata/*.json",
    "connectors/systems/iceberg/types.py": "iceberg/lake/shop/t/metadata/*.json",
    "connectors/systems/kafka/offsets.py": "kafka/server.jsonl",
    "connectors/systems/kafka/producing.py": "kafka/server.jsonl",
    "connectors/systems/parquet/partition_columns.py": "hive/out/shop=7/*.parquet",
    "connectors/tables/books.py": "sqlite/out.sqlite",
    "connectors/tables/loads.py": "sqlite/.out.sqlite.*_q.ready",
    "connectors/writing/commit_folder.py": "s3/server/.dlq.jsonl.faucet-commits/*.ready",
    "connectors/writing/notes.py": "jsonl/.out.jsonl.faucet",
    "engine/state/postgres.py": "shared-postgres/server.sql",
    "engine/quarantine/envelope.py": "pipelines/dlq/orders.jsonl",
    "engine/report.py": "pipelines/report.json",
    "engine/state/models.py": "pipelines/.faucet/pipelines/published/journal.json",
    "impact/certificate.py": "estate/certificate.json",
    "ledger/drift_rows.py": "estate/.faucet/pipelines/visits/seen.json",
    "ledger/row.py": "estate/.faucet/ledger/catalog.db",
    "lineage/evidence.py": "estate/.faucet/ledger/faucet/lineage_evidence/data/*",
    "lineage/replay.py": "estate/.faucet/replays/*",
    "metrics/store.py": "estate/.faucet/metrics.sqlite",
    "project/suppression/erased_list.py": "estate/.faucet/erased.json",
}


def names_in(version):
    return [f"{scene.name}/{name}" for scene in (FORMATS / version).iterdir() for name in stored(scene)]


def test_every_module_with_a_version_has_a_fixture_of_that_version():
    found = ((str(path.relative_to(PACKAGE)), DECLARED.findall(path.read_text())) for path in PACKAGE.rglob("*.py"))
    declared = {module: f"v{max(map(int, numbers))}" for module, numbers in found if numbers}
    assert sorted(declared) == sorted(FIXTURES)
    names = {version: names_in(version) for version in versions()}
    assert [
        module for module, version in declared.items() if not matching(names.get(version, []), FIXTURES[module])
    ] == []


def test_every_table_of_the_ledger_has_a_row_in_iceberg_and_in_the_spool():
    files = [each for kept in FORMATS.glob("v*/estate") for each in stored(kept).items()]
    in_iceberg = {name.split("/")[3] for name, _ in files if name.endswith(".parquet")}
    entries = [json.loads(content) for name, content in files if name.startswith("spool/2")]
    assert in_iceberg == {table for entry in entries for table in entry["tables"]} == set(all_tables())
