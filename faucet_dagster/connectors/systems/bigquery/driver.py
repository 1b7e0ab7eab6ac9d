"""Loads Google's client, only when it is needed."""

from typing import TYPE_CHECKING

from faucet_dagster.connectors.retrying import retrying
from faucet_dagster.connectors.systems.bigquery.account import Account
from faucet_dagster.core.errors import missing_extra

if TYPE_CHECKING:
    from faucet_dagster.connectors.systems.bigquery.service import Service


def connect(account: Account, action: str) -> "Service":
    try:
        from faucet_dagster.connectors.systems.bigquery.service import Service
    except ImportError:
        raise missing_extra("bigquery", "BigQuery needs a driver") from None
    return retrying(lambda: Service(account, action))
