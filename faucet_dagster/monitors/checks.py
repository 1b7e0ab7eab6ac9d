"""Scores a table that is already written against its checks. One scan counts for all of them."""

import json
import uuid
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from fractions import Fraction

import pyarrow as pa

from faucet_dagster.connectors.aggregates.table import LiveTable
from faucet_dagster.core.errors import FaucetError, RunError
from faucet_dagster.core.identity import full_name
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.core.names import fold
from faucet_dagster.erasure.mentions import failure_message
from faucet_dagster.guardrails.check import NO_ROWS, OnFailure
from faucet_dagster.guardrails.masking.config import Detector
from faucet_dagster.guardrails.masking.detectors import has_finding
from faucet_dagster.guardrails.quality.config import RUN_RULES, CheckConfig
from faucet_dagster.ledger.tables.quality import QualityResult
from faucet_dagster.monitors.conditions import BeyondDialectError, CheckedField, translated
from faucet_dagster.monitors.kinds import STAGE
from faucet_dagster.monitors.table_access import TableAccess

SAMPLES = 10
_CHECKS_A_SCAN = 200


@dataclass(frozen=True)
class Outcome:
    """One check's result. For a rule on the whole table, the table is the one thing `evaluated`."""

    passed: bool
    evaluated: int = 0
    failed: int = 0
    columns: tuple[str, ...] = ()
    samples: tuple[str, ...] = ()
    sample_columns: tuple[str, ...] = ()
    note: str | None = None

    @classmethod
    def unevaluated(cls, config: CheckConfig, error: FaucetError) -> "Outcome":
        columns = (config.field,) if config.field else ()
        return cls(passed=False, columns=columns, note=f"cannot be evaluated: {failure_message(error)}")


@dataclass(frozen=True)
class _Bound:
    """A check as SQL. `judged` picks the rows. `bad` marks those that fail, or else the rule has them `counted`."""

    config: CheckConfig
    table: LiveTable
    columns: tuple[str, ...]
    judged: str
    bad: str | None = None
    counted: str = "0"

    @property
    def aggregates(self) -> tuple[str, str]:
        second = f"COUNT(CASE WHEN {self.bad} THEN 1 END)" if self.bad else self.counted
        return f"COUNT(CASE WHEN {self.judged} THEN 1 END)", second


def score(
    access: TableAccess,
    checks: Sequence[CheckConfig],
    now: datetime,
    id_columns: Sequence[str],
    personal: Collection[str],
) -> dict[str, Outcome]:
    """Each check's outcome, by its name. One that cannot be evaluated fails, and keeps no other from its score."""
    outcomes, bound = {}, []
    key = _key(access.table, id_columns)
    for config in checks:
        try:
            try:
                bound.append(_bind(access.table, config, now))
            except BeyondDialectError:
                bound.append(_bind(access.streamed, config, now))
        except FaucetError as error:
            outcomes[config.check.name] = Outcome.unevaluated(config, error)
    for in_place in (True, False):
        alike = [each for each in bound if (each.table is access.table) is in_place]
        for start in range(0, len(alike), _CHECKS_A_SCAN):
            outcomes |= _scanned(alike[start : start + _CHECKS_A_SCAN], () if set(key) & set(personal) else key)
    return outcomes


def quality_row(dataset: Dataset, config: CheckConfig, outcome: Outcome, now: datetime) -> QualityResult:
    check, passed = config.check, outcome.evaluated - outcome.failed
    return QualityResult(
        run_id=str(uuid.uuid5(uuid.NAMESPACE_URL, f"{full_name(dataset)} {now.isoformat()}")),
        pipeline=None,
        pipeline_stage=STAGE,
        table_namespace=dataset.namespace,
        table_name=dataset.name,
        check_name=check.name,
        column_names=outcome.columns,
        dimension=check.dimension.value,
        on_failure=OnFailure.WARN.value,
        total_record_count=outcome.evaluated,
        passed_record_count=passed,
        failed_record_count=outcome.failed,
        quality_score=passed / outcome.evaluated if outcome.evaluated else None,
        threshold=float(check.threshold),
        threshold_met=outcome.passed,
        check_passed=outcome.passed,
        landed=True,
        sample_failure_ids=outcome.samples,
        sample_kind="key" if outcome.samples else None,
        sample_columns=outcome.sample_columns,
        window_start=now,
        window_end=now,
        evaluated_at=now,
        note=outcome.note,
    )


