"""Reads on from where a stream broke, after a fault that passes."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from faucet_dagster.connectors.retrying import retrying

_Part = TypeVar("_Part")


def resuming(read_from: Callable[[int], Iterator[_Part]], size: Callable[[_Part], int]) -> Iterator[_Part]:
    """`read_from` opens an unchanging input at a position, which is the sum of the sizes of the parts given so far."""
    position = 0
    parts: Iterator[_Part] | None = None

    def next_part() -> _Part | None:
        nonlocal parts
        try:
            parts = parts or read_from(position)
            return next(parts, None)
        except BaseException:
            parts = None
            raise

    while (part := retrying(next_part)) is not None:
        position += size(part)
        yield part
