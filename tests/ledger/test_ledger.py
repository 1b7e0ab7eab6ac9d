import shutil
import subprocess
import sys
from datetime import datetime, timedelta
from typing import ClassVar

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from pyiceberg.table import Table

from faucet_dagster.core.errors import RunError
from faucet_dagster.ledger.iceberg.reading import Contents
from faucet_dagster.ledger.iceberg.table import LedgerTable
from faucet_dagster.ledger.row import Row
from faucet_dagster.ledger.spool import Spool
from faucet_dagster.ledger.tables.audit import AuditEntry
from faucet_dagster.ledger.tables.runs import RunRow
from tests.ledger.ledgers import NOON, decision, ledger_in, locked, numbers, plain_table, run, stored_numbers


class Before(Row, frozen=True, kw_only=True):
    table: ClassVar[str] = "moods"
    time: ClassVar[str] = "at"
    at: datetime


class After(Before, frozen=True, kw_only=True):
    """The same table, in a later release."""

    mood: str = "calm"
    tags: tuple[str, ...] = ()


@pytest.fixture
def ledger(tmp_path):
    return ledger_in(tmp_path / "home")


def test_rows_come_back_whole_and_oldest_first_from_the_table_and_the_spool(ledger):
    full = run(2, masks=("a:hash", "é:redact"), rows_read=2**40, ended_at=NOON, error='a "line"\nand another')
    ledger.record([run(3, pipeline="q"), full])
    assert ledger.flush() == 2
    ledger.record([run(1), run(4, pipeline="q")])
    assert ledger.rows(RunRow) == [run(1), full, run(3, pipeline="q"), run(4, pipeline="q")]
    assert numbers(ledger, {"pipeline": ["q"]}) == [3, 4]
    assert numbers(ledger, {"pipeline": ["p"], "error": [None]}) == [1]
    assert numbers(ledger, {"pipeline": []}) == []
    assert numbers(ledger, since=NOON + timedelta(minutes=3)) == [3, 4]
    assert ledger.columns(RunRow, ["pipeline"]).to_pydict() == {"pipeline": ["p", "p", "q", "q"]}
    assert stored_numbers(ledger) == [2, 3]


def test_reading_and_flushing_an_empty_ledger_make_no_file(ledger):
    assert (ledger.rows(RunRow), ledger.flush(), ledger.home.exists()) == ([], 0, False)


@pytest.mark.slow
def test_recording_and_reading_a_local_ledger_import_no_pyiceberg(ledger):
    ledger.record([decision()])
    ledger.flush()
    script = """
import sys
from datetime import datetime
from faucet_dagster.ledger.tables.audit import AuditEntry
from faucet_dagster.ledger.tables.runs import RunRow
from faucet_dagster.project.estate import Estate
ledger = Estate.around().ledger
ledger.record([RunRow(run_id="1", pipeline="p", status="failed", started_at=datetime.now())])
print(len(ledger.rows(RunRow)), len(ledger.rows(AuditEntry)), end=" ")
print(ledger.revision(AuditEntry)[-13:], "pyiceberg" in sys.modules)"""
    done = subprocess.run([sys.executable, "-c", script], env={"FAUCET_HOME": ledger.home}, capture_output=True)
    assert done.stdout == b"1 1 metadata.json False\n"


@pytest.mark.parametrize("dies_after", [(LedgerTable, "append"), (LedgerTable, "maintain"), (Spool, "writing")])
def test_a_flush_that_dies_midway_loses_and_repeats_no_row(ledger, monkeypatch, dies_after):
    ledger.record([run(1), decision()])
    original = getattr(*dies_after)

    def dying(*arguments, **options):
        done = original(*arguments, **options)
        if (ledger.home / "ledger/faucet/runs/data").exists():
            raise KeyboardInterrupt
        return done

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(*dies_after, dying)
        ledger.flush()
    assert (len(ledger.spool.files()), numbers(ledger), ledger.rows(AuditEntry)) == (1, [1], [decision()])
    ledger.record([run(2)])
    ledger.flush()
    assert (ledger.spool.files(), stored_numbers(ledger), ledger.rows(AuditEntry)) == ([], [1, 2], [decision()])


