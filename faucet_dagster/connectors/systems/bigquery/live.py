"""Asks BigQuery, which bills each query for the columns and partitions that it reads."""

import pyarrow as pa

from faucet_dagster.connectors.aggregates.dialect import Dialect
from faucet_dagster.connectors.aggregates.table import LiveTable
from faucet_dagster.connectors.retrying import retrying
from faucet_dagster.connectors.systems.bigquery.account import Account
from faucet_dagster.connectors.systems.bigquery.driver import connect
from faucet_dagster.connectors.systems.bigquery.names import Table, literal, quoted
from faucet_dagster.connectors.systems.bigquery.resources import fields_of, primary_key
from faucet_dagster.connectors.systems.bigquery.types import arrow_field
from faucet_dagster.connectors.tables.reader import no_such_table

BIGQUERY = Dialect(
    sqlglot="bigquery",
    quoted=quoted,
    literal=literal,
    as_float="CAST({0} AS FLOAT64)",
    as_text="CAST({0} AS STRING)",
    timestamp="DATETIME '{0}'",
    list_length="ARRAY_LENGTH({0})",
    matches="REGEXP_CONTAINS({0}, {1})",
    text_as_float="SAFE_CAST({0} AS FLOAT64)",
    text_as_instant="SAFE_CAST({0} AS TIMESTAMP)",
    p95="APPROX_QUANTILES({0}, 100)[SAFE_OFFSET(95)]",
    rough_p95="APPROX_QUANTILES({0}, 100)[SAFE_OFFSET(95)]",
    rough_distinct="APPROX_COUNT_DISTINCT({0})",
)


def live_table(account: Account, named: Table) -> LiveTable:
    service = connect(account, f"read {named}")
    table = service.located(named)
    if (resource := retrying(lambda: service.table(table))) is None:
        raise no_such_table(table)
    schema = pa.schema(arrow_field(field).remove_metadata() for field in fields_of(resource))
    # A table that has not changed is then answered for nothing.
    options = {"useQueryCache": True}
    return LiveTable(
        BIGQUERY,
        table.sql,
        schema,
        primary_key(resource),
        lambda sql: retrying(lambda: service.query(sql, options).texts()),
    )
