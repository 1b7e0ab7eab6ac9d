"""Makes the graph from the evidence. The same evidence, in any order, gives the same graph."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from faucet_dagster.core.identity import BARE, TOOL_KEYS, full_name, parse_dataset
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.core.names import fold
from faucet_dagster.lineage.evidence import Column, Derivation, Description, Evidence, Extent, Gap
from faucet_dagster.lineage.graph.graph import ColumnGraph, Link, Node, Step
from faucet_dagster.lineage.graph.identities import Identities, sources_of
from faucet_dagster.lineage.graph.schemas import Schemas
from faucet_dagster.lineage.graph.sorting import RowOrders
from faucet_dagster.lineage.graph.statements import Placed, analysed

Declared = Mapping[str, Description]
"""What `faucet.yaml` says, by each key under `datasets:`."""

_OTHER_PRODUCERS = ("openlineage:", "datahub:")


@dataclass(frozen=True)
class _Made:
    job: str
    place: str
    derivation: Derivation


def build_graph(evidence: Sequence[Evidence], declared: Declared) -> tuple[ColumnGraph, list[Evidence]]:
    """With it comes the evidence again, with each statement that counts analysed."""
    evidence = sorted(evidence, key=lambda each: each.job)
    identities = Identities(evidence, {name: each.aliases for name, each in declared.items()})
    schemas = Schemas(identities.root)
    for each in evidence:
        schemas.add(each.descriptions, each.observed_at)
    statements = analysed(evidence, identities.root, schemas)
    made = [found for each in evidence for found in _of_job(each, identities, schemas)]
    orders = RowOrders(filter(None, (placed.statement.analysis for placed in statements)), identities.root)
    made += (each for placed in statements for each in _of_statement(placed, identities, schemas, orders))
    made = list(_without_covered_fallbacks(made, identities))
    made += _of_doubts(made, identities)
    return _Assembly(identities, schemas, declared).graph(made), _with_analyses(evidence, statements)


def _of_job(evidence: Evidence, identities: Identities, schemas: Schemas) -> Iterator[_Made]:
    """Another producer's edges may leave out a column that only other evidence shows the table to have."""
    for derivation in evidence.derivations:
        if evidence.job.startswith(_OTHER_PRODUCERS) and sources_of(derivation) and not derivation.gaps:
            output = identities.root(derivation.output)
            own = (each for each in evidence.descriptions if identities.root(each.dataset) == output)
            told = [*(column.name for each in own for column in each.columns), *(e.column for e in derivation.edges)]
            known = {fold(name).split(".")[0] for name in told if name}
            if untold := [name for name in schemas.names(output) or () if fold(name).split(".")[0] not in known]:
                gap = Gap(f"it does not say where the column '{untold[0]}' comes from", "Import newer lineage of it.")
                derivation = replace(derivation, gaps=(gap,))
        if evidence.job.startswith(_OTHER_PRODUCERS):
            derivation = replace(derivation, gaps=(*derivation.gaps, *_unknown_sources(derivation, schemas)))
        yield _Made(evidence.job, "", derivation)


def _unknown_sources(derivation: Derivation, schemas: Schemas) -> Iterator[Gap]:
    """An edge from a column that its source does not have may stand for any that it has."""
    listed = {table: schemas.names(table) for table in {edge.source for edge in derivation.edges}}
    known = {table: set(map(fold, names)) for table, names in listed.items() if names}
    for edge in (edge for edge in derivation.edges if edge.source in known):
        if (name := fold(edge.source_column or "")) and known[edge.source].isdisjoint((name, name.split(".")[0])):
            problem = f"its lineage names '{edge.source_column}', which is not a known column of {edge.source.name}"
            yield Gap(problem, "Correct the name, or import the table as it is now.")


def _of_statement(placed: Placed, identities: Identities, schemas: Schemas, orders: RowOrders) -> Iterator[_Made]:
    statement, root = placed.statement, identities.root
    assert statement.analysis is not None
    for derivation in statement.analysis.derivations:
        read = set(map(root, sources_of(derivation)))
        unseen = tuple(table for table in statement.expects if root(table) not in read)
        gaps = [*derivation.gaps, *statement.gaps]
        gaps += (
            Gap(
                f"it depends on {table.name}, which its SQL does not read",
                "Read it in the SQL, or drop the dependency.",
            )
            for table in unseen
        )
        if statement.effect.derives:
            gaps += _unaccounted(statement.analysis.descriptions, schemas)
        derivation = replace(derivation, inputs=(*derivation.inputs, *unseen), gaps=tuple(gaps), sql=statement.sql)
        edges = (*derivation.edges, *orders.edges(statement.analysis, derivation.output))
        mentions = (*derivation.mentions, *identities.marked(statement.words))
        yield _Made(placed.evidence.job, statement.place, replace(derivation, edges=edges, mentions=mentions))


