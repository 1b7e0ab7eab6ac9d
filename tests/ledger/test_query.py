import json
from datetime import UTC, datetime

import pytest

from faucet_dagster.core.errors import ConfigError, RunError
from faucet_dagster.ledger.ledger import Ledger
from faucet_dagster.project.estate import Estate
from tests.ledger.ledgers import ask, decision, invoke, locked, plain_table, run

IDS = "select list(run_id order by run_id) from runs"


@pytest.fixture
def ledger(workspace, monkeypatch):
    monkeypatch.chdir(workspace.folder)
    return Estate.around().ledger


def test_it_flushes_and_prints_a_table(ledger):
    ledger.record([run(1, rows_read=5, masks=("a:hash",)), run(20, rows_read=1200, error="two\nlines\x1b")])
    assert invoke("query", "select run_id, rows_read, started_at, masks, error from runs").output.splitlines() == [
        "run_id  rows_read  started_at            masks     error",
        "------  ---------  --------------------  --------  --------------",
        "1               5  2026-01-01 12:01:00Z  [a:hash]",
        "20           1200  2026-01-01 12:20:00Z  []        two\\nlines\\x1b",
        "(2 rows)",
    ]
    assert ledger.spool.files() == []


def test_json_keeps_every_column_and_digit(ledger):
    sql = "select 0.10 a, 2 a, sum(3) b, interval 90 second c, 'nan'::double d, timestamptz '2026-01-01 13:00+01' e"
    assert invoke("query", "-", "--json", input=f"\ufeff{sql};\r\n").stdout == (
        '{"rows": [{"a": 0.10, "a_1": 2, "b": 3, "c": "PT90S", "d": null, "e": "2026-01-01T12:00:00Z"}]}\n'
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_sql_on_standard_input_may_be_as_windows_saves_it(ledger, encoding):
    done = invoke("query", "-", "--json", input="select 'blå' as a\r\n".encode(encoding))
    assert json.loads(done.stdout) == {"rows": [{"a": "blå"}]}


def test_an_empty_ledger_knows_every_table_and_says_where_it_looked(ledger, workspace):
    names = [name for (name,) in ask(".", "show tables")]
    assert {"runs", "quality_results", "observability_metrics", "schema_drift_events", "lineage_events"} < {*names}
    done = invoke("query", "--json", " union all ".join(f"select 1 from {name.upper()}" for name in names))
    assert json.loads(done.stdout) == {"rows": []}
    assert done.stderr.startswith(f"warning: nothing is recorded in {workspace.folder}/.faucet. With no faucet.yaml, ")
    assert not ledger.home.exists()


@pytest.mark.parametrize(
    "sql",
    [
        "delete from runs",
        "create table t as select 1",
        "copy runs to 'out.csv'",
        "with c as (copy (select 1) to 'out.csv') select 1",
        "attach 'out.db'",
        "export database 'out'",
        "set enable_external_access = true",
        "explain analyze copy runs to 'out.csv'",
        "select 1; select 2",
        "-- nothing",
        "from 'mine.csv'",
        "from read_text('mine.csv')",
        "from glob('*')",
        "from enable_logging(storage = 'file', storage_path = 'out')",
        "from enable_profiling(format = 'json', save_location = 'out.json')",
    ],
)
def test_it_changes_nothing_and_reads_no_other_file(ledger, workspace, sql):
    workspace.write("mine.csv", "a\n1\n")
    with pytest.raises(ConfigError):
        ask(".", sql)
    assert sorted(path.name for path in workspace.folder.iterdir()) == ["mine.csv", "tmp"]


@pytest.mark.parametrize(
    ("sql", "said"),
    [
        ("from run", "the ledger has no table 'run'. Did you mean 'runs'?"),
        ("select statuz from runs", 'Candidate bindings: "status"'),
        ("selec 1", "syntax error"),
        ("install httpfs", "query reads the ledger, and nothing else."),
    ],
)
def test_a_mistake_is_said_with_its_cure(ledger, sql, said):
    with pytest.raises(ConfigError) as raised:
        ask(".", sql)
    assert said in raised.value.message


@pytest.mark.slow
def test_a_pivot_and_a_self_join_work_and_only_their_table_is_opened(ledger, monkeypatch):
    ledger.record([run(1), run(2, status="failed"), run(3), decision()])
    opened, stored = [], Ledger.scanned
    monkeypatch.setattr(Ledger, "scanned", lambda *given: opened.append(given[1].table) or stored(*given))
    assert ask(".", "pivot runs on status using count(*) group by pipeline") == [("p", 1, 2)]
    assert ask(".", "select count(*) from runs a join runs b using (status) where a.run_id >= '2'") == [(3,)]
    assert set(opened) == {"runs"}


def test_as_of_gives_what_was_recorded_by_then_wherever_it_was(ledger):
    moments = [datetime.now(UTC)]
    for number in (1, 2, 3):
        ledger.record([run(number)])
        if number == 1:
            ledger.flush()
        moments.append(datetime.now(UTC))
    ledger.flush()
    plain_table(ledger).delete("run_id = '1'")
    assert [ask(".", IDS, as_of=each)[0][0] for each in moments] == [None, ["1"], ["1", "2"], ["1", "2", "3"]]
    assert ask(".", IDS) == [(["2", "3"],)]
    with pytest.raises(ConfigError, match="--as-of takes an ISO time"):
        invoke("query", IDS, "--as-of", "yesterday")


def test_it_answers_in_full_while_a_flush_is_under_way(ledger):
    ledger.record([run(1)])
    (file,) = ledger.spool.files()
    content = file.read_bytes()
    ledger.flush()
    file.write_bytes(content)
    ledger.record([run(2)])
    with ledger.spool.turn_to_flush(0):
        assert (ask(".", IDS), ask(".", IDS, as_of=datetime.now(UTC))) == ([(["1", "2"],)], [(["1", "2"],)])


@pytest.mark.slow
def test_a_busy_ledger_gives_an_error_and_no_part_of_an_answer(ledger):
    ledger.record([run(1)])
    ledger.flush()
    ledger.record([run(2)])
    with locked(ledger), pytest.raises(RunError, match="is busy"):
        ask(".", IDS)


@pytest.mark.slow
def test_a_damaged_data_file_is_said_and_keeps_no_new_row_out(ledger, monkeypatch):
    monkeypatch.setattr("faucet_dagster.ledger.iceberg.upkeep.JOINED_AT", 2)
    ledger.record([run(1)])
    ledger.flush()
    next(ledger.home.rglob("*.parquet")).write_text("not Parquet at all")
    ledger.record([run(2)])
    with pytest.raises(RunError, match="one of its files is damaged"):
        ledger.flush()
    with pytest.raises(RunError, match="one of its files is damaged"):
        ask(".", IDS)
    assert ledger.spool.files() == []


@pytest.mark.slow
def test_the_commands_say_what_they_moved_and_what_was_left_out(ledger):
    assert invoke("ledger", "maintain", "--json").output == '{"tables": {}}\n'
    ledger.record([run(1)])
    assert invoke("ledger", "flush").output == f"Moved 1 row into {ledger.home}/ledger.\n"
    assert invoke("ledger", "maintain").output == "Files joined: 0. Snapshots expired: 0. Files removed: 0.\n"
    (ledger.spool.folder / "torn.json").write_text("{")
    done = invoke("ledger", "flush", "--json")
    assert (done.exit_code, json.loads(done.stdout)["unreadable"]) == (1, [f"{ledger.spool.unreadable}/torn.json"])
    assert invoke("query", IDS).stderr.startswith(f"warning: the ledger lacks what is in {ledger.spool.unreadable}")
