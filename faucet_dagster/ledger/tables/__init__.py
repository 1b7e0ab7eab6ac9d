"""The ledger's tables. Each `Row` in this package is one."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from faucet_dagster.ledger.row import Row


@cache
def all_tables() -> dict[str, type[Row]]:
    for module in iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return {row.table: row for row in Row.__subclasses__() if row.__module__.startswith(__name__)}
