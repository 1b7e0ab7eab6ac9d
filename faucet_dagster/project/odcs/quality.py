"""The quality rules of ODCS, as those checks of ours that mean the same."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from typing import Any

from faucet_dagster.core.errors import ConfigError
from faucet_dagster.core.names import FieldPath, dotted, fold
from faucet_dagster.project.odcs.checks import Checks
from faucet_dagster.project.odcs.counting import counts_all_rows, row_condition
from faucet_dagster.project.odcs.entries import OURS, as_number, listed, made, number, ours, text
from faucet_dagster.project.odcs.options import is_usable
from faucet_dagster.project.settings.setting import Setting

DIMENSIONS = {
    **dict.fromkeys(("conformity", "cf", "accuracy", "ac"), "validity"),
    **dict.fromkeys(("completeness", "cp", "coverage", "cv"), "completeness"),
    **dict.fromkeys(("consistency", "cs", "uniqueness", "uq"), "consistency"),
    **dict.fromkeys(("timeliness", "tm"), "timeliness"),
}
_MILD = ("info", "warning", "warn", "low", "minor", "trivial")
_METRICS = {
    **dict.fromkeys(("nullvalues", "nullcount", "nullpercent", "nullcheck"), "nullValues"),
    **dict.fromkeys(("missingvalues", "missingcount", "missingpercent"), "missingValues"),
    **dict.fromkeys(("invalidvalues", "invalidcount", "invalidpercent", "validvalues"), "invalidValues"),
    **dict.fromkeys(("duplicatevalues", "duplicatecount", "duplicatepercent"), "duplicateValues"),
    "rowcount": "rowCount",
}
_ARGUMENTS = {
    "missingValues": ("missingValues",),
    "invalidValues": ("validValues", "pattern"),
    "duplicateValues": ("properties",),
}
_LOWER = {"mustBe": False, "mustBeGreaterOrEqualTo": False, "mustBeGreaterThan": True}
_UPPER = {"mustBe": False, "mustBeLessOrEqualTo": False, "mustBeLessThan": True}
_KEYS = (
    *_LOWER,
    *_UPPER,
    *("mustBeBetween", "mustNotBe", "mustNotBeBetween", "unit", "type", "metric", "rule", "arguments", "validValues"),
    *("query", "engine", "implementation", "id", "name", "dimension", "severity", "description", "method", "tags"),
    *("businessImpact", "schedule", "scheduler", "customProperties", "authoritativeDefinitions"),
)
_ASKS_FOR_BAD_ROWS = "it asks for bad rows to be there, and a check only limits them."
_ONLY_SCORED = (
    "it is scored, and stops nothing: a gate would keep the tolerated rows out. If they may go to the dlq, write the "
    "check in the pipeline, with a threshold and on_failure: abort."
)
_HAIR = Decimal("1e-15")
"""Less than any share of a run's rows, which makes an inclusive bound exclusive."""


class _NoCheckError(Exception):
    """Its text says why."""


@dataclass
class _Range:
    """Where a metric must lie. Each bound says whether it is exclusive."""

    in_percent: bool
    lower: list[tuple[Decimal, bool]] = field(default_factory=list)
    upper: list[tuple[Decimal, bool]] = field(default_factory=list)

    @property
    def fewest(self) -> Decimal:
        counts = (
            n.to_integral(ROUND_FLOOR) + 1 if strict else n.to_integral(ROUND_CEILING) for n, strict in self.lower
        )
        return max((Decimal(0), *counts))

    @property
    def most(self) -> Decimal | None:
        counts = (
            n.to_integral(ROUND_CEILING) - 1 if strict else n.to_integral(ROUND_FLOOR) for n, strict in self.upper
        )
        return min(counts, default=None)

    @property
    def tolerated(self) -> Decimal:
        """The share of the rows that may be bad."""
        if self.most is None or (self.fewest and not self.in_percent):
            raise _NoCheckError(_ASKS_FOR_BAD_ROWS)
        if not self.in_percent and self.most > 0:
            raise _NoCheckError("a check tolerates a share of the rows, and not a number. Use unit: percent.")
        shares = (bound / 100 - (_HAIR if strict else 0) for bound, strict in self.upper if self.in_percent)
        return max(min(Decimal(1), min(shares, default=Decimal(0))), Decimal(0))


