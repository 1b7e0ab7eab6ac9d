import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime

import pytest

from faucet_dagster import accept_drift
from faucet_dagster.connectors.systems.sqlite.source import SQLiteSource
from faucet_dagster.core.attribution import current_tag
from faucet_dagster.impact.cases import closed_cases, open_cases
from faucet_dagster.impact.faults.history import record_cases
from faucet_dagster.impact.faults.recheck import settled_faults
from faucet_dagster.impact.holds import OpenCases
from faucet_dagster.impact.review import close_case, recheck_case
from faucet_dagster.ledger.tables.cases import CaseEvent
from faucet_dagster.ledger.tables.observations import Level, Observation
from faucet_dagster.project.graph.tracing import import_lineage
from tests.impact.estates import BAD, GOOD, WARNS, Visits
from tests.workspace import end, quality

NEGATIVE = (("amount",), "the check amount_gte failed for 1 of 2 rows")
NO_AMOUNT = "id,age\n3,50\n"
DROPPED = (("amount",), "in the input, 'amount' was dropped")


@pytest.fixture
def visits(workspace):
    return Visits(workspace)


def outcomes(visits):
    return [case.outcome for case in closed_cases(visits.estate)]


def recheck(visits):
    warnings = []
    settled_faults(visits.estate, [visits.workspace.pipeline("visits")], warnings.append)
    return warnings


def test_a_missed_warning_opens_one_case_until_a_good_load_replaces_the_rows(visits):
    visits.load(GOOD, BAD)
    (first,) = open_cases(visits.estate)
    visits.load(BAD)
    assert [case.id for case in open_cases(visits.estate)] == [first.id]
    assert visits.cases() == [NEGATIVE]
    visits.load(GOOD)
    assert (visits.cases(), outcomes(visits)) == ([], ["a load passed the check"])
    visits.load(BAD)
    assert open_cases(visits.estate)[0].id != first.id


def test_reading_cases_records_nothing_and_recording_them_twice_adds_nothing(visits):
    visits.load(BAD, GOOD, BAD)
    assert (len(open_cases(visits.estate)), len(closed_cases(visits.estate))) == (1, 1)
    assert visits.estate.ledger.rows(CaseEvent) == []
    record_cases(visits.estate)
    record_cases(visits.estate)
    assert [event.action for event in visits.estate.ledger.rows(CaseEvent)] == ["opened", "closed", "opened"]


@pytest.mark.parametrize(
    "checks",
    [
        quality("amount", {"gte": 0}, "quarantine"),
        quality("amount", {"gte": 0}, "abort"),
        quality("amount", {"gte": 0}, "warn", threshold=0.5),
        {"checks": WARNS["checks"] + quality("age", {"lt": 40}, "quarantine")["checks"]},
        {"checks": WARNS["checks"] + quality("age", {"lt": 40}, "abort")["checks"]},
    ],
    ids=["quarantined", "aborted", "within the threshold", "quarantined by another check", "aborted by another"],
)
def test_bad_rows_that_never_land_or_are_tolerated_open_no_case(visits, checks):
    visits.define(quality=checks)
    assert visits.load(BAD).checks[0].failed == 1
    assert visits.cases() == []


def test_neither_an_aborted_run_nor_one_with_no_rows_closes_a_case(visits):
    visits.define(quality={"checks": WARNS["checks"] + quality("age", {"lt": 99}, "abort")["checks"]})
    assert not visits.load(BAD, "id,age,amount\n1,130,10\n").succeeded
    assert visits.load("id,age,amount\n").succeeded
    assert visits.cases() == [NEGATIVE]


def test_a_check_that_is_removed_holds_until_the_next_load(visits):
    visits.load(BAD)
    visits.define(quality={})
    assert visits.cases() == [NEGATIVE]
    visits.load(BAD)
    assert (visits.cases(), outcomes(visits)) == ([], ["the check was removed"])


def test_too_few_rows_is_a_fault_in_the_rows(visits):
    visits.define(quality={"checks": [{"rule": {"min_rows": 3}, "on_failure": "warn"}]})
    visits.load(GOOD)
    (case,) = open_cases(visits.estate)
    assert (case.columns, case.fields[0][-14:]) == ((), "visits.jsonl.*")


