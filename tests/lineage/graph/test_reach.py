"""Dependencies that no single statement, or no single name, shows."""

import pytest

from faucet_dagster.impact.assessment import decide_impact
from faucet_dagster.lineage.graph import archive, statements
from faucet_dagster.lineage.sql import analysis
from tests.impact.lineage import Lineage

TABLE = "create table raw.t (x int, y int);"


@pytest.fixture
def lineage(workspace):
    return Lineage(workspace)


def test_an_order_by_reaches_the_readers_that_depend_on_order(lineage):
    lineage.sql(f"""{TABLE}
        create view sorted as select y from raw.t order by x;
        create view passed as select y from sorted;
        create view top as select y from passed limit 3;
        create view resorted as select y from sorted order by y limit 3;
        create view numbered as select y, row_number() over () as n from sorted;
        create view unnumbered as select y from numbered;
        create view totals as select sum(y) over (partition by y) as s, rank() over w as r from sorted
            window w as (order by y)""")
    assert lineage.decisions("raw.t.x") == {
        **dict.fromkeys(("top", "numbered"), "BLOCK"),
        **dict.fromkeys(("sorted", "passed", "resorted", "unnumbered", "totals"), "ALLOW"),
    }


@pytest.mark.parametrize(
    ("ending", "expected"),
    [
        ("n + 1 from w where n < 1", "ALLOW"),
        ("n + 1 from w where n < 2", "BLOCK"),
        ("n + 1 from w where n < 1 or p > 0", "BLOCK"),
        ("n from w where n < 1", "BLOCK"),
        ("n + 1 from w as other(n, p, q, r) where n < 1", "BLOCK"),
    ],
)
def test_a_counter_bounds_how_far_a_recursion_carries_a_column(lineage, ending, expected):
    lineage.sql(f"""{TABLE} create view v as with recursive w(p, q, r, n) as
        (select y, y, x, 0 from raw.t union all select q, r, p, {ending}) select p from w""")
    assert lineage.decisions("raw.t.x") == {"v": expected}


def test_a_case_with_one_outcome_however_it_is_spelt_does_not_depend_on_its_condition(lineage):
    lineage.sql(f"""{TABLE} create view v as select case when x > 0 then "Y" else y end as a from raw.t""")
    assert lineage.decisions("raw.t.x") == {"v": "ALLOW"}


def test_a_database_and_a_table_name_the_table_in_main(lineage):
    lineage.table("duckdb:///shop.db::shop.main.t", "x", "y")
    lineage.sql("create view v as select x from shop.t")
    assert lineage.decisions("shop.main.t.x") == {"v": "BLOCK"}
    assert lineage.decisions("shop.t.y") == {"v": "ALLOW"}


def test_a_pattern_reads_the_file_or_the_folder_that_it_matches(lineage):
    lineage.table("file::/data/out/a.parquet", "x")
    lineage.table("s3://b::lake", "x")
    lineage.sql("""create view v as select x from 'out/*.parquet'; create view other as select x from 'in/*.parquet';
        create view w as select x from read_parquet('s3://b/lake/**/*.parquet')""")
    assert (lineage.decisions("a.parquet.x"), lineage.decisions("lake.x")) == ({"v": "BLOCK"}, {"w": "BLOCK"})
    lineage.table("file::/data/out/b.parquet", "x")
    assert lineage.decisions("a.parquet.x") == {"out/*.parquet": "INCOMPLETE", "v": "INCOMPLETE"}


def test_a_table_that_is_filled_from_its_namesake_is_a_consumer_of_it(lineage):
    lineage.sql(f"{TABLE} create table t (x int); insert into t select y from raw.t")
    assert lineage.decisions("raw.t.y") == {"t": "BLOCK"}


