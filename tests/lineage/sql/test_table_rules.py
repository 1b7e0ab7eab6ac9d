import pytest

from tests.lineage.sql.reading import derivations, lineage

KEY = "alter table only w add constraint k foreign key (x) references t (a)"


@pytest.mark.parametrize(
    "dialect, sql, expected",
    [
        ("postgres", f"{KEY} on delete cascade deferrable not valid", "*: t.a w.x"),
        ("postgres", f"{KEY} on delete set null", "x: t.* t.a"),
        ("postgres", f"{KEY} on update cascade on delete restrict", "x: t.a"),
        ("postgres", f"{KEY} on delete no action", ""),
        ("postgres", "create table k (p int references t on update cascade)", "p: t.a t.b t.c"),
        ("postgres", "create table k (p int primary key references t (a), q int unique)", ""),
        ("sqlite", "create table k (p text, q text, unique (q) on conflict replace)", "*: k.q"),
        ("tsql", "create table k (p int, q int, primary key (p) with (ignore_dup_key = on))", "*: k.p"),
        ("tsql", "create table k (p int, primary key (p) with (online = on, ignore_dup_key = off))", ""),
        ("clickhouse", "create table k (p int, q int, r int) engine = ReplacingMergeTree(q) order by p", "*: k.p k.q"),
        ("clickhouse", "create table k (p int, q date) engine = MergeTree order by p ttl q", "*: k.q"),
        ("doris", "create table k (p int, q int) unique key (p) distributed by hash(q)", "*: k.p"),
        ("bigquery", "create table k (p date) partition by p options (partition_expiration_days = 3)", "*: k.p"),
        ("bigquery", "create table k (p date) partition by p", ""),
        ("snowflake", "create view k with row access policy r on (a) as select a from t", "a: t.a; *: k.a"),
        ("snowflake", "create table k (p int with masking policy m using (p, q), q int)", "p: k.q"),
    ],
)
def test_a_rule_that_changes_rows_is_an_edge_and_one_that_only_refuses_them_is_none(dialect, sql, expected):
    assert lineage(sql, dialect) == expected


@pytest.mark.parametrize(
    "dialect, sql",
    [
        ("sqlite", "create table t (a text primary key on conflict replace)"),
        ("tsql", "create unique index i on t (a) with (ignore_dup_key = on)"),
        ("doris", "create table t (a int, b int sum) aggregate key (a) distributed by hash(a)"),
        ("snowflake", "alter table t alter column a set masking policy m using (a, b)"),
    ],
)
def test_such_a_rule_that_is_not_followed_is_a_gap(dialect, sql):
    assert [each.output.name for each in derivations(sql, dialect) if each.gaps] == ["t"]
