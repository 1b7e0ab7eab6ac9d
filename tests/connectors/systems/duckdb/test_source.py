from datetime import UTC, datetime
from decimal import Decimal

import duckdb
import pyarrow as pa
import pytest
from pydantic import ValidationError

from faucet_dagster.connectors.systems.duckdb.source import CONFIG
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.core.types import JSON
from faucet_dagster.lineage.graph.queries import proven_origins
from tests.connectors.targets import Target

UID = "0f8fad5b-d9cb-469f-a165-70867728950e"
READ_AS = {
    "sum(1::BIGINT)": (pa.decimal128(38, 0), 1),
    f"{'9' * 38}::UHUGEINT": (pa.decimal128(38, 0), Decimal("9" * 38)),
    f"'{'9' * 50}'::BIGNUM": (pa.string(), "9" * 50),
    f"'{UID}'::UUID": (pa.string(), UID),
    "'b'::ENUM('a', 'b')": (pa.string(), "b"),
    "'0101'::BIT": (pa.string(), "0101"),
    "'10:00:00+02'::TIMETZ": (pa.string(), "10:00:00+02"),
    "'2024-01-01 12:00:00'::TIMESTAMPTZ": (pa.timestamp("us", "UTC"), datetime(2024, 1, 1, 12, tzinfo=UTC)),
    "INTERVAL '1 month 2 days 3 seconds'": (pa.month_day_nano_interval(), (1, 2, 3_000_000_000)),
    "'{\"a\": 1.10}'::JSON": (JSON, '{"a": 1.10}'),
    "{j: ['1'::JSON]}": (pa.struct({"j": pa.list_(JSON)}), {"j": ["1"]}),
    "MAP {1::HUGEINT: 'a'}": (pa.map_(pa.decimal128(38, 0), pa.string()), [(1, "a")]),
    "[1, 2]::INTEGER[2]": (pa.list_(pa.int32()), [1, 2]),
    "(1, 'a')": (pa.struct({"element1": pa.int32(), "element2": pa.string()}), {"element1": 1, "element2": "a"}),
    "union_value(n := 1)": (JSON, '{"n":1}'),
    "1.10::VARIANT": (JSON, "1.10"),
    "NULL": (pa.null(), None),
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    shop = Target.of("duckdb", tmp_path_factory.mktemp("shop"), "shop.duckdb", table="People")
    shop.sql("""
        CREATE TABLE People (Id INTEGER, "E mail" VARCHAR, home STRUCT(city VARCHAR));
        INSERT INTO People VALUES (1, 'secret', NULL);
        CREATE SCHEMA sales; CREATE TABLE sales.orders (person INTEGER, total INTEGER)
    """)
    return shop


def read(source):
    with source.open() as reader:
        return pa.Table.from_batches([batch.rows for batch in reader.batches("run")], reader.schema)


def test_each_type_is_read_exactly(shop):
    table = read(shop.source(query="SELECT " + ", ".join(f"{sql} AS c{n}" for n, sql in enumerate(READ_AS))))
    table.validate(full=True)
    assert [(column.type, column[0].as_py()) for column in table.columns] == list(READ_AS.values())


def test_every_type_of_duckdbs_can_be_read(shop):
    table = read(shop.source(query="FROM test_all_types() OFFSET 2"))
    assert (len(table), {column.null_count for column in table.columns}) == (1, {1})


@pytest.mark.parametrize(
    "value",
    [
        f"1{'0' * 38}::HUGEINT",
        f"{2**128 - 1}::UHUGEINT",
        "'infinity'::DATE",
        "[{a: MAP {1: ['-infinity'::TIMESTAMPTZ]}}]",
        "'24:00:00'::TIME",
        "to_hours(3000000)",
    ],
)
def test_a_value_that_arrow_would_change_is_refused(shop, value):
    with pytest.raises(RunError, match="column 2 has a value that no type here holds"):
        read(shop.source(query=f"SELECT current_date, {value}"))


def test_batches_are_bounded_and_in_order(shop):
    with shop.source(
        query="SELECT range n, repeat('x', 4000) FROM range(3000) ORDER BY n DESC; -- why"
    ).open() as reader:
        batches = [batch.rows for batch in reader.batches("run")]
    assert max(rows.nbytes for rows in batches) < 5_000_000
    assert [n for rows in batches for n in rows["n"].to_pylist()] == list(range(2999, -1, -1))


def test_each_pass_sees_the_same_snapshot(tmp_path):
    target = Target.of("duckdb", tmp_path)
    with duckdb.connect(target.path) as mine:
        mine.execute("CREATE TABLE t AS SELECT repeat('x', 1000) v FROM range(10000)")
        with target.source().open() as reader:
            mine.execute("DELETE FROM t")
            left_early = reader.batches("run")
            next(left_early)
            assert sum(len(batch.rows) for batch in reader.batches("run")) == 10000


def test_a_pass_that_is_left_early_does_not_keep_the_file_open(shop):
    with shop.source(query="SELECT repeat('x', 1000) FROM range(100000)").open() as reader:
        left_early = reader.batches("run")
        next(left_early)
    assert shop.sql("SELECT count(*) FROM people") == [(1,)]


@pytest.mark.parametrize("mine", [None, "read_only", "read_write"])
def test_nothing_is_spilled_or_installed_whoever_opened_the_file(shop, mine):
    settings = "SELECT current_setting('temp_directory') a, current_setting('autoinstall_known_extensions') b"
    with duckdb.connect(shop.path if mine else ":memory:", read_only=mine == "read_only") as connection:
        before = connection.execute(settings).fetchall()
        assert read(shop.source(query=settings)).to_pylist() == [{"a": "", "b": False}]
        assert connection.execute(settings).fetchall() == before


def test_a_query_cannot_write_even_through_the_users_connection(shop):
    with duckdb.connect(shop.path) as mine:
        with pytest.raises(RunError):
            read(shop.source(query="WITH gone AS (DELETE FROM people RETURNING id) FROM gone"))
        assert mine.execute("SELECT count(*) FROM people").fetchall() == [(1,)]


def test_a_file_in_a_query_is_found_beside_the_pipeline(shop):
    (shop.path.parent / "extra.csv").write_text("a\n1\n")
    assert read(shop.source(query="FROM 'extra.csv'")).to_pylist() == [{"a": 1}]


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ('SELECT "E mail"::INTEGER FROM people', "withheld"),
        ("SELECT CASE WHEN range = 900000 THEN error('secret') END FROM range(1000000)", "withheld"),
        ("SELECT secret FROM people", "not there"),
        ("SELECT 1 secret, 2 SECRET", "columns 1 and 2 have one name"),
    ],
)
def test_an_error_quotes_nothing(shop, query, words):
    with pytest.raises(RunError, match=words) as refused:
        read(shop.source(query=query))
    assert "secret" not in refused.value.message