def test_a_flush_that_another_home_overtakes_with_the_same_entry_stores_it_once(tmp_path, monkeypatch):
    here, there = (ledger_in(tmp_path / name, path="shared") for name in ("here", "there"))
    here.record([run(1)])
    shutil.copytree(here.home, there.home)
    here.record([run(2)])
    there.record([run(3)])
    commit = LedgerTable._commit

    def overtaken(*arguments):
        monkeypatch.undo()
        assert there.flush() == 2
        commit(*arguments)

    monkeypatch.setattr(LedgerTable, "_commit", overtaken)
    assert (here.flush(), stored_numbers(here)) == (1, [1, 2, 3])


def test_files_that_cannot_be_read_are_set_aside_whole_and_block_no_other(ledger, caplog):
    ledger.record([run(1)])
    (good,) = ledger.spool.files()
    text = good.read_text().replace('"id":"', '"id":"0').replace('"run_id":"1"', '"run_id":"2"')
    odd = {
        "torn.json": text[:50],
        "later.json": text.replace('"version":1', '"version":2'),
        "field.json": text.replace('"pipeline"', '"mood":1,"pipeline"'),
        "huge.json": text.replace('"rows_read":null', f'"rows_read":{2**63}'),
        "table.json": text.replace('"tables":{', '"tables":{"moods":[],'),
        "notes.txt": "",
    }
    for name, content in odd.items():
        (ledger.spool.folder / name).write_text(content)
    assert numbers(ledger) == [2, 1]
    assert len(caplog.messages) == 5
    assert (ledger.flush(), ledger.spool.files(), stored_numbers(ledger)) == (2, [], [1, 2])
    assert {path.name: path.read_text() for path in ledger.spool.set_aside_files()} == odd


@pytest.mark.slow
def test_a_table_gains_a_later_releases_fields_and_an_earlier_one_keeps_them(ledger, monkeypatch):
    known = {}
    monkeypatch.setattr("faucet_dagster.ledger.flush.all_tables", lambda: known)
    for row in (Before(at=NOON), After(at=NOON, mood="glad", tags=("a",)), Before(at=NOON)):
        known["moods"] = type(row)
        ledger.record([row])
        ledger.flush()
    ledger.rewrite(Before, lambda rows: rows)
    assert [(row.mood, row.tags) for row in ledger.rows(After)] == [("calm", ()), ("glad", ("a",)), ("calm", ())]
    assert ledger.rows(Before) == [Before(at=NOON)] * 3


@pytest.mark.slow
def test_an_earlier_release_that_flushes_while_a_later_one_adds_its_fields_loses_no_row(tmp_path, monkeypatch):
    known = {}
    earlier, later = (ledger_in(tmp_path / name, path="shared") for name in ("earlier", "later"))
    monkeypatch.setattr("faucet_dagster.ledger.flush.all_tables", lambda: known)
    update_schema = Table.update_schema

    def flush(ledger, row):
        known["moods"] = type(row)
        ledger.record([row])
        ledger.flush()

    def overtaken(table):
        flush(earlier, Before(at=NOON))
        return update_schema(table)

    flush(earlier, Before(at=NOON))
    monkeypatch.setattr(Table, "update_schema", overtaken)
    flush(later, After(at=NOON, mood="glad"))
    assert [row.mood for row in later.rows(After)] == ["calm", "glad", "calm"]


@pytest.mark.slow
def test_a_table_of_a_later_format_is_refused_and_holds_up_no_other(ledger):
    ledger.record([run(1)])
    ledger.flush()
    plain_table(ledger).transaction().set_properties({"faucet.ledger.version": "2"}).commit_transaction()
    ledger.record([run(2)])
    ledger.record([decision()])
    with pytest.raises(RunError, match="the ledger's runs was written by a later faucet-dagster"):
        ledger.flush()
    assert (ledger.spooled(RunRow), ledger.spooled(AuditEntry)) == ([run(2)], [])


def test_what_another_engine_has_changed_is_seen_before_and_after_the_next_flush(ledger):
    ledger.record([run(1), run(2)])
    ledger.flush()
    plain_table(ledger).delete("run_id = '1'")
    ledger.record([run(3)])
    assert (numbers(ledger), ledger.flush(), numbers(ledger)) == ([2, 3], 1, [2, 3])


