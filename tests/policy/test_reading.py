import pytest

from faucet_dagster import ConfigError
from faucet_dagster.ledger.tables import all_tables
from faucet_dagster.ledger.tables.access import AccessEntry
from faucet_dagster.policy import reading
from faucet_dagster.policy.reading import read_dataset
from tests.connectors.targets import Target, systems_with
from tests.workspace import end

PEOPLE = "id,email,country,note\n1,ada@example.org,DE,x\n2,bob@example.org,US,y\n3,cy@example.org,,z\n"
COLUMNS = {"id": "public", "country": "public", "email": ["pii.email", "eu_only"]}
ROWS = [{"column": "country", "by_region": {"EU": "all", "US": ["US"]}}]
US, EU = ("--role", "analyst", "--region", "US"), ("--role", "support", "--region", "EU")


def declare(project, content=PEOPLE, file="people.csv", **settings):
    project.workspace.write(file, content)
    at = end(file.partition(".")[2], path=file)
    project.declare({"people": {"at": at, "columns": COLUMNS, "rows": ROWS} | settings})


def log(project):
    return project.estate.ledger.rows(AccessEntry)


@pytest.mark.slow
@pytest.mark.parametrize("system", systems_with())
def test_every_store_gives_only_the_allowed_columns_and_rows(project, system):
    target = Target.of(system, project.workspace.folder)
    try:
        project.workspace.write("in.csv", PEOPLE)
        project.declare({"in.csv": {"columns": COLUMNS, "rows": ROWS}})
        project.workspace.define(sink=target.block("replace"), dlq=None)
        name = project.workspace.run().target.name

        assert project.cli("read", name, *US).stdout == "id,country\n2,US\n"
        emails = sorted(row["email"] for row in project.ask("read", name, *EU)["rows"])
        assert emails == ["ada@example.org", "bob@example.org", "cy@example.org"]
    finally:
        target.close()


def test_a_read_is_recorded_before_a_row_is_given_and_nothing_else_is(project):
    declare(project)

    with read_dataset(project.estate, "people", role="analyst", region="US", by="kim"):
        [entry] = log(project)

    assert (entry.dataset_namespace, entry.dataset_name) == ("file", str(project.workspace.folder / "people.csv"))
    assert (entry.who, entry.role, entry.region, entry.policy_version) == ("kim", "analyst", "US", "7")
    assert (entry.allowed, entry.rows, entry.columns, entry.withheld) == (True, 1, ("id", "country"), ("email", "note"))
    assert [name for name, table in all_tables().items() if project.estate.ledger.rows(table)] == ["access_log"]
    assert project.workspace.leaks("example.org") == []


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (("people", "--role", "intern", "--region", "US"), "knows no role"),
        (("poeple", *US), "lineage knows no dataset"),
        (("people", *US, "--column", "id", "--column", "email"), "the column 'email' is denied"),
        (("people", *US, "--column", "nothing"), "the column 'nothing' is denied"),
    ],
)
def test_a_denial_shows_nothing_and_is_recorded(project, arguments, reason):
    declare(project)

    done = project.cli("read", *arguments, exit=1)

    assert (done.stdout, reason in done.stderr) == ("", True)
    assert [(entry.allowed, entry.rows, reason in entry.reason) for entry in log(project)] == [(False, 0, True)]
    assert project.ask("read", *arguments, exit=1)["rows"] == []


@pytest.mark.slow
def test_no_row_is_shown_if_the_read_cannot_be_recorded(project):
    declare(project)
    project.workspace.write(".faucet", "a file where the home should be")

    done = project.workspace.command("read", "people", *EU)

    assert (done.returncode, done.stdout) == (1, "")


def test_python_may_name_one_column_by_itself_and_gives_no_negative_limit(project):
    declare(project)

    with read_dataset(project.estate, "people", role="analyst", region="US", columns="id") as found:
        assert [batch.to_pylist() for batch in found.batches] == [[{"id": "2"}]]
    with pytest.raises(ConfigError, match="limit is a number of rows, from 0"):
        read_dataset(project.estate, "people", role="analyst", region="US", limit=-1).__enter__()


def test_rows_are_limited_by_a_column_that_is_itself_withheld(project):
    declare(project, columns={"id": "public"})

    assert project.cli("read", "people", *US).stdout == "id\n2\n"


def test_a_result_too_large_to_hold_is_read_again_to_the_same_rows(project, monkeypatch):
    declare(project)
    monkeypatch.setattr(reading, "MAX_BYTES_HELD", 0)

    assert project.cli("read", "people", *EU, "--limit", "2", "--column", "ID").stdout == "id\n1\n2\n"
    assert log(project)[0].rows == 2


def test_csv_holds_no_formula_and_json_the_exact_values(project):
    text = '{"id": 0.10, "email": "=cmd()", "country": "DE"}\n{"id": -2, "id.secret": 5}\nnot json\n'
    declare(project, text, "people.jsonl")

    done = project.cli("read", "people", *EU)

    assert done.stdout == "id,email,country\n0.10,'=cmd(),DE\n-2,,\n"
    assert "could not be parsed, and are left out: 1" in done.stderr
    assert project.cli("read", "people", *EU, "--json").stdout.endswith(
        '"rows": [{"id":0.10,"email":"=cmd()","country":"DE"}, {"id":-2,"email":null,"country":null}]}\n'
    )


def test_rows_that_lack_the_row_policys_column_are_not_given(project):
    declare(project, "id,email\n1,ada@example.org\n")

    done = project.cli("read", "people", *US)

    assert done.stdout == "id\n"
    assert "faucet.yaml names the column 'country', which" in done.stderr


def test_a_copy_that_has_lost_the_row_policys_column_gives_no_rows_and_says_why(project):
    project.workspace.write("in.csv", PEOPLE)
    project.declare({"in.csv": {"columns": COLUMNS, "rows": ROWS}})
    project.workspace.define(sink="out.csv", dlq=None)
    project.workspace.run()
    project.workspace.write("out.csv", "id\n1\n")

    done = project.cli("read", "out.csv", *US)

    assert done.stdout == "id\n"
    assert "the row policy lets no row through, as the store has no column 'country'." in done.stderr


def test_a_dataset_that_is_kept_nowhere_known_says_how_to_reach_it(project):
    project.lineage(columns=["model.id public"])
    project.declare()

    assert "with at: under datasets" in project.error("read", "model", *US)
