"""Datasets, the steps that make them, and the links between their columns."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct

from faucet_dagster.core.errors import ConfigError, suggestion
from faucet_dagster.core.identity import BARE, ending, endings, identity, parse_dataset, without_main
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.core.names import fold
from faucet_dagster.lineage.evidence import Column, Flow, Gap

NAMING_JOB = "names"
"""The job of a step that only says which datasets an ambiguous name may mean."""
_QUOTED = re.compile(r'(?<![^.:])(?:"((?:[^"]|"")+)"|`([^`]+)`|\[([^\]]+)\])(?![^.])')


class Node(Struct, frozen=True, array_like=True, gc=False):
    """A dataset. `label` is what people call it, and `declared` its key under `datasets:` in `faucet.yaml`.

    Unless it `has_schema`, its columns are only those that some evidence happens to name. If it has, those
    that evidence names and the schema lacks are `unlisted`.
    """

    label: str
    names: tuple[Dataset, ...]
    columns: tuple[Column, ...]
    has_schema: bool
    declared: str | None
    owner: str
    about: str
    is_quarantine: bool
    unlisted: tuple[str, ...] = ()

    def column(self, name: str) -> str | None:
        """Its own spelling. A value nested in a column counts as that column."""
        spelling = {fold(column.name): column.name for column in self.columns}
        return spelling.get(fold(name)) or spelling.get(fold(name).split(".")[0])


class Link(Struct, frozen=True, array_like=True, gc=False):
    """An `Edge`, with its source as a place in the graph's nodes and its columns as their nodes spell them."""

    source: int
    source_column: str | None
    column: str | None
    flow: Flow
    expression: str
    masked: bool


class Step(Struct, frozen=True, array_like=True, gc=False):
    """A `Derivation`. `sources` are all that it reads, `inputs` among them. `digest` changes with what it says."""

    job: str
    place: str
    digest: str
    output: int
    sources: tuple[int, ...]
    inputs: tuple[int, ...]
    links: tuple[Link, ...]
    gaps: tuple[Gap, ...]
    sql: str


class Field(NamedTuple):
    """A column of a node, or with None, which rows the node has."""

    node: int
    column: str | None


class ColumnGraph:
    def __init__(self, nodes: Sequence[Node], steps: Sequence[Step]) -> None:
        self.nodes = nodes
        self.steps = steps
        self.readers: list[list[Step]] = [[] for _ in nodes]
        self.makers: list[list[Step]] = [[] for _ in nodes]
        for step in steps:
            self.makers[step.output].append(step)
            for source in step.sources:
                self.readers[source].append(step)

    def name(self, field: Field) -> str:
        return f"{self.nodes[field.node].label}.{'*' if field.column is None else field.column}"

    def node_of(self, dataset: Dataset) -> int | None:
        """By a name that evidence gave it, or by the end of one, if that is bare and fits no other."""
        if dataset.namespace != BARE:
            return self._by_identity.get(identity(dataset))
        found = self._called(dataset.name)
        return found[0] if len(found) == 1 else None

    def dataset(self, text: str) -> int:
        """The node that someone means."""
        if (node := self._meant(text)) is None:
            raise self._unknown(text)
        return node

    def field(self, text: str, *, rows_too: bool = False) -> Field:
        """`DATASET.COLUMN`, in which the longest known dataset wins. With `rows_too`, `*` is which rows it has."""
        cuts = [place for place, letter in enumerate(text) if letter == "."]
        if not cuts:
            raise ConfigError(f"'{text}' names no column. Write DATASET.COLUMN.")
        for cut in reversed(cuts):
            if (node := self._meant(text[:cut])) is not None:
                return Field(node, None) if rows_too and text[cut:] == ".*" else self.column(node, text[cut + 1 :])
        if (node := self._meant(text)) is not None:
            raise ConfigError(f"'{text}' is a dataset. Name one of its columns, as {text}.COLUMN.")
        if (unquoted := _unquoted(text)) != text:
            return self.field(unquoted, rows_too=rows_too)
        raise self._unknown(text[: cuts[-1]])

    def column(self, node: int, name: str) -> Field:
        known = self.nodes[node]
        if (column := known.column(name) or known.column(_unquoted(name))) is not None:
            return Field(node, column)
        cure = suggestion(name, [each.name for each in known.columns]) or "Correct the name."
        if not known.has_schema:
            cure += " Its schema is not known: import its CREATE TABLE, or list the column in faucet.yaml."
        raise ConfigError(f"{known.label} has no column '{name}' that lineage knows of. {cure}")

    def below(self, nodes: Iterable[int]) -> dict[int, int]:
        """Every dataset downstream, nearest first, each with the one through which it was found."""
        found: dict[int, int] = {}
        queue = list(nodes)
        for node in queue:
            for step in self.readers[node]:
                if step.output not in found:
                    found[step.output] = node
                    queue.append(step.output)
        return found

    def links_from(self, field: Field) -> Iterator[tuple[Step, Link]]:
        for step in self.readers[field.node]:
            for link in step.links:
                if link.source_column == field.column and link.source == field.node:
                    yield step, link

    def links_to(self, field: Field) -> Iterator[tuple[Step, Link]]:
        return ((step, link) for step in self.makers[field.node] for link in step.links if link.column == field.column)

    def _meant(self, text: str) -> int | None:
        if text in self._by_label:
            return self._by_label[text]
        dataset = parse_dataset(text)
        if dataset.namespace != BARE:
            return self.node_of(dataset)
        found = self._called(dataset.name)
        if len(found) > 1:
            choices = ", ".join(sorted(self.nodes[node].label for node in found)[:5])
            raise ConfigError(f"'{text}' may be any of: {choices}. Write the one that you mean.")
        return found[0] if found else None

    def _called(self, name: str) -> list[int]:
        """Those whose whole name it is, or else those whose name ends with it."""
        found = self._by_ending.get(ending(name)) or self._in_main.get(fold(name), {})
        return [node for node, is_whole in found.items() if is_whole] or list(found)

    def _unknown(self, name: str) -> ConfigError:
        cure = suggestion(name, self._by_label) or "Run its pipeline, or add it with: faucet-dagster lineage import"
        return ConfigError(f"lineage knows no dataset '{name}'. {cure}")

    @cached_property
    def _by_label(self) -> dict[str, int]:
        return {node.label: place for place, node in enumerate(self.nodes)}

    @cached_property
    def _by_identity(self) -> dict[Dataset, int]:
        return {identity(name): place for place, node in enumerate(self.nodes) for name in node.names}

    @cached_property
    def _in_main(self) -> dict[str | None, dict[int, bool]]:
        index: dict[str | None, dict[int, bool]] = defaultdict(dict)
        for place, node in enumerate(self.nodes):
            for name in node.names:
                index[without_main(name.name)][place] = False
        return index

    @cached_property
    def _by_ending(self) -> dict[str, dict[int, bool]]:
        index: dict[str, dict[int, bool]] = defaultdict(dict)
        for place, node in enumerate(self.nodes):
            for name in node.names:
                for cut, end in enumerate(endings(name.name)):
                    index[end][place] = index[end].get(place, False) or cut == 0
        return index


def _unquoted(name: str) -> str:
    """People write a name as their SQL does."""
    return _QUOTED.sub(lambda part: part[2] or part[3] or part[1].replace('""', '"'), name)
