import pytest

from faucet_dagster.project.runs.running import accept_drift
from tests.guardrails.cases import declassified, drift, every_format, feed, hashed, load, nested_formats, refusal
from tests.workspace import KEY, end, masks

RULES = masks(mail="hash")
ROW = {"id": 1, "mail": "kim@example.org"}


@every_format
def test_a_field_that_never_shows_fails_the_run_and_names_no_column(workspace, source):
    feed(workspace, source, [{"id": 1, "Kimberly Larsen": "kim@example.org"}])
    workspace.define(source, masking=RULES)
    report = workspace.stopped()
    assert (report.status, "'mail'" in report.stop.message) == ("failed", True)
    assert workspace.leaks("Kimberly", "kim@example.org") == []


@nested_formats
def test_a_nested_field_that_never_shows_fails_the_run(workspace, source):
    feed(workspace, source, [{"who": {"mail": "kim@example.org"}}])
    workspace.define(source, masking=masks(**{"who.email": "hash"}))
    assert "'who.email'" in workspace.stopped().stop.message


@pytest.mark.parametrize("rows", ["7,Kimberly Larsen\n", "7,Kimberly Larsen\n8,Leonard Moen\n"])
def test_a_header_that_is_a_row_of_data_is_kept_nowhere(workspace, rows):
    load(workspace, [ROW], "in.csv", masking=RULES)
    workspace.write("in.csv", rows)
    workspace.attempt()
    assert workspace.leaks("Kimberly", "Leonard") == []


def test_one_file_of_a_glob_with_no_header_is_kept_nowhere(workspace):
    workspace.write("in/a.csv", "id,mail\n1,kim@example.org\n")
    workspace.write("in/b.csv", "2,lee@example.org\n3,max@example.org\n")
    workspace.define("in/*.csv", masking=RULES)
    workspace.stopped()
    assert workspace.leaks("lee@example.org", "max@example.org") == []


def test_a_field_may_first_show_on_the_last_page(workspace):
    load(workspace, [{"id": 0}, {"id": 0}, ROW], masking=RULES, page_size=1)
    assert workspace.values("mail") == [None, None, hashed("kim@example.org")]


@pytest.mark.parametrize(("source", "content"), [("in.csv", ""), ("in.csv", "id,mail\n"), ("in.jsonl", "")])
def test_an_empty_input_passes_and_teaches_nothing_wrong(workspace, source, content):
    workspace.write(source, content)
    workspace.define(source, masking=RULES, drift={"on_drift": "fail"})
    assert workspace.run().rows.read == 0
    feed(workspace, source, [ROW])
    assert workspace.run().rows.written == 1


@pytest.mark.parametrize(
    ("field", "first", "sparse", "unknown"),
    [
        ("mail", ROW, {"id": 2}, {"id": 2, "box": "lee-secret"}),
        ("who.mail", {"who": ROW}, {"who": {"id": 2}}, {"who": {"id": 2, "box": "lee-secret"}}),
    ],
)
def test_a_key_left_out_passes_unless_an_unknown_one_has_come(workspace, field, first, sparse, unknown):
    load(workspace, [first], masking=masks(**{field: "hash"}))
    workspace.write("in.jsonl", [sparse])
    assert workspace.run().rows.written == 1
    workspace.write("in.jsonl", [unknown])
    assert f"'{field}'" in workspace.stopped().stop.message
    assert workspace.leaks("lee-secret") == []


@pytest.mark.parametrize("policy", ["warn", "evolve", "quarantine"])
def test_a_masked_column_that_is_renamed_upstream_stops_the_run(workspace, policy):
    load(workspace, [ROW], "in.csv", masking=RULES, drift={"on_drift": policy})
    feed(workspace, "in.csv", [{"id": 2, "box": "lee-secret"}])
    workspace.stopped()
    assert workspace.leaks("lee-secret") == []


@pytest.mark.parametrize(
    "new",
    [
        {"phoneNumber": "lee-secret"},
        {"Last Name": "lee-secret"},
        {"date_of_birth": "lee-secret"},
        {"remark": "lee-secret@example.org"},
        {"remark": "lee-secret 078-05-1120"},
        {"remark": 4242424242424242},
        {"extra": {"passport": "lee-secret"}},
        {"extra": [{"text": "lee-secret@example.org"}]},
    ],
)
def test_a_new_column_that_looks_personal_aborts(workspace, new):
    load(workspace, [ROW], masking=RULES, page_size=1)
    workspace.write("in.jsonl", [ROW, ROW | new])
    report = workspace.stopped()
    assert (report.status, next(iter(new)) in report.stop.message) == ("aborted", True)
    assert (workspace.values("id"), workspace.leaks("lee-secret", "4242424242424242")) == ([1], [])


def test_new_columns_that_do_not_look_personal_land(workspace):
    load(workspace, [ROW], "in.csv", masking=RULES)
    new = {"product_name": "Tea", "email_verified": True, "shipped": "2024-05-01", "zip_code": "01234", "hotel": "x"}
    feed(workspace, "in.csv", [ROW | new])
    assert len(workspace.run().drift) == 5


@every_format
@pytest.mark.parametrize("policy", ["evolve", "quarantine", "fail"])
def test_no_policy_but_ignore_lets_it_pass_and_nor_does_accepting(workspace, source, policy):
    load(workspace, [ROW], source, masking=RULES, drift={"on_drift": policy})
    feed(workspace, source, [ROW | {"remark": None}, ROW | {"remark": "lee@example.org"}])
    assert workspace.stopped().status == "aborted"
    accept_drift(workspace.pipeline())
    assert "looks personal" in workspace.stopped().stop.message
    assert workspace.leaks("lee@example.org") == []


