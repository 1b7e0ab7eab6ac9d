"""The first promise, held over random pipelines, page sizes and failures. `reference/` holds the second."""

import csv
import io
import logging
from dataclasses import dataclass
from itertools import count

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import event, given, settings, strategies as st

from faucet_dagster.core.errors import ConfigError
from faucet_dagster.engine.delivery.quarantining import Quarantine
from faucet_dagster.engine.delivery.target import Target
from faucet_dagster.guardrails.masking.stage import Masking
from faucet_dagster.guardrails.quality.stage import Quality
from faucet_dagster.transforms.stage import Transforms
from tests.workspace import KEY, Workspace, end, masks

# No action keeps more than the last four characters, so the start of each must stand nowhere.
SECRETS = ("zqsecret", "73914628", "wxhidden", KEY)
ACTIONS = st.sampled_from(["redact", "hash", "tokenize", "partial"])
TRANSFORMS = [
    {"filter": "n <> 3"},
    {"filter": "cast(pin as bigint) > 0"},
    {"derive": {"loud": "upper(owner)"}},
    {"derive": {"both": "owner || '/' || pin"}},
    {"derive": {"as_day": "cast(owner as date)"}},
    {"derive": {"ratio": "cast(100 / (n - 2) as integer)"}},
    {"derive": {"told": "case when n = 4 then error(owner) else note end"}},
    {"derive": {"piece": "substr(note, 7, 8)"}},
    {"cast": {"pin": "integer"}},
    {"sql": "select *, owner as copy from page where n is distinct from 5"},
    {"flatten": {"separator": "_"}},
    {"keys_case": "upper"},
]
CHECKS = [
    {"field": "n", "rule": {"gte": 1}, "on_failure": "quarantine"},
    {"field": "n", "rule": {"lte": 8}, "on_failure": "abort"},
    {"field": "n", "rule": "not_null", "on_failure": "warn"},
    {"field": "owner", "rule": "unique", "on_failure": "quarantine", "before_masking": True},
    {"field": "pin", "rule": {"matches": "^[0-9]+$"}, "on_failure": "quarantine", "before_masking": True},
    {"rule": {"sql": "cast(owner as integer) > 0"}, "on_failure": "warn", "before_masking": True},
]
STEPS = [(Transforms, "apply"), (Masking, "mask"), (Quality, "judge"), (Target, "write"), (Quarantine, "prepare")]


@dataclass(frozen=True)
class Case:
    records: list
    source: str
    broken_line: bool
    blocks: dict


@st.composite
def cases(draw):
    source = draw(st.sampled_from(["csv", "jsonl", "parquet"]))
    records = [
        {
            "id": number,
            "n": draw(st.sampled_from([None, *range(10)])),
            "owner": draw(st.sampled_from([None, *(f"zqsecret {n} person" for n in range(4))])),
            "pin": draw(st.sampled_from([f"73914628{number:04}", "73914628 oops"])),
            "note": draw(st.sampled_from(["fine", f"write wxhidden.{number}@example.org soon"])),
        }
        | ({} if source == "csv" else {"home": {"city": "Oslo", "phone": f"zqsecret line {number}"}})
        for number in range(draw(st.integers(1, 8)))
    ]
    fields = ["owner", "pin", *([] if source == "csv" else ["home.phone"])]
    rules = [{"field": field, "action": draw(ACTIONS)} for field in fields]
    table = end("duckdb", path="out.duckdb", table="t", write_mode="merge", key="id")
    blocks = {
        "sink": draw(st.sampled_from(["out.jsonl", "out.jsonl", "out.parquet", "out.csv", table])),
        "dlq": draw(st.sampled_from(["dlq.jsonl", "dlq.parquet"])),
        "masking": masks(*rules, {"detect": "email", "action": draw(ACTIONS)}),
        "transforms": [TRANSFORMS[n] for n in sorted(draw(st.sets(st.integers(0, len(TRANSFORMS) - 1), max_size=3)))],
        "quality": {"checks": draw(st.lists(st.sampled_from(CHECKS), max_size=3, unique_by=id))},
        "drift": {"on_drift": draw(st.sampled_from(["warn", "evolve", "ignore", "quarantine", "fail"]))},
        "page_size": draw(st.sampled_from([1, 2, 3, 1000])),
    }
    if draw(st.booleans()):
        field = {"name": "n", "type": "integer", "required": True, "max": 6}
        blocks["contract"] = {"version": 1, "fields": [field], "on_breach": "quarantine"}
    return Case(records, source, source != "parquet" and draw(st.booleans()), blocks)


