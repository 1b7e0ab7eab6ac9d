"""A fault, and how bad and good outcomes open and close one."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from typing import Self

from faucet_dagster.core.lineage import Dataset
from faucet_dagster.ledger.tables.cases import CaseEvent
from faucet_dagster.ledger.tables.drift import DriftEvent
from faucet_dagster.ledger.tables.observations import Observation
from faucet_dagster.ledger.tables.quality import QualityResult

ID_LENGTH = 10

Clearances = Mapping[str, CaseEvent]
"""The events that ended cases, by the id of their case."""


class Kind(StrEnum):
    CHECK = "check"
    DRIFT = "drift"
    MONITOR = "monitor"


@dataclass(frozen=True, kw_only=True)
class Fault:
    """Bad data in some `columns` of a table, or with none, in which rows it has.

    The columns of drift are named as the pipeline's input names them.
    `mended_at` is the end of the last good load, if that left the earlier rows in the table.
    """

    id: str
    kind: Kind
    dataset: Dataset
    columns: tuple[str, ...]
    cause: str
    opened_at: datetime
    pipeline: str | None = None
    partition: str | None = None
    check: str | None = None
    mended_at: datetime | None = None
    closed_at: datetime | None = None
    outcome: str | None = None

    def closed(self, at: datetime, outcome: str) -> Self:
        return replace(self, closed_at=at, outcome=outcome)


@dataclass(frozen=True)
class Recovery:
    """A sign that a fault is over. It is `whole` if no earlier bad row can be left."""

    at: datetime
    reason: str
    whole: bool


def episodes(outcomes: Iterable[Fault | Recovery], cleared: Clearances) -> Iterator[Fault]:
    """A bad outcome opens a fault, and later ones are part of it until a whole recovery or a clearance closes it."""
    fault: Fault | None = None
    for outcome in sorted(outcomes, key=_time):
        if fault and (clearance := cleared.get(fault.id)) and clearance.happened_at < _time(outcome):
            yield fault.closed(clearance.happened_at, clearance.reason)
            fault = None
        if isinstance(outcome, Fault):
            fault = _worsened(fault, outcome) if fault else outcome
        elif fault and outcome.whole:
            yield fault.closed(outcome.at, outcome.reason)
            fault = None
        elif fault:
            fault = replace(fault, mended_at=outcome.at)
    if fault:
        clearance = cleared.get(fault.id)
        yield fault.closed(clearance.happened_at, clearance.reason) if clearance else fault


def in_partition(partition: str | None) -> str:
    return f" in the partition {partition}" if partition else ""


def table_of(row: QualityResult | DriftEvent | Observation) -> Dataset:
    return Dataset(row.table_namespace, row.table_name)


def fault_id(table: Dataset, *parts: object) -> str:
    return hashlib.sha256(json.dumps([table.namespace, table.name, *map(str, parts)]).encode()).hexdigest()[:ID_LENGTH]


def _worsened(fault: Fault, again: Fault) -> Fault:
    """The check may have been edited to judge other columns, or the rows."""
    columns = tuple(dict.fromkeys((*fault.columns, *again.columns))) if fault.columns and again.columns else ()
    return replace(fault, columns=columns, cause=again.cause, mended_at=None)


def _time(outcome: Fault | Recovery) -> datetime:
    return outcome.opened_at if isinstance(outcome, Fault) else outcome.at
