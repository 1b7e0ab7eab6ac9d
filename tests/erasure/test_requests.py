"""Who may open, approve and acknowledge, and what is kept of it."""

from datetime import datetime, timedelta
from uuid import UUID

import pytest

from faucet_dagster.core.errors import ConfigError, RunError
from faucet_dagster.erasure import execution
from faucet_dagster.erasure.execution import plan_erasure
from faucet_dagster.erasure.identifier_lines import identifiers_in, lines_in
from faucet_dagster.erasure.requests import acknowledge_erasure, approve_erasure, open_erasure
from faucet_dagster.erasure.status import erasure_requests
from tests.erasure.project import ANN, ERASURE_KEY, SUBJECT, detail, statuses, unsettled
from tests.workspace import end, masks

ROWS = [{"id": 41, "email": "bob@example.com"}, {"id": 42, "email": ANN}]
PEOPLE = {"at": end("jsonl", path="out.jsonl"), **SUBJECT}


@pytest.fixture(autouse=True)
def people(project):
    project.write("out.jsonl", ROWS)
    project.declare({"people": PEOPLE})


@pytest.fixture
def on_day(monkeypatch):
    """Moves the clock of plans, runs and verifications that many days ahead."""

    def move(days):
        class Later(datetime):
            @classmethod
            def now(cls, tz=None):
                return datetime.now(tz) + timedelta(days)

        monkeypatch.setattr(execution, "datetime", Later)

    return move


def refused(project, request, message):
    with pytest.raises(RunError, match=message):
        project.carry_out(request)
    assert project.values("id") == [41, 42]


def test_the_commands_take_a_request_from_stdin_to_its_proof(project):
    opening = ("erase", "open", "--from", "-", "--ground", "art. 17", "--verified-by", "sam", "--by", "clerk")
    request = project.cli(*opening, "--json", stdin=f"email={ANN}\n")[1]["request_id"]
    assert "people" in project.cli("erase", "plan", request)[1]
    plan = project.cli("erase", "plan", request, "--json")[1]["plan_id"]
    project.cli("erase", "approve", request, "--plan", plan, "--reason", "checked", "--by", "dpo")
    assert project.cli("erase", "run", request)[0] == 0
    (proof,) = project.cli("erase", "status", "--json")[1]["requests"]
    assert (proof["state"], proof["approved_by"], proof["verified_by"]) == ("closed", "dpo", "sam")
    assert proof["places"][1] == {"place": "people", "status": "verified", "rows": 0, "erased": 1, "detail": ""}
    assert (project.values("id"), project.leaks(ANN, "ann.lee", ERASURE_KEY)) == ([41], [])
    project.write("out.jsonl", ROWS)
    assert project.cli("erase", "verify", request)[0] == 1


def test_a_restored_backup_is_erased_again_under_the_same_approval(project):
    request = project.erase().request_id
    project.write("out.jsonl", [*ROWS, {"id": "42"}])
    assert unsettled(project.verify(request)) == {"people": "remains"}
    assert plan_erasure(project.estate, request).approved
    assert (project.carry_out(request).state, project.values("id")) == ("closed", [41])


def test_nothing_goes_without_an_approval_or_after_a_rejection(project):
    request = project.open()
    refused(project, request, "before an approver agrees")
    project.plan(request)
    refused(project, request, "before an approver agrees")
    project.approve(request)
    assert project.approve(request, approve=False).state == "rejected"
    refused(project, request, "dpo has rejected")
    with pytest.raises(RunError, match="nothing was erased yet"):
        project.verify(request)


@pytest.mark.parametrize(("by", "message"), [(" Clerk", "asked for this"), ("eve", "is not an approver")])
def test_neither_the_opener_nor_a_stranger_can_approve(project, by, message):
    with pytest.raises(RunError, match=message):
        project.approve(project.open(), by=by)


def test_an_approval_is_for_one_plan_of_one_request(project):
    request, other = project.open(), project.open()
    with pytest.raises(RunError, match="no plan to decide on"):
        approve_erasure(project.estate, request, plan_id="x", reason="ok", by="dpo")
    first = project.approve(request).plan_id
    project.plan(other)
    refused(project, other, "before an approver agrees")
    project.write("out.jsonl", [*ROWS, ROWS[1]])
    assert not plan_erasure(project.estate, request).approved
    with pytest.raises(RunError, match="not the request's last plan"):
        approve_erasure(project.estate, request, plan_id=first, reason="ok", by="dpo")


