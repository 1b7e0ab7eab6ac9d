from datetime import datetime
from decimal import Decimal

import pyarrow as pa
import pytest

from faucet_dagster.connectors.systems.sqlalchemy.source import CONFIG
from faucet_dagster.core.errors import RunError
from faucet_dagster.lineage.graph.queries import proven_origins
from tests.connectors.tables.databases import column, execute, on, read
from tests.workspace import end

DRIVERS = {"postgres": "postgresql+psycopg", "mysql": "mysql+pymysql"}


@pytest.fixture(params=["sqlite", *DRIVERS])
def system(request):
    return request.param


def url_of(target):
    if target.system == "sqlite":
        return f"sqlite:///{target.path.name}"
    return f"{DRIVERS[target.system]}://{target.url.partition('://')[2]}"


def source_of(target, **options):
    return CONFIG(url=url_of(target), **options).source(target.folder)


def test_increments_of_a_table_arrive_once(workspace, target):
    execute(target, "CREATE TABLE t (id INTEGER PRIMARY KEY, c INTEGER)", "INSERT INTO t VALUES (1, 5), (2, NULL)")
    workspace.define(end("sqlalchemy", url=url_of(target), table="t", cursor="c"))
    workspace.run()
    target.sql("INSERT INTO t VALUES (3, 5)")
    assert (workspace.run().rows.read, workspace.run().rows.read, workspace.values("id")) == (1, 0, [2, 1, 3])


def test_a_query_is_read_as_it_was_written_and_traced(target):
    target.load("append", {"n": [2, 1, 3]})
    source = source_of(target, query="SELECT n, '%s :x' AS c FROM t;")
    assert read(source, "n", pa.scalar(2))[1] == [{"n": 2, "c": "%s :x"}, {"n": 3, "c": "%s :x"}]
    with source.open():
        assert [origin.name for origin in proven_origins(source.traced)["n"]] == ["n"]
    assert source.datasets[0].namespace == target.sink().dataset.namespace


@on(*DRIVERS)
def test_a_late_value_decides_its_columns_type_too(target):
    rows = {"d": [None] * 2500 + [Decimal("0.125")], "at": [datetime(2024, 1, 2)] * 2501, "b": [b"\0"] * 2501}
    target.load("append", rows)
    assert read(source_of(target, table="t"))[1][-1] == {name: values[-1] for name, values in rows.items()}


@on("sqlite")
def test_mixed_values_are_json(target):
    execute(target, "CREATE TABLE t (v NUMERIC(3,1))", "INSERT INTO t VALUES (1.25), ('n/a')")
    assert column(source_of(target, table="t"), "v") == ["1.25", '"n/a"']


@on("sqlite")
def test_faults_say_what_to_fix(target):
    target.load("append", {"n": [1]})
    for source, words in [
        (source_of(target, table="nobody"), "the table nobody of .* no such table"),
        (source_of(target, query="SELECT x4711"), "is withheld"),
        (CONFIG(url="nosuch://a:x4711@127.0.0.1/db", table="t").source(target.folder), "not installed"),
    ]:
        with pytest.raises(RunError, match=words) as refused:
            read(source)
        assert "x4711" not in refused.value.message


@pytest.mark.parametrize("system", ["sqlite", "duckdb"])
def test_a_table_in_a_file_is_the_dataset_that_its_own_connector_names(new_target, system, tmp_path):
    target = new_target(system, tmp_path, "shop.2024.db", table="Öl")
    source = CONFIG(url=f"{system}:///shop.2024.db", table="Öl").source(tmp_path)
    assert source.datasets == [target.sink().dataset]
