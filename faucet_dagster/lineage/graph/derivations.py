"""Each job's derivations, with the gaps that only the rest of the evidence shows them to have."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from msgspec.structs import replace

from faucet_dagster.core.identity import full_name
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.core.names import fold
from faucet_dagster.lineage.evidence import Derivation, Description, Effect, Evidence, Extent, Gap
from faucet_dagster.lineage.graph.graph import NAMING_JOB
from faucet_dagster.lineage.graph.identities import Identities
from faucet_dagster.lineage.graph.overwrites import overwritten_partitions
from faucet_dagster.lineage.graph.schemas import Root, Schemas
from faucet_dagster.lineage.graph.sorting import RowOrders
from faucet_dagster.lineage.graph.statements import JobStatement

_OTHER_PRODUCERS = ("openlineage:", "datahub:")


@dataclass(frozen=True)
class JobDerivation:
    job: str
    place: str
    derivation: Derivation


def all_derivations(
    evidence: Sequence[Evidence], statements: Sequence[JobStatement], identities: Identities, schemas: Schemas
) -> list[JobDerivation]:
    root = identities.root
    orders = RowOrders(filter(None, (placed.statement.analysis for placed in statements)), root)
    made = [
        *_of_jobs(evidence, _columns_read(evidence, statements, root), root, schemas),
        *(each for placed in statements for each in _of_statement(placed, identities, schemas, orders)),
        *_through_views(statements, root),
        *(
            JobDerivation(by.evidence.job, by.statement.place, each)
            for by, each in overwritten_partitions(statements, root)
        ),
    ]
    made = list(_without_covered_fallbacks(made, root))
    return [*made, *_of_ambiguous_names(made, identities)]


def _columns_read(
    evidence: Sequence[Evidence], statements: Sequence[JobStatement], root: Root
) -> dict[Dataset, dict[str, None]]:
    """Of the tables that other producers write. A column that something reads is there, though no schema lists it."""
    reported = (job for job in evidence if job.job.startswith(_OTHER_PRODUCERS))
    read: dict[Dataset, dict[str, None]] = {root(made.output): {} for job in reported for made in job.derivations}
    of_jobs = (job.derivations for job in evidence)
    of_sql = (placed.statement.analysis.derivations for placed in statements if placed.statement.analysis)
    for edge in (edge for made in chain(*of_jobs, *of_sql) for edge in made.edges) if read else ():
        if edge.source_column and (table := root(edge.source)) in read:
            read[table][edge.source_column] = None
    return read


def _of_jobs(
    evidence: Sequence[Evidence], read: Mapping[Dataset, Mapping[str, None]], root: Root, schemas: Schemas
) -> Iterator[JobDerivation]:
    for job in evidence:
        for derivation in job.derivations:
            gaps = derivation.gaps
            if job.job.startswith(_OTHER_PRODUCERS):
                output = root(derivation.output)
                described = [each for each in job.descriptions if root(each.dataset) == output]
                gaps = gaps or tuple(_omitted(derivation, described, schemas.names(output) or tuple(read[output])))
                gaps += tuple(_unknown_sources(derivation, schemas))
            yield JobDerivation(job.job, "", replace(derivation, gaps=gaps))


def _omitted(derivation: Derivation, described: Sequence[Description], columns: Sequence[str]) -> Iterator[Gap]:
    """Another producer's edges may leave out one of the `columns` that other evidence shows the table to have."""
    named = [*(column.name for each in described for column in each.columns), *(e.column for e in derivation.edges)]
    known = {fold(name).split(".")[0] for name in named if name}
    omitted = [name for name in columns if fold(name).split(".")[0] not in known]
    if omitted and derivation.sources:
        yield Gap(f"it does not say where the column '{omitted[0]}' comes from", "Import newer lineage of it.")


def _unknown_sources(derivation: Derivation, schemas: Schemas) -> Iterator[Gap]:
    """An edge from a column that its source does not have may stand for any that it has."""
    listed = {table: schemas.names(table) for table in {edge.source for edge in derivation.edges}}
    known = {table: set(map(fold, names)) for table, names in listed.items() if names}
    for edge in (edge for edge in derivation.edges if edge.source_column is not None):
        name = fold(edge.source_column or "")
        if name in ("", "*") or (edge.source in known and known[edge.source].isdisjoint((name, name.split(".")[0]))):
            problem = f"its lineage names '{edge.source_column}', which is not a known column of {edge.source.name}"
            yield Gap(problem, "Correct the name, or import the table as it is now.")


