"""Judges each page by the quality checks."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.core.errors import FaucetError, RunError, located, missing_column
from faucet_dagster.core.names import FieldPath, path_below
from faucet_dagster.core.page import Column, Fault, Page, Reason, Verdict
from faucet_dagster.core.sql.evaluate import BoundSql, SqlSession
from faucet_dagster.core.types import kind, struct_path, type_at
from faucet_dagster.core.values.spell import to_json
from faucet_dagster.guardrails.check import OnFailure
from faucet_dagster.guardrails.masking.page import MaskedPage
from faucet_dagster.guardrails.predicates import failing
from faucet_dagster.guardrails.quality.config import RUN_RULES, UNIQUE_RULES, CheckConfig
from faucet_dagster.guardrails.quality.page_cache import PageCache
from faucet_dagster.guardrails.quality.run_rules import RunRule
from faucet_dagster.guardrails.quality.seen import SeenValues

Columns = Mapping[str, Column]
Types = Mapping[str, pa.DataType]


@dataclass(frozen=True)
class _BoundCheck:
    """`breaks` is given the page and the rows to judge, or None for all. A run rule only counts, and gives None."""

    config: CheckConfig
    reads: tuple[str, ...]
    when: BoundSql | None
    breaks: Callable[[PageCache, pa.BooleanArray | None], pa.BooleanArray | None]
    condition: BoundSql | None = None

    @cached_property
    def _fault(self) -> Fault:
        name = self.config.check.name
        return Fault(Reason.QUALITY, "check_failed", f"fails the check {name}", name)

    def judge(self, page: PageCache) -> Verdict | None:
        judged, undecided = page.readable(self.reads), None
        if self.when:
            applies, undecided = page.computed(self.when)
            judged, undecided = _among(pc.fill_null(applies, False), judged), _among(undecided, judged)
        failed = self.breaks(page, judged)
        if failed is None:
            return None
        failed = _among(failed, judged)
        if undecided is not None and undecided.true_count:
            failed, judged = pc.or_(failed, undecided), pc.or_(judged, undecided)
        return Verdict(self._fault, failed, judged, gates=self.config.on_failure is not OnFailure.WARN)


def _among(rows: pa.BooleanArray, judged: pa.BooleanArray | None) -> pa.BooleanArray:
    return rows if judged is None else pc.and_(rows, judged)


@dataclass
class Quality:
    """A run's checks. `unbound` has the error of each `warn` check that cannot be evaluated, and so just fails."""

    session: SqlSession
    new_file: Callable[[], Path]
    run_rules: dict[str, RunRule] = field(default_factory=dict)
    unbound: dict[str, FaucetError] = field(default_factory=dict)
    _checks: dict[int, _BoundCheck] = field(default_factory=dict)
    _conditions: dict[Hashable, BoundSql] = field(default_factory=dict)

    def bind(self, checks: Sequence[CheckConfig], raw: Types, masked: Types, *, has_rows: bool) -> None:
        """Fits the checks to the columns' types. Bound again, one that spans the run keeps what it has seen."""
        for position, config in enumerate(checks):
            earlier = self._checks.get(position) if config.rule.name in (*RUN_RULES, *UNIQUE_RULES) else None
            if config.rule.name in RUN_RULES and not earlier:
                self.run_rules[config.check.name] = RunRule(config.rule, self.new_file)
            if has_rows:
                with self._dropped_if_it_breaks(position, config):
                    check = self._bind(config, raw if config.before_masking else masked)
                    self._checks[position] = replace(check, breaks=earlier.breaks) if earlier else check

    def judge_before_masking(self, page: Page) -> list[Verdict]:
        """For the masking stage, which passes on only the verdicts."""
        return self._judge(page.columns, len(page), before_masking=True)

    def judge(self, page: MaskedPage) -> list[Verdict]:
        return self._judge(page.columns, len(page), before_masking=False)

    def _judge(self, columns: Columns, length: int, *, before_masking: bool) -> list[Verdict]:
        checks = {at: check for at, check in self._checks.items() if check.config.before_masking is before_masking}
        sql = [each for check in checks.values() for each in (check.when, check.condition) if each]
        subjects = [name for check in checks.values() for name in check.reads[:1]]
        page, verdicts = PageCache(columns, length, self.session.together(sql, columns, length), subjects), []
        for position, check in checks.items():
            with self._dropped_if_it_breaks(position, check.config):
                verdicts.append(check.judge(page))
        return [verdict for verdict in verdicts if verdict]

    @contextmanager
    def _dropped_if_it_breaks(self, position: int, config: CheckConfig) -> Iterator[None]:
        """Drops a `warn` check that raises. Any other stops the run, or bad rows would pass it."""
        at = ("quality", "checks", position)
        try:
            with located(*at):
                yield
        except Exception as error:
            if config.on_failure is not OnFailure.WARN:
                raise
            self._checks.pop(position, None)
            # A foreign error's text may quote a value.
            foreign = RunError(f"it raised {type(error).__name__}. Check that its rule suits the column.", at=at)
            self.unbound[config.check.name] = error if isinstance(error, FaucetError) else foreign

    def _bind(self, config: CheckConfig, types: Types) -> _BoundCheck:
        path = find_field(config.field, types) if config.field else ()
        when = self._condition(config.when, types) if config.when else None
        rule = config.rule
        # A row is counted whatever its field holds.
        reads = (*(() if rule.name in ("min_rows", "max_rows") else path[:1]), *(when.inputs if when else ()))

        def subject(page: PageCache, judged: pa.BooleanArray | None) -> pa.Array:
            values = page.column(path).values if path else pa.repeat(True, page.length)
            return values if judged is None else values.filter(judged)

        if rule.name == "sql":
            condition = self._condition(rule.argument, types)

            def is_untrue(page: PageCache, _: pa.BooleanArray | None) -> pa.BooleanArray:
                holds, broken = page.computed(condition)
                return pc.or_(pc.invert(pc.fill_null(holds, True)), broken)

            return _BoundCheck(config, (*reads, *condition.inputs), when, is_untrue, condition)
        if rule.name in RUN_RULES:
            run_rule = self.run_rules[config.check.name]
            return _BoundCheck(config, reads, when, lambda page, judged: run_rule.observe(subject(page, judged)))
        if rule.name in UNIQUE_RULES:
            seen, paths = SeenValues(self.new_file), [find_field(name, types) for name in config.fields]

            def repeats(page: PageCache, judged: pa.BooleanArray | None) -> pa.BooleanArray:
                parts = [page.column(each).values for each in paths]
                values = pc.binary_join_element_wise(*map(to_json, parts), ",") if parts[1:] else parts[0]
                repeated = seen.repeats(values if judged is None else values.filter(judged))
                return repeated if judged is None else pc.replace_with_mask(judged, judged, repeated)

            return _BoundCheck(config, (*reads, *(each[0] for each in paths[1:])), when, repeats)
        failures = failing(rule.name, rule.argument, type_at(types[path[0]], path[1:]))
        return _BoundCheck(config, reads, when, lambda page, _: page.each_value(path, failures))

    def _condition(self, sql: str, types: Types) -> BoundSql:
        from faucet_dagster.core.sql.parse import parse_expression

        expression = parse_expression(sql)
        reads = tuple(dict.fromkeys(read.path[0] for read in expression.resolve(types)))
        for name in reads:
            if name not in types:
                raise missing_column(name, types)
        inputs = tuple((name, types[name]) for name in reads)
        if (sql, inputs) not in self._conditions:
            self._conditions[sql, inputs] = self.session.bind(expression, dict(inputs), predicate=True)
        return self._conditions[sql, inputs]


def find_field(name: str, types: Types) -> FieldPath:
    """A column, or a field of a struct column. A column whose own name has the dots comes first."""
    for column in sorted(types, key=len, reverse=True):
        below = path_below(name, column)
        if below is not None and (keys := struct_path(types[column], below)) is not None:
            return (column, *keys)
        if below and kind(types[column]) in ("list", "map", "json"):
            raise RunError(f"a field cannot reach into '{column}', a {kind(types[column])}. Use rule: {{sql: ...}}.")
    raise missing_column(name, types)
