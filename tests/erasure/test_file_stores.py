"""Files in a bucket or on a server, and folders of partitions."""

import pytest

from faucet_dagster import monitor
from faucet_dagster.erasure.retention import apply_retention, plan_retention
from faucet_dagster.ledger.tables.erasure import ErasurePlan, ErasureResult, RetentionResult
from faucet_dagster.ledger.tables.quality import QualityResult
from tests.connectors.storage.targets import S3Partitions, SftpCsv
from tests.erasure.project import ANN, PEOPLE, SUBJECT, detail, statuses
from tests.workspace import end

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("kind", [S3Partitions, SftpCsv])
def test_a_remote_file_is_replaced_and_its_next_load_lands(project, tmp_path_factory, kind):
    target = kind(tmp_path_factory.mktemp("served"), None, {})
    target.open()
    try:
        target.load("append", {"id": [41, 42], "email": ["bob@example.com", ANN]})
        project.declare({"people": {"at": target.source_block(), **SUBJECT}})
        assert (project.erase().state, target.leftovers()) == ("closed", [])
        target.load("append", {"id": [44], "email": ["di@example.com"]})
        assert sorted(map(int, target.column("id"))) == [41, 44]
    finally:
        target.close()


def test_a_partition_of_the_person_goes_with_its_folder(project):
    project.write("in.csv", PEOPLE)
    project.declare({"out": SUBJECT})
    project.define(sink=end("parquet", path="out", partition_by="email"), dlq=None)
    project.run()
    assert statuses(project.erase(customer_id=42))["out"] == "verified"
    assert sorted(path.name for path in project.folder.glob("out/email=*")) == [
        "email=bob%40example.com",
        "email=cy%40example.com",
    ]


def test_retention_goes_by_a_partition_column(project):
    project.write("in.csv", "day,n\n2001-01-01,1\n2200-01-01,2\n")
    project.declare({"out": {"retention": {"column": "day", "delete_after": "1y"}}})
    project.define(sink=end("parquet", path="out", partition_by="day"), dlq=None)
    project.run()
    (done,) = apply_retention(project.estate, plan_retention(project.estate).plan_id).datasets
    assert (done.rows, [path.name for path in project.folder.glob("out/day=*")]) == (1, ["day=2200-01-01"])


def test_the_value_of_a_damaged_partition_stays_out_of_the_ledger(project):
    checks = [{"rule": {"min_rows": 1}}]
    project.write("in.csv", PEOPLE)
    project.declare({"out": SUBJECT | {"retention": {"column": "name", "delete_after": "1y"}, "checks": checks}})
    project.define(sink=end("parquet", path="out", partition_by="email"), dlq=None)
    project.run()
    next(project.folder.glob("out/email=ann*/*.parquet")).write_bytes(b"damaged")
    done = project.erase(customer_id=42)
    assert detail(done, "out").startswith("out/email=…/part-")
    assert plan_retention(project.estate).datasets[0].detail.startswith("out/email=…/part-")
    assert monitor(project.estate)[0].quality[0].note.startswith("cannot be evaluated: out/email=…/part-")
    tables = (ErasurePlan, ErasureResult, RetentionResult, QualityResult)
    assert "ann.lee" not in repr([project.estate.ledger.rows(table) for table in tables])
