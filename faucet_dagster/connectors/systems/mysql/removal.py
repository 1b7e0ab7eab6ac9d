"""Removes rows from a MySQL table, in one transaction."""

from contextlib import closing

from faucet_dagster.connectors.removing.removal import VIEW, Removal
from faucet_dagster.connectors.removing.sql import Dialect, breaks_a_constraint, cascades, remove_rows, until_empty
from faucet_dagster.connectors.retrying import retrying
from faucet_dagster.connectors.systems.mysql import catalog
from faucet_dagster.connectors.systems.mysql.connection import Connection
from faucet_dagster.connectors.systems.mysql.source import MySQLSource
from faucet_dagster.connectors.tables.names import ticked
from faucet_dagster.connectors.tables.session import VALUE

_DIALECT = Dialect(
    ticked,
    text=lambda value: f"CAST({value} AS CHAR CHARACTER SET utf8mb4)",
    digest=lambda texts: f"LEFT(SHA2(CONCAT({', '.join(map('QUOTE({})'.format, texts))}), 256), 32)",
)
_BROKEN_RULES = (1048, 1217, 1451, 3819, 4025)
_CASCADING = (
    "SELECT DISTINCT constraint_schema, table_name FROM information_schema.referential_constraints "
    f"WHERE delete_rule = 'CASCADE' AND unique_constraint_schema = {VALUE} AND referenced_table_name = {VALUE}"
)


class MySQLRemover:
    def __init__(self, source: MySQLSource) -> None:
        self._table = source.table

    def obstacle(self) -> str | None:
        with closing(self._connect()) as connection:
            return VIEW if catalog.engine_of(connection.run, self._table) == "" else None

    def remove(self, removal: Removal) -> int:
        return retrying(lambda: self._remove(removal))

    def purge(self, removal: Removal) -> None:
        with closing(self._connect()) as connection:
            connection.run(f"ALTER TABLE {self._table.sql} FORCE")

    def _remove(self, removal: Removal) -> int:
        table = self._table
        with closing(self._connect()) as connection:

            def change(statement: str) -> None:
                if connection.attempt(statement, _BROKEN_RULES.__contains__):
                    raise breaks_a_constraint(table)

            def size() -> int:
                return sum(connection.run(f"SELECT count(*) FROM {child}")[0][0] for child in children)

            connection.run("SET sql_mode = 'STRICT_ALL_TABLES', time_zone = '+00:00'")
            connection.run("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            connection.run("START TRANSACTION")
            names = [column.name for column in catalog.columns(connection.run, table)]
            children = [".".join(map(ticked, name)) for name in connection.run(_CASCADING, table.schema, table.name)]
            before = size()
            count = remove_rows(
                removal, table.sql, names, _DIALECT, lambda query: until_empty(connection.stream(query)), change
            )
            if before - size() > (count if table.sql in children else 0):
                raise cascades(table)
            connection.run("COMMIT")
            return count

    def _connect(self) -> Connection:
        return Connection(self._table.address, f"change {self._table}")


REMOVER = MySQLRemover
