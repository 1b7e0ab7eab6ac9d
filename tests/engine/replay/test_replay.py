"""A replay judges by today's rules, masks nothing twice, writes nothing twice, and spares newer rows."""

import hmac
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from faucet_dagster import EnvelopeFilter, accept_drift, inspect_dlq, replay_dlq
from tests.connectors.samples import SAMPLES
from tests.workspace import KEY, end, masks, quality

APPEND = end("jsonl", path="out.jsonl", write_mode="append")
MERGE = end("duckdb", path="out.duckdb", table="t", write_mode="merge", key="id")
STRICT = quality("n", {"lt": 10})


def hashed(text):
    return hmac.digest(KEY.encode(), text.encode(), "sha256").hex()


def quarantine(workspace, content="id,v,n\n1,a,1\n2,b,50\n", source="in.csv", sink=APPEND, **blocks):
    workspace.write(source, content)
    workspace.define(source, sink, **{"quality": STRICT} | blocks)
    workspace.run()


def replay(workspace, source="in.csv", sink=APPEND, **blocks):
    workspace.define(source, sink, **blocks)
    return replay_dlq(workspace.pipeline())


def whys(lefts):
    return [(left.why, left.envelopes) for left in lefts]


def open_count(workspace):
    return inspect_dlq(workspace.pipeline()).open


@pytest.mark.parametrize(
    "dlq",
    ["dlq.jsonl", "dlq.csv", "dlq.json", "dlq.parquet", "dlq.jsonl.gz", end("duckdb", path="out.duckdb", table="bad")],
    ids=str,
)
def test_rows_that_pass_today_are_written_once_and_the_rest_stay_open(workspace, dlq):
    dlq = end("jsonl", path=dlq) if dlq == "dlq.jsonl.gz" else dlq
    quarantine(workspace, "id,v,n\n1,a,1\n2,b,50\n3,c,500\n", dlq=dlq, masking=masks(v="hash"))
    reports = [replay(workspace, dlq=dlq, masking=masks(v="hash"), quality=quality("n", {"lt": 100})) for _ in "12"]
    assert [(report.written, report.open) for report in reports] == [(1, 1), (0, 1)]
    assert whys(reports[1].failed_again) == [("fails the check n_lt", 1)]
    assert workspace.records() == [{"id": 1, "v": hashed("a"), "n": 1}, {"id": 2, "v": hashed("b"), "n": 50}]


def test_a_replay_adds_to_a_target_that_runs_replace_and_a_later_run_supersedes(workspace):
    quarantine(workspace, sink="out.jsonl")
    workspace.run()
    assert (len(workspace.envelopes()), open_count(workspace)) == (2, 1)
    assert inspect_dlq(workspace.pipeline()).closed == {"superseded": 1}
    assert replay(workspace, sink="out.jsonl").written == 1
    assert workspace.values("id") == [1, 2]


def test_a_dry_run_and_a_filter_leave_the_rest_alone(workspace):
    quarantine(workspace, "id,n\n1,50\n2,60\n")
    workspace.define(sink=APPEND)
    before = workspace.snapshot()
    assert (replay_dlq(workspace.pipeline(), dry_run=True).written, workspace.snapshot()) == (2, before)
    assert replay_dlq(workspace.pipeline(), EnvelopeFilter(ids=[workspace.envelopes()[1]["id"]])).open == 1
    assert workspace.values("id") == [2]


def test_what_was_replayed_is_known_after_the_home_is_lost(workspace):
    table = end("duckdb", path="out.duckdb", table="t", write_mode="append")
    quarantine(workspace, sink=table)
    for written in (1, 0):
        shutil.rmtree(workspace.folder / ".faucet")
        assert replay(workspace, sink=table).written == written


