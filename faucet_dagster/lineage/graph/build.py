"""Makes the graph from the evidence. The same evidence, in any order, gives the same graph."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence

import msgspec
from msgspec.structs import replace

from faucet_dagster.core.identity import BARE, TOOL_KEYS, full_name, parse_dataset
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.core.names import fold
from faucet_dagster.lineage.evidence import Column, Description, Evidence
from faucet_dagster.lineage.graph.derivations import JobDerivation, all_derivations
from faucet_dagster.lineage.graph.graph import ColumnGraph, Link, Node, Step
from faucet_dagster.lineage.graph.identities import Identities
from faucet_dagster.lineage.graph.schemas import Schemas
from faucet_dagster.lineage.graph.statements import JobStatement, analysed

Declared = Mapping[str, Description]
"""What `faucet.yaml` says, by each key under `datasets:`."""


def build_graph(evidence: Sequence[Evidence], declared: Declared) -> tuple[ColumnGraph, list[Evidence]]:
    """The graph, and the evidence again with each statement that counts analysed."""
    evidence = sorted(evidence, key=lambda each: each.job)
    identities = Identities(evidence, {name: each.aliases for name, each in declared.items()})
    schemas = Schemas(identities.root)
    for each in evidence:
        schemas.add(each.descriptions, each)
        schemas.add_written(each)
    statements = analysed(evidence, identities.root, schemas)
    made = all_derivations(evidence, statements, identities, schemas)
    return _Assembly(identities, schemas, declared).graph(made), _with_analyses(evidence, statements)


def _with_analyses(evidence: Sequence[Evidence], statements: Sequence[JobStatement]) -> list[Evidence]:
    fresh = {(placed.evidence.job, placed.position): placed.statement for placed in statements}
    return [
        replace(each, statements=tuple(fresh.get((each.job, n), old) for n, old in enumerate(each.statements)))
        for each in evidence
    ]


class _Assembly:
    """Numbers the datasets, and gives each column one spelling."""

    def __init__(self, identities: Identities, schemas: Schemas, declared: Declared) -> None:
        self._identities, self._schemas = identities, schemas
        self._declared = {identities.root(parse_dataset(name)): (name, each) for name, each in declared.items()}
        self._places: dict[Dataset, int] = {}
        self._roots: list[Dataset] = []
        self._columns: list[dict[str, Column]] = []
        self._listed: list[int] = []
        self._spelling: dict[tuple[int, str | None], str | None] = {}

    def graph(self, made: Sequence[JobDerivation]) -> ColumnGraph:
        self._spell_columns(made)
        steps = [self._step(each) for each in made]
        names: dict[int, list[Dataset]] = defaultdict(list)
        for spelling in list(self._identities.spellings.values()):
            names[self._place(spelling)].append(spelling)
        ordered = [sorted(names[place], key=_precedence) for place in range(len(self._roots))]
        labels = _labels(ordered)
        return ColumnGraph([self._node(n, ordered[n], labels[n]) for n in range(len(ordered))], steps)

    def _place(self, dataset: Dataset) -> int:
        if (place := self._places.get(dataset)) is None:
            root = self._identities.root(dataset)
            if (place := self._places.get(root)) is None:
                place = self._places[root] = len(self._roots)
                self._roots.append(root)
                self._columns.append({fold(column.name): column for column in self._known_columns(root)})
                self._listed.append(len(self._columns[-1]))
            self._places[dataset] = place
        return place

    def _known_columns(self, root: Dataset) -> list[Column]:
        """A typo in `faucet.yaml` must not add a column to a schema that is known."""
        listed = self._declared[root][1].columns if root in self._declared and not self._schemas.is_known(root) else ()
        return [*listed, *self._schemas.columns(root)]

    def _spell_columns(self, made: Sequence[JobDerivation]) -> None:
        """`address.city` is part of `address`, also where only a later edge shows that there is such a column."""
        named: dict[tuple[int, str | None], None] = {}
        for derivation in (each.derivation for each in made):
            output = self._place(derivation.output)
            for edge in derivation.edges:
                named[self._place(edge.source), edge.source_column] = named[output, edge.column] = None
        for place, name in sorted(named, key=lambda each: (each[1] or "").count(".")):
            self._spelling[place, name] = None if name is None else self._column(place, name).name

    def _column(self, place: int, name: str) -> Column:
        columns, key = self._columns[place], fold(name)
        while key not in columns and "." in key:
            key = key.rpartition(".")[0]
        return columns.get(key) or columns.setdefault(fold(name), Column(name))

    def _step(self, made: JobDerivation) -> Step:
        derivation = made.derivation
        output, links = self._place(derivation.output), []
        for edge in derivation.edges:
            source = self._place(edge.source)
            columns = self._spelling[source, edge.source_column], self._spelling[output, edge.column]
            links.append(Link(source, *columns, edge.flow, edge.expression, edge.masked))
        return Step(
            job=made.job,
            place=made.place,
            digest=hashlib.sha256(msgspec.json.encode(derivation)).hexdigest(),
            output=output,
            sources=tuple(dict.fromkeys(map(self._place, derivation.sources))),
            inputs=tuple(dict.fromkeys(map(self._place, derivation.inputs))),
            links=tuple(dict.fromkeys(links)),
            gaps=tuple(dict.fromkeys(derivation.gaps)),
            sql=derivation.sql,
        )

    def _node(self, place: int, names: Sequence[Dataset], label: str) -> Node:
        root = self._roots[place]
        key, declared = self._declared.get(root, (None, Description(root)))
        said = [declared, *self._schemas.descriptions(root)]
        columns, has_schema = self._columns[place], self._schemas.is_known(root)
        return Node(
            label=label,
            names=tuple(names),
            columns=tuple(columns.values()),
            has_schema=has_schema,
            declared=key,
            owner=next((each.owner for each in said if each.owner), ""),
            about=next((each.about for each in said if each.about), ""),
            is_quarantine=any(each.is_quarantine for each in said),
            unlisted=tuple(column.name for column in columns.values())[self._listed[place] :] if has_schema else (),
        )


def _precedence(name: Dataset) -> tuple[bool, bool, bool, int]:
    """A table's name before its folder's, and a tool's own key for it last."""
    is_bare = name.namespace == BARE
    return name.namespace in TOOL_KEYS, is_bare, "/" in name.name, -len(name.name) if is_bare else 0


def _labels(names: Sequence[Sequence[Dataset]]) -> list[str]:
    counts: dict[str, int] = defaultdict(int)
    for first, *_ in names:
        counts[fold(first.name)] += 1
    return [
        first.name if counts[fold(first.name)] == 1 or first.namespace == BARE else full_name(first)
        for first, *_ in names
    ]
