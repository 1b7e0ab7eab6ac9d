"""Every column's tags, with where each came from."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from faucet_dagster.lineage.graph.graph import ColumnGraph, Field
from faucet_dagster.policy.claims import Claims
from faucet_dagster.policy.spreading import PERSONAL, Basis, Claim, Removal, TagFlow, Tags, covers
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.loading.discovery import find_pipelines
from faucet_dagster.project.pipeline import Pipeline


@dataclass(frozen=True)
class Tag:
    """A column's tag. `origin` is the DATASET.COLUMN that was first given it, and `basis` is by what."""

    name: str
    origin: str
    basis: Basis


@dataclass(frozen=True)
class ColumnTags:
    """`suspected` are the tags that a gap in lineage, or a mistyped column, may have kept from it.

    `unclassified` names the column, itself or one that it is made from, that nobody has classified.
    """

    name: str
    tags: tuple[Tag, ...]
    suspected: tuple[str, ...]
    unclassified: str | None
    declassified: tuple[Removal, ...]

    def has(self, family: str) -> bool:
        return any(covers(family, tag.name) for tag in self.tags)


@dataclass(frozen=True)
class Classification:
    """`columns` has every column of the graph. `ignored` are the imported tags that mean nothing here.

    `mistakes` are the places in `faucet.yaml` that name a column which is not there.
    """

    graph: ColumnGraph
    columns: Mapping[Field, ColumnTags]
    mistakes: Sequence[str] = ()
    ignored: Sequence[str] = ()

    def tagged(self, family: str = PERSONAL) -> list[Field]:
        """The columns with that tag or one below it, those of quarantines too."""
        return [field for field, column in self.columns.items() if column.has(family)]

    @cached_property
    def in_use(self) -> list[str]:
        return sorted({tag.name for column in self.columns.values() for tag in column.tags})


def classify(
    estate: Estate, graph: ColumnGraph | None = None, pipelines: Sequence[Pipeline] | None = None
) -> Classification:
    """The tags of every column that lineage knows. It reads no data. Give `graph` and `pipelines` if you have them."""
    claims, config = Claims(graph or estate.graph()), estate.config
    for place, node in enumerate(claims.graph.nodes):
        if node.declared is not None:
            claims.add_declared(place, node.declared, config.datasets[node.declared])
    claims.add_pipelines(find_pipelines(estate.folder) if pipelines is None else pipelines)
    claims.add_imported([*(claim.tag for claim in claims.stated), *(config.policy.tags if config.policy else ())])
    mistakes = [estate.describe(*mistake) for mistake in claims.mistakes]
    return Classification(claims.graph, settle(claims), mistakes, sorted(claims.ignored))


def settle(claims: Claims) -> dict[Field, ColumnTags]:
    """Spreads the claims over the graph, to each column's final tags."""
    graph, flow = claims.graph, TagFlow(claims.graph, claims.removals)
    stated = [*claims.stated, *_implied_claims(claims, flow)]
    # Of a column that is made from no other, a masking rule says all that there is to say.
    stated = [
        claim._replace(classifies=True)
        if claim.basis is Basis.MASKING and not graph.makers[claim.field.node]
        else claim
        for claim in stated
    ]
    tags = flow.spread(stated)
    suspected = flow.suspect(tags, claims.misplaced, {claim.tag for claim in stated})
    unclassified = flow.unclassified(stated, tags)
    removals: dict[Field, list[Removal]] = defaultdict(list)
    for removal in claims.removals:
        removals[removal.field].append(removal)
    return {
        field: ColumnTags(
            name=graph.name(field),
            tags=tuple(Tag(tag, graph.name(by.field), by.basis) for tag, by in sorted(tags.get(field, {}).items())),
            suspected=tuple(sorted(suspected.get(field, {}).keys() - tags.get(field, {}).keys())),
            unclassified=graph.name(unclassified[field]) if field in unclassified else None,
            declassified=tuple(removals.get(field, ())),
        )
        for field in flow.fields
    }


def _implied_claims(claims: Claims, flow: TagFlow) -> list[Claim]:
    """A personal column is plain `pii` only where nothing says more of it, or of its masked copy."""
    if not claims.personal:
        return []
    tags = flow.spread(claims.stated)
    of_copies: dict[Field, set[str]] = defaultdict(set)
    for field in claims.personal:
        if len(inputs := flow.inputs.get(field, ())) == 1:
            of_copies[next(iter(inputs))] |= _personal(tags, field)
    declassified = {removal.field for removal in claims.removals}
    bare = [field for field in claims.personal if not _personal(tags, field) and field not in declassified]
    first = [
        Claim(field, tag, claims.personal[field], classifies=False)
        for field in bare
        if claims.personal.keys().isdisjoint(flow.inputs.get(field, ()))
        for tag in of_copies[field] or {PERSONAL}
    ]
    tags = flow.spread([*claims.stated, *first])
    left = (field for field in bare if not _personal(tags, field))
    return [*first, *(Claim(field, PERSONAL, claims.personal[field], classifies=False) for field in left)]


def _personal(tags: Tags, field: Field) -> set[str]:
    found = tags.get(field, {}).items()
    return {tag for tag, claim in found if covers(PERSONAL, tag) or claim.basis is Basis.MASKING}