def test_every_type_comes_back_as_a_run_would_have_written_it(workspace):
    columns = {f"c{n}": pa.array([sample.value, None], sample.type) for n, sample in enumerate(SAMPLES)}
    storable = {name: values for name, values in columns.items() if "-2)" not in str(values.type)}  # Parquet lacks it
    pq.write_table(pa.table({"n": [50, 50], **storable}), workspace.given("in.parquet"))
    sink = end("parquet", path="out.parquet", write_mode="append")
    workspace.define("in.parquet", sink, quality=STRICT)
    workspace.run()
    assert replay(workspace, "in.parquet", sink).written == 2
    workspace.run()
    rows = workspace.records("out.parquet")
    assert rows[:2] == rows[2:]


def test_local_forms_are_not_read_a_second_time(workspace):
    quarantine(workspace, "day;price;n\n13.02.2024;1.234,50;1\n01.02.2024;1,25;50\n", sink="out.parquet")
    replay(workspace, sink="out.parquet")
    assert workspace.records("out.parquet")[1] == {"day": date(2024, 2, 1), "price": Decimal("1.25"), "n": 50}


def test_a_newer_masking_rule_is_applied_and_an_older_one_is_not_again(workspace):
    records = [{"n": 50, "pin": 42, "home": {"phone": "555", "zip": "01"}, "note": "a@b.org 1.2.3.4", "tags": ["x"]}]
    old = [{"field": "home.phone", "action": "hash"}, {"detect": "email", "action": "hash"}]
    quarantine(workspace, records, "in.jsonl", masking=masks(*old, tags="hash"))
    new = [{"field": "home.zip", "action": "redact"}, {"detect": "ipv4", "action": "redact"}]
    replay(workspace, "in.jsonl", masking=masks(*old, *new, tags="hash", pin="hash"))
    home, note = {"phone": hashed("555"), "zip": "***"}, f"{hashed('a@b.org')} ***"
    assert workspace.records() == [{"n": 50, "pin": hashed("42"), "home": home, "note": note, "tags": [hashed("x")]}]


EMAILS = masks({"detect": "email", "action": "hash"})


def test_a_newer_detector_is_not_passed_by_as_a_number(workspace):
    quarantine(workspace, "card,n\n5,1\n4111111111111111,50\n6,50\n")
    report = replay(workspace, masking=masks({"detect": "card", "action": "redact"}))
    assert (workspace.values("card"), report.open) == ([5, 6], 1)


def test_a_newer_detector_covers_what_was_computed_from_its_finding(workspace):
    spelt_out = [{"derive": {"w": "replace(v, '@', ' at ')"}}]
    quarantine(workspace, "v,n\nada@example.com,50\nplain,50\n", transforms=spelt_out)
    replay(workspace, transforms=spelt_out, masking=EMAILS)
    assert workspace.values("w") == ["***", "plain"]


def test_a_newer_detector_keeps_out_text_whose_origin_is_gone(workspace):
    spelt_out = [{"derive": {"w": "replace(v, '@', ' at ')"}}, {"drop": "v"}]
    quarantine(workspace, "v,n\nada@example.com,50\n", transforms=spelt_out)
    (left,) = replay(workspace, transforms=spelt_out, masking=EMAILS).not_replayable
    assert left.why == "it has text that is computed from 'v', and cannot be masked without that"


@pytest.mark.parametrize("masking", [masks(id="hash"), EMAILS], ids=["field", "detector"])
def test_a_merge_key_that_is_masked_since_is_compared_as_masked(workspace, masking):
    quarantine(workspace, "id,n\na@example.com,50\nb@example.com,50\n", sink=MERGE)
    quarantine(workspace, "id,n\na@example.com,1\n", sink=MERGE, masking=masking)
    replay(workspace, sink=MERGE, masking=masking)
    assert workspace.duckdb("from t order by n") == [(hashed("a@example.com"), 1), (hashed("b@example.com"), 50)]