def test_a_new_column_is_watched_until_it_has_had_values(workspace):
    load(workspace, [ROW], "in.csv", masking=RULES, drift={"on_drift": "evolve"})
    feed(workspace, "in.csv", [ROW | {"remark": None}])
    workspace.run()
    feed(workspace, "in.csv", [ROW | {"remark": "lee@example.org"}])
    assert workspace.stopped().status == "aborted"


@pytest.mark.parametrize(
    ("blocks", "landed"),
    [
        ({"masking": RULES, "drift": {"on_drift": "ignore"}}, None),
        ({"masking": RULES, "transforms": [{"select": ["id", "mail"]}]}, None),
        ({"masking": masks(mail="hash", ssn="redact")}, "***"),
        ({"masking": masks({"field_pattern": "^ss", "action": "redact"}, mail="hash")}, "***"),
        ({"masking": masks({"detect": "ssn", "action": "redact"}, mail="hash")}, "***"),
        ({"masking": declassified(RULES, "ssn")}, "078-05-1120"),
        ({}, "078-05-1120"),
    ],
)
def test_what_clears_a_new_personal_column(workspace, blocks, landed):
    load(workspace, [ROW], "in.csv", masking=RULES)
    load(workspace, [ROW | {"ssn": "078-05-1120"}], "in.csv", **blocks)
    assert workspace.values("ssn") == [landed]


def test_a_new_column_is_screened_also_where_only_a_transform_reads_it(workspace):
    load(workspace, [ROW], "in.csv", masking=RULES)
    feed(workspace, "in.csv", [ROW | {"ssn": "078-05-1120"}])
    workspace.define(masking=RULES, transforms=[{"sql": "select id, mail, trim(ssn) as code from page"}])
    assert workspace.stopped().status == "aborted"
    assert workspace.leaks("078-05-1120") == []
    transforms = [{"sql": "select id, mail, trim(ssn) as code from page where ssn is not null"}]
    load(
        workspace,
        [ROW | {"ssn": "078-05-1120"}],
        "in.csv",
        masking=masks(mail="hash", code="redact"),
        transforms=transforms,
    )


def test_a_new_key_does_not_get_out_inside_a_computed_value(workspace):
    load(workspace, [ROW | {"more": {"n": 1}}], masking=RULES, transforms=[{"derive": {"more": "to_json(more)"}}])
    workspace.write("in.jsonl", [ROW | {"more": {"n": 1, "passport": "lee-secret"}}])
    assert "'more.passport'" in workspace.stopped().stop.message
    assert workspace.leaks("lee-secret") == []


@pytest.mark.parametrize(
    "sink",
    [
        end("jsonl", path="out.jsonl", write_mode="append"),
        end("duckdb", path="out.duckdb", table="t", write_mode="merge", key="id"),
    ],
)
def test_another_key_is_refused_for_a_target_that_keeps_rows_until_a_full_refresh(workspace, monkeypatch, sink):
    first = load(workspace, [ROW], sink=sink, masking=RULES)
    monkeypatch.setenv("MASK_KEY", "another-key")
    assert "--full-refresh" in workspace.stopped().stop.message
    assert workspace.run(full_refresh=True).key_fingerprint != first.key_fingerprint
    workspace.run()
    assert workspace.leaks(KEY, "another-key", hashed("kim@example.org")) == []


def test_another_key_is_fine_for_a_target_that_is_replaced(workspace, monkeypatch):
    load(workspace, [ROW], masking=RULES)
    monkeypatch.setenv("MASK_KEY", "another-key")
    assert drift(workspace.run()) == []


@pytest.mark.parametrize("action", ["redact", "partial"])
def test_a_merge_key_may_not_be_blurred(workspace, action):
    sink = end("duckdb", path="out.duckdb", table="t", write_mode="merge", key="who")
    transforms = [{"rename": {"mail": "who"}}]
    assert "hash or tokenize" in refusal(workspace, sink=sink, masking=masks(mail=action), transforms=transforms)


def test_a_detector_may_not_blur_a_merge_key(workspace):
    feed(workspace, "in.csv", [ROW])
    sink = end("duckdb", path="out.duckdb", table="t", write_mode="merge", key="mail")
    workspace.define(sink=sink, masking=masks({"detect": "email", "action": "redact"}))
    assert "merge key" in workspace.stopped().stop.message


def test_a_masked_key_that_is_renamed_inside_a_misfit_is_not_quarantined_raw(workspace):
    workspace.write("in.jsonl", [{"user": {"name": "Ann Ash", "age": 3}}])
    workspace.define("in.jsonl", masking=masks({"field": "user.name", "action": "redact"}))
    workspace.run()
    users = [{"name": "Bo Birch", "age": 4}, [{"called": "Cy Cedar"}], {"age": "old"}, [{"name": "Di Dale", "x": 1}]]
    workspace.write("in.jsonl", [{"user": user} for user in users])
    workspace.run()
    payloads = [each["payload"]["user"] for each in workspace.envelopes()]
    assert payloads == ["***", {"age": "old"}, [{"name": "***", "x": 1}]]
    assert workspace.leaks("Cedar", "Dale") == []