def _unaccounted(descriptions: Sequence[Description], schemas: Schemas) -> Iterator[Gap]:
    """A table that was since seen with more columns than its SQL gives it is no longer made by that SQL."""
    for defined in (each for each in descriptions if each.extent is Extent.DEFINED):
        given = {fold(column.name) for column in defined.columns}
        seen = (each for each in schemas.descriptions(defined.dataset) if each.extent is Extent.SEEN)
        present = {fold(column.name) for each in seen for column in each.columns}
        extra = [name for name in schemas.names(defined.dataset) or () if fold(name) in present - given]
        if extra:
            yield Gap(f"it has a column, '{extra[0]}', that its SQL does not make", "Import the SQL that is deployed.")


def _without_covered_fallbacks(made: Sequence[_Made], identities: Identities) -> Iterator[_Made]:
    root = identities.root
    covered: dict[Dataset, set[Dataset]] = defaultdict(set)
    for each in made:
        if not each.derivation.fallback:
            covered[root(each.derivation.output)].update(map(root, sources_of(each.derivation)))
            yield each
    for each in (each for each in made if each.derivation.fallback):
        derivation, known = each.derivation, covered[root(each.derivation.output)]
        inputs = tuple(table for table in derivation.inputs if root(table) not in known)
        edges = tuple(edge for edge in derivation.edges if root(edge.source) not in known)
        if inputs or edges or not known:
            yield _Made(each.job, each.place, replace(derivation, inputs=inputs, edges=edges, mentions=()))


def _of_doubts(made: Sequence[_Made], identities: Identities) -> list[_Made]:
    """A name that fits several datasets is below each of them, through a gap. Each is below what is written to it."""
    root, doubted = identities.root, []
    sources: dict[Dataset, list[Dataset]] = defaultdict(list)
    for each in (each for each in made if identities.doubts and each.derivation.edges):
        sources[root(each.derivation.output)] += sources_of(each.derivation)
    for name, others in identities.doubts.items():
        spelt = tuple(identities.spellings[other] for other in others)
        gap = Gap(
            f"the name {name.name} may mean {' or '.join(sorted(map(full_name, spelt))[:5])}",
            "Write more of the name, or list it among that dataset's aliases in faucet.yaml.",
        )
        doubted.append(Derivation(name, mentions=spelt, gaps=(gap,)))
        meant = set(map(root, (name, *spelt)))
        if written := tuple(dict.fromkeys(each for each in sources[root(name)] if root(each) not in meant)):
            doubted += (Derivation(other, mentions=written, gaps=(gap,)) for other in spelt)
    return [_Made("names", "", each) for each in doubted]


def _with_analyses(evidence: Sequence[Evidence], statements: Sequence[Placed]) -> list[Evidence]:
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
        self._spelling: dict[tuple[int, str], str] = {}

    def graph(self, made: Sequence[_Made]) -> ColumnGraph:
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
            self._places[dataset] = place
        return place

    def _known_columns(self, root: Dataset) -> list[Column]:
        """A typo in `faucet.yaml` must not add a column to a schema that is known."""
        listed = self._declared[root][1].columns if root in self._declared and not self._schemas.is_known(root) else ()
        return [*listed, *self._schemas.columns(root)]

    def _spelt(self, place: int, name: str | None) -> str | None:
        if name is None:
            return None
        if (place, name) not in self._spelling:
            columns, key = self._columns[place], fold(name)
            column = columns.get(key) or columns.get(key.split(".")[0]) or columns.setdefault(key, Column(name))
            self._spelling[place, name] = column.name
        return self._spelling[place, name]

    def _step(self, made: _Made) -> Step:
        derivation = made.derivation
        output, links = self._place(derivation.output), []
        for edge in derivation.edges:
            source = self._place(edge.source)
            columns = self._spelt(source, edge.source_column), self._spelt(output, edge.column)
            links.append(Link(source, *columns, edge.flow, edge.expression, edge.masked))
        return Step(
            job=made.job,
            place=made.place,
            digest=hashlib.sha256(msgspec.json.encode(derivation)).hexdigest(),
            output=output,
            sources=tuple(dict.fromkeys(map(self._place, sources_of(derivation)))),
            inputs=tuple(dict.fromkeys(map(self._place, derivation.inputs))),
            links=tuple(dict.fromkeys(links)),
            gaps=tuple(dict.fromkeys(derivation.gaps)),
            sql=derivation.sql,
        )

    def _node(self, place: int, names: Sequence[Dataset], label: str) -> Node:
        root = self._roots[place]
        key, declared = self._declared.get(root, (None, Description(root)))
        said = [declared, *self._schemas.descriptions(root)]
        return Node(
            label=label,
            names=tuple(names),
            columns=tuple(self._columns[place].values()),
            has_schema=self._schemas.is_known(root),
            declared=key,
            owner=next((each.owner for each in said if each.owner), ""),
            about=next((each.about for each in said if each.about), ""),
            is_quarantine=any(each.is_quarantine for each in said),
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