def test_a_pattern_inside_json_masks_once(workspace):
    rules = masks({"field_pattern": "pin", "action": "hash"})
    quarantine(workspace, [{"n": 50, "j": {"pin": "7"}}, {"n": 1, "j": 5}], "in.jsonl", masking=rules)
    replay(workspace, "in.jsonl", masking=rules)
    assert workspace.values("j") == [5, {"pin": hashed("7")}]


def test_a_hash_may_become_a_redaction(workspace):
    quarantine(workspace, masking=masks(v="hash"))
    replay(workspace, masking=masks(v="redact"))
    assert workspace.values("v")[1] == "***"


UPPER = [{"derive": {"w": "upper(v)"}}]
RAW_CHECK = quality("v", {"eq": "a"}, before_masking=True)


@pytest.mark.parametrize(
    ("then", "now", "why"),
    [
        ({}, {"masking": masks(v="hash") | {"key": "another"}}, "it was masked under another key"),
        ({}, {"masking": masks(v="partial")}, "it was masked otherwise than today's rules ask"),
        ({}, {"masking": masks(id="redact")}, "it was masked otherwise than today's rules ask"),
        (
            {"masking": masks({"field": "v", "action": "partial", "keep_last": 8})},
            {"masking": masks(v="partial")},
            "it was masked otherwise",
        ),
        ({"quality": RAW_CHECK}, {"quality": RAW_CHECK}, "it failed v_eq, which needs the raw value"),
        ({}, {"quality": RAW_CHECK}, "the check v_eq, as it is now, needs the raw value"),
        ({}, {"transforms": [{"derive": {"w": "upper(v)"}}]}, "a transform needs the raw value"),
        (
            {"transforms": UPPER, "masking": EMAILS},
            {"transforms": UPPER, "masking": masks(*EMAILS["rules"], {"detect": "ssn", "action": "redact"})},
            "a newer rule for its computed text needs the raw value",
        ),
        ({"transforms": [{"derive": {"n": "n + 1"}}]}, {}, "it went through transforms that have been changed"),
    ],
)
def test_a_row_that_cannot_be_judged_stays_open_and_says_why(workspace, then, now, why):
    quarantine(workspace, **{"masking": masks(v="hash")} | then)
    report = replay(workspace, **{"masking": masks(v="hash")} | now)
    (left,) = report.not_replayable
    assert (left.why[: len(why)], left.ids, report.open) == (why, (workspace.envelopes()[0]["id"],), 1)
    assert len(workspace.records()) == 1


def test_a_raw_check_that_the_row_passed_is_not_asked_of_its_hash(workspace):
    raw = (
        quality("v", {"min_length": 1}, before_masking=True)["checks"]
        + quality("v", {"max_length": 1}, before_masking=True)["checks"]
    )
    quarantine(workspace, masking=masks(v="hash"), quality={"checks": raw + STRICT["checks"]})
    assert replay(workspace, masking=masks(v="hash"), quality={"checks": raw}).written == 1


def test_a_repeat_stays_out_and_a_broken_record_is_named(workspace):
    unique = quality("id", "unique")
    quarantine(workspace, "id,v\n1,a\n1,b\n2,c,ragged\n", quality=unique)
    assert sorted(whys(replay(workspace, quality=unique).not_replayable)) == [
        ("it failed id_unique, which cannot be judged without the rest of its run", 1),
        ("its record could not be parsed", 1),
    ]


def test_transforms_run_once_and_newer_ones_run_too(workspace):
    old = [{"derive": {"n": "n * 2"}}, {"rename": {"v": "w"}}]
    quarantine(workspace, "id,v,n\n1,a,1\n2,b,50\n3,c,60\n", transforms=old, masking=masks(v="hash"))
    new = [*old, {"filter": "id <> 3"}, {"derive": {"m": "n + 1"}}, {"drop": "id"}, {"rename": {"w": "x"}}]
    report = replay(workspace, transforms=new, masking=masks(v="hash"))
    assert (report.written, report.filtered, report.open) == (1, 1, 0)
    assert workspace.records()[1] == {"x": hashed("b"), "n": 100, "m": 101}


