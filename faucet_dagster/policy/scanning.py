"""Proposes tags from what the detectors find in real stores. It changes nothing, and keeps no value."""

import uuid
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

import pyarrow as pa

from faucet_dagster.core.attribution import WorkTag
from faucet_dagster.core.config import as_list
from faucet_dagster.core.errors import ConfigError, FaucetError
from faucet_dagster.core.names import fold
from faucet_dagster.core.types import NESTED, kind
from faucet_dagster.guardrails.masking.config import Detector
from faucet_dagster.guardrails.masking.detectors import has_finding
from faucet_dagster.guardrails.masking.personal import has_personal_name
from faucet_dagster.lineage.graph.graph import Field
from faucet_dagster.policy.classification import Classification, classify
from faucet_dagster.policy.spreading import PERSONAL, covers
from faucet_dagster.policy.stored_rows import as_text, column_of, opened, shown_name, store_of
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.loading.discovery import find_pipelines
from faucet_dagster.project.runs.attributing import store_tag
from faucet_dagster.project.stores import DataStore, stores_of

SCANNED_ROWS = 10_000


@dataclass(frozen=True)
class Proposal:
    """`matches` of the first `rows` rows hold a finding. With none, it is the column's name that looks personal."""

    dataset: str
    column: str
    tag: str
    matches: int
    rows: int


@dataclass
class Scan:
    """`scanned` has the rows that were read of each dataset, and `failed` why one could not be read."""

    proposals: list[Proposal] = field(default_factory=list)
    scanned: dict[str, int] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)


def scan_stores(estate: Estate, *, datasets: str | Collection[str] = (), rows: int | None = SCANNED_ROWS) -> Scan:
    """Look for personal data in the first `rows` rows (None: all) of those datasets, or of every one that can be
    reached. It changes nothing. Returns `proposals` of tags, the rows `scanned` of each dataset, and why any `failed`.
    Raises `ConfigError` for an unknown dataset.
    """
    if rows is not None and rows < 1:
        raise ConfigError("rows is a number from 1, or None for all.")
    pipelines = find_pipelines(estate.folder)
    classification, stores = classify(estate, pipelines=pipelines), stores_of(estate, pipelines)
    graph, scan = classification.graph, Scan()
    for store in [store_of(graph, graph.dataset(name), stores) for name in as_list(datasets)] or stores:
        node = graph.node_of(store.dataset)
        name = store.name or (store.dataset.name if node is None else graph.nodes[node].label)
        try:
            scan.scanned[name], found = _findings(store, store_tag(estate, store, "scan"), rows)
        except FaucetError as error:
            scan.failed[name] = error.message
            continue
        detected = {column for (column, _), matches in found.items() if matches}
        scan.proposals += (
            Proposal(name, shown_name(column), tag, matches, scan.scanned[name])
            for (column, tag), matches in found.items()
            if (matches or column not in detected) and not _is_settled(classification, node, column, tag)
        )
    return scan


def _findings(store: DataStore, work: WorkTag, limit: int | None) -> tuple[int, Counter[tuple[str, str]]]:
    count = 0
    found: Counter[tuple[str, str]] = Counter()
    with opened(store, work) as reader:
        for batch in reader.batches(uuid.uuid4().hex):
            rows = batch.rows[: None if limit is None else limit - count]
            for place, name in enumerate(rows.schema.names):
                found.update({(name, tag): matches for tag, matches in _in_column(name, column_of(rows, place))})
            if (count := count + len(rows)) == limit:
                break
    return count, found


def _in_column(name: str, values: pa.Array) -> Iterator[tuple[str, int]]:
    if has_personal_name(name, values.type):
        yield PERSONAL, 0
    if kind(values.type) in ("string", "json", *NESTED):
        texts = as_text(values)
        for detector in Detector:
            if matches := has_finding(texts, [detector]).true_count:
                yield f"{PERSONAL}.{detector}", matches


def _is_settled(classification: Classification, node: int | None, name: str, tag: str) -> bool:
    """Whether the column has that tag already, or a reviewer has taken it off."""
    columns = () if node is None else classification.graph.nodes[node].columns
    spelt = next((column.name for column in columns if fold(column.name) == fold(name)), None)
    if node is None or spelt is None:
        return False
    column = classification.columns[Field(node, spelt)]
    return column.has(tag) or any(covers(removal.tag, tag) for removal in column.declassified)