@pytest.mark.parametrize(
    ("change", "top", "message"),
    [
        ({"holds": [{"reason": "a case"}]}, {}, "changed since the plan was approved, at people"),
        ({"on_erase": "redact"}, {}, "changed since the plan was approved"),
        ({"subject": {"email": "email", "customer_id": "other"}}, {}, "changed since the plan was approved"),
        ({}, {"approvers": ["clerk"]}, "before an approver agrees"),
    ],
)
def test_an_approval_ends_when_the_project_changes(project, change, top, message):
    request = project.approved()
    project.declare({"people": PEOPLE | change}, top=top)
    refused(project, request, message)


def test_a_hold_keeps_rows_until_it_ends_and_the_request_then_opens_again(project):
    project.declare({"people": PEOPLE | {"holds": [{"reason": "case 7", "until": "2200-01-01"}]}})
    done = project.erase()
    assert (done.state, detail(done, "people"), project.values("id")) == (
        "closed",
        "case 7 (until 2200-01-01)",
        [41, 42],
    )
    project.declare({"people": PEOPLE | {"holds": [{"reason": "case 7", "until": "2001-01-01"}]}})
    assert project.verify(done.request_id).state == "in_progress"
    project.approve(done.request_id)
    assert (project.carry_out(done.request_id).state, project.values("id")) == ("closed", [41])


def test_a_hold_under_a_mistyped_name_stops_the_request(project):
    project.declare({"people": PEOPLE, "poeple": {"holds": [{"reason": "case 7"}]}})
    with pytest.raises(ConfigError, match="so nothing is kept"):
        project.open()


def test_a_duty_keeps_the_young_and_the_undated_rows(project):
    project.write("out.jsonl", [ROWS[1] | {"on": day} for day in ("2001-01-01", "2200-01-01", None, "01/02/2001")])
    project.declare({"people": PEOPLE | {"retention": {"column": "on", "keep_for": "10d", "reason": "tax law"}}})
    request = project.approved(customer_id=42)
    assert project.plan(request)["people"].rows == 1
    done = project.carry_out(request)
    assert (statuses(done)["people"], detail(done, "people")) == ("held", "kept for 10 days by on: tax law (rows: 3)")
    assert project.values("on") == ["2200-01-01", None, "01/02/2001"]


def test_only_an_owner_or_an_approver_answers_and_only_for_what_cannot_be_read(project):
    gone = {"at": end("csv", path="gone.csv"), "owner": "crm", **SUBJECT}
    project.declare({"people": PEOPLE, "gone": gone}, exports={"partner": {"owner": "sales"}})
    request = project.erase().request_id
    with pytest.raises(RunError, match="Ask its owner, sales, or an approver"):
        project.acknowledge(request, "export:partner", by="crm")
    with pytest.raises(RunError, match="checked by reading"):
        project.acknowledge(request, "people")
    with pytest.raises(ConfigError, match="names the person"):
        acknowledge_erasure(project.estate, request, ["gone"], reason=f"removed {ANN}.", by="crm")
    project.acknowledge(request, "export:partner", by="sales")
    assert unsettled(project.acknowledge(request, "gone", by="crm")) == {"aliases:1": "unchecked"}
    project.write("gone.csv", "id\n42\n")
    assert unsettled(project.acknowledge(request, "aliases:1")) == {"gone": "remains"}


def test_a_backup_keeps_the_request_open_until_it_has_expired(project, on_day):
    project.declare({"people": PEOPLE}, backups={"nightly": {"owner": "ops", "expires_after": "5w"}})
    done = project.erase()
    assert unsettled(done) == {"backup:nightly": "waiting"}
    on_day(35)
    assert statuses(project.verify(done.request_id))["backup:nightly"] == "expired"


@pytest.mark.parametrize(
    ("identifiers", "ground", "message"),
    [
        ({}, "art. 17", "at least one identifier"),
        ({"email": " "}, "art. 17", "empty, redacted or a placeholder"),
        ({"email": "***"}, "art. 17", "empty, redacted or a placeholder"),
        ({"email": f"{ANN}\u200b"}, "art. 17", "no line of text"),
        ({ANN: "x"}, "art. 17", "Use one of: customer_id, email"),
        ({"email": ANN}, " ", "needs its ground"),
        ({"customer_id": 42}, f"asked by <{ANN.upper()}>", "names the person"),
    ],
)
def test_a_wrong_request_is_refused_and_not_repeated(project, identifiers, ground, message):
    with pytest.raises(ConfigError, match=message) as error:
        open_erasure(project.estate, identifiers, ground=ground, verified_by="sam")
    assert ("ann.lee" in error.value.message.lower(), erasure_requests(project.estate)) == (False, [])


