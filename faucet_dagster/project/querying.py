"""Asks the ledger in SQL."""

from dataclasses import dataclass
from datetime import datetime

import pyarrow as pa

from faucet_dagster.core.errors import RunError
from faucet_dagster.core.home import PROJECT_FILE
from faucet_dagster.core.times import zoned
from faucet_dagster.ledger.ledger import Ledger
from faucet_dagster.ledger.query import refuse_all_but_select, select
from faucet_dagster.project.estate import Estate


@dataclass(frozen=True)
class Answer:
    rows: pa.Table
    warnings: tuple[str, ...] = ()


def query_ledger(estate: Estate, sql: str, *, as_of: datetime | None = None) -> Answer:
    """Run one SELECT, in DuckDB's SQL, over the ledger as it is or was. A naive time is UTC.

    It flushes first if it can. The answer has the rows that are still in the spool either way.
    """
    refuse_all_but_select(sql)
    ledger, warnings = estate.ledger, []
    try:
        ledger.flush(brief=True)
    except RunError as error:
        warnings.append(f"the spool was read, and not flushed: {error.message}")
    rows = select(ledger, sql, as_of and zoned(as_of))
    return Answer(rows, tuple(filter(None, [*warnings, emptiness(estate), left_out(ledger)])))


def left_out(ledger: Ledger) -> str | None:
    """A warning, for as long as a spool file is set aside."""
    if not (files := ledger.spool.set_aside_files()):
        return None
    return (
        f"the ledger lacks what is in {ledger.spool.unreadable} (files: {len(files)}): torn, foreign, or from a later "
        "release. Repair or upgrade, and move them back up; or delete them."
    )


def emptiness(estate: Estate) -> str | None:
    """A warning, as an empty ledger is most often that of the wrong folder."""
    ledger = estate.ledger
    if not ledger.place.is_local or ledger.spool.files() or ledger.place.local_tables():
        return None
    environment = f" for the environment {ledger.environment}" if ledger.environment else ""
    nothing = f"nothing is recorded in {estate.home}{environment}."
    if estate.environment.project.root:
        return nothing
    return (
        f"{nothing} With no {PROJECT_FILE}, a run is recorded beside its pipeline file: ask there, or set FAUCET_HOME."
    )
