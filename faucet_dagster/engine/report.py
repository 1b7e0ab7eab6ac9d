"""The one report of a run, from which the command, Dagster, lineage and metrics all work."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any, Protocol

import pyarrow as pa

from faucet_dagster.connectors.protocol import WriteMode
from faucet_dagster.core.lineage import ColumnEdge, Dataset, TracedQuery
from faucet_dagster.core.page import Reason
from faucet_dagster.guardrails.check import CheckResult
from faucet_dagster.guardrails.drift.finding import Drift
from faucet_dagster.guardrails.sla.judge import SlaResult

REPORT_VERSION = 1


class Status(StrEnum):
    SUCCEEDED = "succeeded"
    ABORTED = "aborted"
    """A guardrail said no."""
    FAILED = "failed"
    """The run could not do its work."""


@dataclass(frozen=True)
class RowCounts:
    """`read` is the sum of the rest. In a run that stopped, the rest count only what checkpoints committed."""

    read: int = 0
    written: int = 0
    quarantined: int = 0
    filtered: int = 0
    suppressed: int = 0
    deduplicated: int = 0

    @property
    def unsettled(self) -> int:
        return self.read - self.written - self.quarantined - self.filtered - self.suppressed - self.deduplicated


@dataclass(frozen=True)
class Stop:
    """Why a run stopped. `retryable`: trying again may cure it. `misconfigured`: only an edit can."""

    message: str
    retryable: bool = False
    misconfigured: bool = False


@dataclass(frozen=True)
class MaskedField:
    """`field` is an output column (dotted if nested), or `detect:NAME`. `values` is how many were replaced."""

    field: str
    action: str
    values: int


class Stage(StrEnum):
    """Where a check is judged, in the order in which a row gets there."""

    BEFORE_MASKING = "before_masking"
    QUALITY = "quality"
    CONTRACT = "contract"


class SampleKind(StrEnum):
    ENVELOPE = "envelope"
    KEY = "key"
    POSITION = "position"


@dataclass(frozen=True)
class Samples:
    """Rows that failed a check. A key is of the target's `columns`, and one of several is a JSON list of texts."""

    kind: SampleKind
    ids: tuple[str, ...] = field(repr=False)
    columns: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Score:
    """One check in one window of a run. A run rule has one window, in which the run is the one thing evaluated.

    `columns` are the target's that the check judges. It has `landed` if the window's good rows were committed.
    """

    check: CheckResult
    stage: Stage
    columns: tuple[str, ...]
    start: datetime
    end: datetime
    evaluated: int
    failed: int
    met: bool
    landed: bool
    samples: Samples | None


@dataclass(frozen=True, kw_only=True)
class Run:
    """What is known of a run when it starts."""

    pipeline: str
    run_id: str
    started_at: datetime
    dry_run: bool
    write_mode: WriteMode
    # A dataset's name may be made of `${env:NAME}`, which is never printed.
    inputs: tuple[Dataset, ...] = field(repr=False)
    target: Dataset = field(repr=False)
    quarantine: Dataset | None = field(repr=False)
    input_signature: str | None
    partition: str | None = None


@dataclass(frozen=True, kw_only=True)
class RunReport(Run):
    """What a run did. `to_dict()` gives what `run --json` prints, and `stop` says why one has not `succeeded`.

    It holds no raw value of a masked column and no secret. Only its preview and samples hold values at all.

    `checks` lists every check, judged or not. The schemas are None, and there are no edges, if the run stopped
    before the input's column names were known to be names.
    """

    status: Status
    ended_at: datetime
    rows: RowCounts
    checks: tuple[CheckResult, ...]
    stop: Stop | None = None
    drift: tuple[Drift, ...] = ()
    sla: tuple[SlaResult, ...] = ()
    warnings: tuple[str, ...] = ()
    quarantined_by_reason: Mapping[Reason, int] = field(default_factory=dict)
    quarantine_preview: tuple[Mapping[str, Any], ...] = field(default=(), repr=False)
    """The first ten envelopes that were committed."""
    masked: tuple[MaskedField, ...] = ()
    key_fingerprint: str | None = None
    contract_version: str | None = None
    detected: Mapping[str, str] = field(default_factory=dict)
    input_schema: pa.Schema | None = None
    output_schema: pa.Schema | None = None
    edges: tuple[ColumnEdge, ...] = field(default=(), repr=False)
    query: TracedQuery | None = field(default=None, repr=False)
    query_edges: tuple[ColumnEdge, ...] = field(default=(), repr=False)
    """As `edges`, from the columns of the source's query."""
    merge_key: tuple[str, ...] = ()
    scores: tuple[Score, ...] = field(default=(), repr=False)
    max_staleness_secs: int | None = None

    @property
    def succeeded(self) -> bool:
        return self.status is Status.SUCCEEDED

    @property
    def rolled_back(self) -> int:
        """The rows that a stopped run read, and did not commit."""
        return self.rows.unsettled

    def to_dict(self) -> dict[str, Any]:
        """What `run --json` prints."""
        return {
            "version": REPORT_VERSION,
            "pipeline": self.pipeline,
            **({"partition": self.partition} if self.partition else {}),
            "run_id": self.run_id,
            "status": self.status,
            "error": self.stop and self.stop.message,
            "dry_run": self.dry_run,
            "started_at": self.started_at.isoformat(),
            "ended_at": self.ended_at.isoformat(),
            "rows": asdict(self.rows),
            "rolled_back": self.rolled_back,
            "quarantined_by_reason": dict(self.quarantined_by_reason),
            "checks": [
                asdict(check) | {"threshold": float(check.threshold), "first_failures": list(check.first_failures)}
                for check in self.checks
            ],
            "drift": [asdict(drift) for drift in self.drift],
            "sla": [asdict(sla) for sla in self.sla],
            "masked": [asdict(masked) for masked in self.masked],
            "key_fingerprint": self.key_fingerprint,
            "contract_version": self.contract_version,
            "detected": dict(self.detected),
            "warnings": list(self.warnings),
        }


class Observer(Protocol):
    """Told of every run but a dry one. What it raises becomes a warning in the report, and stops nothing."""

    def started(self, run: Run) -> None: ...

    def finished(self, report: RunReport) -> None: ...
