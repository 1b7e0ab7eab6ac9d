import sqlite3
from contextlib import closing

import pytest

from faucet_dagster import ConfigError
from tests.connectors.storage.places import s3
from tests.connectors.targets import Target

SCRIPT = """
create table people (org integer, n integer, email varchar(50), paid decimal(8,2), primary key (org, n));
insert into people values (1, 1, 'ann@example.com', 1.50), (1, 2, null, null);
create view payers as select n from people
"""


@pytest.fixture
def database(workspace, request):
    """What `init` is given."""
    if request.param == "sqlite":
        with closing(sqlite3.connect(workspace.given("shop.db"))) as connection:
            connection.executescript(SCRIPT)
        yield "shop.db"
    elif request.param == "duckdb":
        workspace.duckdb(SCRIPT, workspace.given("shop.db").name)
        yield "shop.db"
    else:
        with closing(Target.of(request.param, workspace.folder)) as target:
            target.sql(SCRIPT)
            yield target.url


@pytest.mark.parametrize("database", ["sqlite", "duckdb", "postgres", "mysql"], indirect=True)
def test_a_table_is_picked_from_a_list_and_keeps_its_key(drafted, workspace, database, monkeypatch):
    with pytest.raises(ConfigError, match=r"(?s)--table:.*\n  payers\n  people"):
        drafted(database)
    with pytest.raises(ConfigError, match=r"no table 'peopel'\. Did you mean 'people'"):
        drafted(database, table="peopel")
    found = drafted(database, table="people")
    assert [name for name, field in found.fields.items() if field.get("primary_key")] == ["org", "n"]
    assert found.source.get("url", "${env:PEOPLE_URL}") == "${env:PEOPLE_URL}"
    monkeypatch.setenv("PEOPLE_URL", database)
    assert [row["paid"] for row in found.load()] == [1.5, None]
    assert workspace.leaks("ann@example.com") == []


def test_a_table_in_another_schema_is_pointed_to(drafted, workspace):
    workspace.duckdb("create schema raw; create table raw.people (n integer)", workspace.given("shop.db").name)
    with pytest.raises(ConfigError, match=r"in another schema\. Name it as one of: raw\.people"):
        drafted("shop.db", table="people")


@pytest.mark.slow
def test_a_folder_in_an_object_store_is_read_and_its_keys_go_into_variables(drafted, workspace, monkeypatch):
    with s3(workspace.folder) as place:
        place.put("orders/a.jsonl", '{"id": 1}\n')
        found = drafted(f"{place.url}/orders", options={"storage": place.storage})
        assert list(found.draft.secrets) == ["ORDERS_ACCESS_KEY_ID", "ORDERS_SECRET_ACCESS_KEY"]
        for name, value in found.draft.secrets.items():
            monkeypatch.setenv(name, value)
        assert found.load() == [{"id": 1}]
    assert workspace.leaks(place.secret) == []
