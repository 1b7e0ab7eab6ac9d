"""Where a tag is, and where else it could be."""

from dataclasses import dataclass

from faucet_dagster.core.errors import ConfigError, suggestion
from faucet_dagster.lineage.graph.trace import DatasetGap, gaps_in
from faucet_dagster.policy.access import AccessControl
from faucet_dagster.policy.classification import ColumnTags, Tag
from faucet_dagster.policy.spreading import PERSONAL, covers


@dataclass(frozen=True)
class Declassified:
    column: str
    tag: str
    reason: str
    reviewed_by: str


@dataclass(frozen=True)
class Listing:
    """`origins` says for each of `columns` how it came by the tag. `suspected` columns may have it, unseen."""

    tag: str
    columns: list[str]
    origins: dict[str, list[Tag]]
    quarantines: list[str]
    suspected: list[str]
    gaps: list[DatasetGap]
    declassified: list[Declassified]


@dataclass(frozen=True)
class Overview:
    """`tags` counts the columns that have each. `ignored` are imported tags that mean nothing here."""

    tags: dict[str, int]
    unclassified: list[str]
    ignored: list[str]


def list_tag(control: AccessControl, tag: str) -> Listing:
    """The columns with that tag, or with one below it, as `pii.email` is below `pii`."""
    graph, columns = control.graph, control.classification.columns
    known = {PERSONAL, *_known_tags(control)}
    if not any(covers(tag, each) for each in known):
        raise ConfigError(f"there is no tag '{tag}'. {suggestion(tag, known) or 'List them with: tags'}")
    tagged = control.classification.tagged(tag)
    suspected = [field for field, column in columns.items() if any(covers(tag, each) for each in column.suspected)]
    holders = {field.node for field in (*tagged, *suspected)}
    steps = (
        step
        for step in graph.steps
        if not holders.isdisjoint(step.sources) or any(gap.hides_inputs for gap in step.gaps)
    )
    listed = _outside_quarantines(control)
    origins = {each.name: [found for found in each.tags if covers(tag, found.name)] for each in listed if each.has(tag)}
    return Listing(
        tag=tag,
        columns=list(origins),
        origins=origins,
        quarantines=sorted({graph.nodes[node].label for node in holders if graph.nodes[node].is_quarantine}),
        suspected=sorted({columns[field].name for field in suspected} & {each.name for each in listed} - set(origins)),
        gaps=list(dict.fromkeys(gap for step in steps for gap in gaps_in(graph, step))),
        declassified=[
            Declassified(each.name, removal.tag, removal.reason, removal.reviewed_by)
            for each in listed
            for removal in each.declassified
            if covers(tag, removal.tag) or covers(removal.tag, tag)
        ],
    )


def overview(control: AccessControl) -> Overview:
    counts, listed = dict.fromkeys(_known_tags(control), 0), _outside_quarantines(control)
    for tag in (tag for column in listed for tag in column.tags):
        counts[tag.name] += 1
    unclassified = [column.name for column in listed if column.unclassified]
    return Overview(counts, unclassified, list(control.classification.ignored))


def _known_tags(control: AccessControl) -> list[str]:
    declared = (tag for dataset in control.datasets.values() for tags in dataset.columns.values() for tag in tags)
    return sorted({*control.classification.in_use, *declared, *(control.policy.tags if control.policy else ())})


def _outside_quarantines(control: AccessControl) -> list[ColumnTags]:
    nodes, columns = control.graph.nodes, control.classification.columns
    found = (column for field, column in columns.items() if not nodes[field.node].is_quarantine)
    return sorted(found, key=lambda column: column.name)
