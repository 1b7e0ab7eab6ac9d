from datetime import date, timedelta

import pytest

from faucet_dagster.ledger.tables.observations import Level, Observation
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.graph.tracing import import_lineage
from tests.ledger.ledgers import NOON, ask
from tests.workspace import masks


@pytest.fixture(autouse=True)
def unflushed(workspace):
    """The views do not care where the rows are, and making tables takes time."""
    with Estate.around(workspace.folder).ledger.spool.turn_to_flush(0):
        yield


def test_the_waterfall_scores_each_stage_and_dimension_in_the_order_of_the_stages(workspace):
    workspace.write("in.csv", "id,n\n1,\n2,-1\n3,5\n40,5\n")
    checks = [("n", "not_null"), ("id", "not_null"), ("id", {"lt": 4})]
    workspace.define(
        quality={"checks": [{"field": field, "rule": rule, "on_failure": "warn"} for field, rule in checks]},
        contract={"version": 1, "on_breach": "warn", "fields": [{"name": "id", "type": "integer", "max": 2}]},
    )
    workspace.run()
    assert ask(workspace.folder, "select pipeline_stage, dimension, checks, quality_score from quality_waterfall") == [
        ("quality", "completeness", 2, 0.875),
        ("quality", "validity", 1, 0.75),
        ("contract", "validity", 1, 0.5),
    ]


def test_a_volume_anomaly_is_one_that_still_stood_when_last_measured(workspace):
    def measured(day, hour, level, metric="row_count"):
        return Observation(
            **dict.fromkeys(("metric_id", "table_namespace", "table_name"), "t"),
            **dict.fromkeys(("column_name", "baseline_7d_avg", "baseline_7d_stddev", "z_score")),
            partition_date=date(2026, 1, day),
            metric_name=metric,
            metric_value=day * 10.0,
            anomaly_detected=level is Level.ANOMALY,
            level=level,
            collected_at=NOON + timedelta(hours=hour),
        )

    rows = [(1, 0, Level.ANOMALY), (1, 1, Level.NORMAL), (2, 0, Level.WARNING), (3, 0, Level.ANOMALY)]
    Estate.around(workspace.folder).ledger.record(
        [*(measured(*each) for each in rows), measured(4, 0, Level.ANOMALY, "m")]
    )
    assert ask(workspace.folder, "select row_count, level from volume_anomalies") == [(30, "anomaly"), (20, "warning")]


@pytest.mark.slow
def test_the_graph_has_the_edges_of_each_jobs_latest_version(workspace):
    workspace.write("in.csv", "id,email\n1,a@example.com\n")
    for name in ("old", "key"):
        workspace.define(dlq=None, transforms=[{"rename": {"id": name}}], masking=masks(email="hash"))
        workspace.run()
    model = workspace.write("model.sql", "create view mart as select a as b from raw where c > 0")
    import_lineage(Estate.around(workspace.folder), [model])
    sql = "select job[:3], parse_filename(source_name), parse_filename(target_name) from lineage_graph order by 1"
    assert ask(workspace.folder, sql) == [("run", "in.csv", "out.jsonl"), ("sql", "raw", "mart")]
    assert ask(workspace.folder, "select source_column, target_column, masked from lineage_columns order by 1") == [
        ("a", "b", False),
        ("c", None, False),
        ("email", "email", True),
        ("id", "key", False),
    ]
