"""Datasets, and the edges between their columns."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

THROUGH_QUERY = "the source's query"
"""The first step of an edge that passes through one."""


@dataclass(frozen=True)
class Dataset:
    """A table or a file, named as OpenLineage's naming spec asks. It never holds a credential."""

    namespace: str
    name: str

    @classmethod
    def of_file(cls, path: Path) -> "Dataset":
        return cls("file", os.path.realpath(path))


@dataclass(frozen=True)
class DatasetColumn:
    """A column as lineage names it: by its dataset and its own name."""

    dataset: Dataset
    name: str


class EdgeKind(StrEnum):
    IDENTITY = "identity"
    TRANSFORMATION = "transformation"
    FILTER = "filter"


@dataclass(frozen=True)
class ColumnEdge:
    """`source` feeds the output column `target`. A filter has no target: it decides which rows exist."""

    source: DatasetColumn
    target: str | None
    kind: EdgeKind
    expression: str = ""
    masked: bool = False


@dataclass(frozen=True)
class TracedQuery:
    """A source's query as it ran: the columns of each table that it names, and those of its `result`."""

    sql: str = field(repr=False)
    dialect: str
    tables: Mapping[Dataset, Sequence[str]]
    result: Sequence[str]
