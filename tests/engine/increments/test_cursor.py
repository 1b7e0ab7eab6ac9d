"""A cursor loses no row and repeats none."""

import shutil
from itertools import count

import pytest
from hypothesis import given, settings, strategies as st

from faucet_dagster import ConfigError, replay_dlq
from faucet_dagster.engine.increments import cursor
from faucet_dagster.project.runs.running import committed_state
from tests.workspace import Workspace, end, masks, quality

TABLE = end("duckdb", path="out.duckdb", table="t", write_mode="append")
MERGE = end("duckdb", path="out.duckdb", table="t", write_mode="merge", key="id")


def events(**options):
    return end("duckdb", path="in.duckdb", table="events", cursor="seen", **options)


def change(workspace, script):
    workspace.duckdb(script, workspace.given("in.duckdb").name)


def start(workspace, columns, rows, source=None, **blocks):
    change(workspace, f"create table events ({columns}); insert into events values {rows}")
    workspace.define(source or events(), **blocks)


def test_rows_that_tie_with_the_bookmark_arrive_once_and_equal_rows_each_count(workspace):
    start(workspace, "v text, seen int", "('a', 1), ('b', 2), ('b', 2)")
    workspace.run()
    change(workspace, "insert into events values ('b', 2), ('c', 2), ('late', 1)")
    assert [workspace.run().rows.read for _ in range(2)] == [2, 0]
    assert sorted(workspace.values("v")) == ["a", "b", "b", "b", "c"]


@pytest.mark.parametrize(
    ("column", "old", "new"),
    [
        ("bigint", "9007199254740992", "9007199254740993"),
        ("decimal(30,20)", "0.1", "0.10000000000000000001"),
        ("double", "0.1", "0.10000000000000002"),
        ("date", "'2024-02-28'", "'2024-02-29'"),
        ("timestamp_ns", "'2024-01-01 00:00:00.000000001'", "'2024-01-01 00:00:00.000000002'"),
        ("timestamptz", "'2024-10-27 02:30:00+02'", "'2024-10-27 02:15:00+01'"),
        ("text collate nocase", "'Z''s'", "'a'"),
    ],
)
def test_a_cursor_keeps_its_own_type(workspace, column, old, new):
    start(workspace, f"id int, seen {column}", f"(1, {old})")
    workspace.run()
    change(workspace, f"insert into events values (2, {new})")
    workspace.run()
    change(workspace, f"insert into events values (3, {old}), (4, {new})")
    workspace.run()
    assert workspace.values("id") == [1, 2, 4]


@pytest.mark.parametrize(
    ("column", "lookback", "high", "late", "too_late"),
    [
        ("int", 5, "10", "5", "4"),
        ("timestamptz", "2h", "'2024-01-01 12:00Z'", "'2024-01-01 10:00Z'", "'2024-01-01 09:59Z'"),
        ("timestamp", 60, "'2024-01-01 12:00'", "'2024-01-01 11:59'", "'2024-01-01 11:58'"),
        ("date", "1d", "'2024-03-01'", "'2024-02-29'", "'2024-02-28'"),
        ("text", "1h", "'2024-01-01T00:30:00Z'", "'2023-12-31T23:30:00Z'", "'2023-12-31T23:29:59Z'"),
    ],
)
def test_a_lookback_catches_late_rows_and_repeats_none(workspace, column, lookback, high, late, too_late):
    start(workspace, f"id int, seen {column}", f"(1, {late}), (2, {high})", events(lookback=lookback))
    workspace.run()
    change(workspace, f"insert into events values (3, {late}), (4, {too_late})")
    workspace.run()
    workspace.run()
    assert workspace.values("id") == [1, 2, 3]


@pytest.mark.parametrize(("sink", "rows"), [(TABLE, [(1, "old")]), (MERGE, [(1, "new")])], ids=["append", "merge"])
def test_a_row_that_changes_at_the_edge_is_merged_again_and_not_appended_again(workspace, sink, rows):
    start(workspace, "id int primary key, v text, seen int", "(1, 'old', 5)", sink=sink)
    workspace.run()
    change(workspace, "update events set v = 'new'")
    workspace.run()
    assert workspace.duckdb("select id, v from t") == rows


def test_a_merged_row_may_change_back_to_what_it_was(workspace):
    start(workspace, "id int primary key, v text, seen int", "(1, 'a', 5)", sink=MERGE)
    for value in "aba":
        change(workspace, f"update events set v = '{value}'")
        workspace.run()
    assert workspace.duckdb("select v from t") == [("a",)]


