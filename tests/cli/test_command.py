"""Results go to standard output and errors to standard error. Exit 0: done. 1: stopped. 2: a wrong call or config."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.workspace import COMMAND, masks, quality


def test_a_run_prints_one_json_object(workspace):
    workspace.write("in.csv", "n\n1\n-1\n")
    workspace.define(quality=quality("n", {"gt": 0}), sla={"min_rows_per_run": 5})
    done = workspace.command("run", "p.yaml", "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["status"], report["rows"]["written"]) == (0, "succeeded", 1)
    assert [(check["name"], check["failed"], check["passed"]) for check in report["checks"]] == [("n_gt", 1, False)]
    assert [(sla["kind"], sla["met"]) for sla in report["sla"]] == [("min_rows", False)]


def test_drift_stops_a_run_with_its_report_until_it_is_accepted(workspace):
    workspace.write("in.csv", "a\n1\n")
    workspace.define(drift={"on_drift": "fail"})
    workspace.run()
    workspace.write("in.csv", "a,b\n1,2\n")
    done = workspace.command("run", "p.yaml", "--json")
    assert (done.returncode, json.loads(done.stdout)["status"]) == (1, "aborted")
    assert done.stderr.startswith("aborted: p.yaml:")
    assert workspace.command("drift", "accept", "p.yaml").stdout == "accepted: 'b' was added\n"
    assert workspace.run().drift == ()


def test_validate_judges_every_file_with_no_secret_and_no_input(workspace):
    workspace.define(name="good", masking=masks(a="hash"))
    workspace.define(name="bad", qualty={})
    done = workspace.command("validate", "bad.yaml", "good.yaml", "gone.yaml", MASK_KEY="")
    assert (done.returncode, done.stdout) == (2, "good.yaml: valid\n")
    assert [line.split(":")[1] for line in done.stderr.splitlines()] == [" bad.yaml", " cannot read gone.yaml"]


def test_a_wrong_file_exits_with_2_and_no_traceback(workspace):
    workspace.define(masking=masks(a="hash"))
    done = workspace.command("run", "p.yaml", MASK_KEY="")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.endswith("pipeline.masking.key: the variable MASK_KEY is unset or empty. Give it a value.\n")


def test_a_name_from_the_data_cannot_drive_the_terminal(workspace):
    workspace.write("in.csv", "a\n1\n")
    workspace.define(drift={"on_drift": "fail"})
    workspace.run()
    workspace.write("in.csv", "a,\x1b[2Jb[/bold]\n1,2\n")
    done = workspace.command("run", "p.yaml")
    assert "\\x1b[2Jb[/bold]" in done.stderr
    assert "\x1b" not in done.stdout + done.stderr


def test_a_name_prints_in_a_locale_that_lacks_its_letters(workspace):
    workspace.write("in.csv", "größe\n1\n")
    workspace.define(quality=quality("größe", "not_null"), masking=masks(größe="redact"))
    done = workspace.command("run", "p.yaml", PYTHONIOENCODING="ascii")
    assert (done.returncode, "gr\\xf6\\xdfe" in done.stdout) == (0, True)


@pytest.mark.slow
def test_a_command_that_stops_with_no_result_prints_its_error_as_the_object(workspace):
    workspace.write("usage.csv", "tag,credits,rate\n,2,3\n")
    done = workspace.command("costs", "report", "usage.csv", "--bill", "5", "--json")
    assert done.returncode == 1
    assert json.loads(done.stdout)["error"].startswith("the usage comes to 6, which is above the bill of 5.")
    assert workspace.command("costs", "report", "usage.csv", "--bill", "5").stdout == ""


@pytest.mark.slow
@pytest.mark.skipif(not Path("/dev/full").exists(), reason="this system has no device that is always full")
def test_a_result_that_cannot_be_written_is_one_error(workspace):
    with Path("/dev/full").open("w") as full:
        call = [COMMAND, "query", "from range(100000)", "--json"]
        done = subprocess.run(call, cwd=workspace.folder, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (1, "error: cannot use a file: No space left on device\n")


def test_an_argument_in_another_encoding_is_a_wrong_call(workspace):
    done = workspace.command("query", "select 'caf\udce9'")
    assert (done.returncode, done.stdout) == (2, "")
    assert "argument 2 is not UTF-8" in done.stderr
