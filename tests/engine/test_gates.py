"""What a run says when a gate stops it."""

import pytest

from tests.guardrails.cases import check, checks, contract, load


@pytest.mark.parametrize(
    ("blocks", "message"),
    [
        (
            {"quality": checks(check("n", "not_null"), check("n", {"gt": 0}, "abort", threshold=0.9))},
            "pipeline.quality.checks[1]: the check n_gt failed on 1 of 2 rows (first at index 1), more than its "
            "threshold of 0.9 allows.",
        ),
        ({"contract": contract({"name": "n", "min": 1}, on_breach="abort")}, "pipeline.contract.fields[0]: the check"),
        (
            {"contract": contract({"name": "n"}, on_breach="abort", allow_extra_fields=False)},
            "pipeline.contract.allow_extra_fields: the check",
        ),
    ],
)
def test_an_abort_points_at_its_check(workspace, blocks, message):
    workspace.write("in.csv", "id,n\n1,1\n2,0\n")
    workspace.define(**blocks)
    assert message in workspace.stopped().stop.message


def test_a_run_that_drift_leaves_with_no_row_says_how_to_accept_it(workspace):
    load(workspace, [{"id": 1, "n": 1}], "in.csv", drift={"on_drift": "quarantine"})
    workspace.write("in.csv", "id\n1\n")
    assert workspace.stopped().stop.message.endswith("take the change with: faucet-dagster drift accept FILE")
