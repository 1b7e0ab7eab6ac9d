"""Drift that sent rows to the DLQ can be accepted after later increments, which never saw those rows."""

from decimal import Decimal

from faucet_dagster.project.runs.running import accept_drift, replay_dlq
from tests.workspace import end


def load_files(workspace, *texts):
    workspace.define(end("csv", path="in/*.csv", only_new_files=True), drift={"on_drift": "quarantine"})
    for number, text in enumerate(texts):
        workspace.write(f"in/{number}.csv", text)
        workspace.run()


def accepted(workspace):
    return sorted((each.kind, each.field) for each in accept_drift(workspace.pipeline()))


def test_a_new_column_and_a_widening_outlast_a_run_with_other_drift(workspace):
    load_files(workspace, "id,v\n1,1\n", "id,v,n\n2,1.25,\n3,1,y\n", "id,v,z\n4,1.5,z\n")
    assert accepted(workspace) == [("added", "n"), ("added", "z"), ("type_changed", "v")]
    assert replay_dlq(workspace.pipeline()).written == 3
    assert workspace.values("v") == [1, Decimal("1.25"), 1, Decimal("1.5")]
    assert workspace.values("n") == [None, None, "y", None]


def test_a_stray_text_is_not_accepted_with_the_drift_of_a_later_run(workspace):
    load_files(workspace, "id,v\n1,1\n", "id,v\n2,x\n", "id,v,z\n3,1,z\n")
    assert accepted(workspace) == [("added", "z")]


def test_a_run_with_no_new_row_forgets_no_drift(workspace):
    workspace.define(end("csv", path="in.csv", cursor="id"), drift={"on_drift": "quarantine"})
    for text in ("id,v\n1,1\n", *["id,v,n\n1,1,\n2,x,y\n"] * 2):
        workspace.write("in.csv", text)
        workspace.run()
    assert accepted(workspace) == [("added", "n"), ("type_changed", "v")]
    assert replay_dlq(workspace.pipeline()).written == 1
