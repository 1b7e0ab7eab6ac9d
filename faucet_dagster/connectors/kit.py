"""All that a connector in another package imports."""

from faucet_dagster.connectors.increments import KeyedReader, OrderedSource, Since
from faucet_dagster.connectors.once import OnceSourceConfig, StreamSource
from faucet_dagster.connectors.protocol import (
    Feature,
    Fence,
    Load,
    Note,
    Reader,
    Refusal,
    Sink,
    SinkConfig,
    Slice,
    Source,
    SourceConfig,
    Staging,
    WriteMode,
    overtaken,
)
from faucet_dagster.connectors.systems.python.source import batches_of
from faucet_dagster.core.batch import Batch, CameAs, Unreadable
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.lineage import Dataset, DatasetColumn

__all__ = [
    "Batch",
    "CameAs",
    "Dataset",
    "DatasetColumn",
    "Feature",
    "Fence",
    "KeyedReader",
    "Load",
    "Note",
    "OnceSourceConfig",
    "OrderedSource",
    "Reader",
    "Refusal",
    "RunError",
    "Since",
    "Sink",
    "SinkConfig",
    "Slice",
    "Source",
    "SourceConfig",
    "Staging",
    "StreamSource",
    "Unreadable",
    "WriteMode",
    "batches_of",
    "overtaken",
]
