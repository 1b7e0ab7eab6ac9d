"""Removes rows from a BigQuery table."""

from faucet_dagster.connectors.removing.removal import VIEW, Removal
from faucet_dagster.connectors.removing.sql import Dialect, Fetched, remove_rows
from faucet_dagster.connectors.retrying import retrying
from faucet_dagster.connectors.systems.bigquery.driver import connect
from faucet_dagster.connectors.systems.bigquery.names import Table, quoted
from faucet_dagster.connectors.systems.bigquery.resources import fields_of
from faucet_dagster.connectors.systems.bigquery.source import BigQuerySource
from faucet_dagster.connectors.systems.bigquery.types import is_repeated, type_of

_OBSTACLES = {"VIEW": VIEW, "MATERIALIZED_VIEW": VIEW, "EXTERNAL": "it is external", "SNAPSHOT": "it is a snapshot"}
_AS_JSON = ("JSON", "RECORD", "STRUCT", "BYTES")


class BigQueryRemover:
    def __init__(self, source: BigQuerySource) -> None:
        assert isinstance(source.rows, Table)
        self._service = connect(source.account, f"change {source.rows}")
        self._table = self._service.located(source.rows)

    def obstacle(self) -> str | None:
        return _OBSTACLES.get((retrying(lambda: self._service.table(self._table)) or {}).get("type", ""))

    def remove(self, removal: Removal) -> int:
        return retrying(lambda: self._remove(removal))

    def purge(self, removal: Removal) -> None:
        """Nothing shortens BigQuery's time travel for rows that are deleted already."""

    def _remove(self, removal: Removal) -> int:
        fields = fields_of(self._service.table(self._table))
        nested = {quoted(field["name"]) for field in fields if is_repeated(field) or type_of(field) in _AS_JSON}
        dialect = Dialect(
            quoted,
            text=lambda value: f"TO_JSON_STRING({value})" if value in nested else f"CAST({value} AS STRING)",
            digest=lambda texts: f"SUBSTR(TO_HEX(SHA256(CONCAT({', '.join(map(_length_prefixed, texts))}))), 1, 32)",
        )
        names = [field["name"] for field in fields]
        return remove_rows(removal, self._table.sql, names, dialect, self._fetch, self._service.query)

    def _fetch(self, query: str) -> Fetched:
        pages = filter(None, self._service.query(query).pages())
        return ([[cell["v"] for cell in row["f"]] for row in page] for page in pages)


def _length_prefixed(text: str) -> str:
    """With its length in front, so that texts which are joined stay apart, and null stays other than empty."""
    return f"IFNULL(CONCAT(CAST(LENGTH({text}) AS STRING), ':', {text}), '-')"


REMOVER = BigQueryRemover
