import sys
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from faucet_dagster.adoption.validation import validate_files
from faucet_dagster.connectors.systems.python.source import CONFIG
from faucet_dagster.core.errors import FaucetError
from tests.workspace import end, masks


def read(folder, call="crm:users", **options):
    with CONFIG(call=call, **options).source(folder).open() as reader:
        return [row for batch in reader.batches("run") for row in batch.rows.to_pylist()]


def test_values_reach_a_typed_target_unchanged(workspace):
    record = {
        "price": Decimal("0.10"),
        "big": 2**70,
        "ratio": 0.1,
        "at": datetime(2024, 1, 2, 3, tzinfo=UTC),
        "code": "007",
        "raw": b"\xff",
        "lines": [{"day": date(2024, 1, 2), "sum": Decimal("1.50")}],
    }
    workspace.write("crm.py", f"import datetime\nfrom decimal import Decimal\ndef users():\n    yield {record!r}\n")
    workspace.define(end("python", call="crm:users"), "out.parquet")
    workspace.run()
    assert workspace.records("out.parquet") == [record]


def test_a_function_is_called_once_a_run_with_its_arguments_and_the_floor(workspace, capsys):
    code = "def users(since, last, code):\n    print(repr((since, last, code)))\n    yield [{'id': 1}, {'id': last}]\n"
    workspace.write("crm.py", code)
    for last in (2, 3):
        source = "{call: 'crm:users', cursor: id, cursor_param: since, typed_over: 1, arguments: {code: 007, last: %d}}"
        sink = "{type: jsonl, config: {path: out.jsonl}}"
        workspace.write("p.yaml", f"pipeline:\n  source: {{type: python, config: {source % last}}}\n  sink: {sink}\n")
        workspace.run()
    assert workspace.values("id") == [1, 2, 3]
    assert tuple(capsys.readouterr()) == ("", "(None, 2, '007')\n(2, 3, '007')\n")


def test_an_exception_is_told_by_its_type_and_place(workspace):
    workspace.write("crm.py", "def users():\n    yield {'email': 'x'}\n    raise ValueError('ada@' + 'example.com')\n")
    workspace.define(end("python", call="crm:users", typed_over=1), masking=masks(email="hash"))
    assert "crm:users raised ValueError at crm.py:3." in workspace.stopped().stop.message
    assert (workspace.records(), workspace.leaks("ada@example.com")) == ([], [])


def test_a_generator_that_is_left_early_is_guarded_to_its_end(workspace, capsys):
    code = "def users():\n    try:\n        while True: yield {'id': 1}\n    finally:\n        print('bye'); 1 / 0\n"
    workspace.write("crm.py", code)
    workspace.define(end("python", call="crm:users", typed_over=1))
    assert "crm:users raised ZeroDivisionError at crm.py:5." in workspace.stopped(limit=1, dry_run=True).stop.message
    assert tuple(capsys.readouterr()) == ("", "bye\n")


def test_a_drivers_rows_are_records(workspace):
    code = "import sqlite3\ndb = sqlite3.connect('')\ndb.row_factory = sqlite3.Row\n"
    workspace.write("crm.py", code + "def users():\n    return db.execute(\"select 'a' as v\")\n")
    assert read(workspace.folder) == [{"v": "a"}]


def test_loading_and_validating_import_nothing(workspace):
    workspace.write("crm.py", "open(__file__ + '.ran', 'w').close()\n")
    assert validate_files(workspace.define(end("python", call="crm:users")))[0].error is None
    assert workspace.pipeline().ends().source.datasets[0].name == "crm.users"
    assert not (workspace.folder / "crm.py.ran").exists()


def test_each_folder_has_its_own_modules(workspace):
    path = list(sys.path)
    for name in "ab":
        workspace.write(f"{name}/crm.py", "def users():\n    import crm_names\n    yield {'v': crm_names.NAME}\n")
        workspace.write(f"{name}/crm_names.py", f"NAME = '{name}'\n")
    assert [read(workspace.folder / name) for name in "ab"] == [[{"v": "a"}], [{"v": "b"}]]
    assert sys.path == path


@pytest.mark.parametrize(
    ("code", "options", "message"),
    [
        ("", {"call": "no_such_crm:users"}, "there is no module no_such_crm"),
        ("", {}, "has no 'users'"),
        ("users = iter([])", {}, "cannot be called"),
        ("\ndef users(:", {}, r"importing crm raised SyntaxError at crm.py:2\."),
        ("import no_such_driver", {}, "ModuleNotFoundError for the module no_such_driver at crm.py:1"),
        ("def users(): raise SystemExit(0)", {}, "raised SystemExit"),
        ("def users(): return []", {"arguments": {"a": 1}}, "does not take all of"),
        ("def users(region, *more, page=1): return []", {}, "needs the argument 'region'"),
        ("def users(): return []", {"resource": "a"}, "only a dlt source has resources"),
        ("", {"call": "json:users"}, "Python knows another module named json"),
    ],
)
def test_a_call_that_cannot_be_made_says_why(workspace, code, options, message):
    workspace.write("crm.py", code)
    workspace.write("json.py", code)
    with pytest.raises(FaucetError, match=message):
        read(workspace.folder, **options)
