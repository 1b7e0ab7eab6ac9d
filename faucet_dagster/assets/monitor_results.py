"""What the monitors found, as the results of asset checks and as observations that plot."""

from collections.abc import Sequence

from dagster import AssetCheckKey, AssetCheckResult, AssetCheckSeverity, AssetKey, AssetObservation

from faucet_dagster.core.markdown import verbatim
from faucet_dagster.ledger.tables.observations import Level
from faucet_dagster.monitors.findings import Findings
from faucet_dagster.monitors.wording import observed, scored

VOLUME_CHECK = "monitor_volume"
SCHEMA_CHECK = "monitor_schema"
TABLE_CHECK = "table_"
MAX_PLOTS = 40
MAX_LISTED = 5


def check_result(key: AssetCheckKey, findings: Findings) -> AssetCheckResult:
    if key.name == VOLUME_CHECK and findings.observations is not None:
        warnings = sum(row.level == Level.WARNING for row in findings.observations)
        is_warm = any(row.level != Level.WARMING_UP for row in findings.observations)
        all_clear = "No metric is anomalous." if is_warm else "Warming up: it needs 7 days."
        faults = [observed(row) for row in findings.anomalies]
        return _result(key, faults, all_clear, anomalies=len(faults), warnings=warnings)
    if key.name == SCHEMA_CHECK and findings.drift is not None:
        safe = _listed([event.details for event in findings.drift if event.is_safe])
        faults = [event.details for event in findings.breaks]
        return _result(key, faults, safe or "No reader is broken.", changes=len(findings.drift), breaks=len(faults))
    for row in findings.quality or ():
        if key.name == TABLE_CHECK + row.check_name:
            counts = {"evaluated": row.total_record_count, "failed": row.failed_record_count}
            score = {} if row.quality_score is None else {"score": row.quality_score}
            return _result(key, [] if row.check_passed else [scored(row)], _listed([scored(row)]), **counts, **score)
    return _result(key, findings.errors, f"Not monitored, as {findings.skipped}.")


def observation(asset: AssetKey, findings: Findings) -> AssetObservation | None:
    """Dagster plots each number. Of a wide table it gets the first metrics, and those that are anomalous."""
    rows = sorted(findings.observations or (), key=lambda row: (row.column_name is not None, not row.anomaly_detected))
    numbers = {}
    for row in rows[:MAX_PLOTS]:
        numbers[row.metric_name] = row.metric_value
        if row.column_name is None and row.z_score is not None:
            numbers[f"z_score_{row.metric_name}"] = row.z_score
    if not numbers:
        return None
    day = str(max(row.partition_date for row in rows))
    return AssetObservation(asset, description=f"The monitor's metrics of {day}.", metadata=numbers)


def _result(key: AssetCheckKey, faults: Sequence[str], otherwise: str, **numbers: float) -> AssetCheckResult:
    return AssetCheckResult(
        asset_key=key.asset_key,
        check_name=key.name,
        passed=not faults,
        severity=AssetCheckSeverity.WARN,
        description=_listed(faults) or otherwise,
        metadata=numbers,
    )


def _listed(texts: Sequence[str]) -> str:
    more = [f"and {len(texts) - MAX_LISTED:,} more"] if len(texts) > MAX_LISTED else []
    return "\n\n".join([*map(verbatim, texts[:MAX_LISTED]), *more])
