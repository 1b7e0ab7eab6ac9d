"""`checkpoint_every` commits a long run in stretches, each of which balances."""

import pytest

from tests.workspace import end, quality


def start(workspace, database="in.duckdb", sink="out.jsonl", **blocks):
    workspace.duckdb("create table events as select i as id, i // 3 as seen from range(1, 8) t(i)", database)
    workspace.define(end("duckdb", path=database, table="events", cursor="seen", checkpoint_every=2), sink, **blocks)


def test_an_abort_keeps_what_was_committed_and_the_next_run_resumes(workspace):
    checks = [*quality("id", {"ne": 2})["checks"], *quality("id", {"lt": 6}, "abort")["checks"]]
    start(workspace, quality={"checks": checks})
    report = workspace.stopped()
    assert (report.rows.written, report.rows.quarantined, report.rolled_back) == (3, 1, 3)
    assert workspace.pipeline().store.state().last_success is None
    workspace.duckdb("update events set id = -id where id > 5", "in.duckdb")
    assert workspace.run().rows.read == 3
    assert (sorted(workspace.values("id")), len(workspace.envelopes())) == ([-7, -6, 1, 3, 4, 5], 1)


@pytest.mark.parametrize(("least", "status", "written"), [(7, "succeeded", 7), (8, "aborted", 0)])
def test_a_checkpoint_waits_while_a_gate_says_no(workspace, least, status, written):
    start(workspace, quality=quality("id", {"min_rows": least}, "abort"))
    assert (workspace.attempt().status, len(workspace.records())) == (status, written)


def test_a_check_spans_the_checkpoints_of_a_run(workspace):
    start(workspace, quality=quality("seen", "unique"))
    workspace.run()
    assert workspace.values("seen") == [0, 1, 2]


def test_source_and_target_may_share_a_database_file(workspace):
    start(workspace, "out.duckdb", end("duckdb", path="out.duckdb", table="t", write_mode="append"))
    assert workspace.run().rows.written == 7
    assert workspace.duckdb("select list(id order by id) from t") == [([1, 2, 3, 4, 5, 6, 7],)]


def test_a_full_refresh_is_one_commit(workspace):
    start(workspace)
    workspace.run()
    sizes = []
    workspace.run(full_refresh=True, on_progress=lambda _: sizes.append(len(workspace.records())))
    assert (set(sizes), len(workspace.records())) == ({7}, 7)


def test_a_file_in_no_order_resumes_from_its_last_checkpoint(workspace):
    source = end("csv", path="in.csv", cursor="at", checkpoint_every=2)
    workspace.define(source, quality=quality("n", {"gt": 0}, "abort"))
    workspace.write("in.csv", "id,at,n\n1,9,1\n2,3,1\n3,1,0\n4,3,1\n5,2,1\n")
    assert workspace.stopped().rows.written == 2
    workspace.write("in.csv", "id,at,n\n1,9,1\n2,3,1\n3,1,1\n4,3,1\n5,2,1\n")
    assert [workspace.run().rows.read for _ in range(2)] == [3, 0]
    assert workspace.values("id") == [1, 2, 3, 4, 5]
