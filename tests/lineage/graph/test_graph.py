import itertools
import os
import shutil
from datetime import UTC, datetime

import pytest

from faucet_dagster import ConfigError
from faucet_dagster.core.identity import identity, parse_dataset
from faucet_dagster.lineage.evidence import Gap
from faucet_dagster.project.graph.tracing import forget_jobs, import_lineage, known_jobs
from tests.impact.lineage import Lineage

TABLE = "create table raw.t (x int, y int);"


@pytest.fixture
def lineage(workspace):
    return Lineage(workspace)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("postgres://DB.example:5432::shop.public.T", "jdbc:postgresql://db.example/::shop.public.t", True),
        ("postgres://localhost::a.b", "postgres://127.0.0.1:5432::a.b", True),
        ("postgres://db:5432::a.b", "postgres://db:5433::a.b", False),
        ("s3a://lake::/t/orders/", "s3://lake::t/orders", True),
        ("s3://lake::t/Orders", "s3://lake::t/orders", False),
        ("file://localhost::/x/y", "file::/x/y", True),
    ],
)
def test_spellings_of_one_dataset_have_one_identity(one, other, same):
    assert (identity(parse_dataset(one)) == identity(parse_dataset(other))) is same


def test_a_symlink_and_an_alias_join_names(lineage, workspace):
    lineage.table("s3://lake::t/a", "x", aliases=["hive://h::db.a"])
    lineage.copy("hive://h::db.a", "w::b", "x")
    lineage.copy("other::legacy", "w::c", "x")
    assert lineage.decisions("s3://lake::t/a.x") == {"b": "BLOCK"}
    workspace.write("faucet.yaml", 'datasets: {db.a: {aliases: ["other::legacy"]}}')
    assert lineage.decisions("db.a.x") == {"b": "BLOCK", "c": "BLOCK"}


def test_a_name_that_fits_two_datasets_is_a_gap_below_both(lineage, workspace):
    lineage.table("pg::prod.raw.t", "x", "y")
    lineage.sql("create view v as select y from raw.t")
    assert lineage.decisions("prod.raw.t.x") == {"v": "ALLOW"}
    lineage.table("pg::dev.raw.t", "x", "y")
    assert lineage.decisions("prod.raw.t.y") == {"raw.t": "INCOMPLETE", "v": "INCOMPLETE"}
    workspace.write("faucet.yaml", 'datasets: {"pg::prod.raw.t": {aliases: [raw.t]}}')
    assert (lineage.decisions("prod.raw.t.y"), lineage.decisions("dev.raw.t.y")) == ({"v": "BLOCK"}, {})


def test_one_name_in_two_namespaces_is_shown_and_asked_for_with_its_namespace(lineage):
    lineage.copy("one::t", "two::t", "x")
    assert lineage.decisions("one::t.x") == {"two::t": "BLOCK"}
    with pytest.raises(ConfigError, match="may be any of: one::t, two::t"):
        lineage.decisions("t.x")


def test_a_view_is_not_the_table_of_its_name_that_it_is_made_from(lineage):
    lineage.table("pg::shop.raw.orders", "x", "y")
    lineage.sql("""create view stg as select * from raw.orders; create view orders as select y from stg;
        create view top as select * from orders""")
    assert lineage.decisions("raw.orders.x") == {"stg": "BLOCK", "orders": "ALLOW", "top": "ALLOW"}


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_files_give_the_same_in_any_order(lineage, order):
    files = [TABLE, "create view a as select * from raw.t", "create view b as select y from (select * from a)"]
    for number in order:
        lineage.sql(files[number], f"{number}.sql")
    assert lineage.decisions("raw.t.x") == {"a": "BLOCK", "b": "ALLOW"}


def test_a_star_takes_in_a_column_that_a_later_run_adds(lineage, workspace):
    workspace.write("in.csv", "x\n1\n")
    workspace.define(sink="out.parquet", dlq=None)
    workspace.run()
    lineage.sql("create view v as select * from 'out.parquet'")
    workspace.write("in.csv", "x,y\n1,2\n")
    workspace.run()
    assert lineage.decisions("out.parquet.y") == {"v": "BLOCK"}


def test_a_later_definition_replaces_an_earlier_in_its_file_or_another(lineage):
    lineage.sql(f"{TABLE} create view v as select x from raw.t; create or replace view v as select y from raw.t")
    assert lineage.decisions("raw.t.x") == {"v": "ALLOW"}
    lineage.sql("create or replace view v as select x from raw.t", "later.sql")
    assert (lineage.decisions("raw.t.x"), lineage.decisions("raw.t.y")) == ({"v": "BLOCK"}, {"v": "ALLOW"})


