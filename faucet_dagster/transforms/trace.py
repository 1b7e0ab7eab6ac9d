"""Where each column comes from. Masking, drift and lineage all follow columns by this one trace."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from faucet_dagster.core.deferred import pa
from faucet_dagster.core.names import FieldPath, starts_with
from faucet_dagster.core.types import DeclaredType, type_at


@dataclass(frozen=True, eq=False)
class Origin:
    """An input column, or, if it has an `expression`, a value computed from `inputs`."""

    name: str
    expression: str | None = None
    inputs: tuple[Traced, ...] = ()
    outline: str = field(default="", repr=False)
    """The expression as `Expression.outline` has it, for digests."""


@dataclass(frozen=True, eq=False)
class Traced:
    """A column at some step: an origin's value, or the part of it at `path`.

    `aliases` are the names that it has borne, oldest first. `type` is None where it is not known yet.
    """

    origin: Origin
    path: FieldPath
    aliases: tuple[FieldPath, ...]
    type: pa.DataType | None
    casts: tuple[DeclaredType, ...] = ()

    @classmethod
    def of(cls, origin: Origin, arrow_type: pa.DataType | None) -> Traced:
        return cls(origin, (), ((origin.name,),), arrow_type)

    def named(self, name: str) -> Traced:
        return self if self.aliases[-1] == (name,) else replace(self, aliases=(*self.aliases, (name,)))

    def below(self, path: FieldPath) -> Traced:
        if not path:
            return self
        aliases = tuple((*alias, *path) for alias in self.aliases)
        arrow_type = None if self.type is None else type_at(self.type, path)
        return replace(self, path=(*self.path, *path), aliases=aliases, type=arrow_type)

    def roots(self) -> list[Traced]:
        """The input values that it is, or is computed from."""
        roots, visited, pending = [], set(), [self]
        while pending:
            value = pending.pop()
            if value.origin.expression is None:
                roots.append(value)
            elif value.origin not in visited:
                visited.add(value.origin)
                pending.extend(reversed(value.origin.inputs))
        return roots


@dataclass(frozen=True)
class Stage:
    """The columns after some transforms, and how many steps and `Trace.computed_from` those have made."""

    columns: Mapping[str, Traced]
    steps: int
    reads: int


@dataclass(frozen=True)
class Trace:
    inputs: Mapping[str, Traced]
    outputs: Mapping[str, Traced]
    values: Sequence[Traced]
    """Every column at every step."""
    computed_from: Sequence[Traced]
    """What some SQL reads, in a filter or for a column."""
    filters: Sequence[Origin]
    asked_for: frozenset[Origin]
    """The origins that a transform names."""
    opened: frozenset[Origin]
    """The origins of which a transform names, replaces or clashes with a part, such as a flattened key."""
    stages: Sequence[Stage]
    """Before the first transform, and after each."""
    displaced: frozenset[Origin]
    """In a sketch, the origins that no transform names, and whose name a step gives to another column."""
    separator: str | None
    """That of the first `flatten`. None if there is none."""

    def in_output(self, source: FieldPath) -> Iterator[FieldPath]:
        """Each place at which an input's value, or a part of it, stands in the output as it is."""
        origin, below = self.inputs[source[0]].origin, source[1:]
        for name, value in self.outputs.items():
            if value.origin is origin and (starts_with(below, value.path) or starts_with(value.path, below)):
                yield (name, *below[len(value.path) :])
