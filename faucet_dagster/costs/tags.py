"""Which team a tag charges."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from faucet_dagster.core.attribution import WorkTag, label
from faucet_dagster.project.blocks.costs import SHARED_UNALLOCATED, UNALLOCATED

_KEYS = tuple(vars(WorkTag()))


@dataclass(frozen=True)
class Charge:
    """Whom a tag charges. `doubt` says why that is UNALLOCATED."""

    team: str
    pipeline: str | None = None
    doubt: str | None = None


class Teams:
    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self._spelling = {key: name for name in names for key in (name.lower(), label(name))}
        self.charge = cache(self._charge)

    def _charge(self, tag: str) -> Charge:
        parts = [[side.strip() for side in part.split("=")] for part in tag.split("/")] if tag else []
        if any(len(part) != 2 or not part[1] or part[0].lower() not in _KEYS for part in parts):
            return Charge(UNALLOCATED, doubt="malformed tag")
        values = {key.lower(): value for key, value in parts}
        team = values.get("team", "").lower()
        if len(values) < len(parts):
            return Charge(UNALLOCATED, doubt="repeated key")
        if team in self._spelling:
            return Charge(self._spelling[team], values.get("pipeline"))
        is_reserved = team.upper() in (UNALLOCATED, SHARED_UNALLOCATED)
        doubt = "reserved team" if is_reserved else "unknown team" if team else "no team"
        return Charge(UNALLOCATED, values.get("pipeline"), doubt)


def tag_of_labels(labels: str) -> str:
    """BigQuery exports labels as `[{"key": ..., "value": ...}]`. Those of other tools are no part of the tag."""
    try:
        return "/".join(f"{each['key']}={each['value']}" for each in json.loads(labels or "[]") if each["key"] in _KEYS)
    except (ValueError, TypeError, KeyError, RecursionError):
        return labels
