import pytest

from faucet_dagster.lineage.evidence import Flow
from tests.lineage.sql.reading import derivations, lineage, names


def cases(text):
    return pytest.mark.parametrize("sql, expected", [line.strip().split(" => ") for line in text.strip().splitlines()])


@cases("""
    select a, b + c as p from t => a: t.a; p: t.b t.c
    select "A", T.b from T => A: T.a; b: T.b
    select a + 1 as p, p * 2 as q from t => p: t.a; q: t.a
    select a as b, b as q from t => b: t.a; q: t.b
    select t.a, u.a from t, u => a: t.a; a_1: u.a
    select * exclude (a) replace (a + 1 as b) rename (c as p) from t => b: t.a; p: t.c
    select * exclude (u.a) from t, u => a: t.a; b: t.b; c: t.c; d: u.d; e: u.e
    select columns('[ab]') + 1 from t => a: t.a; b: t.b
    select q from t s(p, q, r) => q: t.b
    select b.city, t.c.zip.code from t => city: t.b; code: t.c
    select to_json(t) as p from t => p: t.a t.b t.c
    select count(*) as n, max(a) filter (where b > 0) as p, list(a order by c) as q from t => p: t.a t.b; q: t.a t.c
    select sum(a) over k as p from t window j as (partition by b), k as (j order by c) => p: t.a t.b t.c
    select list_transform(a, c -> c + b) as p, [z for z in c] as q from t => p: t.a t.b; q: t.c
    select upper(a -> 'key') as p, b.lower() as q from t => p: t.a; q: t.b
    select date_trunc(b, a) as p from t => p: t.a t.b
    select (select max(d) from u where e = b) as p from t => p: t.b u.* u.d u.e
    select a from t union all select d from u => a: t.a u.d
    select a, b from t union all by name select d as b, e as a from u => a: t.a u.e; b: t.b u.d
    with recursive r(p, q, s) as (from t union all select q, s, p from r) select p from r => p: t.a t.b t.c
    select p from t, (select max(d) as p from u where e) => p: u.* u.d u.e
    with t as (select b as a from t) select a from t => a: t.b
""")
def test_a_column_comes_from_those_that_it_is_made_of(sql, expected):
    assert lineage(sql) == expected


@cases("""
    select a from t where b > 0 => a: t.a; *: t.b
    select b from t join u on c = d => b: t.b; *: t.c u.d
    select * from t join u using (a) => a: t.a; b: t.b; c: t.c; d: u.d; e: u.e; *: t.a u.a
    select a from t natural full join u => a: t.a u.a; *: t.a u.a
    select * from t anti join u on b = d => a: t.a; b: t.b; c: t.c; *: t.b u.d
    select a as p, sum(b) as q from t group by 1 => p: t.a; q: t.b; *: t.a
    select a as p, sum(b) as q from t group by all having max(c) > 0 => p: t.a; q: t.b; *: t.a t.c
    select count(*) as n from t group by rollup (a, b) => *: t.a t.b
    select a from (select distinct a, b from t) => a: t.a; *: t.a t.b
    select distinct on (b) a from t order by b, c => a: t.a; *: t.b t.c
    select a from t order by b limit 5 => a: t.a; *: t.b
    select a as b from t order by b limit 5 => b: t.a; *: t.a
    select a from (from t order by b) limit 5 => a: t.a; *: t.b
    select a from t qualify rank() over (order by b) = 1 => a: t.a; *: t.b
    select c as b from t qualify rank() over (order by b) = 1 => b: t.c; *: t.b
    select max(c) as b from t group by b => b: t.c; *: t.b
    select a from t where b in (select d from u) => a: t.a; *: t.b u.d
    select a from t where exists (select * from u where d = b) => a: t.a; *: t.b u.d
    select a from (select a, b from t union select d, e from u) => a: t.a u.d; *: t.a t.b u.d u.e
    select a from t except select d from u => a: t.a; *: t.a u.d
    select a from (select a, unnest(b) as p from t) => a: t.a; *: t.b
    select p from t, unnest(b) k(p) => p: t.b; *: t.b
    select p from t, lateral (select d as p from u where e = c) => p: u.d; *: t.c u.e
    from t pivot (sum(c) for b in ('k' as p)) => a: t.a; p: t.b t.c; *: t.a t.b
    select a, p from t unpivot (p for n in (b, c)) => a: t.a; p: t.b t.c; *: t.b t.c
""")
def test_a_column_that_decides_rows_reaches_the_whole_result(sql, expected):
    assert lineage(sql) == expected


