"""The accepted schema.

It describes the input, not the output, so that no edit of the transforms or the masks can look like drift.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

from faucet_dagster.core.names import FieldPath, fold
from faucet_dagster.core.types import nested_fields
from faucet_dagster.core.values.form import Form

_FORM = b"form"
_LEAVING = b"leaving"


@dataclass(frozen=True)
class AcceptedSchema:
    """A null type, at any depth, is one that has not been learned: the first value will give it.

    A column `is_leaving` if the source's schema has dropped it, and older records still bring it.
    """

    schema: pa.Schema

    @classmethod
    def of(cls, columns: Iterable[tuple[str, pa.DataType, Form]]) -> "AcceptedSchema":
        fields = (
            pa.field(name, type_, metadata={_FORM: form.name} if form.name else None) for name, type_, form in columns
        )
        return cls(pa.schema(fields))

    @property
    def names(self) -> list[str]:
        return list(self.schema.names)

    def has(self, name: str) -> bool:
        return fold(name) in self._fields

    def type_of(self, name: str) -> pa.DataType:
        return self._fields[fold(name)].type if self.has(name) else pa.null()

    def form_of(self, name: str) -> Form:
        metadata = self._fields[fold(name)].metadata if self.has(name) else None
        return Form((metadata or {}).get(_FORM, b"").decode())

    def is_leaving(self, name: str) -> bool:
        return self.has(name) and _LEAVING in (self._fields[fold(name)].metadata or {})

    def with_leaving(self, names: Collection[str]) -> "AcceptedSchema":
        fields = (
            each.with_metadata({**(each.metadata or {}), _LEAVING: b"1"}) if each.name in names else each
            for each in self.schema
        )
        return AcceptedSchema(pa.schema(fields))

    def without_types(self) -> "AcceptedSchema":
        return AcceptedSchema.of((name, pa.null(), Form()) for name in self.names)

    def paths(self) -> Iterator[FieldPath]:
        return (path for field in self.schema for path, _ in nested_fields(field.type, (field.name,)))

    @cached_property
    def _fields(self) -> dict[str, pa.Field]:
        return {fold(field.name): field for field in self.schema}


NOTHING_ACCEPTED = AcceptedSchema(pa.schema([]))
