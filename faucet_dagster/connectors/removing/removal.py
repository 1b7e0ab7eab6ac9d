"""What is asked of a store, and what a system must do for it. One that can has a `removal.py` with a `REMOVER`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from faucet_dagster.connectors.reading.stored import StoredFile
from faucet_dagster.core.batch import CameAs
from faucet_dagster.core.errors import RunError, suggestion
from faucet_dagster.core.names import fold, path_below
from faucet_dagster.core.types import kind
from faucet_dagster.core.values.json_text import unquote
from faucet_dagster.core.values.spell import to_json, to_text

VIEW = "it is a view"
HIDES_ROWS = "row security hides some of its rows from this user"


@dataclass(frozen=True)
class Removal:
    """`pick` is given the columns that hold `fields`, as text, and the number of rows. It marks those that go.

    They are deleted, unless there are columns to `blank`. Before a file is replaced, `on_rewrite` is shown it and its
    next version.
    """

    fields: Sequence[str]
    pick: Callable[[Mapping[str, pa.StringArray], int], NDArray[np.bool_]]
    blank: Sequence[str] = ()
    on_rewrite: Callable[[StoredFile, StoredFile], None] = lambda old, new: None

    def reads(self, name: str) -> bool:
        return any(path_below(field, name) is not None for field in self.fields)

    def picked(self, rows: pa.RecordBatch) -> NDArray[np.bool_]:
        return self.pick(as_texts(rows, self.reads), rows.num_rows)

    def blanked(self, names: Iterable[str]) -> list[str]:
        """Those of the store's columns that are redacted. A nested value goes with its whole column."""
        return [name for name in names if any(path_below(field, name) is not None for field in self.blank)]

    def refuse_unknown_blanks(self, names: Sequence[str]) -> None:
        for field in self.blank:
            if all(path_below(field, name) is None for name in names):
                cure = suggestion(field, names) or "Correct `redact`."
                raise RunError(f"there is no column '{field}' to redact. {cure}")

    def applied(self, rows: pa.RecordBatch, picked: NDArray[np.bool_]) -> pa.RecordBatch:
        if not self.blank:
            return rows.filter(pa.array(~picked))
        blanked, others = self.blanked(rows.schema.names), pa.array(np.arange(rows.num_rows), mask=picked)
        for column in (column for column in rows.schema if column.name in blanked and not column.nullable):
            raise cannot_be_null(column.name)
        columns = [rows[name].take(others) if name in blanked else rows[name] for name in rows.schema.names]
        return pa.RecordBatch.from_arrays(columns, schema=rows.schema)


class Remover(Protocol):
    def obstacle(self) -> str | None:
        """Why no row can be removed here. It changes nothing."""

    def remove(self, removal: Removal) -> int:
        """Gives the number of rows. Asked again, also after a kill at any point, it does what is left."""

    def purge(self, removal: Removal) -> None:
        """Gets rid of the bytes that removed rows have left behind, at a cost that their removal does not justify."""


@runtime_checkable
class History(Protocol):
    def in_history(self, removal: Removal) -> int:
        """The rows in files that the table no longer shows, which `purge` removes."""


def as_texts(rows: pa.RecordBatch, is_wanted: Callable[[str], bool]) -> dict[str, pa.StringArray]:
    """The wanted columns as text, by folded name."""
    texts: dict[str, pa.StringArray] = {}
    for column, values in zip(rows.schema, rows.columns, strict=True):
        if is_wanted(column.name):
            name, text = fold(column.name), _as_text(column, values)
            # Records may spell one key in several ways.
            texts[name] = pc.coalesce(texts[name], text) if name in texts else text
    return texts


def _as_text(column: pa.Field, values: pa.Array) -> pa.StringArray:
    if CameAs.of(column) is CameAs.JSON:
        return unquote(values)
    return unquote(to_json(values)) if kind(column.type) == "json" else to_text(values)


def cannot_be_null(column: str) -> RunError:
    return RunError(f"the column '{column}' takes no null, and so cannot be redacted. Use on_erase: delete.")