def write_input(workspace, case, records):
    name = f"in.{case.source}"
    if case.source == "parquet":
        pq.write_table(pa.Table.from_pylist(records), workspace.given(name))
    elif case.source == "jsonl":
        text = workspace.write(name, records).read_text()
        workspace.write(name, text + '{"owner": "zqsecret cut' * case.broken_line)
    else:
        text = io.StringIO()
        csv.writer(text).writerows([records[0], *(record.values() for record in records)])
        workspace.write(name, text.getvalue() + "99,1,zqsecret,73914628,a,b,c,d\n" * case.broken_line)
    return name


@pytest.fixture
def new_workspace(workspace):
    numbers = count()
    return lambda: Workspace(workspace.folder / str(next(numbers)))


def failing_once(step, call):
    """As a library would: with the data in its message."""
    patch, calls, original = pytest.MonkeyPatch(), count(), getattr(*step)

    def fail(*arguments):
        if next(calls) == call:
            raise pa.ArrowInvalid(f"could not convert {SECRETS}")
        return original(*arguments)

    patch.setattr(*step, fail)
    return patch


@settings(max_examples=80)
@given(cases(), st.none() | st.tuples(st.sampled_from(STEPS), st.integers(0, 2)), st.booleans())
def test_what_is_masked_is_stored_nowhere(workspace, new_workspace, capfd, caplog, case, failure, drifts):
    here, leaks = new_workspace(), []
    here.define(write_input(here, case, case.records), **case.blocks)
    caplog.set_level(logging.DEBUG)

    def search_in_mid_run(_):
        leaks.extend(here.leaks(*SECRETS))
        leaks.extend(Workspace(workspace.folder / "tmp").leaks(*SECRETS))

    for records in (case.records, [{"shifted": 1} | record | {"n": "many"} for record in case.records])[: 1 + drifts]:
        write_input(here, case, records)
        patch = failing_once(*failure) if failure else None
        try:
            event(here.attempt(on_progress=search_in_mid_run).status)
        except ConfigError as error:
            event("refused")
            here.printed.append(error.message)
        finally:
            patch and patch.undo()
    here.printed += [*capfd.readouterr(), caplog.text]
    assert leaks + here.leaks(*SECRETS) == []


def test_the_search_finds_a_secret_that_no_rule_masks(workspace):
    workspace.write("in.csv", "owner\nzqsecret person\n")
    workspace.define(sink="out.parquet")
    workspace.run()
    assert workspace.leaks(*SECRETS) == [("zqsecret", "out.parquet")]


def test_a_report_does_not_print_a_path_that_came_from_a_variable(workspace, monkeypatch):
    monkeypatch.setenv("TENANT", "quince")
    workspace.write("quince.csv", "id\n1\n")
    workspace.define(end("csv", path="${env:TENANT}.csv"), end("jsonl", path="out/${env:TENANT}.jsonl"))
    report = workspace.run()
    assert report.rows.written == 1
    assert "quince" not in repr(report) + str(report.to_dict())


@pytest.mark.parametrize(
    "blocks",
    [
        {"masking": masks(email="redact")},
        {"masking": masks({"field_pattern": "mail", "action": "redact"})},
        {"masking": masks({"detect": "email", "action": "redact"})},
        {"masking": masks(contact="redact"), "transforms": [{"rename": {"email": "contact"}}]},
    ],
)
def test_an_error_names_a_file_without_the_masked_value_in_its_folder(workspace, blocks):
    file = workspace.folder / "in" / "day=7" / "email=ann%40example.com" / "part-0.parquet"
    file.parent.mkdir(parents=True)
    file.write_text("PAR1 is all that was written")
    workspace.define(end("parquet", path="in"), **blocks)
    assert "day=7/email=…/part-0.parquet" in workspace.stopped().stop.message
    assert workspace.leaks("ann%40example.com") == []
