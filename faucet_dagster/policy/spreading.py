"""Carries tags along the column graph. The result is a least fixed point, so no order has a say in it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from enum import StrEnum
from typing import NamedTuple

from faucet_dagster.lineage.graph.graph import ColumnGraph, Field

PERSONAL = "pii"
PAYLOAD = "payload"


class Basis(StrEnum):
    PROJECT = "faucet.yaml"
    CONTRACT = "contract"
    MASKING = "masking"
    IMPORT = "import"


class Claim(NamedTuple):
    """Someone says that a column has a tag. Unless it `classifies`, it says nothing of what else the column holds."""

    field: Field
    tag: str
    basis: Basis
    classifies: bool = True


class Removal(NamedTuple):
    """A declassification. It takes `tag`, and those below it, off a column."""

    field: Field
    tag: str
    reason: str
    reviewed_by: str


Tags = dict[Field, dict[str, Claim]]
"""Each column's tags, with the nearest claim that gives each."""


def covers(family: str, tag: str) -> bool:
    """`pii` covers itself and `pii.email`."""
    return tag == family or tag.startswith(f"{family}.")


def quarantines(graph: ColumnGraph) -> list[tuple[int, int]]:
    """Each target with its quarantine, which holds rows that were meant for it. Lineage has no edge between them."""
    aside = {step.job: step.output for step in graph.steps if graph.nodes[step.output].is_quarantine}
    return [(step.output, aside[step.job]) for step in graph.steps if aside.get(step.job, step.output) != step.output]


class TagFlow:
    """The ways that a value takes from column to column, and the gaps through which it might."""

    def __init__(self, graph: ColumnGraph, removals: Iterable[Removal] = ()) -> None:
        self.fields = [Field(n, column.name) for n, node in enumerate(graph.nodes) for column in node.columns]
        self.inputs: dict[Field, set[Field]] = defaultdict(set)
        self._outputs: dict[Field, list[Field]] = defaultdict(list)
        self._removed: dict[Field, list[str]] = defaultdict(list)
        self._gaps_below: dict[int, set[int]] = defaultdict(set)
        self._graph = graph
        for removal in removals:
            self._removed[removal.field].append(removal.tag)
        for step in graph.steps:
            for link in step.links:
                if link.column is not None and link.source_column is not None and link.flow.carries_value:
                    self._join(Field(link.source, link.source_column), Field(step.output, link.column))
            for node in step.sources if step.gaps else ():
                self._gaps_below[node].add(step.output)
        for target, quarantine in quarantines(graph):
            for column in graph.nodes[target].columns:
                self._join(Field(target, column.name), Field(quarantine, PAYLOAD))
        self.behind_gaps = {step.output for step in graph.steps if step.gaps}

    def spread(self, claims: Iterable[Claim]) -> Tags:
        return self._carry(claims, lambda field: self._outputs.get(field, ()))

    def suspect(self, tags: Tags, misplaced: Iterable[Claim], any_of: Collection[str]) -> Tags:
        """What would spread if every gap passed all the `tags` that its step reads, and one that hides inputs `any_of`.

        A claim that is `misplaced` is on a dataset, for a column that is not known.
        """
        passed = (
            claim._replace(field=Field(node, None))
            for field, claims in tags.items()
            for node in self._gaps_below.get(field.node, ())
            for claim in claims.values()
        )
        blind = {step.output for step in self._graph.steps if any(gap.hides_inputs for gap in step.gaps)}
        unseen = (Claim(Field(node, None), tag, Basis.IMPORT) for node in blind for tag in any_of)
        return self._carry({*misplaced, *passed, *unseen}, self._may_reach)

    def unclassified(self, claims: Iterable[Claim], tags: Tags) -> dict[Field, Field]:
        """The columns that may hold what nobody has classified, each with the column where that enters.

        A column with no claim of its own is classified only if it is made from classified ones alone, with no gap.
        """
        settled = {claim.field for claim in claims if claim.classifies and self._keeps(claim.field, claim.tag)}
        unsettled = [field for field in self.fields if field not in settled]
        found: dict[Field, Field] = {}
        # The second kind is what is left bare by a declassification, or is in a cycle that nothing feeds.
        for entries in (filter(self.is_entry, unsettled), (field for field in unsettled if not tags.get(field))):
            queue = [field for field in entries if field not in found]
            found |= {field: field for field in queue}
            for field in queue:
                for target in self._outputs.get(field, ()):
                    if target not in found and target not in settled:
                        found[target] = found[field]
                        queue.append(target)
        return found

    def is_entry(self, field: Field) -> bool:
        """Whether it may hold what comes from no column that is known. An UPDATE within a table explains none."""
        return field.node in self.behind_gaps or all(each.node == field.node for each in self.inputs.get(field, ()))

    def _join(self, source: Field, target: Field) -> None:
        self.inputs[target].add(source)
        self._outputs[source].append(target)

    def _may_reach(self, field: Field) -> list[Field]:
        """A gap leads to a dataset as a whole, and that to each of its columns."""
        if field.column is None:
            return [Field(field.node, column.name) for column in self._graph.nodes[field.node].columns]
        return [*self._outputs.get(field, ()), *(Field(node, None) for node in self._gaps_below.get(field.node, ()))]

    def _keeps(self, field: Field, tag: str) -> bool:
        return field not in self._removed or not any(covers(family, tag) for family in self._removed[field])

    def _carry(self, claims: Iterable[Claim], onward: Callable[[Field], Iterable[Field]]) -> Tags:
        tags: Tags = defaultdict(dict)
        queue = [(claim.field, claim) for claim in sorted(claims, key=self._rank)]
        for field, claim in queue:
            if claim.tag not in tags[field] and self._keeps(field, claim.tag):
                tags[field][claim.tag] = claim
                queue += ((target, claim) for target in onward(field))
        return dict(tags)

    def _rank(self, claim: Claim) -> tuple[int, str]:
        return _PRECEDENCE[claim.basis], self._graph.name(claim.field)


_PRECEDENCE: Mapping[Basis, int] = {basis: place for place, basis in enumerate(Basis)}
