"""Why MySQL refuses a row."""

import re

from faucet_dagster.connectors.systems.mysql.connection import Failure
from faucet_dagster.connectors.tables import refusals
from faucet_dagster.connectors.tables.columns import Existing

_NULL = (1048, 1263, 1364)
_UNIQUE = (1062, 1586)
_FOREIGN = (1216, 1217, 1451, 1452)
_CHECK = (3819, 4025)
_VALUE = (1118, 1264, 1265, 1292, 1365, 1366, 1367, 1406, 1416, 1526, 1690, 3140, 3157)
_TRIGGER = 1644


def is_of_a_row(code: int) -> bool:
    return code in (*_NULL, *_UNIQUE, *_FOREIGN, *_CHECK, *_VALUE, _TRIGGER)


def is_of_a_foreign_key(code: int) -> bool:
    return code in _FOREIGN


def reason(failure: Failure, existing: Existing | None) -> str:
    """The server's text has a value before a name, so a name is taken only from its end, or where there is none."""
    code, text = failure.code, failure.text
    if code == _TRIGGER:
        return refusals.BY_TRIGGER
    if code in _UNIQUE:
        return refusals.breaks("unique constraint", _captured(r"for key '([^']*)'$", text))
    if code in (*_FOREIGN, *_CHECK):
        rule = "foreign key" if code in _FOREIGN else "CHECK constraint"
        return refusals.breaks(rule, _captured(r"(?:CONSTRAINT `|Check constraint ')([^`']*)", text))
    name = _captured(r"[`']([^`']*)[`'] (?:at row \d+|cannot be null|doesn't have a default value)$", text)
    column = next((each for each in (existing.columns if existing else ()) if each.name == name), None)
    if column is None:
        return refusals.BY_LIMIT
    return refusals.null_in(column.name) if code in _NULL else refusals.unfit_for(column.name, column.sql)


def _captured(pattern: str, text: str) -> str:
    found = re.search(pattern, text)
    return found[1] if found else ""