def _bind(table: LiveTable, config: CheckConfig, now: datetime) -> _Bound:
    rule, field = config.rule, CheckedField.named(table, config.field) if config.field else None
    columns = field.path[:1] if field else ()
    judged = table.dialect.or_false.format(translated(table, config.when)[0]) if config.when else "1 = 1"
    if rule.name == "sql":
        condition, reads = translated(table, rule.argument)
        holds = table.dialect.or_false.format(f"CASE WHEN NOT {condition} THEN 0 ELSE 1 END = 1")
        return _Bound(config, table, tuple(dict.fromkeys((*columns, *reads))), judged, f"{judged} AND NOT ({holds})")
    if field is None or rule.name in ("min_rows", "max_rows"):
        return _Bound(config, table, columns, judged)
    value = f"CASE WHEN {judged} THEN {field.comparable} END"
    counted = {
        "unique": f"COUNT({value}) - COUNT(DISTINCT {value})",
        "min_distinct": f"COUNT(DISTINCT {value})",
        "max_null_rate": f"COUNT(CASE WHEN {judged} AND {field.sql} IS NULL THEN 1 END)",
    }
    if rule.name in counted:
        return _Bound(config, table, columns, judged, counted=counted[rule.name])
    bad = f"{judged} AND CASE WHEN {field.holds(rule, now)} THEN 0 ELSE 1 END = 1"
    return _Bound(config, table, columns, judged, bad)


def _scanned(checks: Sequence[_Bound], key: Sequence[str]) -> dict[str, Outcome]:
    """Scores the checks in one query. If that fails, each half is tried by itself."""
    table = checks[0].table
    try:
        [counts] = table.ask(f"SELECT {', '.join(sql for each in checks for sql in each.aggregates)} FROM {table.sql}")
    except RunError as error:
        if len(checks) == 1 or error.retryable:
            return {each.config.check.name: Outcome.unevaluated(each.config, error) for each in checks}
        return _scanned(checks[: len(checks) // 2], key) | _scanned(checks[len(checks) // 2 :], key)
    pairs = zip(checks, counts[::2], counts[1::2], strict=True)
    return {each.config.check.name: _outcome(each, int(rows), int(count), key) for each, rows, count in pairs}


def _outcome(check: _Bound, rows: int, count: int, key: Sequence[str]) -> Outcome:
    rule = check.config.rule
    if rule.name in RUN_RULES:
        passed, note = {
            "min_rows": (rows >= rule.argument, f"{rows:,} rows"),
            "max_rows": (rows <= rule.argument, f"{rows:,} rows"),
            "max_null_rate": (count <= Fraction(rule.argument) * rows, f"{count:,} of {rows:,} are null"),
            "min_distinct": (count >= rule.argument, f"{count:,} distinct values"),
        }[rule.name]
        return Outcome(passed, 1, int(not passed), check.columns, note=note if rows else NO_ROWS)
    samples: tuple[str, ...] = ()
    with suppress(RunError):  # The score stands without them.
        samples = _samples(check, key) if count and key else ()
    passed = rows - count >= Fraction(check.config.threshold) * rows
    return Outcome(
        passed, rows, count, check.columns, samples, tuple(key) if samples else (), None if rows else NO_ROWS
    )


def _samples(check: _Bound, key: Sequence[str]) -> tuple[str, ...]:
    """The least keys of the rows that fail. None at all if one looks like a personal value."""
    table, parts = check.table, [CheckedField.named(check.table, name) for name in key]
    order = ", ".join(part.sql for part in parts)
    if check.bad:
        query = f"SELECT {', '.join(part.text for part in parts)} FROM {table.sql} WHERE {check.bad} ORDER BY {order}"
    else:
        value = CheckedField.named(table, check.config.field or "")
        listed = ", ".join(f"{part.text} AS k{place}" for place, part in enumerate(parts))
        numbered = (
            f"SELECT {listed}, ROW_NUMBER() OVER (PARTITION BY {value.comparable} ORDER BY {order}) AS nth, "
            f"ROW_NUMBER() OVER (ORDER BY {order}) AS place FROM {table.sql} "
            f"WHERE {check.judged} AND {value.sql} IS NOT NULL"
        )
        names = ", ".join(f"k{place}" for place in range(len(parts)))
        query = f"SELECT {names} FROM ({numbered}) q WHERE nth > 1 ORDER BY place"
    rows = [list(row) for row in table.ask(f"{query} LIMIT {SAMPLES}") if None not in row]
    if has_finding(pa.array([text for row in rows for text in row], pa.string()), Detector).true_count:
        return ()
    return tuple(
        row[0] if len(row) == 1 else json.dumps(row, ensure_ascii=False, separators=(",", ":")) for row in rows
    )


def _key(table: LiveTable, id_columns: Sequence[str]) -> Sequence[str]:
    """The columns that identify a row, as the table spells them. Empty if it lacks one."""
    spelling = {fold(name): name for name in table.schema.names}
    wanted = list(map(fold, id_columns or table.key or ["id"]))
    return [spelling[name] for name in wanted] if spelling.keys() >= set(wanted) else []
