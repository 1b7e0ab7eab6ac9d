"""A source's input, made by other means than the connector's own."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from faucet_dagster.connectors.protocol import Reader, Source
from faucet_dagster.connectors.registry import config_class
from faucet_dagster.core.batch import CameAs
from faucet_dagster.core.values.json_text import unquote
from faucet_dagster.core.values.spell import to_text

Record = tuple[int, str | None]


@dataclass
class Supply:
    """Puts records into a system, for the suite to read with its source."""

    folder: Path

    system: ClassVar[str]

    def open(self) -> None:
        """Find the server, or skip the test."""

    def close(self) -> None:
        """Remove what the test left on a server."""

    def config(self) -> dict[str, Any]:
        """The source's options. Until `fill` is called, there is no input where they point."""
        raise NotImplementedError

    def fill(self, records: Sequence[Record]) -> None:
        """Make the input, in this order: an integer column `id`, and a text column `v`. It is called once."""
        raise NotImplementedError

    def source(self, **options: Any) -> Source:
        source: Source = config_class(self.system, "source")(**self.config(), **options).source(self.folder)
        return source


def records_in(reader: Reader) -> list[Record]:
    """The records of one pass."""
    records: list[Record] = []
    for batch in filter(len, reader.batches("run")):
        assert not batch.unreadable
        texts = {
            column.name: (unquote if CameAs.of(column) is CameAs.JSON else to_text)(values).to_pylist()
            for column, values in zip(batch.rows.schema, batch.rows.columns, strict=True)
        }
        records += zip(map(int, texts["id"]), texts.get("v", [None] * len(batch)), strict=True)
    return records
