"""Keeps out of a plan the names of columns and keys that may be data, as a plan is posted for all to read."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import fields, is_dataclass, replace
from enum import Enum
from typing import Any

from faucet_dagster.adoption.init.people import is_surely_a_value
from faucet_dagster.adoption.plan.result import Plan
from faucet_dagster.core.names import fold
from faucet_dagster.engine.state.outline import ColumnOutline
from faucet_dagster.guardrails.drift.finding import Drift, DriftKind

WITHHELD = "***"


def without_data_in_names(
    plan: Plan, old: Sequence[ColumnOutline], new: Sequence[ColumnOutline], written: dict[str, Any]
) -> Plan:
    """`old` and `new` are the target's columns, and `written` is the edited `pipeline` block."""
    names = {step for column in (*old, *new) for step in column.path}
    names |= {name for drift in plan.drift for name in (drift.field, drift.old_field) if name}
    shown = dict.fromkeys(map(fold, filter(is_surely_a_value, names)), WITHHELD)
    settings = fold(json.dumps(written, ensure_ascii=False))
    shown |= {name: WITHHELD for name in _header_that_may_be_a_row(old, plan.drift) if name not in settings}
    shown |= _keys_that_were_masked(old, new, settings)
    if not shown:
        return plan
    longest_first = sorted(shown, key=len, reverse=True)
    pattern = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, longest_first))})(?!\w)", re.IGNORECASE)

    def withheld(value: Any) -> Any:
        if is_dataclass(value) and not isinstance(value, type):
            return replace(value, **{field.name: withheld(getattr(value, field.name)) for field in fields(value)})
        if isinstance(value, tuple):
            return tuple(map(withheld, value))
        if isinstance(value, str) and not isinstance(value, Enum):
            return pattern.sub(lambda name: shown.get(fold(name[0]), WITHHELD), value)
        return value

    plan = withheld(plan)
    return replace(plan, changes=tuple(dict.fromkeys(plan.changes)), drift=tuple(dict.fromkeys(plan.drift)))


def _header_that_may_be_a_row(old: Sequence[ColumnOutline], drift: Sequence[Drift]) -> list[str]:
    """The new names, if every column of an input that was masked has gone."""
    gone = {fold(each.old_field or each.field) for each in drift if each.kind in (DriftKind.DROPPED, DriftKind.RENAMED)}
    if any(column.mask for column in old) and all(name in gone for column in old for name in column.inputs):
        return [fold(each.field) for each in drift if each.kind in (DriftKind.ADDED, DriftKind.RENAMED)]
    return []


def _keys_that_were_masked(
    old: Sequence[ColumnOutline], new: Sequence[ColumnOutline], settings: str
) -> Iterator[tuple[str, str]]:
    """An object that was masked whole hid its keys too. Those that the `settings` name are no secret."""
    masked = {name for column in old if column.mask and not column.formula for name in column.inputs}
    for column in new:
        for name in column.inputs:
            parent = next((parent for parent in masked if name.startswith(f"{parent}.")), None)
            spellings = (name, fold(column.name)) if parent and name not in settings else ()
            yield from ((spelling, f"{parent}.{WITHHELD}") for spelling in spellings if spelling not in settings)
