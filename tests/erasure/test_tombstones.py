"""A tombstone of an erased person is suppressed, and none deletes a row that a hold keeps."""

import sqlite3
from contextlib import closing

import pytest

from tests.connectors.systems.kafka.conftest import broker  # noqa: F401
from tests.erasure.project import ANN
from tests.workspace import end, masks

pytestmark = pytest.mark.slow

BY_EMAIL = {"subject": {"email": "email"}}
HELD = BY_EMAIL | {"holds": [{"reason": "a lawsuit"}]}
BOB = "bob@example.com"


@pytest.fixture
def load(project, broker):  # noqa: F811
    """Ann's order and Bob's are merged into a table, and Ann is erased."""

    def load(declared, key, **blocks):
        orders = [{"id": 1, "email": ANN, "v": "ann"}, {"id": 2, "email": BOB, "v": "bob"}]
        broker.send(*((str(each[key]).encode(), each) for each in orders))
        project.declare({"orders": declared})
        sink = end("sqlite", path="out.db", table="orders", write_mode="merge", key=key)
        project.define(broker.end(key_column=key), sink, **blocks)
        project.run()
        project.erase()
        return lambda *keys: broker.send(*((each.encode(), None) for each in keys))

    return load


def left(project):
    with closing(sqlite3.connect(project.folder / "out.db")) as database:
        return [v for (v,) in database.execute("select v from orders order by v")]


@pytest.mark.parametrize(("declared", "stays"), [(BY_EMAIL, []), (HELD, ["ann"])], ids=["erased", "held"])
def test_one_that_names_an_erased_person_is_suppressed(project, load, declared, stays):
    load(declared, "email", masking=masks(email="hash"))(ANN, BOB)
    rows = project.run().rows
    assert (rows.suppressed, rows.written, left(project), project.leaks(ANN)) == (1, 1, stays, [])


@pytest.mark.parametrize("blocks", [{}, {"masking": masks(id="hash", email="hash")}], ids=["plain", "hashed"])
def test_one_whose_key_names_nobody_spares_a_held_row(project, load, blocks):
    load(HELD, "id", **blocks)("1", "2")
    rows = project.run().rows
    assert (rows.suppressed, rows.written, left(project)) == (1, 1, ["ann"])


def test_where_held_rows_cannot_be_told_none_is_deleted(project, load):
    load(HELD, "id", masking=masks(email="redact"))("2")
    assert "might delete a row that a hold or a duty keeps" in project.stopped().stop.message
    assert left(project) == ["ann", "bob"]