def test_what_was_copied_from_a_scratch_table_stays_reached_when_that_is_filled_again(lineage):
    fill = "create or replace table tmp as select {0} as n from raw.t; create table of_{0} as select n from tmp;"
    lineage.sql(TABLE + fill.format("x"))
    lineage.sql(fill.format("y"), "later.sql")
    assert lineage.decisions("raw.t.x")["of_x"] == "BLOCK"


def test_an_older_version_of_a_job_replaces_nothing(lineage):
    lineage.table("w::a", "x", "y")
    lineage.copy("w::a", "w::b", "x")
    lineage.copy("w::a", "w::b", "y", at=datetime(2020, 1, 1, tzinfo=UTC))
    assert lineage.decisions("a.x") == {"b": "BLOCK"}


def test_a_fallback_counts_only_for_inputs_that_nothing_else_covers(lineage):
    blind = {"fallback": True, "gaps": (Gap("only a dep", ""),)}
    lineage.table("w::a", "x", "y")
    lineage.copy("w::a", "w::b", job="test:dep", **blind)
    assert lineage.decisions("a.x") == {"b": "INCOMPLETE"}
    lineage.copy("w::a", "w::b", "y")
    assert lineage.decisions("a.x") == {"b": "ALLOW"}


def test_a_view_that_was_since_seen_with_another_column_is_a_gap(lineage):
    lineage.sql(f"{TABLE} create view mart.v as select y from raw.t")
    lineage.table("pg::db.mart.v", "y", "z")
    assert lineage.decisions("raw.t.x") == {"db.mart.v": "INCOMPLETE"}


def test_a_job_goes_with_its_file_or_when_it_is_forgotten(lineage, workspace):
    for name in ("a", "b", "c"):
        workspace.write(f"sql/{name}.sql", f"create view {name} as select x from raw.t")
    import_lineage(lineage.estate, workspace.folder / "sql")
    (workspace.folder / "sql/a.sql").unlink()
    import_lineage(lineage.estate, workspace.folder / "sql")
    forget_jobs(lineage.estate, ["sql:sql/b.sql"])
    assert (list(known_jobs(lineage.estate)), lineage.decisions("raw.t.x")) == (["sql:sql/c.sql"], {"c": "BLOCK"})


def test_an_import_takes_all_its_files_or_none(lineage, workspace):
    with pytest.raises(ConfigError, match=r"missing\.sql"):
        import_lineage(lineage.estate, [workspace.write("a.sql", TABLE), workspace.folder / "missing.sql"])
    assert known_jobs(lineage.estate) == {}


def test_a_folder_that_cannot_be_listed_is_not_passed_over(lineage, workspace, monkeypatch):
    workspace.write("sql/a.sql", TABLE)
    locked, scandir = workspace.write("sql/locked/b.sql", TABLE).parent, os.scandir
    # Permissions do not stop root, as whom CI may run.
    monkeypatch.setattr(os, "scandir", lambda path: scandir(locked / "b.sql" if path == str(locked) else path))
    with pytest.raises(ConfigError, match="locked"):
        import_lineage(lineage.estate, workspace.folder / "sql")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_sql_is_read_as_people_save_it(lineage, encoding):
    lineage.sql('create table t ("größe" int);\r\ncreate view v as select "größe" from t;\r\n'.encode(encoding))
    assert lineage.decisions("t.größe") == {"v": "BLOCK"}


@pytest.mark.slow
def test_the_graph_lives_in_the_ledger_and_the_cache_only_saves_time(lineage):
    lineage.sql(f"{TABLE} create view v as select x from raw.t")
    lineage.estate.ledger.flush()
    lineage.sql("create view w as select y from raw.t", "more.sql")
    shutil.rmtree(lineage.estate.home / "cache")
    assert lineage.decisions("raw.t.x") == {"v": "BLOCK", "w": "ALLOW"}
    for file in (lineage.estate.home / "cache").iterdir():
        file.write_bytes(b"damaged")
    assert lineage.decisions("raw.t.y") == {"v": "ALLOW", "w": "BLOCK"}


def test_a_column_that_another_producer_says_nothing_of_is_a_gap(lineage):
    lineage.table("w::a", "x", "y")
    lineage.copy("w::a", "w::b", "y", job="openlineage:spark")
    assert lineage.decisions("a.x") == {"b": "ALLOW"}
    lineage.table("w::b", "y", "z")
    assert lineage.decisions("a.x") == {"b": "INCOMPLETE"}