def _of_statement(
    placed: JobStatement, identities: Identities, schemas: Schemas, orders: RowOrders
) -> Iterator[JobDerivation]:
    statement, root = placed.statement, identities.root
    assert statement.analysis is not None
    for derivation in statement.analysis.derivations:
        read = set(map(root, derivation.sources))
        unseen = tuple(table for table in statement.expects if root(table) not in read)
        gaps = [*derivation.gaps, *statement.gaps, *placed.gaps]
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
        yield JobDerivation(placed.evidence.job, statement.place, replace(derivation, edges=edges, mentions=mentions))
    # A table that numbers its rows reads nothing, until an INSERT sorts them.
    derived = {each.output for each in statement.analysis.derivations}
    for table in (each.output for each in statement.analysis.orderings if each.output not in derived):
        if edges := tuple(orders.edges(statement.analysis, table)):
            yield JobDerivation(placed.evidence.job, statement.place, Derivation(table, edges=edges, sql=statement.sql))


def _unaccounted(descriptions: Sequence[Description], schemas: Schemas) -> Iterator[Gap]:
    """A table that was since seen with more columns than its SQL gives it is no longer made by that SQL."""
    for defined in (each for each in descriptions if each.extent is Extent.DEFINED):
        given = {fold(column.name) for column in defined.columns}
        seen = (each for each in schemas.descriptions(defined.dataset) if each.extent is Extent.SEEN)
        present = {fold(column.name) for each in seen for column in each.columns}
        extra = [name for name in schemas.names(defined.dataset) or () if fold(name) in present - given]
        if extra:
            yield Gap(f"it has a column, '{extra[0]}', that its SQL does not make", "Import the SQL that is deployed.")


def _through_views(statements: Sequence[JobStatement], root: Root) -> Iterator[JobDerivation]:
    """A change to a view's rows is made in a table behind it. A dbt model is no view: its SQL is a bare query."""
    behind: dict[Dataset, list[Dataset]] = defaultdict(list)
    for statement in (placed.statement for placed in statements):
        if statement.effect is Effect.VIEW and statement.sql.lower().startswith(("create", "alter")):
            behind[root(statement.writes[0])] += statement.reads
    for placed in (each for each in statements if each.statement.effect is Effect.CHANGE and each.statement.sql):
        for view in (table for table in placed.statement.writes if root(table) in behind):
            gap = Gap(f"it may be changed through the view {view.name}", "Write to the table itself.")
            tables = list(behind[root(view)])
            for table in tables:
                tables += (other for other in behind.get(root(table), ()) if other not in tables)
                derivation = Derivation(table, gaps=(gap,), mentions=(table, *placed.statement.reads))
                yield JobDerivation(placed.evidence.job, placed.statement.place, derivation)


def _without_covered_fallbacks(made: Sequence[JobDerivation], root: Root) -> Iterator[JobDerivation]:
    covered: dict[Dataset, set[Dataset]] = defaultdict(set)
    for each in made:
        if not each.derivation.fallback:
            covered[root(each.derivation.output)].update(map(root, each.derivation.sources))
            yield each
    for each in (each for each in made if each.derivation.fallback):
        derivation, known = each.derivation, covered[root(each.derivation.output)]
        inputs = tuple(table for table in derivation.inputs if root(table) not in known)
        edges = tuple(edge for edge in derivation.edges if root(edge.source) not in known)
        if inputs or edges or not known:
            yield JobDerivation(each.job, each.place, replace(derivation, inputs=inputs, edges=edges, mentions=()))


def _of_ambiguous_names(made: Sequence[JobDerivation], identities: Identities) -> list[JobDerivation]:
    """A name that fits several datasets is below each of them, through a gap. Each is below what is written to it."""
    root, doubted = identities.root, []
    sources: dict[Dataset, list[Dataset]] = defaultdict(list)
    for each in (each for each in made if identities.doubts and each.derivation.edges):
        sources[root(each.derivation.output)] += each.derivation.sources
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
    return [JobDerivation(NAMING_JOB, "", each) for each in doubted]