def allowed_values(rule: Setting) -> Setting | None:
    """Of a rule that says no more than an `enum` does."""
    values = rule.get("arguments", "validValues")
    is_plain = set(rule.entries) <= {"type", "metric", "arguments", "mustBe", "description"}
    if values and is_plain and text(rule.get("metric")) == "invalidValues" and as_number(rule.data.get("mustBe")) == 0:
        return _without_nulls(values) if len(rule.entries["arguments"].entries) == 1 else None
    return None


def add_rule(rule: Setting, path: FieldPath, checks: Checks) -> None:
    """`path` is the property's that it stands under, and empty for the table."""
    checks.shortfall.add_others(rule, _KEYS, {})
    if text(rule.get("engine")) == OURS and (implementation := rule.get("implementation")):
        checks.add_ours(implementation)
        return
    try:
        found = list(_checks_of(rule, path, checks))
    except _NoCheckError as reason:
        checks.shortfall.add(rule, str(reason))
        return
    options: dict[str, Any] = {"on_failure": "warn"} if text(rule.get("severity")).lower() in _MILD else {}
    if name := rule.get("id") or rule.get("name"):
        options["name"] = name
    if dimension := rule.get("dimension"):
        if text(dimension).lower() in DIMENSIONS:
            options["dimension"] = DIMENSIONS[text(dimension).lower()]
        else:
            checks.shortfall.add(dimension, "this dimension is not known, so the check has that of its rule.")
    for check in found:
        if "threshold" in check and options.get("on_failure", checks.context.on_breach) != "warn":
            checks.shortfall.add(rule, _ONLY_SCORED)
            check["on_failure"] = "warn"
        checks.add(made(rule, options | check | ours(rule).entries))


def _checks_of(rule: Setting, path: FieldPath, checks: Checks) -> Iterator[dict[str, Any]]:
    kind = text(rule.get("type")).lower()
    written = text(rule.get("metric") or rule.get("rule"))
    if kind == "sql" and counts_all_rows(text(rule.get("query")), checks.table_names):
        yield from _row_counts(_range(rule, ""), checks)
    elif kind == "sql":
        try:
            condition = row_condition(text(rule.get("query")), checks.table_names, checks.columns, path)
        except ConfigError as error:
            raise _NoCheckError(error.message) from None
        if _range(rule, "").tolerated:
            raise _NoCheckError("a query's count is no share of the rows. Use mustBe: 0.")
        yield ({"field": dotted(path)} if path else {}) | {"rule": {"sql": condition}}
    elif kind == "custom":
        raise _NoCheckError("it is written for another engine.")
    elif kind == "text" or not written:
        raise _NoCheckError("it is a description, and names no metric.")
    elif (metric := _METRICS.get(written.lower())) is None:
        raise _NoCheckError(f"this metric is not known. Use one of: {', '.join(dict.fromkeys(_METRICS.values()))}.")
    else:
        arguments = rule.get("arguments") or rule.holding({})
        checks.shortfall.add_others(arguments, _ARGUMENTS.get(metric, ()), {})
        if metric == "rowCount":
            yield from _row_counts(_range(rule, written), checks)
        else:
            wanted = _range(rule, written)
            yield from _of_values(metric, rule, arguments, wanted.tolerated, path, checks)
            if wanted.fewest:
                checks.shortfall.add(rule, f"only its upper bound is judged: {_ASKS_FOR_BAD_ROWS}")


