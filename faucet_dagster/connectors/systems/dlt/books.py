"""What we keep in dlt's state for a table: each pipeline's note, and the type in which each column was made."""

from __future__ import annotations

from base64 import b64decode, b64encode
from dataclasses import dataclass, field

import msgspec

from faucet_dagster.connectors.protocol import Note
from faucet_dagster.core.deferred import pa
from faucet_dagster.core.errors import RunError, written_later

_VERSION = 1


class _Stored(msgspec.Struct):
    version: int
    notes: list[Note] = []
    types: str = ""


@dataclass(frozen=True)
class Books:
    notes: dict[str, Note] = field(default_factory=dict)
    types: dict[str, pa.DataType] = field(default_factory=dict)

    @classmethod
    def parsed(cls, text: str | None) -> Books:
        if text is None:
            return cls()
        try:
            stored = msgspec.json.decode(text, type=_Stored)
        except msgspec.DecodeError:
            raise RunError("our part of dlt's state is damaged. Restore it, or write to another table.") from None
        if stored.version > _VERSION:
            raise written_later("our part of dlt's state")
        schema = pa.ipc.read_schema(pa.py_buffer(b64decode(stored.types)))
        return cls({note.owner: note for note in stored.notes}, dict(zip(schema.names, schema.types, strict=True)))

    @property
    def text(self) -> str:
        types = b64encode(pa.schema(self.types).serialize()).decode()
        return msgspec.json.encode(_Stored(_VERSION, list(self.notes.values()), types)).decode()