def test_what_is_written_to_a_name_that_fits_two_tables_is_a_gap_below_both(lineage):
    lineage.copy("pg::prod.mart.m", "pg::board", "y")
    lineage.table("pg::dev.mart.m", "y")
    lineage.sql(f"{TABLE} insert into mart.m (y) select y from raw.t")
    unsure = dict.fromkeys(("prod.mart.m", "dev.mart.m", "board"), "INCOMPLETE")
    assert lineage.decisions("raw.t.y") == {"mart.m": "BLOCK", **unsure}
    assert lineage.decisions("prod.mart.m.y")["board"] == "BLOCK"


def test_a_statement_with_a_misspelt_from_is_below_the_table_that_it_names(lineage):
    lineage.sql("create table t (x int); create view v as selec x frm t")
    assert lineage.decisions("t.x") == {"v": "INCOMPLETE"}


def test_an_edge_from_a_column_that_its_source_lacks_is_a_gap(lineage):
    lineage.table("w::t", "amount")
    lineage.copy("w::t", "w::out", "amuont", job="openlineage:j")
    assert lineage.decisions("t.amount") == {"out": "INCOMPLETE"}


def test_what_may_read_anything_is_named_beside_the_decisions(lineage):
    lineage.sql(
        f"{TABLE}\ncall refresh();\ncreate view v as select mine(1) as a; create view w as select mine(y) from t"
    )
    assert decide_impact(lineage.estate, ["raw.t.x"]).unplaced == ["models.sql:2", "v"]


def test_a_field_can_be_quoted_as_in_sql(lineage):
    lineage.sql('create table "A b".t ("c.d" int); create view v as select "c.d" from "A b".t')
    for field in ('"A b"."t"."c.d"', "[A b].t.[c.d]", 'a b.t."c.d"'):
        assert lineage.decisions(field) == {"v": "BLOCK"}


def test_another_release_analyses_the_sql_again(lineage, monkeypatch):
    with monkeypatch.context() as earlier:
        for module in (archive, statements):
            earlier.setattr(module, "release", lambda: "0.0.0")
        earlier.setattr(analysis, "_edges", lambda *_: iter(()))
        lineage.sql(f"{TABLE} create view v as select x from raw.t")
        assert lineage.decisions("raw.t.x") == {"v": "ALLOW"}
    assert lineage.decisions("raw.t.x") == {"v": "BLOCK"}


FILLED = "insert into w select y, x, y from raw.t; create view v as select b from w;"


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (f"create table w (a int); alter table w add b int; alter table w add c int; {FILLED}", "BLOCK"),
        (f"{FILLED} alter table w add b int; alter table w add c int; create table w (a int)", "BLOCK"),
        (f"create table w (a int, c int); alter table w add b int after a; {FILLED}", "INCOMPLETE"),
        (f"create table w (b int, a int, c int); create table w (a int, b int, c int); {FILLED}", "INCOMPLETE"),
    ],
    ids=["added in turn", "created last", "added between", "defined twice"],
)
def test_an_insert_by_position_goes_by_the_tables_real_order_or_is_a_gap(lineage, script, expected):
    lineage.sql(TABLE + script)
    assert lineage.decisions("raw.t.x")["v"] == expected


def test_columns_that_two_files_add_have_no_certain_order_also_behind_a_star(lineage):
    lineage.sql("create table s (a int); alter table s add b int", "first.sql")
    lineage.sql("""alter table s add c int; create view starred as select * from s;
        create view by_name as select c from starred;
        create table w (p int, q int, r int); insert into w select * from starred;
        create view by_position as select q from w""")
    decisions = lineage.decisions("s.b")
    assert (decisions["by_name"], decisions["by_position"]) == ("ALLOW", "INCOMPLETE")


def test_a_change_through_a_view_is_a_gap_at_the_table_behind_it(lineage):
    lineage.sql(f"""{TABLE} create view inner_view as select * from raw.t; create view e as select * from inner_view;
        update e set y = x; create view v as select y from raw.t""")
    assert lineage.decisions("raw.t.x")["v"] == "INCOMPLETE"


