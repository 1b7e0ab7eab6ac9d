import gzip
from pathlib import Path

import dagster as dg
import pytest
from typer.testing import CliRunner

from faucet_dagster import FaucetError
from faucet_dagster.adoption.init.project import create_project
from faucet_dagster.cli import app
from tests.connectors.systems.rest.api import Api, reply

RECORDS = [{"id": 1, "email": "ann@example.com"}]


@pytest.fixture
def api():
    server = Api()
    yield server
    server.close()


@pytest.mark.parametrize(
    ("body", "path"),
    [
        (RECORDS, None),
        ({"errors": [{"n": 1}, {"n": 2}], "data": {"users": RECORDS}}, "data.users"),
        ({"id": "request-1", "tags": ["a"], "results": RECORDS}, "results"),
        ({"users": []}, "users"),
    ],
)
def test_the_records_are_found_in_the_answer(drafted, api, body, path):
    api.replies["/v1/users"] = [reply(body)]
    found = drafted(f"{api.url}/v1/users")
    assert (found.draft.name, found.source.get("records_path")) == ("users", path)


@pytest.mark.parametrize(
    ("body", "system"),
    [
        (b"id,email\n1,ann@example.com\n2,bob@example.com\n", "csv"),
        (gzip.compress(b"id,email\n1,ann@example.com\n2,bob@example.com\n"), "csv"),
        (b'{"id": 1, "email": "ann@example.com"}\n{"id": 2}\n', "json"),
        (gzip.compress(b'{"data": [{"id": 1, "email": "ann@example.com"}, {"id": 2}]}'), "json"),
    ],
    ids=["csv", "gzip", "lines", "packed document"],
)
def test_a_url_that_gives_a_file_is_told_by_its_content(drafted, api, workspace, body, system):
    api.replies["/people"] = [reply(body)]
    found = drafted(f"{api.url}/people")
    assert (found.pipeline["source"]["type"], found.source["path"]) == (system, f"{api.url}/people")
    assert ([row["id"] for row in found.load()], workspace.leaks("ann@example.com")) == ([1, 2], [])


def test_the_url_of_a_file_goes_into_a_variable_if_it_has_a_secret(drafted, api, workspace, monkeypatch):
    api.replies["/a.csv"] = [reply(b"id,n\n1,2\n")]
    found = drafted(url := f"{api.url}/a.csv?sig=s3cr3t.x/y")
    assert (found.source["path"], found.draft.secrets) == ("${env:A_URL}", {"A_URL": url})
    monkeypatch.setenv("A_URL", url)
    assert (found.load(), workspace.leaks("s3cr3t")) == ([{"id": 1, "n": 2}], [])


def test_a_file_behind_a_login_says_how_to_give_a_token(drafted, api):
    api.replies["/a.csv"] = [reply(status=401)]
    with pytest.raises(FaucetError, match=r"--set storage\.access_token=VALUE"):
        drafted(f"{api.url}/a.csv")


def test_a_link_to_the_next_page_is_followed(drafted, api):
    api.replies["/a?limit=1"] = [reply({"links": {"next": "/b"}, "items": RECORDS})]
    api.replies["/b"] = [reply({"links": {"next": None}, "items": [{"id": 2}]})]
    assert [row["id"] for row in drafted(f"{api.url}/a?limit=1").load()] == [1, 2]


def test_a_token_for_the_next_page_is_sent_back(drafted, api):
    api.replies["/a"] = [reply({"nextPageToken": "t2", "items": RECORDS})]
    api.replies["/a?pageToken=t2"] = [reply({"items": [{"id": 2}]})]
    assert [row["id"] for row in drafted(f"{api.url}/a").load()] == [1, 2]


@pytest.mark.parametrize(
    ("param", "start", "beside"),
    [
        ("skip", int, lambda at: {"total": 5, "skip": at}),
        ("offset", int, lambda at: {"meta": {"totalCount": 5}}),
        ("page", lambda page: 2 * int(page) - 2, lambda at: {"total_pages": 3}),
        ("page", lambda page: 2 * int(page), lambda at: {"total": 5}),
        ("starting_after", lambda last: int(last) + 1, lambda at: {"has_more": at < 4}),
    ],
    ids=["echoed offset", "offset", "pages from 1", "pages from 0", "after the last id"],
)
def test_an_answer_that_only_says_how_much_there_is_is_read_to_its_end(drafted, api, param, start, beside):
    def answer(asked):
        at = start(asked.query[param]) if param in asked.query else 0
        return reply({"data": [{"id": n} for n in range(5)][at : at + 2], **beside(at)})

    api.replies["/a"] = answer
    assert [row["id"] for row in drafted(f"{api.url}/a").load()] == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("answer", "sign"),
    [(reply({"total": 9, "data": RECORDS}), "total"), (reply(RECORDS, X_Total_Count=9), "X-Total-Count")],
)
def test_a_total_that_no_paging_reaches_is_warned_of(drafted, api, answer, sign):
    api.replies["/a"] = [answer]
    assert f"though its `{sign}` tells of more" in drafted(f"{api.url}/a").draft.warnings[0]


def test_a_list_of_records_that_is_left_unread_is_warned_of(drafted, api):
    api.replies["/a"] = [reply({"users": RECORDS, "posts": [{"id": 1}, {"id": 2}]})]
    assert "2 lists of records, only `posts` is read" in drafted(f"{api.url}/a").draft.warnings[0]