def test_appended_bad_rows_keep_the_case_open_until_the_whole_table_passes(visits):
    visits.define("append")
    visits.load(BAD, GOOD)
    assert (recheck(visits), recheck(visits), visits.cases()) == ([], [], [NEGATIVE])
    (upheld,) = visits.estate.ledger.rows(CaseEvent, {"action": ["upheld"]})
    assert upheld.reason == "the whole table did not pass the check: 1 of 4 rows fail"
    with closing(sqlite3.connect(visits.workspace.folder / "clinic.db")) as database, database:
        database.execute("delete from visits where amount < 0")
    recheck_case(visits.estate, upheld.case_id)
    assert (visits.cases(), outcomes(visits)) == ([], ["the whole table passed the check"])


@pytest.mark.slow
def test_a_recheck_is_charged_to_the_team_of_the_load(visits, monkeypatch):
    table = end("sqlite", path="clinic.db", table="visits", write_mode="append")
    visits.workspace.define(sink=table, name="visits", asset={"owners": ["team:care"]}, quality=WARNS)
    visits.load(BAD)
    tags, opening = [], SQLiteSource.open
    monkeypatch.setattr(SQLiteSource, "open", lambda source: tags.append(current_tag()) or opening(source))
    recheck_case(visits.estate, open_cases(visits.estate)[0].id)
    assert {(tag.team, tag.pipeline) for tag in tags} == {("care", "recheck")}


@pytest.mark.slow
@pytest.mark.parametrize("is_file", [True, False])
def test_a_partitions_case_is_rechecked_by_its_own_rows(visits, is_file):
    workspace, table = visits.workspace, end("sqlite", path="clinic.db", table="visits", write_mode="replace")
    asset = {"partitions": {"type": "static", "values": ["eu", "us"], "column": "area"}}
    workspace.define(sink="out/${partition}.jsonl" if is_file else table, name="visits", asset=asset, quality=WARNS)
    for area in ("eu", "us"):
        visits.load("area,amount\neu,1\neu,-1\nus,-1\n", partition=area)
    eu, _ = open_cases(visits.estate)
    assert recheck_case(visits.estate, eu.id).reason == "the whole partition did not pass the check: 1 of 2 rows fail"
    if is_file:
        workspace.write("out/eu.jsonl", [{"area": "eu", "amount": 1}])
    else:
        with closing(sqlite3.connect(workspace.folder / "clinic.db")) as database, database:
            database.execute("delete from visits where amount < 0 and area = 'eu'")
    assert recheck_case(visits.estate, eu.id).reason == "the whole partition passed the check"
    assert [case.partition for case in open_cases(visits.estate)] == ["us"]


@pytest.mark.parametrize(
    ("blocks", "cause"),
    [
        ({}, "the check amount_gte failed for 1 of 2 rows"),
        (
            {
                "quality": {},
                "contract": {
                    "version": 1,
                    "on_breach": "warn",
                    "fields": [{"name": "amount", "type": "integer", "min": 0}],
                },
            },
            "the check contract_amount failed for 1 of 2 rows",
        ),
    ],
    ids=["quality", "contract"],
)
def test_a_merge_closes_the_case_only_if_it_overwrote_the_bad_rows(visits, blocks, cause):
    visits.define("merge", **blocks)
    visits.load(BAD, "id,age,amount\n1,30,10\n")
    assert (recheck(visits), visits.cases()) == ([], [(("amount",), cause)])
    visits.load(GOOD)
    assert (recheck(visits), visits.cases()) == ([], [])


def test_a_full_refresh_closes_the_case_of_an_appended_table(visits):
    visits.define("append")
    visits.load(BAD)
    visits.load(GOOD, full_refresh=True)
    assert visits.cases() == []


def test_a_case_that_an_approver_closed_stays_closed_and_the_next_bad_load_opens_another(visits):
    visits.load(BAD)
    (first,) = open_cases(visits.estate)
    close_case(visits.estate, first.id, reason="They are refunds.", by="ada")
    assert (visits.cases(), outcomes(visits)) == ([], ["ada closed it: They are refunds."])
    visits.load(BAD)
    assert [case.id == first.id for case in open_cases(visits.estate)] == [False]


def test_a_dropped_column_is_a_case_until_it_is_back(visits):
    visits.define(quality={})
    visits.load(GOOD, NO_AMOUNT, NO_AMOUNT)
    assert visits.cases() == [DROPPED]
    visits.load(GOOD)
    assert (visits.cases(), outcomes(visits)) == ([], ["a load no longer showed the change"])


