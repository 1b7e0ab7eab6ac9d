import pytest

from faucet_dagster import ConfigError, scan_stores


def test_a_scan_proposes_tags_and_shows_no_value(project):
    project.workspace.write(
        "people.jsonl",
        [
            {"id": 1, "contact": "ada@example.org", "last_name": "Byron", "pay": {"card": "4111 1111 1111 1111"}},
            {"id": 2, "contact": "none", "email": "bob@example.org", "eve@example.org": "+47 22 33 44 55"},
        ],
    )
    at = {"type": "jsonl", "config": {"path": "people.jsonl"}}
    project.declare({"people": {"at": at, "columns": {"email": "pii.email"}}})

    found = project.ask("scan")["proposals"]

    assert {(each["column"], each["tag"], each["matches"], each["rows"]) for each in found} == {
        ("contact", "pii.email", 1, 2),
        ("last_name", "pii", 0, 2),
        ("pay", "pii.card", 1, 2),
        ("(a name that looks like a personal value)", "pii.phone", 1, 2),
    }
    assert '      "contact": [pii.email] # 1 of 1 rows\n' in project.cli("scan", "people", "--rows", "1").stdout
    assert project.workspace.leaks("example.org", "4111", "Byron", "22 33") == []


def test_a_store_that_cannot_be_scanned_is_reported(project):
    project.declare({"gone": {"at": {"type": "csv", "config": {"path": "gone.csv"}}}})

    assert list(project.ask("scan", exit=1)["failed"]) == ["gone"]


def test_python_may_name_one_dataset_by_itself_and_cannot_scan_no_rows(project):
    project.workspace.write("a.csv", "id\n1\n")
    project.declare({name: {"at": {"type": "csv", "config": {"path": f"{name[0]}.csv"}}} for name in ("ann", "bob")})

    assert scan_stores(project.estate, datasets="ann").scanned == {"ann": 1}
    with pytest.raises(ConfigError, match="or None for all"):
        scan_stores(project.estate, rows=0)
