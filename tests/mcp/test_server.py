import asyncio
import os

import pytest
from mcp import Client, StdioServerParameters

from faucet_dagster import FaucetError
from faucet_dagster.mcp.read_only import ReadOnlyEstate
from faucet_dagster.mcp.server import mcp_server
from tests.impact.lineage import Lineage
from tests.workspace import COMMAND, end, masks, quality

BILLING = "create view mart.billing as select sum(amount) as total from main.visits"


@pytest.fixture
def clinic(workspace):
    workspace.write("in.csv", "email,age,amount\nada@example.com,30,-5\nbo@example.com,31,5\n")
    sink = end("sqlite", path="raw.db", table="visits", write_mode="replace")
    workspace.write("faucet.yaml", "datasets: {main.visits: {owner: care, columns: {email: [pii.email]}}}")
    workspace.define(sink=sink, masking=masks(email="hash"), quality=quality("amount", {"gte": 0}, "warn"))
    workspace.run()
    lineage = Lineage(workspace)
    lineage.sql(BILLING + "; create view mart.ages as select avg(age) as n from main.visits")
    lineage.decisions("visits.amount", certificate=workspace.folder / "proof.json")
    return workspace


def asking(server, *questions):
    async def ask():
        async with Client(server) as client:
            return (await client.list_tools()).tools, [await client.call_tool(*each) for each in questions]

    return asyncio.run(ask())


def records(workspace):
    return {path: content for path, content in workspace.snapshot().items() if path.parent.name != "cache"}


def test_every_tool_answers_and_none_changes_a_record(clinic):
    before, server = records(clinic), mcp_server(clinic.folder)
    (listed,) = asking(server, ("list_certificates", {}))[1]
    questions = {
        "list_datasets": {"search": "total"},
        "describe_dataset": {"dataset": "visits"},
        "dataset_sql": {"dataset": "mart.billing"},
        "trace_column": {"column": "mart.billing.total", "upstream": True},
        "impact": {"column": "visits.amount"},
        "quality": {"dataset": "visits"},
        "list_cases": {},
        "list_certificates": {},
        "get_certificate": {"hash": listed.structured_content["certificates"][0]["hash"]},
    }
    tools, results = asking(server, *questions.items())
    said = {name: result.structured_content for name, result in zip(questions, results, strict=True)}

    assert {tool.name: tool.annotations.read_only_hint for tool in tools} == dict.fromkeys(questions, True)
    assert [each["dataset"] for each in said["list_datasets"]["datasets"]] == ["mart.billing"]
    assert said["describe_dataset"]["owner"] == "care"
    assert said["describe_dataset"]["columns"][0] == {"name": "email", "type": "string", "tags": ["pii.email"]}
    assert said["dataset_sql"]["jobs"][0]["sql"] == BILLING
    assert said["trace_column"]["edges"][0]["source"] == "raw.main.visits.amount"
    assert [each["decision"] for each in said["impact"]["decisions"]] == ["BLOCK", "ALLOW"]
    assert said["impact"]["undecided_for_unknown_inputs"] == []
    assert said["quality"]["checks"][0]["days"][0]["score"] == 0.5
    assert said["list_cases"]["cases"][0]["columns"] == ["amount"]
    assert said["get_certificate"]["valid"] is True
    assert "ada@example.com" not in repr(said)
    assert records(clinic) == before


def test_a_wrong_question_gets_its_cure_and_there_is_no_tool_that_decides(clinic):
    typo, approval = asking(mcp_server(clinic.folder), ("impact", {"column": "visits.amuont"}), ("approve", {}))[1]
    assert (typo.is_error, approval.is_error) == (True, True)
    assert "Did you mean 'amount'" in typo.content[0].text


@pytest.mark.parametrize("write", [lambda it: it.record([]), lambda it: it.flush(), lambda it: it.maintain()])
def test_its_ledger_refuses_to_be_written(workspace, write):
    with pytest.raises(FaucetError, match="only reads"):
        write(ReadOnlyEstate.around(workspace.folder).ledger)


@pytest.mark.slow
def test_the_command_serves_over_standard_streams(clinic):
    command = StdioServerParameters(
        command=str(COMMAND), args=["mcp", "--project", str(clinic.folder)], env=dict(os.environ)
    )
    (found,) = asking(command, ("list_datasets", {"search": "mart"}))[1]
    assert found.structured_content["total"] == 2