def test_a_row_that_a_transform_failed_on_goes_through_the_mended_one(workspace):
    content, rules = "id,v,n\n1,a,1\n2,b,none\n", masks(v="hash")
    quarantine(workspace, content, transforms=[{"derive": {"n": "cast(n as int)"}}], masking=rules)
    assert replay(workspace, transforms=[{"derive": {"n": "try_cast(n as int)"}}], masking=rules).written == 1
    assert workspace.records()[1] == {"id": 2, "v": hashed("b"), "n": None}


def test_a_column_that_the_envelope_left_out_is_not_written_as_null(workspace):
    failing = [{"derive": {"n": "cast(n as int)"}}, {"drop": "v"}]
    quarantine(workspace, "id,v,n\n1,a,1\n2,b,none\n", transforms=failing)
    assert whys(replay(workspace).not_replayable) == [("it lacks 'v', which nothing used at the time", 1)]


@pytest.mark.parametrize(
    ("second", "row"),
    [
        ("id,n,new\n2,2,x\n", {"id": 2, "n": 2, "new": "x"}),
        ("id,n\n2,2.5\n", {"id": 2, "n": Decimal("2.5")}),
        ("id,n\n2,007\n", {"id": 2, "n": "007"}),
        ("id\n2\n", {"id": 2}),
    ],
    ids=["added", "widened", "text", "dropped"],
)
def test_drifted_rows_wait_until_the_drift_is_accepted(workspace, second, row):
    blocks = {"drift": {"on_drift": "quarantine"}, "quality": {}}
    quarantine(workspace, "id,n\n1,1\n", **blocks)
    quarantine(workspace, second, **blocks)
    assert replay(workspace, **blocks).open == 1
    accept_drift(workspace.pipeline())
    assert replay(workspace, **blocks).open == 0
    assert workspace.records()[1:] == [row]


def test_the_drift_of_an_increment_can_still_be_accepted_after_a_clean_one(workspace):
    workspace.define(end("csv", path="in/*.csv", only_new_files=True))
    for number, value in enumerate(["1", "many", "3"]):
        workspace.write(f"in/{number}.csv", f"n\n{value}\n")
        workspace.run()
    assert [drift.field for drift in accept_drift(workspace.pipeline())] == ["n"]
    assert replay_dlq(workspace.pipeline()).written == 1


def test_a_sqlite_value_that_drifted_can_still_be_accepted_after_a_clean_increment(workspace):
    workspace.define(end("sqlite", path="in.db", table="e", cursor="seen"))
    scripts = ["create table e (n int, seen int); insert into e values (1, 1)", "insert into e values ('x', 2), (3, 3)"]
    for script in [*scripts, ""]:
        with closing(sqlite3.connect(workspace.given("in.db"))) as database:
            database.executescript(script)
        workspace.run()
    accept_drift(workspace.pipeline())
    assert replay_dlq(workspace.pipeline()).written == 1


@pytest.mark.parametrize(
    ("policy", "rows"),
    [
        ("warn", [(Decimal("2.55"), None), (3, "x")]),
        ("evolve", [(Decimal("2.55"), None), (3, "x")]),
        ("ignore", [(3, None)]),
        ("fail", []),
    ],
)
def test_todays_drift_policy_judges_what_a_later_run_no_longer_saw(workspace, policy, rows):
    for content in ("n\n1\n", "n,new\n2.55,\n3,x\nmany,\n", "n\n4\n"):
        quarantine(workspace, content, drift={"on_drift": "quarantine"})
    replay(workspace, drift={"on_drift": policy})
    assert [(row["n"], row.get("new")) for row in workspace.records()[2:]] == rows


