"""Reads a table's description, as the REST API gives it."""

from typing import Any

Resource = dict[str, Any]
"""As the REST API has it, so that what we do not know of is kept."""

Field = dict[str, Any]
"""A TableFieldSchema."""


def fields_of(table: Resource | None) -> list[Field]:
    """A table that is missing has none."""
    return (table or {}).get("schema", {}).get("fields") or []


def primary_key(table: Resource | None) -> tuple[str, ...]:
    return tuple(((table or {}).get("tableConstraints") or {}).get("primaryKey", {}).get("columns", ()))
