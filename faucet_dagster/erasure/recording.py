"""Puts what was decided and done into the ledger, where other machines can see it."""

import hashlib
import logging
from collections.abc import Sequence

import msgspec

from faucet_dagster.core.errors import FaucetError
from faucet_dagster.ledger.row import Row
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.suppression.erased_list import has_ledger_elsewhere


def record(estate: Estate, rows: Sequence[Row]) -> None:
    """Records the rows, and flushes the spool if the ledger is outside the home folder."""
    if rows:
        estate.ledger.record(rows)
    try:
        if has_ledger_elsewhere(estate):
            estate.ledger.flush()
    except FaucetError as error:
        logging.getLogger("faucet_dagster").warning("this waits in the home folder for a flush: %s", error.message)


def short_digest(*facts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(facts)).hexdigest()[:16]
