"""A connection to the database of a target."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

from faucet_dagster.connectors.protocol import Load
from faucet_dagster.connectors.tables.refusals import Refused
from faucet_dagster.connectors.writing.spool import Spool

VALUE = "\0"
"""Stands for a parameter in a statement. Unlike ? and %s, it can be in no name."""

Run = Callable[..., list[tuple[Any, ...]]]
"""Runs a statement with the values of its parameters, and gives its rows."""


class Session(ABC):
    """One transaction at a time, whose errors are all `RunError`s. What is not committed is rolled back."""

    key_type: ClassVar[str] = "TEXT"
    text_type: ClassVar[str] = "TEXT"
    bytes_type: ClassVar[str] = "BLOB"

    @property
    @abstractmethod
    def target(self) -> str:
        """What the target is called in the bookkeeping tables."""

    @abstractmethod
    def run(self, statement: str, *values: object) -> list[tuple[Any, ...]]: ...

    @abstractmethod
    def has_target(self) -> bool: ...

    @abstractmethod
    def own_key(self) -> tuple[str, ...]: ...

    @abstractmethod
    def book(self, name: str) -> str:
        """A bookkeeping table, as SQL names it."""

    @abstractmethod
    def has_book(self, name: str) -> bool: ...

    def create_book(self, name: str, columns: str) -> None:
        self.run(f"CREATE TABLE IF NOT EXISTS {self.book(name)} ({columns})")

    @abstractmethod
    def load(self, load: Load, spool: Spool) -> Refused:
        """Puts the rows into the target, less those that it refuses."""

    def commit(self) -> None:
        self.run("COMMIT")