@pytest.mark.slow
def test_a_table_with_another_engines_delete_files_is_read_by_pyiceberg(ledger, monkeypatch):
    ledger.record([run(1, masks=("a:hash",))])
    ledger.flush()
    monkeypatch.setattr(Contents, "has_deletes", True)  # PyIceberg cannot write such files.
    ledger.record([run(2)])
    assert (ledger.flush(), ledger.rows(RunRow)) == (1, [run(1, masks=("a:hash",)), run(2)])


def test_damaged_metadata_is_said_to_be_so(ledger):
    ledger.record([run(1)])
    ledger.flush()
    max(ledger.home.rglob("*.metadata.json")).write_text("{")
    with pytest.raises(RunError, match=r"faucet\.runs has damaged metadata"):
        ledger.rows(RunRow)


def test_each_environment_has_its_own_namespace(ledger):
    prod = ledger_in(ledger.home, "prod")
    prod.record([run(1)])
    assert (ledger.flush(), prod.flush(), numbers(ledger), stored_numbers(prod, "faucet_prod.runs")) == (0, 1, [], [1])


def test_a_revision_changes_with_its_table_and_when_the_ledger_is_made_anew(ledger):
    revisions = []
    for _ in range(2):
        shutil.rmtree(ledger.home, ignore_errors=True)
        ledger.record([run(1)])
        revisions.append(ledger.revision(RunRow))
        ledger.flush()
        revisions.append(ledger.revision(RunRow))
    ledger.record([run(2)])
    assert (len(set(revisions)), ledger.revision(RunRow)) == (4, revisions[-1])


@pytest.mark.slow
def test_a_copied_ledger_is_its_own_and_never_touches_the_original(tmp_path):
    original, copy = ledger_in(tmp_path / "a #1 50%?"), ledger_in(tmp_path / "copy")
    original.record([run(1)])
    original.flush()
    shutil.copytree(original.home, copy.home)
    files = {path: path.read_bytes() for path in original.home.rglob("*") if path.is_file()}
    assert numbers(copy) == [1]
    copy.record([run(2)])
    copy.flush()
    assert {path: path.read_bytes() for path in original.home.rglob("*") if path.is_file()} == files
    shutil.rmtree(original.home)
    assert stored_numbers(copy) == [1, 2]


def test_a_rewrite_leaves_the_old_value_in_no_file_even_of_a_tagged_snapshot(workspace):
    ledger = ledger_in(workspace.folder / "home")
    ledger.record([run(1, error="Zebulon")])
    ledger.flush()
    table = plain_table(ledger)
    table.manage_snapshots().create_tag(table.current_snapshot().snapshot_id, "audit").commit()
    (data_file,) = ledger.home.rglob("*.parquet")
    shutil.copy(data_file, data_file.with_name("ledger-left-by-a-killed-flush.parquet"))
    ledger.record([run(2, error="Zebulon"), run(3, error="kept")])

    def edit(rows):
        cleared = pc.if_else(pc.equal(rows["error"], "Zebulon"), pa.scalar(None, pa.string()), rows["error"])
        return rows.set_column(rows.schema.get_field_index("error"), "error", cleared)

    ledger.rewrite(RunRow, edit)
    assert [row.error for row in ledger.rows(RunRow)] == [None, None, "kept"]
    assert (workspace.leaks("Zebulon"), len(plain_table(ledger).snapshots())) == ([], 1)


def test_a_locked_catalog_is_said_to_be_busy_and_the_rows_wait(ledger):
    ledger.record([run(1)])
    ledger.flush()
    with locked(ledger):
        ledger.record([run(2)])
        with pytest.raises(RunError, match="is busy: another process has it locked"):
            ledger.flush(brief=True)
    assert (ledger.flush(), stored_numbers(ledger)) == (1, [1, 2])


def test_a_pledge_counts_only_once_it_is_settled(ledger):
    pledge = ledger.pledge()
    pledge.hold([run(1, status="killed")])
    assert (ledger.rows(RunRow), ledger.flush()) == ([], 0)
    pledge.settle([run(1)])
    assert ledger.rows(RunRow) == [run(1)]
