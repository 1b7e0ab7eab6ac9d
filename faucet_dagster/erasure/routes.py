"""The ways from one dataset to another, and what each does with an identifier."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

from faucet_dagster.core.errors import FaucetError
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.core.names import dotted, fold, path_below
from faucet_dagster.guardrails.suppress.cells import Identifier, is_among
from faucet_dagster.guardrails.suppress.columns import followed, standing_in
from faucet_dagster.lineage.evidence import Flow
from faucet_dagster.lineage.graph.graph import Link
from faucet_dagster.project.pipeline import Pipeline
from faucet_dagster.project.runs.running import committed_state
from faucet_dagster.transforms.compile import sketch
from faucet_dagster.transforms.trace import Trace


@dataclass(frozen=True)
class Route:
    """A way that rows take from `source` to `target`. The plain one knows no columns, so it carries no identifier."""

    source: Dataset
    target: Dataset

    def down(self, identifiers: Collection[Identifier]) -> list[Identifier]:
        """Where the source's identifiers stand in the target. `up` is the reverse."""
        return []

    def up(self, identifiers: Collection[Identifier]) -> list[Identifier]:
        return []

    def fills(self, field: str) -> bool:
        """Whether it may put values into that field of the target."""
        return True

    def fills_otherwise(self, wanted: Identifier, identifiers: Collection[Identifier]) -> bool:
        """Whether it puts anything but the source's identifiers of that kind there, as a UNION of two ids would."""
        return self.fills(wanted.field) and _folded(wanted) not in map(_folded, self.down(identifiers))

    def why_lost(self, identifiers: Collection[Identifier]) -> str:
        """Why none of the source's identifiers arrives."""
        return "it takes values from these rows"


@dataclass(frozen=True)
class FileSetRoute(Route):
    """From a file to a folder or a glob that has it."""

    def down(self, identifiers: Collection[Identifier]) -> list[Identifier]:
        return list(identifiers)

    def up(self, identifiers: Collection[Identifier]) -> list[Identifier]:
        return list(identifiers)


@dataclass(frozen=True)
class LineageRoute(Route):
    """A step of the column graph. Its `links` are those that carry values."""

    links: Sequence[Link]

    def down(self, identifiers: Collection[Identifier]) -> list[Identifier]:
        return [new for link in self.links for new in _across(link, identifiers, link.source_column, link.column)]

    def up(self, identifiers: Collection[Identifier]) -> list[Identifier]:
        return [new for link in self.links for new in _across(link, identifiers, link.column, link.source_column)]

    def fills(self, field: str) -> bool:
        return is_among(field, (link.column for link in self.links if link.column))

    def fills_otherwise(self, wanted: Identifier, identifiers: Collection[Identifier]) -> bool:
        into = (link for link in self.links if link.column and is_among(wanted.field, [link.column]))
        return any(wanted not in _across(link, identifiers, link.source_column, link.column) for link in into)

    def why_lost(self, identifiers: Collection[Identifier]) -> str:
        if any(link.flow is Flow.AGGREGATION for link in self.links):
            return "it is an aggregate"
        for link in self.links:
            is_computed = link.flow is not Flow.IDENTITY or link.masked
            if is_computed and any(is_among(each.field, [link.source_column or ""]) for each in identifiers):
                return f"'{link.column}' is computed from an identifier"
        return super().why_lost(identifiers)


@dataclass(frozen=True)
class PipelineRoute(Route):
    """A pipeline, whose trace also follows nested values, casts and masks. `columns` are its source's in the graph."""

    pipeline: Pipeline
    columns: Sequence[str]

    def trace(self, identifiers: Collection[Identifier]) -> Trace:
        """The trace of its transforms. An input that was never read is taken to have those identifiers."""
        assumed = dict.fromkeys([*self.columns, *(each.field.split(".")[0] for each in identifiers)])
        spelt = {fold(name): name for name in assumed}.values()
        return sketch(self.pipeline.config.transforms, self._inputs or dict.fromkeys(spelt))

    def down(self, identifiers: Collection[Identifier]) -> list[Identifier]:
        trace = self.trace(identifiers) if identifiers else None
        return standing_in(trace.outputs, followed(trace.inputs, identifiers)) if trace else []

    def up(self, identifiers: Collection[Identifier]) -> list[Identifier]:
        trace = self.trace(identifiers) if identifiers else None
        return standing_in(trace.inputs, followed(trace.outputs, identifiers)) if trace else []

    def fills(self, field: str) -> bool:
        return is_among(field, self.trace([Identifier("", field)]).outputs)

    def why_lost(self, identifiers: Collection[Identifier]) -> str:
        trace = self.trace(identifiers)
        origins = [each.origin for each in followed(trace.inputs, identifiers)]
        computed = (name for name, value in trace.outputs.items() if any(it.origin in origins for it in value.roots()))
        return next((f"'{name}' is computed from an identifier" for name in computed), super().why_lost(identifiers))

    @cached_property
    def _inputs(self) -> dict[str, pa.DataType | None]:
        state = self.pipeline.store.state()
        if state.last_read is None:
            with suppress(FaucetError):  # Its target is then found to be out of reach, too.
                state = committed_state(self.pipeline)
        return {column.name: column.type for column in state.last_read or ()}


def _across(link: Link, identifiers: Collection[Identifier], old: str | None, new: str | None) -> list[Identifier]:
    """The graph does not say which part of a column goes on, so a nested value is followed only under one name."""
    if link.flow is not Flow.IDENTITY or link.masked or not (old and new):
        return []
    paths = ((each.kind, path_below(each.field, old)) for each in identifiers)
    same = fold(old) == fold(new)
    return [Identifier(kind, dotted((new, *path))) for kind, path in paths if path == () or (path and same)]


def _folded(identifier: Identifier) -> Identifier:
    return Identifier(identifier.kind, fold(identifier.field))
