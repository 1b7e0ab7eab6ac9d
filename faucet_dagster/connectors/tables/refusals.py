"""Why a table refuses a row, in words that name a column or a constraint and never a value."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from faucet_dagster.connectors.protocol import Refusal
from faucet_dagster.core.deferred import np, pa
from faucet_dagster.core.errors import RunError

Refused = dict[int, str]
"""Messages, by the places of their rows."""

BY_TRIGGER = "a trigger of the table refuses the row"
BY_LIMIT = "a value of the row is beyond what the table or one of its indexes can hold"


def null_in(column: str) -> str:
    return f"the column '{column}' is NOT NULL, and the row has no value for it"


def unfit_for(column: str, sql_type: str) -> str:
    return f"the column '{column}' ({sql_type}) cannot hold the row's value unchanged"


def breaks(rule: str, name: str = "", columns: Sequence[str] = ()) -> str:
    """`rule` is its kind, as in "foreign key"."""
    named = f"the {rule} '{name}'" if name else f"a {rule}"
    return f"the row breaks {named}" + (" on " + ", ".join(f"'{column}'" for column in columns) if columns else "")


def changed_since(table: object, refused: Refused) -> RunError:
    return RunError(
        f"cannot write {table}: it has changed since the rows were checked, and now {next(iter(refused.values()))}. "
        "Run again.",
        retryable=True,
    )


def is_a_view(table: object) -> RunError:
    return RunError(f"cannot write {table}: it is a view. Name a table.")


def still_referred_to(table: object) -> RunError:
    return RunError(
        f"cannot replace the rows of {table}: another table has a foreign key to them. Use `write_mode: merge`."
    )


def by_message(refused: Mapping[int, str]) -> list[Refusal]:
    rows = defaultdict(list)
    for place in sorted(refused):
        rows[refused[place]].append(place)
    return [Refusal(places, message) for message, places in rows.items()]


def without(refused: Iterable[int], batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    places, start = np.sort(np.fromiter(refused, np.int64)), 0
    for rows in batches:
        keep = np.ones(len(rows), bool)
        keep[places[slice(*np.searchsorted(places, [start, start + len(rows)]))] - start] = False
        start += len(rows)
        if keep.any():
            yield rows if keep.all() else rows.filter(pa.array(keep))


def isolated(count: int, attempt: Callable[[int, int], str | None]) -> Refused:
    """Tries stretches of rows, in their order. `attempt` says why it took none of a stretch, or else takes them all.

    A stretch is halved after a failure and doubled after a success, so the work stays linear however many rows fail.
    """
    refused, start, size = {}, 0, count
    while start < count:
        size = min(size, count - start)
        message = attempt(start, start + size)
        if message is None:
            start, size = start + size, size * 2
        elif size > 1:
            size //= 2
        else:
            refused[start] = message
            start += 1
    return refused
