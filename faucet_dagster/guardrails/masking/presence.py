"""Fails closed until every field that a rule names has been seen.

Until then the input's column names count as values, since its header may be a row of data: no message here has one.
"""

from collections.abc import Callable, Collection, Iterable, Iterator

import pyarrow as pa

from faucet_dagster.core.errors import RunError
from faucet_dagster.core.names import FieldPath, dotted, fold, squashed
from faucet_dagster.core.types import kind
from faucet_dagster.guardrails.masking.config import Detector, MaskingConfig
from faucet_dagster.guardrails.masking.coverage import reach
from faucet_dagster.guardrails.masking.detectors import has_finding
from faucet_dagster.transforms.trace import Trace

_LEFT_WHOLE = ("json", "list", "map")


def seen_fields(config: MaskingConfig, trace: Trace, shows: Callable[[FieldPath], bool]) -> set[str]:
    """The folded fields for which the input `shows` a value that bears that name at some step."""
    fields = {fold(rule.field) for rule in config.rules if rule.field}
    return {field for field in fields if any(all(map(shows, needed)) for needed in _bearers(field, trace))}


def may_be_unflattened(field: str, trace: Trace) -> bool:
    """Whether `flatten` could have made this name from a column that it now leaves whole, as it is no struct."""
    if trace.separator is None:
        return False
    leaves = (value for value in trace.values if value.type is not None and kind(value.type) in _LEFT_WHOLE)
    return any(squashed(field).startswith(squashed(dotted(value.aliases[-1]))) for value in leaves)


def refuse_unseen(config: MaskingConfig, seen: Collection[str], trace: Trace) -> None:
    for position, rule in enumerate(config.rules):
        if rule.field and fold(rule.field) not in seen:
            inside = " If it is inside JSON text, declare that column as json." if "." in rule.field else ""
            if not inside and may_be_unflattened(rule.field, trace):
                inside = " If it is in a list or among mixed values, which flatten leaves whole, write COLUMN.KEY."
            raise RunError(
                f"the input never shows the field '{rule.field}', so nothing was loaded. Correct the name, or check "
                f"that the input has its header.{inside} Its column names are not listed, as they may be data.",
                at=("masking", "rules", position, "field"),
            )


def refuse_personal_names(names: Iterable[str]) -> None:
    """Raises if a name holds a finding: names go into schemas, state and lineage, where no mask reaches them."""
    if has_finding(pa.array(list(names), pa.string()), Detector).true_count:
        raise RunError(
            "a column or key of the input is named like a personal value (an address, a card number or the like). "
            "Check that the input has its header. If an object is keyed by such values, mask that whole field.",
            at=("source",),
        )


def _bearers(field: str, trace: Trace) -> Iterator[list[FieldPath]]:
    """For each value that the field may name, the input paths that it takes."""
    for value in trace.values:
        for alias in value.aliases:
            if (below := reach(field, alias)) is not None:
                if value.origin.expression is None:
                    yield [(value.origin.name, *value.path, *below)]
                else:
                    yield [(root.origin.name,) for root in value.roots()]
