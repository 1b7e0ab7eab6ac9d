"""A store's rows as they are kept, with no stage between."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pyarrow as pa

from faucet_dagster.connectors.protocol import Reader
from faucet_dagster.core.attribution import WorkTag, tagged
from faucet_dagster.core.batch import CameAs
from faucet_dagster.core.errors import ConfigError, RunError
from faucet_dagster.core.types import JSON, kind
from faucet_dagster.core.values import spell
from faucet_dagster.core.values.json_text import unquote
from faucet_dagster.guardrails.masking.config import Detector
from faucet_dagster.guardrails.masking.detectors import has_finding
from faucet_dagster.lineage.graph.graph import ColumnGraph
from faucet_dagster.project.stores import DataStore

NAME_WITHHELD = "(a name that looks like a personal value)"


def store_of(graph: ColumnGraph, node: int, stores: Sequence[DataStore]) -> DataStore:
    for store in stores:
        if graph.node_of(store.dataset) == node:
            return store
    label = graph.nodes[node].label
    raise ConfigError(f"no pipeline writes {label}. Say where it is kept, with at: under datasets in faucet.yaml.")


@contextmanager
def opened(store: DataStore, tag: WorkTag) -> Iterator[Reader]:
    with tagged(tag):
        if (source := store.source()) is None:
            raise RunError(f"{store.dataset.name} does not exist. Run its pipeline.")
        with source.open() as reader:
            yield reader


def column_of(rows: pa.RecordBatch, place: int) -> pa.Array:
    values = rows.column(place)
    is_json = CameAs.of(rows.schema.field(place)) is CameAs.JSON
    return pa.ExtensionArray.from_storage(JSON, values) if is_json else values


def as_text(values: pa.Array) -> pa.StringArray:
    """Any column as text. A JSON string loses its quotes."""
    return unquote(spell.to_json(values)) if kind(values.type) == "json" else spell.to_text(values)


def shown_name(name: str) -> str:
    """A column's name, unless it looks personal: a file's header may be a row of data, and a JSON key anything."""
    return NAME_WITHHELD if has_finding(pa.array([name]), Detector).true_count else name
