"""Whatever a function returns or yields, as dicts and Arrow batches."""

import asyncio
import inspect
from collections.abc import AsyncIterable, Generator, Iterable, Iterator
from typing import Any, TypeAlias

import pyarrow as pa

from faucet_dagster.connectors.reading import limits
from faucet_dagster.connectors.systems.python.values import as_mapping

Item: TypeAlias = dict[Any, Any] | pa.RecordBatch
_MAX_WRAPPINGS = 4


class NoRecordError(Exception):
    """Its argument is the name of the type that came."""


def items_of(given: Any, depth: int = 0) -> Generator[Item, None, None]:
    """A dict is copied, as its maker may fill the same one again."""
    if isinstance(given, tuple) and is_from(given, "dagster"):  # Its events are named tuples, and would pass for rows.
        raise NoRecordError(type(given).__name__)
    if (record := as_mapping(given)) is not None:
        yield dict(record)
    elif is_from(given, "pandas") and hasattr(given, "columns"):
        yield from _of_pandas(given)
    elif is_from(given, "polars") and hasattr(given, "collect_batches"):
        yield from items_of(given.collect_batches(), depth)
    elif is_from(given, "polars") and hasattr(given, "columns"):
        yield from _cut(given.to_arrow().to_batches())
    elif hasattr(type(given), "__arrow_c_stream__"):
        yield from _cut(pa.RecordBatchReader.from_stream(given))
    elif isinstance(given, AsyncIterable) or inspect.iscoroutine(given):
        yield from _awaited(given, depth)
    elif isinstance(given, Iterable) and not isinstance(given, str | bytes) and depth < _MAX_WRAPPINGS:
        iterator = iter(given)
        try:
            for each in iterator:
                if type(each) is dict:
                    yield each.copy()
                else:
                    yield from items_of(each, depth + 1)
        finally:
            if inspect.isgenerator(iterator):
                iterator.close()
    else:
        raise NoRecordError(type(given).__name__)


def is_from(given: Any, package: str) -> bool:
    return any(each.__module__.partition(".")[0] == package for each in type(given).__mro__)


def _of_pandas(frame: Any) -> Iterator[Item]:
    """A named index is data. Arrow would round or refuse mixed Python objects, so a frame with any goes by dicts."""
    if named := [name for name in frame.index.names if name is not None]:
        is_kept = any(name in frame.columns for name in named)  # As by set_index(drop=False).
        frame = frame.reset_index([name for name in named if name not in frame.columns] if is_kept else None)
    frame = frame.rename(columns=str)
    if any(dtype == "object" for dtype in frame.dtypes) and frame.columns.is_unique:
        yield from frame.astype(object).where(frame.notna(), None).to_dict("records")
    else:
        yield from _cut(pa.Table.from_pandas(frame, preserve_index=False).to_batches())


def _cut(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for rows in batches:
        step = max(1, rows.num_rows * limits.BLOCK_BYTES // max(rows.nbytes, 1))
        for start in range(0, rows.num_rows, step):
            yield rows.slice(start, step)


def _awaited(given: Any, depth: int) -> Iterator[Item]:
    async def following(iterator: Any) -> Any:
        return await anext(iterator, iterator)

    with asyncio.Runner() as runner:
        if inspect.iscoroutine(given):
            yield from items_of(runner.run(given), depth)
            return
        iterator = aiter(given)
        while (each := runner.run(following(iterator))) is not iterator:
            yield from items_of(each, depth + 1)
