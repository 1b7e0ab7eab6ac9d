"""Stops a run on a new column that looks personal and that no rule covers."""

from collections.abc import Mapping, Sequence

import pyarrow as pa

from faucet_dagster.core.errors import AbortError
from faucet_dagster.core.names import FieldPath, dotted
from faucet_dagster.core.nested import leaves
from faucet_dagster.core.page import Column
from faucet_dagster.core.types import element_type, hides_text, kind, type_at
from faucet_dagster.core.values.spell import to_text
from faucet_dagster.guardrails.masking.config import Detector
from faucet_dagster.guardrails.masking.detectors import has_finding
from faucet_dagster.guardrails.masking.personal import detected_in, has_personal_name
from faucet_dagster.guardrails.masking.scope import Scope

_MAY_HOLD_FINDINGS = ("string", "json", "map", "integer", "decimal")


class Screen:
    """Looks at the `new` columns of each page, before any of it is written."""

    def __init__(self, new: Sequence[FieldPath], scopes: Mapping[str, Scope]) -> None:
        uncovered = {path: _uncovered(scopes[path[0]], path[1:]) for path in new}
        self._watched = {path: scope for path, scope in uncovered.items() if scope}

    def check_names(self, types: Mapping[str, pa.DataType]) -> None:
        """A detector may yet cover such a column, if it finds something in each of its values."""
        for path, scope in self._watched.items():
            arrow_type = type_at(types[path[0]], path[1:])
            if arrow_type is not None and not scope.detectors and has_personal_name(path[-1], arrow_type):
                raise _refusal(path, "its name")

    def check_values(self, columns: Mapping[str, Column]) -> None:
        for path, scope in self._watched.items():
            column = columns[path[0]]
            arrow_type = type_at(column.values.type, path[1:])
            if arrow_type is None:
                continue
            value_type = element_type(arrow_type)
            value_kind = "string" if hides_text(value_type) else kind(value_type)
            is_named = has_personal_name(path[-1], arrow_type)
            if not (is_named or value_kind in _MAY_HOLD_FINDINGS):
                continue
            texts = to_text(leaves(column.values, path[1:])[0]).drop_null()
            masking = list(scope.detectors) if value_kind in ("string", "json", "map", "struct") else []
            if is_named and len(texts) and not (masking and has_finding(texts, masking).true_count == len(texts)):
                raise _refusal(path, "its name")
            others = [detector for detector in Detector if detector not in masking]
            if value_kind != "struct" and (found := detected_in(texts, others)):
                raise _refusal(path, f"its values: {found}")


def _uncovered(scope: Scope, keys: FieldPath) -> Scope | None:
    """The scope at a path, unless a rule or a declassify names it, something above it or something in it."""
    for key in keys:
        if () in scope.masks:
            return None
        scope = scope.member(key, in_schema=True)
    return None if scope.masks else scope


def _refusal(path: FieldPath, why: str) -> AbortError:
    return AbortError(
        f"the new column '{dotted(path)}' looks personal ({why}), and no rule covers it. "
        "Add a masking rule for it, or a declassify if it is not personal.",
        at=("masking", "rules"),
    )
