"""What the readers of tables share: their passes over the rows, and how values become a batch."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from faucet_dagster.core.batch import Batch, CameAs, Unreadable
from faucet_dagster.core.deferred import np, pa
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.names import fold
from faucet_dagster.core.types import MAX_DIGITS, kind, type_name
from faucet_dagster.core.values.arrays import flags

BATCH_BYTES = 4 << 20
_MOST_CELLS = 200_000


class TableReader(ABC):
    """Reads a table or a query.

    A run looks at the first batch, and starts over. That batch is kept, so that the query runs only once.
    """

    schema: pa.Schema
    key: tuple[str, ...] = ()
    _first: list[Batch] | None = None
    _rest: Generator[Batch, None, None] | None = None

    @abstractmethod
    def _read(self) -> Generator[Batch, None, None]:
        """One pass. If it is closed before its end, another can begin."""

    def batches(self, run_id: str) -> Iterator[Batch]:
        if self._first is None or self._rest is None:
            self._end_pass()
            self._rest = self._read()
            self._first = list(islice(self._rest, 1))
        rest = self._rest
        yield from self._first
        self._first = None
        for batch in rest:  # noqa: UP028 - `yield from` would close it with this generator, at no certain time
            yield batch

    def detected(self) -> Mapping[str, str]:
        return {}

    def close(self) -> None:
        self._end_pass()

    def _end_pass(self) -> None:
        if self._rest is not None:
            self._rest.close()
        self._first = self._rest = None


def no_such_table(table: object) -> RunError:
    return RunError(f"cannot read {table}: there is no such table. Check `table`.", retryable=True)


def refuse_missing_file(path: Path, option: str = "path") -> None:
    if not path.is_file():
        raise RunError(f"cannot read {path}: there is no such file. Check `{option}`.", retryable=True)


def refuse_repeated_names(names: Sequence[str], what: object) -> None:
    seen: dict[str, int] = {}
    for place, name in enumerate(names, 1):
        if (first := seen.setdefault(fold(name), place)) != place:
            raise RunError(
                f"cannot read {what}: columns {first} and {place} have one name, but for case or spaces. "
                "Give one another name, with AS in a `query`."
            )


def floor_text(floor: pa.Scalar) -> str:
    from faucet_dagster.core.values.spell import to_text

    return str(to_text(pa.repeat(floor, 1))[0].as_py())


def decimal_for(whole: int, scale: int) -> pa.DataType:
    """For numbers of no declared size. Past 76 digits they are JSON numbers, which keep every digit too."""
    if whole + scale <= MAX_DIGITS:
        return pa.decimal128(MAX_DIGITS, scale)
    return pa.decimal256(2 * MAX_DIGITS, scale) if whole + scale <= 2 * MAX_DIGITS else pa.json_()


def parsed(texts: pa.StringArray, to: pa.DataType) -> pa.Array:
    """Values as a database spells them, with null for each that the type cannot hold."""
    from faucet_dagster.core.values.convert import convert

    if kind(to) == "json":
        return pa.ExtensionArray.from_storage(to, texts)
    try:
        return texts.cast(to)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return convert(texts, CameAs.TEXT, to, declared=True).values


def batch_of(schema: pa.Schema, came: Sequence[pa.Array], columns: Sequence[pa.Array]) -> Batch:
    """A batch of the typed `columns`. A row is unreadable if a value that `came` has become null in them."""
    from faucet_dagster.core.values.spell import json_objects, to_json

    rows = pa.RecordBatch.from_arrays(list(columns), schema=schema)
    blamed = np.full(len(rows), -1)
    for place, (before, after) in enumerate(zip(came, columns, strict=True)):
        if before.null_count != after.null_count:
            blamed[flags(before.is_valid()) & flags(after.is_null())] = place
    if not len(offsets := np.flatnonzero(blamed >= 0)):
        return Batch(rows)
    members = {name: to_json(values.take(offsets)) for name, values in zip(schema.names, came, strict=True)}
    records = zip(offsets.tolist(), json_objects(members, len(offsets)).to_pylist(), strict=True)
    unreadable = tuple(Unreadable(at, _no_type(schema.field(int(blamed[at]))), text) for at, text in records)
    return Batch(rows.filter(pa.array(blamed < 0)), unreadable)


def fetched(
    fetch: Callable[[int], Sequence[Sequence[Any]]], as_batch: Callable[[list[tuple[Any, ...]]], Batch]
) -> Iterator[Batch]:
    """Batches from a driver's rows. `as_batch` is given columns. Each batch's size tells how many rows to ask for."""
    count = 16
    while rows := fetch(count):
        batch = as_batch(list(zip(*rows, strict=True)))
        roomy = len(rows) * BATCH_BYTES // (batch.rows.nbytes + 1)
        count = max(1, min(count * 32, roomy, _MOST_CELLS // len(rows[0])))
        del rows
        yield batch


def _no_type(column: pa.Field) -> str:
    return (
        f"the column '{column.name}' has a value that no {type_name(column.type)} holds, such as an infinite or "
        "impossible one. Cast the column to text, or replace the value, in a `query`"
    )
