import pytest
from typer.testing import CliRunner

from faucet_dagster.cli import app
from faucet_dagster.core.errors import ConfigError
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.graph.datahub import import_datahub
from tests.lineage.datahub.stand_in import TOKEN, serving, urn
from tests.lineage.importing.estates import imported, node, reason, verdicts

AMOUNT = "db.raw.visits.amount"
DOUBTED = {"db.mart.billing": "BLOCK", "db.mart.ages": "INCOMPLETE", "db.mart.old": "INCOMPLETE"}
BOARD = "urn:li:dashboard:(looker,board)"
JOB = "urn:li:dataJob:(urn:li:dataFlow:(airflow,nightly,prod),load)"


@pytest.fixture
def hub(workspace, monkeypatch):
    with serving() as server:
        monkeypatch.chdir(workspace.folder)
        server.add("db.raw.visits", "id amount age")
        server.add("db.mart.billing", "total", ["db.raw.visits"], total="db.raw.visits.amount")
        server.add("db.mart.ages", "age", ["db.raw.visits"], age="db.raw.visits.age")
        server.add("db.mart.old", "age", ["db.mart.ages"], age="db.mart.ages.age")
        server.configure(workspace, monkeypatch, {"trust_column_lineage": True})
        yield server


def read(workspace):
    return import_datahub(Estate.around(workspace.folder)).unread


def below_amount(workspace):
    return verdicts(workspace.folder, AMOUNT)


def test_column_lineage_is_read_over_every_page(workspace, hub):
    assert read(workspace) == []
    assert below_amount(workspace) == {"db.mart.billing": "BLOCK", "db.mart.ages": "ALLOW", "db.mart.old": "ALLOW"}


def test_unless_it_is_trusted_column_lineage_blocks_and_never_allows(workspace, hub, monkeypatch):
    hub.configure(workspace, monkeypatch)
    read(workspace)
    assert below_amount(workspace) == DOUBTED
    assert "which columns filter" in reason(workspace.folder, AMOUNT, "db.mart.ages")


def test_a_views_sql_shows_the_filter_that_column_lineage_lacks(workspace, hub, monkeypatch):
    hub.configure(workspace, monkeypatch)
    sql = "select age from raw.visits where amount > 9"
    hub.add("db.mart.ages", "age", ["db.raw.visits"], view=sql, age="db.raw.visits.age")
    read(workspace)
    assert below_amount(workspace)["db.mart.ages"] == "BLOCK"
    assert verdicts(workspace.folder, "db.raw.visits.id")["db.mart.ages"] == "ALLOW"


@pytest.mark.parametrize(
    ("made", "problem"),
    [
        ({"upstream": ["db.raw.visits"]}, "only from table to table"),
        ({"upstream": ["db.raw.visits"], "a": "db.raw.visits.age"}, "its column 'b'"),
        (
            {"upstream": ["db.raw.visits", "db.mart.ages"], "a": "db.mart.ages.age", "b": "db.mart.ages.age"},
            "its input",
        ),
    ],
)
def test_lineage_that_is_not_whole_is_a_gap(workspace, hub, made, problem):
    hub.add("db.mart.x", "a b", **made)
    read(workspace)
    assert problem in reason(workspace.folder, AMOUNT, "db.mart.x")


def test_sql_closes_the_gap_of_table_lineage(workspace, hub):
    hub.add("db.mart.x", "age", ["db.raw.visits"])
    read(workspace)
    imported(workspace.folder, workspace.write("x.sql", "create view mart.x as select age from raw.visits"))
    assert below_amount(workspace)["db.mart.x"] == "ALLOW"


def test_jobs_and_dashboards_are_followed(workspace, hub):
    hub.add(JOB, upstream=["db.raw.visits"], outputs=["db.ml.features"], spend="db.raw.visits.amount")
    hub.add("db.ml.features", "spend", [JOB])
    hub.add(BOARD, upstream=["db.mart.ages"])
    read(workspace)
    assert below_amount(workspace).items() >= {"db.ml.features": "BLOCK", BOARD: "INCOMPLETE"}.items()


