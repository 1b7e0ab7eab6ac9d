"""Which rule covers which column: a rule follows its value through every transform."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TypeVar

from faucet_dagster.core.errors import ConfigError
from faucet_dagster.core.names import FieldPath, dotted, fold, fold_path, path_below, starts_with
from faucet_dagster.core.types import nested_fields
from faucet_dagster.guardrails.masking.config import REDACT, Action, Mask, MaskingConfig, MaskRule
from faucet_dagster.transforms.trace import Origin, Trace, Traced

T = TypeVar("T")
Masks = Mapping[FieldPath, Mask | None]
"""By folded path inside a column, where `()` is the whole of it. None is for what is declassified."""


@dataclass(frozen=True)
class _Mark:
    """A mask, or None for a declassify, with the rules that it comes from."""

    mask: Mask | None
    rules: frozenset[MaskRule] = frozenset()


_Marks = dict[FieldPath, _Mark]


def reach(field: str, alias: FieldPath) -> FieldPath | None:
    """Where a dotted `field` points inside the value that bears `alias`: `()` if at it, or at what it is a part of."""
    if any(fold(field) == fold(dotted(alias[:size])) for size in range(1, len(alias))):
        return ()
    return path_below(field, dotted(alias))


def pattern_picks(rule: MaskRule, path: FieldPath) -> bool:
    """A pattern is searched for in a value's own key, and in its whole dotted name."""
    pattern = rule.field_pattern
    return bool(pattern and any(re.search(pattern, name.strip(), re.IGNORECASE) for name in (path[-1], dotted(path))))


class Coverage:
    """The masks of each value in a trace: by its own names, by those of its copies, or inherited from its inputs."""

    def __init__(self, config: MaskingConfig | None, trace: Trace) -> None:
        self.trace = trace
        self._rules = config.rules if config else ()
        self._declassified = [entry.field for entry in config.declassify] if config else []
        self._own: dict[Traced, _Marks] = {}
        self._inherited: dict[Origin, _Mark | None] = {}
        # A value is one secret under all of its names, also those that it bears only later or in a copy.
        self._shared: dict[Origin, _Marks] = defaultdict(dict)
        for value in trace.values:
            for path, mark in self._named(value).items():
                if mark.mask:
                    _add(self._shared[value.origin], (*fold_path(value.path), *path), mark)
        self._guarded: dict[Origin, set[FieldPath]] = defaultdict(set)
        for origin in [origin for origin, marks in self._shared.items() if marks]:
            self._guard_inputs(origin)
        self._tainted: set[Origin] = set()
        for value in trace.values:
            if any(self.withheld(source) for source in value.origin.inputs):
                self._tainted.add(value.origin)

    def masks(self, value: Traced) -> Masks:
        return {path: mark.mask for path, mark in self._marks(value).items()}

    def mask_of(self, value: Traced) -> Mask | None:
        """The mask on the whole of a value."""
        return self.masks(value).get(())

    def withheld(self, value: Traced) -> list[FieldPath]:
        """The parts of a value that have no rule, and give away a masked column that is computed from them."""
        marks = self._marks(value)
        guarded = {()} if value.origin in self._tainted else self._guarded[value.origin]
        paths = _within(dict.fromkeys(guarded), value)
        return [path for path in paths if not any(starts_with(path, marked) for marked in marks)]

    def refuse_withheld_outputs(self) -> None:
        for name, value in self.trace.outputs.items():
            for path in self.withheld(value):
                raise ConfigError(
                    f"'{dotted((name, *path))}' gives away what a masked column is computed from, and would reach "
                    "the target as it is. Give it a rule or a declassify of its own, or drop it.",
                    at=("masking", "rules"),
                )

    def _named(self, value: Traced) -> _Marks:
        """What names the value itself: its newest name first, and a field or a declassify before a pattern."""
        if value not in self._own:
            marks: _Marks = {}
            for alias in reversed(value.aliases):
                for path, mark in self._naming(alias, value):
                    marks.setdefault(path, mark)
            self._own[value] = marks
        return self._own[value]

    def _naming(self, alias: FieldPath, value: Traced) -> Iterator[tuple[FieldPath, _Mark]]:
        named = [(rule.field, _Mark(rule.mask, frozenset([rule]))) for rule in self._rules if rule.field]
        named += [(field, _Mark(None)) for field in self._declassified]
        for field, mark in sorted(named, key=lambda entry: -len(entry[0])):
            if (path := reach(field, alias)) is not None:
                yield path, mark
        inner = [path for path, _ in nested_fields(value.type) if path] if value.type is not None else []
        for rule in self._rules:
            mark = _Mark(rule.mask, frozenset([rule]))
            if any(pattern_picks(rule, alias[:size]) for size in range(1, len(alias) + 1)):
                yield (), mark
            yield from ((fold_path(path), mark) for path in inner if pattern_picks(rule, (*alias, *path)))

    def _marks(self, value: Traced) -> _Marks:
        own, inherited = self._named(value), self._inherit(value.origin)
        whole = own.get(())
        # A rule that also covers what the value is computed from has followed it here, and has not named it.
        if whole and not (inherited and whole.rules & inherited.rules):
            return {(): whole} if whole.mask else own
        if inherited:
            return {(): inherited}
        marks = _within(self._shared[value.origin], value) | own
        return {(): marks[()]} if () in marks else marks

    def _inherit(self, origin: Origin) -> _Mark | None:
        if origin not in self._inherited:
            marks = [mark for source in origin.inputs for mark in self._marks(source).values() if mark.mask]
            mark = _merged(marks) if marks else None
            # The last characters of a computed value may be any of the original's.
            is_partial = mark and mark.mask and mark.mask.action is Action.PARTIAL
            self._inherited[origin] = _Mark(REDACT, mark.rules) if mark and is_partial else mark
        return self._inherited[origin]

    def _guard_inputs(self, origin: Origin) -> None:
        for source in origin.inputs:
            path = fold_path(source.path)
            if () not in self._marks(source) and path not in self._guarded[source.origin]:
                self._guarded[source.origin].add(path)
                self._guard_inputs(source.origin)


def _merged(marks: list[_Mark]) -> _Mark:
    masks = {mark.mask for mark in marks}
    return _Mark(masks.pop() if len(masks) == 1 else REDACT, frozenset().union(*(mark.rules for mark in marks)))


def _add(marks: _Marks, path: FieldPath, mark: _Mark) -> None:
    marks[path] = _merged([marks[path], mark]) if path in marks else mark


def _within(by_path: Mapping[FieldPath, T], value: Traced) -> dict[FieldPath, T]:
    """Entries for paths in an origin, as seen from one part of it: the nearest that encloses it comes to `()`."""
    depth = len(value.path)
    return {
        path[depth:]: by_path[path]
        for path in sorted(by_path, key=len)
        if starts_with(path, value.path) or starts_with(value.path, path)
    }
