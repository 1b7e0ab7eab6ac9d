"""Decides how one input column is read: by its declared type, else its own, else the accepted one, else inference."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import pyarrow as pa

from faucet_dagster.core.batch import CameAs
from faucet_dagster.core.names import FieldPath
from faucet_dagster.core.page import Fault, Reason
from faucet_dagster.core.types import JSON, NESTED, changed_at, kind
from faucet_dagster.core.values.form import Form
from faucet_dagster.core.values.profile import Resolution, reconcile
from faucet_dagster.guardrails.types.need import Need
from faucet_dagster.guardrails.types.survey import SurveyedColumn


@dataclass(frozen=True)
class InputColumn:
    """How a run reads one column. `came_as` is None if the input leaves it out.

    `accepted`, `learned` and `needed` are its type in the accepted schema, as this run reads it, and as its values
    need it. Each is null wherever there is no type to learn, so that only drift makes them differ.
    """

    name: str
    came_as: CameAs | None
    type: pa.DataType
    resolution: Resolution
    accepted: pa.DataType
    learned: pa.DataType
    needed: pa.DataType
    need: Need

    @property
    def fault(self) -> Fault:
        if self.need.declared:
            return self.need.declared.fault
        own = kind(self.type)
        what = f"'{self.name}', or a value in it," if own in NESTED else f"'{self.name}'"
        expected = "" if own in NESTED else f", {own}"
        return Fault(Reason.DRIFT, "type_mismatch", f"{what} is not of its accepted type{expected}")

    @property
    def form(self) -> Form:
        return self.resolution.kept


def decide(name: str, found: SurveyedColumn | None, accepted: pa.DataType, need: Need, *, widen: bool) -> InputColumn:
    resolution = found.resolution if found else Resolution(accepted, accepted)
    came_as = found.came_as if found else None
    if need.declared:
        is_surveyed = came_as in (CameAs.TEXT, CameAs.JSON)
        read_as = resolution.type if is_surveyed else need.declared.type.for_column(resolution.type)
        return InputColumn(name, came_as, read_as, resolution, pa.null(), pa.null(), pa.null(), need)
    accepted = _at(accepted, need.untyped, _no_type)
    if came_as is CameAs.TYPED:
        resolution = reconcile(accepted, resolution.type, widen=widen)
    read_as = _at(resolution.type, need.untyped, _as_it_came) if came_as is CameAs.JSON else resolution.type
    learned, needed = (_at(each, need.untyped, _no_type) for each in (resolution.type, resolution.needed))
    return InputColumn(name, came_as, read_as, resolution, accepted, learned, needed, need)


def _at(arrow_type: pa.DataType, paths: Iterable[FieldPath], change: Callable[..., pa.DataType]) -> pa.DataType:
    for path in paths:
        arrow_type = changed_at(arrow_type, path, change)
    return arrow_type


def _no_type(_: pa.DataType) -> pa.DataType:
    return pa.null()


def _as_it_came(arrow_type: pa.DataType) -> pa.DataType:
    """Lists stay lists, so that each of their values is masked by itself."""
    return pa.list_(_as_it_came(arrow_type.value_type)) if kind(arrow_type) == "list" else JSON
