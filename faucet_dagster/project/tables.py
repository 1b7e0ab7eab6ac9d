"""`tables:`, which makes a pipeline of one file for each table."""

from faucet_dagster.connectors.registry import Role, config_class, system_names
from faucet_dagster.project.config import Overrides
from faucet_dagster.project.settings.setting import Setting
from faucet_dagster.project.settings.validation import validated

TABLE_PLACEHOLDER = "${table}"


def listed_tables(tables: Setting) -> dict[str, Setting]:
    """Each table's name, with its overrides. A list may hold names, and `name: overrides`."""
    if not isinstance(tables.value, list | dict) or not tables.value:
        raise tables.error("write a list of names, as in [orders, customers], or each name with its overrides.")
    found: dict[str, Setting] = {}
    for name, overrides in tables.entries.items() or map(_list_entry, tables.value):
        if not name.strip() or "${" in name:
            raise overrides.error("a table's name is printed and stored. Write it out.")
        if name in found:
            raise overrides.error(f"the table '{name}' is listed twice. Keep one.")
        found[name] = overrides.holding({}) if overrides.value is None else overrides
        validated(Overrides, found[name].data, found[name].describe)
    return found


def with_table(end: Setting, role: Role, table: Setting) -> Setting:
    """A source or sink that takes a `table`, and is given neither that nor a query, gets the table's name."""
    system, config = end.get("type"), end.get("config") or end.holding({})
    if not system or system.data not in system_names(role) or not isinstance(config.value, dict):
        return end
    if config.get("table") or config.get("query") or "table" not in config_class(system.data, role).model_fields:
        return end
    return end.updated(config=config.updated(table=table))


def _list_entry(entry: Setting) -> tuple[str, Setting]:
    if isinstance(entry.value, str):
        return str(entry.value), entry.holding(None)
    if len(entry.entries) != 1:
        raise entry.error("write one table's name here, and indent its overrides below that.")
    return next(iter(entry.entries.items()))