@pytest.mark.parametrize(
    "sql",
    [
        "with s as (select a, b * 2 as p, rank() over (order by c) as q from t) select a from s",
        "with s as (select * from u where d > 0) select a from t",
        "select a from (select a, (select max(d) from u) as p from t)",
        "select a from t order by b",
        "select case when b > 0 then a else a end as a from t",
        "select a from t, lateral (select max(d) as p from u where e = b)",
        "select a from (select a, b from t union all select 1, d from u)",
    ],
)
def test_a_column_that_is_never_used_reaches_nothing(sql):
    assert lineage(sql) == "a: t.a"


def test_a_table_in_a_scalar_subquery_does_not_decide_the_rows():
    (made,) = derivations("create view v as select a, (select count(*) from u) as n from t")
    assert (names(made.inputs), names(made.mentions)) == (["t"], ["u"])


def test_an_edge_tells_what_was_done_through_each_cte():
    (made,) = derivations("""create view v as with s as (select a, b * 2 as p, c from t)
        select a, sum(p) as total, case when c > 0 then 1 end as q from s where c < 9 group by a, c""")
    assert [(edge.source_column, edge.column, edge.flow, edge.expression) for edge in made.edges] == [
        ("a", "a", Flow.IDENTITY, ""),
        ("b", "total", Flow.AGGREGATION, "SUM(p) ← b * 2"),
        ("c", "q", Flow.CONDITION, "CASE WHEN c > 0 THEN 1 END"),
        ("c", None, Flow.FILTER, "c < 9"),
        ("a", None, Flow.GROUP, "a"),
    ]


def test_a_long_expression_is_followed_and_its_text_is_cut():
    (made,) = derivations(f"create view v as select {' + '.join(['a'] * 1500)} as p from t")
    assert [(edge.source_column, len(edge.expression)) for edge in made.edges] == [("a", 300)]


def test_each_dialect_is_read_by_its_own_rules():
    found = {
        "postgres": "select * from w join (select d, e as y from u) s using (y)",
        "redshift": "create view v as select nvl(a, b) as p from t with no schema binding",
        "snowflake": "select f.value:name::string as p, dateadd(day, 1, b) as q from t, lateral flatten(input => c) f",
        "bigquery": "select i.sku, safe.parse_date('%F', a) as p from t, unnest(b) i where _table_suffix = '1'",
        "spark": "select named_struct('k', b) as p, q from t lateral view outer explode(c) z as q",
        "tsql": "select top 5 p = isnull([a], 0) from t with (nolock) cross apply string_split(c, ',') s order by b",
        "mysql": "select group_concat(distinct `b` order by c separator ',') as p from t group by a with rollup",
        "trino": "select element_at(b, 1) as p, q from t cross join unnest(c) as k(q)",
    }
    assert {dialect: lineage(sql, dialect) for dialect, sql in found.items()} == {
        "postgres": "y: w.y; x: w.x; z: w.z; d: u.d; *: u.e w.y",
        "redshift": "p: t.a t.b",
        "snowflake": "p: t.c; q: t.b; *: t.c",
        "bigquery": "sku: t.b; p: t.a; *: t.b",
        "spark": "p: t.b; q: t.c; *: t.c",
        "tsql": "p: t.a; *: t.b t.c",
        "mysql": "p: t.b t.c; *: t.a",
        "trino": "p: t.b; q: t.c; *: t.c",
    }