@pytest.mark.parametrize("options", [{}, {"checkpoint_every": 1}])
def test_a_late_row_of_a_log_never_overwrites_a_newer_one(workspace, options):
    blocks = {"sink": MERGE, "transforms": [{"rename": {"k": "id"}}], "quality": quality("v", {"ne": "bad"})}
    rows = "(1, 'new', 9), (2, 'old', 6), (null, 'keyless', 9), (4, 'new', 9)"
    start(workspace, "k int, v text, seen int", rows, events(lookback=5, **options), **blocks)
    workspace.run()
    late = "(1, 'late', 7), (2, 'late', 7), (3, 'late', 5), (null, 'keyless', 7), (4, 'bad', 8)"
    change(workspace, f"insert into events values {late}")
    counts = workspace.run().rows
    assert (counts.read, counts.written, counts.deduplicated, counts.quarantined) == (5, 2, 2, 1)
    assert workspace.duckdb("select id, v from t order by id") == [(1, "new"), (2, "late"), (3, "late"), (4, "new")]
    assert workspace.run().rows.read == 0


def test_a_late_row_in_a_file_never_overwrites_a_newer_one(workspace):
    workspace.define(end("csv", path="in.csv", cursor="seen", lookback=5), MERGE)
    for rows in ("1,new,9\n", "1,new,9\nragged,1,2,3\n1,late,7\n"):
        workspace.write("in.csv", f"id,v,seen\n2,first,1\n3,first,2\n{rows}")
        workspace.run()
    assert workspace.duckdb("select v from t where id = 1") == [("new",)]


@pytest.mark.parametrize(
    ("old", "value", "new"),
    [
        ("int", "50", "decimal(9,2)"),
        ("decimal(9,1)", "0.5", "decimal(9,3)"),
        ("int", "5", "double"),
        ("int", "5", "text"),
        ("date", "'2024-01-02'", "timestamp"),
    ],
)
def test_a_column_that_changes_its_type_makes_no_old_row_new(workspace, old, value, new):
    start(workspace, f"v {old}, seen int", f"({value}, 5)")
    workspace.run()
    change(workspace, f"alter table events alter v type {new}")
    assert workspace.run().rows.read == 0


def test_a_new_column_or_a_first_masking_key_makes_no_old_row_new(workspace):
    start(workspace, "v text, seen int", "('a', 5)")
    workspace.run()
    change(workspace, "alter table events add column w text default 'x'")
    workspace.define(events(), masking=masks(v="hash"))
    assert [workspace.run().rows.read for _ in range(2)] == [0, 0]


def test_a_row_with_no_cursor_is_loaded_once_with_a_warning(workspace):
    start(workspace, "id int, seen int", "(1, null), (2, 5)")
    assert "1 new rows have no cursor value" in workspace.run().warnings[0]
    change(workspace, "insert into events values (3, null), (4, 6)")
    workspace.run()
    assert (workspace.run().warnings, workspace.values("id")) == ((), [1, 2, 3, 4])


def test_a_source_that_is_empty_for_one_run_repeats_nothing_after(workspace):
    start(workspace, "id int, seen int", "(1, 5)")
    for script in ("from events", "delete from events", "insert into events values (1, 5)"):
        change(workspace, script)
        workspace.run()
    assert workspace.values("id") == [1]


def test_a_dry_run_and_an_abort_move_nothing(workspace):
    start(workspace, "id int, seen int", "(1, 1), (-2, 2)", quality=quality("id", {"gt": 0}, "abort"), page_size=1)
    workspace.stopped()
    change(workspace, "update events set id = abs(id)")
    assert [workspace.run(dry_run=dry).rows.written for dry in (True, False, False)] == [2, 2, 0]


def test_a_full_refresh_starts_over(workspace):
    start(workspace, "id int, seen int", "(1, 5)")
    workspace.run()
    change(workspace, "insert into events values (2, 1)")
    workspace.run(full_refresh=True)
    assert (workspace.run().rows.read, workspace.values("id")) == (0, [2, 1])


@pytest.mark.parametrize("sink", [TABLE, "out.jsonl"], ids=["table", "file"])
def test_a_lost_home_repeats_and_relearns_nothing(workspace, sink):
    start(workspace, "id int, seen int", "(1, 5)", sink=sink)
    workspace.run()
    shutil.rmtree(workspace.folder / ".faucet")
    change(workspace, "alter table events add column w int; insert into events values (2, 5, 0)")
    report = workspace.run()
    assert (report.rows.written, [drift.field for drift in report.drift]) == (1, ["w"])