@pytest.mark.slow
@pytest.mark.parametrize(
    "fault",
    [
        {"interfere": lambda _, variables: variables.get("scrollId") and 500},
        {"interfere": lambda _, variables: variables.get("scrollId") and 200},
        {"interfere": lambda *_: 1 / 0},
        {"ends_after": 2},
    ],
    ids=["refused", "not_json", "dropped", "cut_off"],
)
def test_a_failed_page_is_a_gap_until_it_is_read_and_takes_no_edge_away(workspace, hub, fault):
    read(workspace)
    healthy = {name: getattr(hub, name) for name in fault}
    vars(hub).update(fault)
    assert len(read(workspace)) == 1
    assert below_amount(workspace) == DOUBTED
    vars(hub).update(healthy)
    read(workspace)
    assert below_amount(workspace)["db.mart.old"] == "ALLOW"


def test_an_error_on_one_asset_is_a_gap_there_and_below(workspace, hub):
    hub.add("db.mart.ids", "id", ["db.raw.visits"], id="db.raw.visits.id")
    hub.broken.add(urn("db.mart.ages"))
    read(workspace)
    expected = {"db.mart.ages": "INCOMPLETE", "db.mart.old": "INCOMPLETE", "db.mart.ids": "ALLOW"}
    assert below_amount(workspace).items() >= expected.items()


@pytest.mark.parametrize(("cuts_off", "verdict"), [(False, "ALLOW"), (True, "INCOMPLETE")])
def test_a_long_list_of_upstream_assets_is_paged_too(workspace, hub, cuts_off, verdict):
    above = ["db.mart.ages", "db.raw.gone", "db.mart.old"]
    hub.add("db.mart.x", "a", above, a="db.mart.ages.age db.mart.old.age")
    hub.deleted, hub.cuts_off = {urn("db.raw.gone")}, cuts_off
    read(workspace)
    assert below_amount(workspace)["db.mart.x"] == verdict


def test_an_upstream_asset_that_the_token_may_not_see_is_a_gap(workspace, hub):
    hub.upstream[urn("db.mart.old")].append("urn:li:restricted:v2:abc")
    read(workspace)
    assert "hides one" in reason(workspace.folder, AMOUNT, "db.mart.old")


def test_a_busy_server_is_asked_again(workspace, hub, monkeypatch):
    hub.configure(workspace, monkeypatch, {"retries": 1})
    statuses = [503]
    hub.interfere = lambda *_: statuses and statuses.pop()
    assert read(workspace) == []


def test_an_asset_that_has_gone_leaves_the_graph(workspace, hub):
    read(workspace)
    del hub.upstream[urn("db.mart.old")]
    read(workspace)
    assert "db.mart.old" not in below_amount(workspace)


def test_assets_take_the_names_of_their_tables(workspace, hub):
    hub.add(urn("db.mart.ages", "dbt"), "age", ["db.mart.ages"])
    hub.add(urn("db.mart.ages", env="DEV"), "other")
    hub.add(urn("lake/visits", "s3"), "[version=2.0].[type=struct].place.[type=string].zip")
    hub.instances[hub.add("eu.db.mart.cities", "name")] = "eu"
    read(workspace)
    assert below_amount(workspace)["db.mart.ages"] == "ALLOW"
    assert [each.name for each in node(workspace.folder, "db.mart.ages").columns] == ["age"]
    assert [each.name for each in node(workspace.folder, "s3://lake::visits").columns] == ["place"]
    assert node(workspace.folder, "mart.cities").label == "db.mart.cities"


@pytest.mark.parametrize("token", [TOKEN, "a-wrong-token", "a-token\nin-two-lines"])
def test_the_command_exits_1_on_a_failure_and_the_token_is_nowhere(workspace, hub, monkeypatch, token):
    monkeypatch.setenv("DATAHUB_TOKEN", token)
    hub.broken.add(urn("db.mart.ages"))
    done = CliRunner().invoke(app, ["datahub", "import", "--json"])
    workspace.printed.append(done.output)
    assert (done.exit_code, type(done.exception)) == (1, SystemExit)
    assert workspace.leaks(token.split()[-1]) == []


@pytest.mark.parametrize(
    ("project", "message"),
    [
        ("approvers: [ann]", "where DataHub is"),
        ("datahub: {url: 'http://ann:secret@127.0.0.1'}", "no user or password"),
    ],
)
def test_a_missing_or_unsafe_address_is_refused(workspace, project, message):
    workspace.write("faucet.yaml", project)
    with pytest.raises(ConfigError, match=message):
        read(workspace)
