"""Whole runs, from a database into the same one."""

from decimal import Decimal

import pytest

from faucet_dagster.project.runs.running import inspect_dlq
from tests.connectors.tables.databases import execute
from tests.workspace import quality


def test_source_target_and_dlq_share_a_database(workspace, target):
    source, dlq = target.beside("events"), target.beside("bad")
    execute(
        target,
        "CREATE TABLE events (id INTEGER PRIMARY KEY, seen INTEGER, v VARCHAR(9))",
        "INSERT INTO events VALUES (1, 1, 'a'), (2, 1, NULL), (3, 2, 'no'), (4, 2, 'd')",
    )
    target.create_strict()
    blocks = source.source_block(cursor="seen", checkpoint_every=3), target.block("merge"), dlq.block()
    workspace.define(*blocks, quality=quality("v", {"ne": "no"}))
    assert (workspace.run().rows.quarantined, workspace.run().rows.read) == (2, 0)
    target.sql("INSERT INTO events VALUES (5, 2, 'e')")
    assert workspace.run().rows.written == 1
    assert (sorted(target.column("id")), sorted(dlq.column("reason"))) == ([1, 4, 5], ["quality", "sink"])
    assert (inspect_dlq(workspace.pipeline()).open, target.leftovers()) == (2, [])


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("warn", [(1, 1, "a", None), (2, Decimal("2.5"), None, "x"), (3, 3, None, None)]),
        ("evolve", [(1, 1, "a", None), (2, Decimal("2.5"), None, "x"), (3, 3, None, None)]),
        ("ignore", [(1, 1, "a", None), (3, 3, None, None)]),
        ("quarantine", [(1, 1, "a", None)]),
        ("fail", [(1, 1, "a", None)]),
    ],
)
def test_a_column_comes_goes_and_widens_under_each_policy(workspace, target, policy, expected):
    workspace.define("in.csv", target.block("merge", key="id"), drift={"on_drift": policy})
    workspace.write("in.csv", "id,n,gone\n1,1,a\n")
    workspace.run()
    workspace.write("in.csv", "id,n,new\n2,2.5,x\n3,3,\n")
    assert workspace.attempt().succeeded == (policy != "fail")
    rows = [(row["id"], Decimal(row["n"]), row["gone"], row.get("new")) for row in target.rows()]
    assert (sorted(rows), "new" in target.rows()[0]) == (expected, policy in ("warn", "evolve"))


@pytest.mark.slow
@pytest.mark.parametrize(("declared", "value"), [("CHAR(5)", "'ab'"), ("FLOAT(20)", "0.7")])
def test_a_row_that_ties_with_the_cursor_is_found_whatever_its_type(workspace, target, declared, value):
    execute(target, f"CREATE TABLE t (id INTEGER PRIMARY KEY, c {declared})", f"INSERT INTO t VALUES (1, {value})")
    workspace.define(target.source_block(cursor="c"))
    workspace.run()
    target.sql(f"INSERT INTO t VALUES (2, {value})")
    workspace.run()
    assert workspace.values("id") == [1, 2]