def test_paging_that_cannot_be_worked_out_is_warned_of(drafted, api):
    api.replies["/a"] = [reply({"next_cursor": "ignored", "data": RECORDS})]
    found = drafted(f"{api.url}/a")
    assert ("# Only the first page is read" in found.text, len(found.load())) == (True, 1)


@pytest.mark.parametrize(
    "shape",
    [
        "http://me:s3cr3t@HOST/a",
        "http://HOST/a?api_key=s3cr3t",
        "http://HOST/a?s3cr3t",
        "http://HOST/s3cr3t-0123-abcd-ef/a",
    ],
)
def test_a_url_with_a_secret_goes_into_a_variable(drafted, api, workspace, monkeypatch, shape):
    api.replies["/a"] = api.replies["/s3cr3t-0123-abcd-ef/a"] = [reply(RECORDS)]
    url = shape.replace("http://HOST", api.url).replace("HOST", api.url[7:])
    found = drafted(url)
    assert (found.source["url"], found.draft.secrets) == ("${env:A_URL}", {"A_URL": url})
    assert workspace.leaks("s3cr3t") == []
    monkeypatch.setenv("A_URL", url)
    assert len(found.load()) == 1


def test_a_variable_that_holds_the_secret_already_is_the_one_that_is_named(drafted, api, monkeypatch):
    api.replies["/a"] = [reply(RECORDS)]
    monkeypatch.setenv("CRM_TOKEN", "s3cr3t")
    found = drafted(f"{api.url}/a", options={"auth": {"type": "bearer", "token": "s3cr3t"}})
    assert (found.source["auth"]["token"], found.draft.secrets) == ("${env:CRM_TOKEN}", {})
    assert api.asked[0].headers["Authorization"] == "Bearer s3cr3t"


def test_each_secret_among_the_options_gets_a_variable_of_its_own(drafted, api, monkeypatch):
    api.replies["/a"] = [reply(RECORDS)]
    found = drafted(f"{api.url}/a", options={"headers": {"token": "s3cr3t"}, "params": {"token": ["s3cr3t!", 98765]}})
    assert found.draft.secrets == {"A_TOKEN": "s3cr3t", "A_TOKEN_2": "s3cr3t!", "A_TOKEN_3": "98765"}
    monkeypatch.setenv("A_TOKEN", "another-api's")
    monkeypatch.setenv("A_TOKEN_2", "s3cr3t!")
    assert found.draft.unset(Path()) == ("A_TOKEN", "A_TOKEN_3")


def test_an_env_var_is_sent_as_its_value_and_written_as_a_reference(drafted, api, monkeypatch):
    api.replies["/a"] = [reply(RECORDS)]
    monkeypatch.setenv("CRM_TOKEN", "s3cr3t")
    found = drafted(f"{api.url}/a", options={"auth": {"type": "bearer", "token": dg.EnvVar("CRM_TOKEN")}})
    assert (found.source["auth"]["token"], api.asked[0].headers["Authorization"]) == (
        "${env:CRM_TOKEN}",
        "Bearer s3cr3t",
    )


def test_a_url_with_a_reference_and_a_secret_goes_into_its_variable_resolved(drafted, api, monkeypatch):
    api.replies["/a"] = [reply(RECORDS)]
    monkeypatch.setenv("SHOP", "north")
    found = drafted(f"{api.url}/a?key=s3cr3t&shop=${{env:SHOP}}")
    assert found.draft.secrets == {"A_URL": f"{api.url}/a?key=s3cr3t&shop=north"}


def test_an_error_keeps_no_secret_in_its_context(drafted, monkeypatch):
    monkeypatch.setenv("WHERE", "s3cr3t")
    with pytest.raises(FaucetError, match=r"there is no file \$\{env:WHERE\}") as refusal:
        drafted("${env:WHERE}")
    assert refusal.value.__context__ is None


def test_a_header_that_is_given_as_to_curl_is_not_shown(api):
    error = CliRunner().invoke(app, ["init", api.url, "--set", "Authorization: Basic s3cr3t=="]).exception
    assert error.message.startswith("--set takes KEY=VALUE")


def test_a_refusal_says_how_to_sign_in_and_shows_no_secret(drafted, api):
    api.replies["/a"] = [reply({"error": "s3cr3t"}, status=401)]
    with pytest.raises(FaucetError, match=r"401 Unauthorized.*--set auth\.type=bearer") as refusal:
        drafted(f"{api.url}/a?token=s3cr3t")
    assert "s3cr3t" not in refusal.value.message


@pytest.mark.parametrize(
    "source", ["postgres:/me:s3cr3t@db/x", "oracle://me:s3cr3t@db", "s3://me:s3cr3t@b/k", "mysql://me:s3cr3t?@db:x/y"]
)
def test_a_url_that_is_refused_is_not_shown(drafted, source):
    with pytest.raises(FaucetError) as refusal:
        drafted(source)
    assert "s3cr3t" not in refusal.value.message


def test_a_project_keeps_the_secret_in_its_env_file_alone(api, workspace, monkeypatch):
    monkeypatch.chdir(workspace.folder)
    api.replies["/a"] = [reply(RECORDS)]
    assert create_project("shop", f"{api.url}/a?key=s3cr3t'\\$").unset == ()
    assert workspace.run("shop/pipelines/a").rows.written == 1
    assert (api.asked[-1].query, workspace.leaks("s3cr3t")) == ({"key": "s3cr3t'\\$"}, [("s3cr3t", "shop/.env")])
