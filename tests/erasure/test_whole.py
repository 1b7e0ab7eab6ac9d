"""One person, five stores, a kill and a hold."""

import signal
import subprocess
import sys

import pytest

from faucet_dagster import inspect_dlq, replay_dlq
from faucet_dagster.erasure.status import erasure_requests
from tests.erasure.project import ANN, statuses, unsettled
from tests.workspace import masks, quality

# The command itself, killed when the Parquet file's next version is about to take its place.
KILLED = """
import os, signal, sys
from faucet_dagster.cli import main
rename = os.replace
os.replace = lambda old, new: os.kill(os.getpid(), signal.SIGKILL) if str(new).endswith("parquet") else rename(old, new)
main()
"""
CUSTOMERS = "id,email,name\n41,bob@example.com,Bob\n42,Ann.Lee@example.com,Annika\n43,cy@example.com,Cy\n"
ORDERS = "id,customer_id,amount,note\n1,42,10,\n42,41,20,\n3,42,-5,for Annika\n4,43,-1,\n5,43,7,\n"


@pytest.mark.slow
def test_after_a_kill_and_a_reload_the_person_is_only_where_held_in_postgres_and_four_others(project, target_of):
    postgres, duckdb, iceberg, invoices = (target_of(each) for each in ("postgres", "duckdb", "iceberg", "sqlite"))
    project.write("customers.csv", CUSTOMERS)
    project.write("orders.csv", ORDERS)
    people = {"subject": {"customer_id": "id", "email": "email"}}
    datasets = {
        "crm": {"at": postgres.source_block(), **people},
        "orders": {"at": duckdb.source_block(), "subject": {"customer_id": "customer_id"}},
        "invoices": {"at": invoices.source_block(), "holds": [{"reason": "case 2031/7"}]},
    }
    project.declare(datasets, unique=["customer_id"], backups={"nightly": {"owner": "ops"}})
    tokens = masks({"field": "email", "action": "tokenize", "prefix": "tok_"})
    project.define("customers.csv", postgres.block("merge", key="id"), None, name="crm")
    project.define(postgres.source_block(), iceberg.block("replace"), None, name="lake", masking=masks(email="hash"))
    mailing = {"transforms": [{"select": ["email", "name"]}], "masking": tokens}
    project.define("customers.csv", "mailing.parquet", None, name="mailing", **mailing)
    project.define("orders.csv", duckdb.block("replace"), name="orders", quality=quality("amount", {"gt": 0}))
    project.define(duckdb.source_block(), invoices.block("replace"), None, name="invoices")
    names = ["crm", "lake", "mailing", "orders", "invoices"]
    for name in names:
        project.run(name)

    def found():
        return {
            "postgres": sorted(postgres.column("id")),
            "iceberg": sorted(iceberg.column("name")),
            "parquet": project.values("name", "mailing.parquet"),
            "duckdb": sorted(duckdb.column("id")),
            "dlq": sorted({each["payload"]["id"] for each in project.envelopes() if each["payload"]}),
            "held": sorted(invoices.column("id")),
        }

    request = project.approved()
    assert {name: (each.action, each.rows) for name, each in project.plan(request).items()} == {
        "suppression": ("suppress", None),
        "crm": ("delete", 1),
        "customers.csv": ("ask", None),
        "dlq.jsonl": ("redact", 1),
        "invoices": ("keep", 1),
        "lake/shop/t": ("delete", 1),
        "lake/shop/t:history": ("expire", 0),
        "mailing.parquet": ("delete", 1),
        "orders": ("delete", 1),
        "orders.csv": ("ask", None),
        "ledger:samples": ("delete", 0),
        "backup:nightly": ("ask", None),
    }
    killed = subprocess.run([sys.executable, "-c", KILLED, "erase", "run", request], capture_output=True, text=True)
    project.printed += [killed.stdout, killed.stderr]
    (halfway,) = erasure_requests(project.estate)
    assert (killed.returncode, halfway.state) == (-signal.SIGKILL, "in_progress")
    assert (found()["postgres"], found()["parquet"]) == ([41, 43], ["Bob", "Annika", "Cy"])

    asked = {"customers.csv": "unchecked", "orders.csv": "unchecked", "backup:nightly": "unchecked"}
    assert unsettled(project.carry_out(request)) == asked | {"lake/shop/t:history": "waiting"}
    assert unsettled(project.carry_out(request, purge=True)) == asked
    closed = project.acknowledge(request, *asked)
    assert (closed.state, statuses(closed)["invoices"]) == ("closed", "held")

    expected = {"postgres": [41, 43], "iceberg": ["Bob", "Cy"], "parquet": ["Bob", "Cy"], "duckdb": [5, 42]}
    expected |= {"dlq": [4], "held": [1, 5, 42]}
    assert (found(), inspect_dlq(project.pipeline("orders")).open) == (expected, 1)
    assert [project.run(name, full_refresh=True).rows.suppressed for name in names] == [1, 0, 1, 2, 0]
    assert replay_dlq(project.pipeline("orders")).written == 0
    assert (found(), project.verify(request).state) == (expected, "closed")
    assert project.leaks(ANN, "Ann.Lee", "Annika") == []