@cases("""
    insert into t select * from w => a: w.x; b: w.y; c: w.z
    insert into t (c, a) select x, y from w where z => c: w.x; a: w.y; *: w.z
    insert into t by name select x as c from w => c: w.x
    insert into t (a) select x from w on conflict (a) do update set c = excluded.a + b => a: w.x; c: t.b w.x; *: t.a w.x
    update t set a = b where c > 0 => a: t.b t.c
    update t set b = d from u where t.a = u.a => b: t.a u.* u.a u.d
    delete from t using w where a = x => *: t.a w.x
    merge into t using w on a = x when matched and z then update set b = y => b: t.a w.* w.x w.y w.z
    merge into t using w on a = x when not matched then insert (c) values (y) => c: w.y; *: t.a w.x
    select a as p into v from t => p: t.a
    alter table t rename column a to p => p: t.a; a: t.p
    alter table t rename to v => a: t.a; b: t.b; c: t.c
    create table v (p int, q int generated always as (p + 1)) => q: v.p
""")
def test_a_change_reaches_only_what_it_writes(sql, expected):
    assert lineage(f" {sql}") == expected


@pytest.mark.parametrize(
    "dialect, sql, expected",
    [
        ("duckdb", "select a, d from (from t order by b) s positional join (select d from u)", "*: t.b"),
        ("duckdb", "insert or ignore into w (x) select a from t order by b", "*: t.a t.b w.x"),
        ("duckdb", "alter table t alter column b set default a + 1", "b: t.a"),
        ("postgres", "select a from (select a, (jsonb_each(b)).* from t) s", "*: t.b"),
        ("postgres", "select nextval('s') as p from (select a from t order by b) s", "p: t.b"),
        ("sqlite", "select p from (select a as p, c, max(b) from t group by c)", "p: t.a t.b; *: t.c"),
    ],
)
def test_a_column_that_acts_unnamed_is_followed(dialect, sql, expected):
    assert lineage(sql, dialect).endswith(expected)


@pytest.mark.parametrize(
    "dialect, sql, expected",
    [
        ("duckdb", "select a from t order by unnest(b), c", "a: t.a; *: t.b"),
        ("clickhouse", "select a from t order by b with fill interpolate (a as c)", "a: t.a; *: t.b t.c"),
        ("spark", "select a from (select * from t distribute by b) limit 1", "a: t.a; *: t.b"),
        ("duckdb", "select a from (from t order by b) using sample 3", "a: t.a; *: t.b"),
        ("duckdb", "select a from (from t order by b) s tablesample 3 rows", "a: t.a; *: t.b"),
        ("duckdb", "select a from (from t order by b) order by c limit 1", "a: t.a; *: t.b t.c"),
        ("duckdb", "select arg_max(a, c) as p from (from t order by b)", "p: t.a t.b t.c"),
        ("duckdb", "select row_number() over (order by a) as p from (from t order by b)", "p: t.a t.b"),
        ("duckdb", "select sum(a) over (order by c) as p from (from t order by b)", "p: t.a t.c"),
        ("postgres", "select nextval('s') as p, a from t order by b", "p: t.b; a: t.a"),
        ("snowflake", "select s.nextval as p, a from t order by b", "p: t.b; a: t.a"),
        ("sqlite", "select (select x from w order by y) as p", "p: w.* w.x w.y"),
    ],
)
def test_a_sort_key_reaches_what_makes_picks_or_numbers_rows_by_it(dialect, sql, expected):
    assert lineage(sql, dialect) == expected


@pytest.mark.parametrize(
    "dialect, sql, expected",
    [
        ("snowflake", "select object_construct(a, b) as p from t", "p: t.a t.b"),
        ("snowflake", "select count(* exclude a) as p from t", "p: t.b t.c"),
        ("postgres", "select date_part(a, b) as p from t", "p: t.a t.b"),
        ("postgres", "select a from (select a, pg_catalog.unnest(b) as q from t) s", "a: t.a; *: t.b"),
        ("postgres", "select a from (select a, pg_catalog.generate_series(1, b) as q from t) s", "a: t.a; *: t.b"),
        ("bigquery", "select to_json_string(a) as p from t as a", "p: t.a t.b t.c"),
    ],
)
def test_a_column_counts_where_only_its_dialect_reads_it(dialect, sql, expected):
    assert lineage(sql, dialect) == expected
