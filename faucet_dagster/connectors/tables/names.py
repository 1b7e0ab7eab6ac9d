"""How a table is named in a pipeline file."""

import re
import string
from typing import Annotated, Protocol

from pydantic import AfterValidator

from faucet_dagster.core.config import Name, refusal
from faucet_dagster.core.lineage import Dataset

BOOKKEEPING = "_faucet"

_PART = r'("(?:[^"\0]|"")+"|[^".\0]+)'
_TABLE = re.compile(rf"(?:{_PART}\.)?{_PART}")
_TO_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


class NamedTable(Protocol):
    """A table of any database. As a string it completes "cannot write ...", and holds no credential."""

    @property
    def schema(self) -> str: ...

    @property
    def name(self) -> str: ...

    @property
    def dataset(self) -> Dataset: ...


def caseless(name: str) -> str:
    """The form in which SQL compares names: only ASCII letters have a case."""
    return name.translate(_TO_LOWER)


def split(text: str) -> tuple[str, str]:
    """The schema, which is empty if none is given, and the name."""
    *schema, name = (part[1:-1].replace('""', '"') if part[0] == '"' else part for part in re.findall(_PART, text))
    return schema[0] if schema else "", name


def literal(text: str) -> str:
    """Text as a string in standard SQL."""
    return "'" + text.replace("'", "''") + "'"


def ticked(name: str) -> str:
    """A name as a MySQL identifier."""
    return "`" + name.replace("`", "``") + "`"


def _table_name(text: str) -> str:
    if not _TABLE.fullmatch(text):
        raise refusal("write `table` or `schema.table`, with double quotes around a part that has a dot in it.")
    return text


def _not_ours(text: str) -> str:
    schema, name = map(caseless, split(text))
    if schema == BOOKKEEPING or name.startswith(f"{BOOKKEEPING}_"):
        raise refusal(f"the schema {BOOKKEEPING}, and tables named {BOOKKEEPING}_*, are for bookkeeping. Use another.")
    return text


TableName = Annotated[Name, AfterValidator(_table_name)]
TargetName = Annotated[TableName, AfterValidator(_not_ours)]