@pytest.mark.parametrize(
    ("source", "content"), [("in.csv", "v;n\n1;1\n2,5;1\n"), ("in.jsonl", [{"v": 1, "n": 1}, {"v": 2.5, "n": 1}])]
)
@pytest.mark.parametrize("wider", ["number", "decimal"])
def test_a_contract_type_with_no_size_takes_it_from_the_envelopes(workspace, source, content, wider):
    def contract(version, type_):
        return {"version": version, "on_breach": "quarantine", "fields": [{"name": "v", "type": type_}]}

    quarantine(workspace, content, source, contract=contract(1, "integer"))
    replay(workspace, source, contract=contract(2, wider))
    assert workspace.values("v") == [1, Decimal("2.5")]


def test_a_value_that_missed_the_contracts_type_fits_the_next_version(workspace):
    def contract(version, type_):
        return {"version": version, "on_breach": "quarantine", "fields": [{"name": "at", "type": type_}]}

    quarantine(workspace, "at,n\n2024-01-02,1\n2024-01-02T03:00Z,1\n", contract=contract(1, "date"))
    assert whys(replay(workspace, contract=contract(1, "date")).failed_again) == [("'at' is not of type date", 1)]
    replay(workspace, contract=contract(2, "timestamptz"))
    assert datetime.fromisoformat(workspace.values("at")[1]) == datetime(2024, 1, 2, 3, tzinfo=UTC)


@pytest.mark.parametrize("masking", [{}, {"masking": masks(id="hash")}], ids=["clear", "hashed"])
def test_only_the_last_row_with_a_merge_key_is_replayed(workspace, masking):
    first = "id,v,n\n1,old,50\n1,good,1\n2,good,1\n2,new,50\n3,old,50\n4,old,50\n5,old,50\n5,new,50\n"
    quarantine(workspace, first, sink=MERGE, page_size=3, **masking)
    quarantine(workspace, "id,v,n\n3,good,1\n4,new,50\n", sink=MERGE, **masking)
    assert inspect_dlq(workspace.pipeline()).closed == {"superseded": 4}
    assert replay(workspace, sink=MERGE, **masking).written == 3
    name = hashed if masking else int
    expected = {"1": "good", "2": "new", "3": "good", "4": "new", "5": "new"}
    assert dict(workspace.duckdb("select id, v from t")) == {name(key): v for key, v in expected.items()}


def test_an_untransformed_row_is_superseded_under_its_keys_old_name(workspace):
    def transforms(cast):
        return [{"derive": {"n": f"{cast}(n as int)"}}, {"rename": {"k": "id"}}]

    quarantine(workspace, "k,n\n1,none\n2,none\n", sink=MERGE, transforms=transforms("cast"))
    quarantine(workspace, "k,n\n1,5\n", sink=MERGE, transforms=transforms("cast"))
    replay(workspace, sink=MERGE, transforms=transforms("try_cast"))
    assert workspace.duckdb("from t order by id") == [(1, 5), (2, None)]


def test_a_run_with_no_dlq_cannot_be_overwritten_by_what_it_could_not_supersede(workspace):
    quarantine(workspace, "id,n\n1,50\n", sink=MERGE)
    quarantine(workspace, "id,n\n1,1\n", sink=MERGE, dlq=None, quality={})
    assert (replay(workspace, sink=MERGE).open, workspace.duckdb("from t")) == (1, [(1, 1)])


def test_a_dry_replay_does_not_count_what_a_real_one_would_first_expire(workspace):
    quarantine(workspace)
    workspace.define(sink=APPEND, dlq=end("jsonl", path="dlq.jsonl") | {"retention_days": 0})
    before = workspace.snapshot()
    assert (replay_dlq(workspace.pipeline(), dry_run=True).written, workspace.snapshot()) == (0, before)


def test_an_envelope_from_before_the_merge_key_never_overwrites(workspace):
    quarantine(workspace, sink=end("duckdb", path="out.duckdb", table="t", write_mode="append"))
    (left,) = replay(workspace, sink=MERGE).not_replayable
    assert left.why == "it is older than this merge key, so it might overwrite a newer row"