def test_a_change_that_went_and_came_again_is_a_new_case(visits):
    visits.define(quality={})
    visits.load(GOOD, NO_AMOUNT, GOOD, NO_AMOUNT)
    assert (visits.cases(), outcomes(visits)) == ([DROPPED], ["a load no longer showed the change"])


def test_the_nulls_of_a_dropped_column_stay_in_an_appended_table(visits):
    visits.define("append", quality={})
    visits.load(GOOD, NO_AMOUNT, GOOD)
    assert visits.cases() == [DROPPED]


def test_accepting_drift_closes_its_case(visits):
    visits.define(quality={})
    visits.load(GOOD, NO_AMOUNT)
    accept_drift(visits.workspace.pipeline("visits"), by="ada")
    assert (visits.cases(), outcomes(visits)) == ([], ["ada accepted the change"])


def test_drift_opens_a_case_only_once_it_lands(visits):
    visits.define(quality={}, drift={"on_drift": "fail"})
    visits.load(GOOD, NO_AMOUNT)
    assert visits.cases() == []
    visits.define(quality={})
    visits.load(NO_AMOUNT)
    assert visits.cases() == [DROPPED]


def test_an_aborted_run_with_other_drift_closes_nothing(visits):
    visits.define(quality=quality("age", {"lt": 99}, "abort"))
    assert not visits.load(GOOD, NO_AMOUNT, NO_AMOUNT, "id,age,amount,note\n1,130,10,x\n").succeeded
    assert visits.cases() == [DROPPED]


@pytest.mark.parametrize("text", ["id,age,amount,note\n1,30,10,x\n", GOOD + "3,50,n/a\n"], ids=["added", "retyped"])
def test_drift_that_is_safe_or_quarantined_opens_no_case(visits, text):
    visits.define(quality={})
    assert len(visits.load(GOOD, text).drift) == 1
    assert visits.cases() == []


def test_drift_is_followed_through_the_transforms(visits):
    visits.define(quality={}, transforms=[{"rename": {"amount": "fee"}}, {"derive": {"per_year": "fee / age"}}])
    visits.load(GOOD, NO_AMOUNT)
    assert visits.cases() == [(("fee", "per_year"), "in the input, 'amount' was dropped")]


def observe(visits, table, column, *, anomaly=True):
    visits.estate.ledger.record(
        [
            Observation(
                metric_id="m",
                table_namespace="",
                table_name=table,
                partition_date=date(2025, 3, 1),
                metric_name=f"{column}_mean" if column else "row_count",
                column_name=column,
                metric_value=1.0,
                baseline_7d_avg=9.0,
                baseline_7d_stddev=1.0,
                z_score=-8.0,
                anomaly_detected=anomaly,
                collected_at=datetime.now(UTC),
                level=Level.ANOMALY if anomaly else Level.NORMAL,
            )
        ]
    )


@pytest.mark.parametrize(
    ("column", "verdict"), [("age", "BLOCK"), ("amount", "ALLOW"), (None, "BLOCK"), ("unheard_of", "INCOMPLETE")]
)
def test_an_anomaly_is_decided_by_its_column(visits, column, verdict):
    sql = "create table seen (age int, amount int); create view ages as select age from seen;"
    import_lineage(visits.estate, [visits.workspace.write("ages.sql", sql)])
    observe(visits, "seen", column)
    (case,) = open_cases(visits.estate)
    assert [(each.consumer, each.decision) for each in case.decisions] == [("ages", verdict)]


def test_an_anomaly_in_a_table_that_lineage_does_not_know_clears_nobody(visits):
    observe(visits, "unheard_of", "age")
    assert [each.decision.decision for each in OpenCases(visits.estate).concerns("any")] == ["INCOMPLETE"]


def test_an_anomaly_that_ends_and_comes_back_is_on_the_record_each_time(visits):
    for anomaly in (True, False, True):
        observe(visits, "seen", "age", anomaly=anomaly)
        record_cases(visits.estate)
        assert (len(open_cases(visits.estate)), len(closed_cases(visits.estate))) == (anomaly, not anomaly)
    assert [event.action for event in visits.estate.ledger.rows(CaseEvent)] == ["opened", "closed", "opened"]
