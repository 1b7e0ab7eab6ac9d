"""A project whose ledger refuses to be written."""

from collections.abc import Callable, Iterable
from dataclasses import fields
from functools import cached_property
from typing import NoReturn

import pyarrow as pa

from faucet_dagster.core.errors import RunError
from faucet_dagster.ledger.ledger import Ledger
from faucet_dagster.ledger.row import Row
from faucet_dagster.project.estate import Estate


class _ReadOnlyLedger(Ledger):
    def record(self, rows: Iterable[Row]) -> NoReturn:
        raise _refusal()

    def pledge(self) -> NoReturn:
        raise _refusal()

    def flush(self, *, brief: bool = False) -> NoReturn:
        raise _refusal()

    def rewrite(self, table: type[Row], edit: Callable[[pa.Table], pa.Table]) -> NoReturn:
        raise _refusal()


class ReadOnlyEstate(Estate):
    """No tool means to write. This keeps a later change to what one calls from doing so by mistake."""

    @cached_property
    def ledger(self) -> Ledger:
        ledger = Estate(self.folder, self.home, self.environment).ledger
        return _ReadOnlyLedger(*(getattr(ledger, field.name) for field in fields(ledger)))


def _refusal() -> RunError:
    return RunError("this server only reads.")
