"""A merge changes no row that a hold or a duty keeps, whoever the new row with its key is of."""

import sqlite3
from contextlib import closing

import pytest

from faucet_dagster import replay_dlq
from tests.erasure.project import PEOPLE
from tests.workspace import end, masks, quality

pytestmark = pytest.mark.slow

BY_EMAIL = {"subject": {"email": "email"}}
HELD = BY_EMAIL | {"holds": [{"reason": "a lawsuit"}]}
MERGED = end("sqlite", path="out.db", table="people", write_mode="merge", key="id")


def erase_ann(project, declared=HELD, then="42,,Blank\n43,cy@example.com,Cyrus\n", **blocks):
    project.write("in.csv", PEOPLE)
    project.declare({"people": declared})
    project.define(sink=MERGED, **blocks)
    project.run()
    project.erase()
    project.write("in.csv", f"id,email,name\n{then}")


def names(project):
    with closing(sqlite3.connect(project.folder / "out.db")) as database:
        return [name for (name,) in database.execute("select name from people order by name")]


@pytest.mark.parametrize(
    ("email", "blocks"),
    [("", {}), ("gone-42@example.com", {"masking": masks(id="hash", email="hash")})],
    ids=["nobody's", "another's, by a hashed key"],
)
def test_a_row_with_the_key_of_a_held_row_is_suppressed(project, email, blocks):
    erase_ann(project, then=f"42,{email},Blank\n43,,Cyrus\n", **blocks)
    rows = project.run().rows
    assert (rows.suppressed, rows.written, names(project)) == (1, 1, ["Annika", "Bob", "Cyrus"])


def test_with_no_hold_the_key_is_free_again(project):
    erase_ann(project, BY_EMAIL)
    assert (project.run().rows.suppressed, names(project)) == (0, ["Blank", "Bob", "Cyrus"])


def test_a_full_refresh_keeps_the_held_row_and_has_its_key_once(project):
    erase_ann(project)
    assert (project.run(full_refresh=True).rows.suppressed, names(project)) == (1, ["Annika", "Cyrus"])


def test_a_replay_spares_a_held_row(project):
    project.write("in.csv", PEOPLE)
    project.declare({"people": HELD})
    project.define(sink=MERGED, quality=quality("name", {"min_length": 2}))
    project.run()
    project.write("in.csv", "id,email,name\n42,,A\n43,,C\n44,di@example.com,Di\n")
    project.run()
    project.erase()
    project.define(sink=MERGED)
    report = replay_dlq(project.pipeline())
    assert (report.suppressed, report.written, names(project)) == (1, 1, ["Annika", "Bob", "C", "Di"])


def test_where_held_rows_cannot_be_told_a_merge_goes_on(project):
    erase_ann(project, masking=masks(email="redact"))
    assert (project.run().rows.suppressed, names(project)) == (0, ["Blank", "Bob", "Cyrus"])
