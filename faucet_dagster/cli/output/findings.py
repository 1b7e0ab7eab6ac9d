"""What the monitors found, as people read it."""

from collections.abc import Iterator, Sequence

from faucet_dagster.cli.output.streams import printable
from faucet_dagster.ledger.tables.drift import DriftEvent
from faucet_dagster.ledger.tables.observations import Level, Observation
from faucet_dagster.monitors.findings import Findings
from faucet_dagster.monitors.wording import observed, scored

LINES_OF_A_KIND = 10


def print_findings(found: Sequence[Findings]) -> None:
    lines = [line for each in found for line in _lines(each)]
    print(printable("\n".join(lines or ["There is nothing to monitor: no pipeline, and no dataset with an at:."])))


def print_accepted(dataset: str, accepted: Sequence[DriftEvent | Observation]) -> None:
    lines = [f"accepted: {observed(each) if isinstance(each, Observation) else each.details}" for each in accepted]
    print(printable("\n".join(lines or [f"{dataset} has no open anomaly and no open schema break."])))


def _lines(found: Findings) -> Iterator[str]:
    yield f"{found.label}: {_summary(found)}"
    kinds = {
        "anomaly": [observed(each) for each in found.anomalies],
        "earlier": [observed(each) for each in reversed(found.earlier_anomalies)],
        "warning": [observed(each) for each in found.observations or () if each.level == Level.WARNING],
        "breaking": [each.details for each in found.breaks],
        "changed": [each.details for each in found.drift or () if each.is_safe],
        "failed": [f"{each.check_name}: {scored(each)}" for each in found.quality or () if not each.check_passed],
    }
    for kind, texts in kinds.items():
        yield from (f"  {kind:<9} {text}" for text in texts[:LINES_OF_A_KIND])
        if len(texts) > LINES_OF_A_KIND:
            yield f"  {kind:<9} and {len(texts) - LINES_OF_A_KIND:,} more"


def _summary(found: Findings) -> str:
    parts = [f"not monitored, as {found.skipped}"] if found.skipped else []
    if (rows := found.observations) is not None:
        is_warm = any(each.level != Level.WARMING_UP for each in rows)
        parts.append(f"{len(found.anomalies):,} of {len(rows):,} metrics anomalous" if is_warm else "warming up")
    if found.earlier_anomalies:
        parts.append(f"{len(found.earlier_anomalies):,} anomalous in earlier partitions")
    if found.drift is not None:
        parts.append("schema broken" if found.breaks else "schema changed" if found.drift else "schema unchanged")
    if found.quality is not None:
        parts.append(f"{sum(each.check_passed for each in found.quality)} of {len(found.quality)} checks passed")
    return ", ".join([*parts, *(["an error"] if found.errors else [])])
