"""A page of typed rows, and the verdicts passed on them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.core.batch import CameAs
from faucet_dagster.core.names import FieldPath
from faucet_dagster.core.reason import Reason as Reason
from faucet_dagster.core.types import INSTANTS, kind
from faucet_dagster.core.values.arrays import only
from faucet_dagster.core.values.convert import convert
from faucet_dagster.core.values.form import Form
from faucet_dagster.core.values.json_text import members, unquote, unwrap_strings
from faucet_dagster.core.values.spell import to_json, to_text


@dataclass(frozen=True)
class Fault:
    """One way for a row to be wrong. `check` is the quality or contract check that counts it, if one does."""

    reason: Reason
    kind: str
    message: str
    check: str | None = None


@dataclass(frozen=True)
class Verdict:
    """Which rows of a page have a fault. The masks hold no nulls, and `judged` is None if every row was."""

    fault: Fault
    failed: pa.BooleanArray
    judged: pa.BooleanArray | None = None
    gates: bool = True

    @classmethod
    def of_misfits(cls, fault: Fault, rows: pa.BooleanArray | None) -> "Verdict | None":
        """A verdict on those rows alone: other rules judge the rest, and skip these."""
        return None if rows is None else cls(fault, rows, judged=rows)

    def filter(self, keep: pa.BooleanArray) -> "Verdict":
        judged = None if self.judged is None else self.judged.filter(keep)
        return replace(self, failed=self.failed.filter(keep), judged=judged)


@dataclass(frozen=True, repr=False)
class Column:
    """Typed values, beside the text that they were read from. A `misfit` value missed its type, and is null."""

    values: pa.Array
    came: pa.StringArray | None = None
    came_as: CameAs = CameAs.TYPED
    form: Form = field(default_factory=Form)
    misfit: Verdict | None = None

    def filter(self, keep: pa.BooleanArray) -> "Column":
        values = self.values.filter(keep)
        came = values if self.came is self.values else None if self.came is None else self.came.filter(keep)
        return replace(self, values=values, came=came, misfit=self.misfit and self.misfit.filter(keep))

    def has_value(self) -> pa.BooleanArray:
        """A misfit is a value too."""
        return pc.or_(self.values.is_valid(), self.misfit.failed) if self.misfit else self.values.is_valid()

    def text(self) -> pa.StringArray:
        """Each value's text as it came: a number gives its digits."""
        if self.came is None:
            return to_text(self.values)
        return unquote(self.came) if self.came_as is CameAs.JSON else self.came

    def json(self) -> pa.StringArray:
        """Each value as JSON text: a misfit as it came."""
        if self.misfit is None or self.came is None:
            return to_json(self.values)
        came = self.came if self.came_as is CameAs.JSON else to_json(self.came)
        return pc.if_else(self.misfit.failed, came, to_json(self.values))

    def converted(self, target: pa.DataType, fault: Fault, *, declared: bool = True) -> "Column":
        """The column read again, from its text if it has any. A value that misses the type has `fault`."""
        if self.values.type == target:
            return self
        if self.came is None:
            result = convert(self.values, CameAs.TYPED, target, self.form, declared=declared)
            column = Column(result.values, to_json(self.values), CameAs.JSON)
        else:
            result = convert(self.came, self.came_as, target, self.form, declared=declared)
            column = replace(self, values=result.values)
        return replace(column, misfit=Verdict.of_misfits(fault, result.misfit))

    def below(self, path: FieldPath) -> "Column":
        """A field of a struct column. It has no misfit, so the caller must leave out the column's own."""
        if not path:
            return self
        values = pc.struct_field(self.values, list(path))
        # Only these types can spell a value otherwise than it came.
        if self.came is None or kind(values.type) not in {"decimal", "float", "time", *INSTANTS}:
            return Column(values)
        # What gave no value may be no JSON at all, and a declared struct may have come inside a string.
        came = only(self.came, values.is_valid())
        for key in path:
            came = members(unwrap_strings(came), [key])[key]
        return Column(values, came, CameAs.JSON)


@dataclass(frozen=True, repr=False)
class Page:
    """Raw rows. `positions` are their places in the input, from 0."""

    positions: pa.Int64Array
    columns: Mapping[str, Column]

    def __len__(self) -> int:
        return len(self.positions)

    def misfits(self) -> list[Verdict]:
        """One verdict for each fault, though copies of a column share theirs."""
        return list({c.misfit.fault: c.misfit for c in self.columns.values() if c.misfit}.values())

    def filter(self, keep: pa.BooleanArray) -> "Page":
        if keep.true_count == len(self):
            return self
        return Page(self.positions.filter(keep), {name: column.filter(keep) for name, column in self.columns.items()})


def any_of(masks: Iterable[pa.BooleanArray], length: int) -> pa.BooleanArray:
    return reduce(pc.or_, masks, pa.repeat(False, length))