def test_a_database_that_is_restored_gets_the_rows_that_it_lost(workspace):
    start(workspace, "id int, seen int", "(1, 1)", sink=TABLE)
    workspace.run()
    backup = (workspace.folder / "out.duckdb").read_bytes()
    change(workspace, "insert into events values (2, 2)")
    workspace.run()
    (workspace.folder / "out.duckdb").write_bytes(backup)
    assert workspace.run().rows.written == 1
    (workspace.folder / "out.duckdb").unlink()
    assert workspace.run().rows.written == 2


@pytest.mark.parametrize("loss", ["restored", "deleted", "deleted with the home"])
def test_an_envelope_whose_row_is_read_again_is_not_replayed_too(workspace, loss):
    start(workspace, "id int, seen int", "(-1, 1), (1, 1)", sink=TABLE, quality=quality("id", {"gt": 0}))
    workspace.run()
    target = workspace.folder / "out.duckdb"
    backup = target.read_bytes()
    change(workspace, "insert into events values (-2, 2)")
    workspace.run()
    target.write_bytes(backup) if loss == "restored" else target.unlink()
    if loss == "deleted with the home":
        shutil.rmtree(workspace.folder / ".faucet")
    workspace.run()
    workspace.define(events(), TABLE)
    replay_dlq(workspace.pipeline())
    assert workspace.duckdb("select id from t order by id") == [(-2,), (-1,), (1,)]


def test_a_run_that_stops_on_another_target_leaves_this_ones_bookmark(workspace):
    start(workspace, "id int, seen int", "(1, 1)", sink=TABLE)
    workspace.run()
    change(workspace, "alter table events add column w int")
    workspace.define(events(), "other.jsonl", drift={"on_drift": "fail"})
    workspace.stopped()
    workspace.define(events(), TABLE)
    assert workspace.run().rows.read == 0


def test_another_table_does_not_inherit_the_bookmark_unless_a_query_hands_it_on(workspace):
    start(workspace, "id int, seen int", "(1, 5)")
    workspace.run()
    workspace.define(end("duckdb", path="in.duckdb", table="main.Events", cursor="seen"))
    workspace.run()
    change(workspace, "alter table events rename to log")
    renamed = end("duckdb", path="in.duckdb", table="log", cursor="seen")
    workspace.define(renamed)
    assert "made with the table 'main.Events'" in workspace.stopped().stop.message
    for source in (end("duckdb", path="in.duckdb", query="from log", cursor="seen"), renamed):
        workspace.define(source)
        assert workspace.run().rows.read == 0


def test_a_cursor_in_which_a_detector_finds_something_is_stored_nowhere(workspace):
    blocks = {"masking": masks({"detect": "email", "action": "redact"}), "quality": quality("id", {"gt": 0})}
    start(workspace, "id int, seen text", "(-1, 'ada@example.com'), (2, 'z')", **blocks)
    assert "a detector masks this cursor's values" in workspace.stopped().stop.message
    assert workspace.leaks("ada@example.com") == []


def test_checkpoints_grow_apart_as_the_edge_grows(workspace, monkeypatch):
    monkeypatch.setattr(cursor, "EDGE_ROWS_PER_NEW_ROW", 2)
    start(workspace, "id int, seen int", ", ".join(f"({n}, 5)" for n in range(16)), events(checkpoint_every=1))
    workspace.run()
    assert (committed_state(workspace.pipeline()).sequence, len(workspace.records())) == (5, 16)


def test_a_file_that_its_reader_takes_away_gets_only_new_rows(workspace):
    start(workspace, "id int, seen int", "(1, 1)")
    workspace.run()
    (workspace.folder / "out.jsonl").unlink()
    change(workspace, "insert into events values (2, 2)")
    workspace.run()
    assert workspace.values("id") == [2]


def test_state_holds_no_masked_value_and_an_envelope_has_its_cursor(workspace):
    start(
        workspace,
        "email text primary key, n int, seen date",
        "('zqsecret', -1, '2024-01-02')",
        masking=masks(email="redact"),
        quality=quality("n", {"gt": 0}),
        sink=TABLE,
    )
    workspace.run()
    assert (workspace.leaks("zqsecret"), workspace.envelopes()[0]["cursor"]) == ([], "2024-01-02")