def test_what_is_missing_is_named_and_not_created(shop, tmp_path):
    with pytest.raises(RunError, match="no such file"):
        read(Target.of("duckdb", tmp_path).source())
    assert list(tmp_path.iterdir()) == []
    with pytest.raises(RunError, match=r"main\.nobody .* no such table"):
        read(shop.beside("nobody").source())


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({}, "either"),
        ({"table": "t", "query": "SELECT 1"}, "either"),
        ({"query": "DELETE FROM t"}, "one SELECT"),
        ({"query": "SELECT 1; SELECT 2"}, "one SELECT"),
        ({"query": "SELEC 1"}, "cannot parse"),
    ],
)
def test_a_wrong_config_is_refused(config, words):
    with pytest.raises(ValidationError, match=words):
        CONFIG(path="w.duckdb", **config)


@pytest.mark.parametrize("table", ["people", "main.People", '"MAIN"."PEOPLE"'])
def test_a_table_is_one_dataset_however_it_is_spelt(shop, table):
    spelt = shop.beside(table)
    dataset = Dataset(f"duckdb://{shop.path}", "shop.main.people")
    assert spelt.source().datasets == shop.source(query=f"FROM {table}").datasets == [dataset]
    assert spelt.sink().dataset == dataset
    assert spelt.source().reads(dataset)
    assert not spelt.source().reads(Dataset(dataset.namespace, "shop.main.other"))


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("WITH p AS (FROM people) FROM p JOIN sales.orders ON true", {"main.people", "sales.orders"}),
        ("WITH people AS (FROM people) FROM people", {"main.people"}),
        ("SELECT 1 WHERE 1 IN (SELECT id FROM shop.people)", {"main.people"}),
        ("FROM shop.sales.orders, range(3), 'x.csv'", {"sales.orders"}),
    ],
)
def test_a_querys_datasets_are_the_tables_that_it_names(shop, query, names):
    assert {dataset.name.removeprefix("shop.") for dataset in shop.source(query=query).datasets} == names


@pytest.mark.parametrize(
    ("query", "origins"),
    [
        ("FROM people", {"Id": ["people.Id"], "E mail": ["people.E mail"], "home": ["people.home"]}),
        ('SELECT upper("e MAIL"), 1 one FROM shop.people', {'upper("e MAIL")': ["people.E mail"]}),
        ("SELECT home.city FROM people", {"city": ["people.home"]}),
        (
            "WITH o AS (FROM sales.orders) SELECT id + total AS Mix FROM people JOIN o ON id = person",
            {"Mix": ["people.Id", "orders.total"]},
        ),
        ("SELECT id FROM people UNION SELECT person FROM sales.orders", {"Id": ["people.Id", "orders.person"]}),
        ("SELECT id FROM people EXCEPT SELECT person FROM sales.orders", {"Id": ["people.Id"]}),
        ("SELECT id + range AS n, id FROM people, range(2)", {"n": ["people.Id"], "Id": ["people.Id"]}),
        ("SELECT total FROM sales.orders o(total, other)", {"total": ["orders.person"]}),
        (
            "SELECT person, total FROM sales.orders UNION BY NAME SELECT total, person FROM sales.orders",
            {"person": ["orders.person"], "total": ["orders.total"]},
        ),
        ("SELECT COLUMNS('Id'), #2 FROM people", {"Id": ["people.Id"], "E mail": ["people.E mail"]}),
    ],
)
def test_origins_hold_only_what_is_proven(shop, query, origins):
    source = shop.source(query=query)
    with source.open():
        assert {
            name: [f"{column.dataset.name.split('.')[-1]}.{column.name}" for column in columns]
            for name, columns in proven_origins(source.traced).items()
        } == origins


def test_a_table_is_read_as_it_is(shop):
    source = shop.source()
    with source.open() as reader:
        assert (source.traced, reader.schema.names) == (None, ["Id", "E mail", "home"])