@pytest.mark.parametrize(("written", "read"), [("address.city", "address"), ("address", "address.city")])
def test_a_nested_field_is_part_of_its_column_also_with_no_schema(lineage, written, read):
    lineage.copy("w::a", "w::b", written)
    lineage.copy("w::b", "w::c", read)
    assert lineage.decisions(f"a.{written}") == {"b": "BLOCK", "c": "BLOCK"}


def test_a_column_that_is_read_and_that_its_producer_left_out_is_a_gap(lineage):
    lineage.table("w::a", "x", "y")
    lineage.copy("w::a", "w::b", "y", job="openlineage:j")
    lineage.copy("w::b", "w::c", "spend")
    assert lineage.decisions("a.x") == {"b": "INCOMPLETE", "c": "INCOMPLETE"}


def test_a_star_takes_in_a_column_that_a_job_writes_and_an_outdated_create_lacks(lineage):
    lineage.copy("w::a", "w::raw.t", "x", "z")
    lineage.sql(f"{TABLE} create view v as select * from raw.t")
    assert lineage.decisions("a.z") == {"raw.t": "BLOCK", "v": "BLOCK"}


def test_a_column_that_only_a_reader_names_clears_nobody(lineage):
    lineage.sql(f"{TABLE} create view named as select z from raw.t; create view v as select * from raw.t")
    assert lineage.decisions("raw.t.z") == {"named": "BLOCK", "v": "INCOMPLETE"}


def test_what_was_copied_from_a_view_stays_reached_when_another_script_reuses_its_name(lineage):
    script = "create or replace temp view tmp as select {0} as n from raw.t; create table of_{0} as select n from tmp"
    lineage.sql(TABLE + script.format("x"))
    lineage.sql(script.format("y"), "later.sql")
    assert lineage.decisions("raw.t.x")["of_x"] == "BLOCK"


@pytest.mark.parametrize(
    "dialect, definition, number",
    [
        ("duckdb", "create table k (y int)", "rowid"),
        ("duckdb", "create table k (id int default nextval('s'), y int)", "id"),
        ("postgres", "create table k (id bigserial, y int)", "id"),
        ("postgres", "create table k (id int, y int); alter table only k alter id set default nextval('s')", "id"),
        ("postgres", "create table k (id int, y int); alter table k alter id add generated always as identity", "id"),
        ("sqlite", "create table k (id integer primary key, y int)", "id"),
        ("tsql", "create table [k] ([id] [int] identity(1, 1), [y] [int]) textimage_on [primary]", "id"),
    ],
)
def test_the_order_of_an_insert_reaches_the_numbers_that_its_rows_get(lineage, dialect, definition, number):
    script = f"""{TABLE} {definition}; insert into k (y) select y from raw.t order by x;
        create view numbered as select {number} as n from k;
        create view plain as select y from k"""
    lineage.sql(script, dialect=dialect)
    decisions = lineage.decisions("raw.t.x")
    assert (decisions["numbered"], decisions["plain"]) == ("BLOCK", "ALLOW")


def test_a_delete_reaches_the_tables_to_which_it_cascades(lineage):
    script = f"""{TABLE} create table parent (id int primary key, name text);
        create table child (id int references parent (id) on delete cascade);
        create table other (id int references parent (id));
        delete from parent where id in (select x from raw.t)"""
    lineage.sql(script, dialect="postgres")
    assert lineage.decisions("raw.t.x") == {"parent": "BLOCK", "child": "BLOCK"}
    assert lineage.decisions("parent.name") == {"child": "ALLOW"}


@pytest.mark.parametrize("verb, expected", [("overwrite", "BLOCK"), ("into", "ALLOW")])
def test_a_partitions_column_decides_which_rows_an_overwrite_replaces(lineage, verb, expected):
    script = f"""{TABLE} create table k (y int) partitioned by (x int);
        insert {verb} table k select y, x from raw.t; create view v as select y from k"""
    lineage.sql(script, dialect="spark")
    assert lineage.decisions("raw.t.x") == {"k": "BLOCK", "v": expected}