@pytest.mark.parametrize(
    ("blocks", "problem"),
    [
        ({"source": events(), "masking": masks(seen="hash")}, "the cursor 'seen' is masked"),
        ({"source": events(), "sink": end("csv", path="o.csv", write_mode="replace")}, "would keep only the newest"),
        ({"source": end("csv", path="in.csv", lookback=1)}, "lookback goes with a cursor"),
        ({"source": end("csv", path="in.csv", checkpoint_every=1)}, "only an incremental source can resume"),
        ({"source": events(lookback="soon")}, "write a number, or a time span"),
    ],
)
def test_what_cannot_work_is_refused_at_load(workspace, blocks, problem):
    workspace.define(**blocks)
    with pytest.raises(ConfigError, match=problem):
        workspace.pipeline()


@pytest.mark.parametrize(
    ("script", "source", "problem"),
    [
        ("alter table events alter seen type text", events(), "was of type integer, and is string now"),
        ("from events", events() | {"config": events()["config"] | {"cursor": "id"}}, "made with the cursor 'seen'"),
        ("alter table events drop seen", events(), "the input has no column 'seen'"),
        ("insert into events values (2, 9)", events(lookback="1h"), "give a number with no unit"),
    ],
)
def test_a_bookmark_that_no_longer_applies_stops_the_run(workspace, script, source, problem):
    start(workspace, "id int, seen int", "(1, 5)")
    workspace.run()
    change(workspace, script)
    workspace.define(source)
    assert problem in workspace.stopped().stop.message


def test_too_many_rows_at_the_edge_are_refused_but_not_behind_it(workspace, monkeypatch):
    monkeypatch.setattr(cursor, "MAX_EDGE_ROWS", 2)
    start(workspace, "id int, seen int", "(1, 5), (2, 5), (3, 5)")
    assert "Use a finer cursor" in workspace.stopped().stop.message
    change(workspace, "insert into events values (4, 5), (5, 6)")
    workspace.define(events(checkpoint_every=1))
    assert workspace.run().rows.written == 5


def test_a_files_cursor_is_compared_by_its_type_and_not_its_text(workspace):
    workspace.define(end("csv", path="in.csv", cursor="Seen", run_column="run"))
    workspace.write("in.csv", "id,seen\n1,30.01.2024\n2,13.01.2024\nragged,1,2\n")
    workspace.run()
    workspace.write("in.csv", "id,seen\n3,02.02.2024\n1,30.01.2024\n2,13.01.2024\nragged,1,2\n4,30.01.2024\n")
    workspace.run()
    assert (workspace.values("id"), len(workspace.envelopes())) == ([1, 2, 3, 4], 1)


def test_a_files_cursor_that_is_not_all_of_one_type_is_refused(workspace):
    workspace.define(end("csv", path="in.csv", cursor="seen"))
    workspace.write("in.csv", "seen\n9\n10\nsoon\n")
    assert "Give it a contract type" in workspace.stopped().stop.message


ARRIVALS = st.lists(st.tuples(st.sampled_from("ab"), st.none() | st.integers(-2, 2)), max_size=5)


@settings(max_examples=25)
@given(st.booleans(), st.integers(0, 2), st.lists(st.tuples(ARRIVALS, st.none() | st.integers(1, 3)), max_size=3))
def test_whatever_the_limits_and_checkpoints_each_row_arrives_once(workspace, numbers, is_table, lookback, rounds):
    here, rows, high = Workspace(workspace.folder / str(next(numbers))), [("first", 0)], 0
    source = events(lookback=lookback, checkpoint_every=2) if is_table else end("jsonl", path="in.jsonl", cursor="seen")
    here.define(source | {"config": source["config"] | {"lookback": lookback}})
    for arrivals, limit in [*rounds, ([], None)]:
        rows += [(v, None if step is None else high + max(step, -lookback)) for v, step in arrivals]
        high = max(seen for _, seen in rows if seen is not None)
        if is_table:
            values = str(rows[::-1])[1:-1].replace("None", "null")
            change(here, f"create or replace table events as from (values {values}) t(v, seen)")
        else:
            here.write("in.jsonl", [{"v": v, "seen": seen} for v, seen in rows[::-1]])
        here.run(limit=limit)
    assert sorted(str(tuple(row.values())) for row in here.records()) == sorted(map(str, rows))


@pytest.fixture
def numbers():
    return count()