def _range(rule: Setting, metric: str) -> _Range:
    unit = text(rule.get("unit")).lower()
    if unit not in ("", "rows", "row", "percent", "%"):
        raise _NoCheckError("its unit is not known. Use rows or percent.")
    found = _Range(unit in ("percent", "%") or metric.endswith("Percent"))
    for bounds, operators in ((found.lower, _LOWER), (found.upper, _UPPER)):
        bounds += ((number(bound), strict) for key, strict in operators.items() if (bound := rule.get(key)))
    if between := rule.get("mustBeBetween"):
        if len(listed(between)) != 2:
            raise between.error("write two numbers, as in [10, 100].")
        low, high = sorted(map(number, listed(between)))
        found.lower.append((low, True))
        found.upper.append((high, True))
    if (excluded := rule.get("mustNotBe")) and not number(excluded):
        found.lower.append((Decimal(0), True))
    elif excluded or rule.get("mustNotBeBetween"):
        raise _NoCheckError("a check has bounds, and cannot leave out a number or a range between them.")
    if not (found.lower or found.upper):
        if rule.get("metric") or not re.fullmatch("validValues|nullCheck", metric):
            raise _NoCheckError("it has no operator. Add one, such as mustBe: 0.")
        found.upper.append((Decimal(0), False))
    return found


def _row_counts(wanted: _Range, checks: Checks) -> Iterator[dict[str, Any]]:
    if wanted.in_percent:
        raise _NoCheckError("a count of rows is no share. Remove the unit.")
    if not checks.context.sees_all_rows:
        raise _NoCheckError("it counts the whole table, and a run sees only its own rows. Use sla.min_rows_per_run.")
    if wanted.fewest:
        yield {"rule": {"min_rows": wanted.fewest}}
    if wanted.most is not None:
        yield {"rule": {"max_rows": wanted.most}}


def _of_values(
    metric: str, rule: Setting, arguments: Setting, tolerated: Decimal, path: FieldPath, checks: Checks
) -> Iterator[dict[str, Any]]:
    if together := [checks.column(name) for name in listed(arguments.get("properties"))]:
        if len(together) > 1 and set(map(fold, together)) == checks.merge_key:
            return
        path = (together[0],)
    if not path:
        raise _NoCheckError(f"{metric} needs a column. Put the rule under a property.")
    rules: list[Any]
    if metric == "duplicateValues":
        rules = [{"unique_with": together[1:]} if together[1:] else "unique"]
    elif metric == "nullValues":
        rules = ["not_null"]
    elif metric == "missingValues":
        rules = list(_not_missing(arguments.get("missingValues")))
    else:
        rules = list(_valid(arguments.updated(**{k: v for k, v in rule.entries.items() if k == "validValues"}), checks))
    if tolerated and rules == ["not_null"]:
        yield {"field": dotted(path), "rule": {"max_null_rate": tolerated}}
    elif tolerated and len(rules) > 1:
        raise _NoCheckError("it takes two checks, which cannot share one tolerance. Write a rule for each part.")
    else:
        share = {"threshold": 1 - tolerated} if tolerated else {}
        yield from ({"field": dotted(path), "rule": each} | share for each in rules)


def _not_missing(values: Setting | None) -> Iterator[Any]:
    if values is None:
        yield "not_empty"
        return
    if any(each.value is None for each in listed(values)):
        yield "not_null"
    if others := _without_nulls(values):
        yield {"not_in": others}


def _valid(arguments: Setting, checks: Checks) -> Iterator[Any]:
    values, pattern = _without_nulls(arguments.get("validValues")), arguments.get("pattern")
    if not (values or pattern):
        raise _NoCheckError("it does not say what is valid. Give arguments: with validValues or pattern.")
    if values:
        yield {"in": values}
    if pattern and is_usable(pattern, checks.shortfall):
        yield {"matches": pattern}


def _without_nulls(values: Setting | None) -> Setting | None:
    """Null passes every rule on values."""
    kept = [each for each in listed(values) if each.value is not None]
    return values.holding(kept) if values and kept else None
