"""Sources that have positions of their own, such as a topic or a change log.

A position is a text that only its source can read, and holds no value of a record. It is committed with the target.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Protocol, runtime_checkable

from faucet_dagster.connectors.protocol import Reader
from faucet_dagster.core.errors import FaucetError


class PositionedReader(Reader, Protocol):
    def position(self, records: int | None) -> str:
        """The position after that many records of the last pass, which only grow. None is for all of them."""

    def warnings(self) -> Sequence[FaucetError]: ...


@runtime_checkable
class PositionedSource(Protocol):
    """A source that can be opened at a position. It is also a `OnceSource`, and its config `is_incremental`."""

    @property
    def has_tombstones(self) -> bool:
        """Whether a batch may have any."""

    def open_at(self, position: str | None) -> AbstractContextManager[PositionedReader]:
        """The records after a position, and with none all. It raises if any of them are gone."""

    def is_behind(self, position: str | None) -> bool:
        """Whether enough has come after it for a run."""

    def follow(self, position: str) -> None:
        """Tells the system that a position is committed. Nothing depends on this, so a failure is only a warning."""
