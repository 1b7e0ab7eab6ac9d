"""Lets the survey look at many small files at once, since a look at a column has a fixed cost."""

from collections.abc import Iterable, Iterator

from faucet_dagster.core.batch import Batch

_SMALL_BYTES = 512 << 10
_GROUP_BYTES = 4 << 20
_GROUP_PARTS = 512


def in_groups(batches: Iterable[Batch]) -> Iterator[list[Batch]]:
    """Groups batches. In a group of several, each batch is a whole part, and all have the same columns and hints.

    The first batch comes alone and at once, as it may be all that is needed. So does each of the last part.
    """
    held: list[Batch] = []
    size, part = 0, None
    for batch in batches:
        if held and batch.part == part:
            yield from filter(None, (held[:-1], held[-1:]))
            held, size = [], 0
        own_size = batch.size
        may_wait = batch.more_parts and part not in (None, batch.part) and own_size <= _SMALL_BYTES
        if held and not (may_wait and size < _GROUP_BYTES and len(held) < _GROUP_PARTS and _are_alike(held[0], batch)):
            yield held
            held, size = [], 0
        part = batch.part
        if may_wait:
            held.append(batch)
            size += own_size
        else:
            yield [batch]
    if held:
        yield held


def _are_alike(one: Batch, other: Batch) -> bool:
    return one.hints == other.hints and one.rows.schema.equals(other.rows.schema, check_metadata=True)
