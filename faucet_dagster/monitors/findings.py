"""What one pass of the monitors found."""

from collections.abc import Sequence
from dataclasses import dataclass

from faucet_dagster.core.lineage import Dataset
from faucet_dagster.ledger.tables.drift import DriftEvent
from faucet_dagster.ledger.tables.observations import Observation
from faucet_dagster.ledger.tables.quality import QualityResult


@dataclass(frozen=True)
class Findings:
    """What the monitors found in one dataset. A kind that was not looked at is None.

    `observations` has the newest verdict on each metric, and `drift` the changes that this pass found. `anomalies` and
    `breaks` are those that stand, whenever they were found. `earlier_anomalies` are those that this pass found in
    partitions older than the newest verdict. `skipped` says why there was nothing to look at. `warnings` are of what
    failed after the findings were recorded.
    """

    label: str
    dataset: Dataset | None
    observations: Sequence[Observation] | None = None
    anomalies: Sequence[Observation] = ()
    drift: Sequence[DriftEvent] | None = None
    breaks: Sequence[DriftEvent] = ()
    quality: Sequence[QualityResult] | None = None
    skipped: str | None = None
    errors: Sequence[str] = ()
    warnings: Sequence[str] = ()
    earlier_anomalies: Sequence[Observation] = ()