def test_the_key_is_its_own_and_never_changes(project, monkeypatch):
    request = project.approved()
    project.define("out.jsonl", "copy.jsonl", None, masking=masks(email="hash"))
    monkeypatch.setenv("MASK_KEY", ERASURE_KEY)
    with pytest.raises(ConfigError, match="also a masking key"):
        project.open()
    monkeypatch.setenv("ERASURE_KEY", "a-third-key")
    for step in (project.open, lambda: project.carry_out(request)):
        with pytest.raises(ConfigError, match="listed under another key"):
            step()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_of_identifiers_is_read_as_people_save_it(project, encoding):
    path = project.write("who.txt", '# ticket 7\r\n\r\n Email = "åse@example.com" \r\nid=42'.encode(encoding))
    assert list(identifiers_in(lines_in(path), "line")) == [("email", "åse@example.com"), ("id", "42")]
    with pytest.raises(ConfigError, match=r"^line 2 is not KIND=VALUE"):
        list(identifiers_in(["", ANN], "line"))


def test_an_acknowledgement_is_void_once_reading_has_found_the_person_there(project):
    project.declare({"people": PEOPLE, "crm": {"at": end("csv", path="crm.csv"), **SUBJECT}})
    request = project.erase().request_id
    assert project.acknowledge(request, "crm", "aliases:1").state == "closed"
    crm = project.write("crm.csv", "id,email\n42,\n")
    assert unsettled(project.verify(request)) == {"crm": "remains"}
    crm.unlink()
    assert unsettled(project.verify(request)) == {"crm": "unchecked"}
    assert project.acknowledge(request, "crm").state == "closed"


@pytest.mark.slow
def test_a_backup_expires_counting_from_when_the_person_was_found_gone(project, on_day):
    project.declare(
        {"people": PEOPLE | {"on_erase": "ask"}}, backups={"nightly": {"owner": "ops", "expires_after": "5w"}}
    )
    request = project.erase().request_id
    on_day(30)
    assert unsettled(project.verify(request)) == {"people": "remains", "backup:nightly": "waiting"}
    project.write("out.jsonl", ROWS[:1])
    on_day(36)
    assert unsettled(project.verify(request)) == {"backup:nightly": "waiting"}
    on_day(72)
    assert project.verify(request).state == "closed"


@pytest.mark.parametrize("text", ["asked by Ann Lee today", "see https://crm/ann.lee%40example.com/notes"])
def test_no_text_that_is_kept_may_name_the_person(project, text):
    project.declare({"people": PEOPLE | {"subject": {"email": "email", "name": "name"}}})
    person = {"email": ANN, "name": "Ann Lee"}
    with pytest.raises(ConfigError, match="names the person"):
        open_erasure(project.estate, person, ground=text, verified_by="sam")
    with pytest.raises(ConfigError, match="names the person"):
        plan_erasure(project.estate, project.open(**person), by=text)
    assert project.leaks(text) == []


def test_python_may_give_an_identifier_of_any_type_and_one_place_by_itself(project):
    customer = UUID(int=42)
    project.write("out.jsonl", [ROWS[0], {"id": str(customer)}])
    project.declare({"people": PEOPLE}, exports={"partner": {"owner": "sales"}})
    request = project.erase(customer_id=customer).request_id
    acknowledge_erasure(project.estate, request, "export:partner", reason="deleted there", by="sales")
    assert (project.verify(request).state, project.values("id")) == ("closed", [41])


@pytest.mark.parametrize(
    ("fields", "missing"), [(["from", "too"], "too"), (["from", "cc.emial"], "cc.emial"), (["from", "bcc.email"], None)]
)
def test_a_store_that_lacks_one_of_its_identifier_columns_is_not_taken_for_clean(project, fields, missing):
    project.write("out.jsonl", [{"from": "bob@example.com", "to": ANN, "cc": {"email": ANN}, "bcc": None}])
    project.declare({"people": PEOPLE | {"subject": {"email": fields}}})
    assert detail(project.erase(), "people") == (f"it has no column '{missing}'" if missing else "")


@pytest.mark.slow
@pytest.mark.parametrize("name", [f"{ANN}.csv", f"export_{ANN}_2026.csv", "42.csv"])
def test_a_file_that_fails_is_not_named_by_the_persons_identifier(project, name):
    project.write(f"drop/{name}", f"id,email\n42,{ANN}\n".encode("utf-16"))
    project.declare({"drop": {"at": end("csv", path="drop"), **SUBJECT}})
    shown = name.replace(ANN, "…").replace("42", "…")
    assert detail(project.erase(), "drop").startswith(f"cannot rewrite drop/{shown}: it is not UTF-8")
