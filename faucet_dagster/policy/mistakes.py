"""Finds the names in the policy that fit nothing, and the datasets that nobody answers for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from faucet_dagster.core.errors import Place, nearest, suggestion
from faucet_dagster.core.identity import BARE, ending, endings
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.core.names import fold
from faucet_dagster.lineage.graph.graph import NAMING_JOB, ColumnGraph
from faucet_dagster.policy.classification import Classification
from faucet_dagster.policy.rows import dataset_named
from faucet_dagster.policy.spreading import PERSONAL, covers
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.pipeline import Pipeline
from faucet_dagster.project.stores import Role, stores_of

OWNERSHIP = ("owner", "on_call", "purpose")


@dataclass(frozen=True)
class Mistakes:
    """`doubts` may only mean that lineage has yet to learn of a dataset."""

    errors: list[str]
    doubts: list[str]


def mistakes_in(estate: Estate, classification: Classification, expected: Sequence[Dataset] = ()) -> Mistakes:
    """`expected` are datasets that count as known, though lineage may not have seen them yet."""
    undefined = [estate.describe(*each) for each in _undefined_tags(estate)]
    doubts = [estate.describe(*each) for each in _unknown_names(estate, classification.graph, expected)]
    return Mistakes([*undefined, *classification.mistakes], doubts)


def undefined_tags_in(pipeline: Pipeline) -> Iterator[str]:
    policy, contract, masking = pipeline.estate.config.policy, pipeline.config.contract, pipeline.config.masking
    tagged = [(("contract", *at), tags) for at, _, tags in (contract.tagged if contract else ())]
    tagged += [(("masking", "rules", n), each.tags) for n, each in enumerate(masking.rules if masking else ())]
    for at, tags in tagged:
        for tag in tags:
            if policy and tag not in policy.tags:
                yield pipeline.describe(("pipeline", *at, "tags"), _undefined(tag, list(policy.tags)))


def unowned_datasets(estate: Estate) -> Iterator[str]:
    return (problem for name in estate.config.datasets for problem in _unowned(estate, name))


def unowned_targets(estate: Estate, pipelines: Sequence[Pipeline]) -> Iterator[str]:
    """A problem for each pipeline's target that lacks an owner. A quarantine is its target's, and needs no entry."""
    for store in (store for store in stores_of(estate, pipelines) if store.role is Role.TARGET):
        if store.name is None:
            cure = f"List it under datasets: in faucet.yaml, with {', '.join(OWNERSHIP)}."
            yield store.pipelines[0].describe(("pipeline", "sink"), f"nobody owns {store.dataset.name}. {cure}")
        else:
            yield from _unowned(estate, store.name)


def _unowned(estate: Estate, name: str) -> Iterator[str]:
    if missing := [key for key in OWNERSHIP if getattr(estate.config.datasets[name], key) is None]:
        yield estate.describe(("datasets", name), f"this has no {' and no '.join(missing)}. Add what is missing.")


def _undefined(tag: str, known: Sequence[str]) -> str:
    return f"the tag '{tag}' is not among policy.tags. {nearest(tag, known) if known else 'Define it there.'}"


def _undefined_tags(estate: Estate) -> Iterator[tuple[Place, str]]:
    """The tags in `faucet.yaml` that the policy lacks. With no policy any tag will do, as it only describes."""
    if estate.config.policy is None:
        return
    known = list(estate.config.policy.tags)
    for name, dataset in estate.config.datasets.items():
        for column, tags in dataset.columns.items():
            at: Place = ("datasets", name, "columns", column)
            yield from ((at, _undefined(tag, known)) for tag in tags if tag not in known)
        for position, entry in enumerate(dataset.declassify):
            at = ("datasets", name, "declassify", position, "remove")
            unknown = (tag for tag in entry.remove if tag != PERSONAL and not any(covers(tag, each) for each in known))
            yield from ((at, _undefined(tag, known)) for tag in unknown)


def _unknown_names(estate: Estate, graph: ColumnGraph, expected: Sequence[Dataset]) -> Iterator[tuple[Place, str]]:
    """The graph takes in whatever is declared, so one that nothing else speaks of is the mark of a typo."""
    seen = {
        place: node.label
        for place, node in enumerate(graph.nodes)
        if node.has_schema or graph.readers[place] or any(step.job != NAMING_JOB for step in graph.makers[place])
    }
    ends = {end for dataset in expected for end in endings(dataset.name)}
    places = {node.declared: place for place, node in enumerate(graph.nodes)}
    for name, dataset in estate.config.datasets.items():
        at: Place = ("datasets", name)
        if not dataset.has_policy:
            continue
        if name not in places:
            yield at, "another entry under datasets: is this same dataset, so this one has no effect. Join the two."
        elif places[name] in seen:
            yield from ((at, doubt) for doubt in _near_misses(graph, places[name], dataset.named_columns))
        elif dataset.at is None and ends.isdisjoint(ending(each.name) for each in graph.nodes[places[name]].names):
            yield at, _unknown(name, graph, places[name], [*seen.values(), *ends])
        for position, entry in enumerate(dataset.declassify):
            if entry.rows_of and not _has_row_policy(estate, graph, entry.rows_of):
                yield (*at, "declassify", position, "rows_of"), f"no dataset '{entry.rows_of}' has a row policy."


def _near_misses(graph: ColumnGraph, place: int, named: Sequence[str]) -> Iterator[str]:
    """With no schema, a typo shows only as a column that nothing reads, beside one like it that nobody has named."""
    if graph.nodes[place].has_schema:
        return
    used = {link.source_column for step in graph.readers[place] for link in step.links if link.source == place}
    used |= {link.column for step in graph.makers[place] for link in step.links}
    known = {fold(name) for name in used if name}
    for name in named:
        if fold(name).split(".")[0] not in known and (cure := suggestion(name, known - set(map(fold, named)))):
            yield f"lineage has seen no column '{name}'. {cure}"


def _unknown(name: str, graph: ColumnGraph, place: int, labels: Sequence[str]) -> str:
    if graph.makers[place] and graph.nodes[place].names[0].namespace == BARE:
        gap = graph.makers[place][0].gaps[0]
        return f"{gap.problem}. {gap.cure}"
    cure = suggestion(name, labels) or "Correct the name, run its pipeline, or import its lineage."
    return f"lineage knows no dataset '{name}', so what is said here reaches nothing. {cure}"


def _has_row_policy(estate: Estate, graph: ColumnGraph, name: str) -> bool:
    node = dataset_named(graph, name)
    declared = None if node is None else graph.nodes[node].declared
    return declared is not None and bool(estate.config.datasets[declared].rows)
