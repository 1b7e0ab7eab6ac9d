"""How tables and columns are named in a pipeline file, in SQL and in lineage."""

import hashlib
import re
import unicodedata
from dataclasses import dataclass, replace
from typing import Literal

from faucet_dagster.connectors.tables.names import BOOKKEEPING
from faucet_dagster.core.config import refusal
from faucet_dagster.core.lineage import Dataset

_RESERVED = re.compile(
    "_TABLE_|_FILE_|_PARTITION|_ROW_TIMESTAMP|__ROOT__|_COLIDENTIFIER|_CHANGE_(SEQUENCE_NUMBER|TYPE|TIMESTAMP)",
    re.IGNORECASE,
)
_MAX_COLUMN_NAME = 300

Lists = Literal["array", "array_or_empty", "json"]


@dataclass(frozen=True)
class Table:
    """An empty `project` is the one that the credentials give."""

    project: str
    schema: str
    name: str

    def __str__(self) -> str:
        return f"the BigQuery table {self.schema}.{self.name}"

    @property
    def dataset(self) -> Dataset:
        return Dataset("bigquery", ".".join(filter(None, (self.project, self.schema, self.name))))

    @property
    def sql(self) -> str:
        return ".".join(map(quoted, filter(None, (self.project, self.schema, self.name))))

    @property
    def digest(self) -> str:
        return hashlib.sha256(f"{self.schema}.{self.name}".encode()).hexdigest()[:16]

    def beside(self, purpose: str) -> "Table":
        """A bookkeeping table of this one."""
        return replace(self, name=f"{BOOKKEEPING}_{self.digest}_{purpose}")

    def staged_rows(self, load_id: str) -> "Table":
        return self.beside(f"load_{load_id}")

    def staged_keys(self, load_id: str) -> "Table":
        """For a load's tombstones."""
        return self.beside(f"keys_{load_id}")

    def staged_note(self, load_id: str) -> "Table":
        """For a note that is too long for a query."""
        return self.beside(f"note_{load_id}")


def quoted(name: str) -> str:
    return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"


def literal(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n").replace("\r", "\\r")
    return f"'{escaped}'"


def is_column_name(name: str) -> bool:
    is_made_well = all(_is_word_like(each) or each in "&%=+:'<>#|" for each in name)
    return is_made_well and 0 < len(name) <= _MAX_COLUMN_NAME and not _RESERVED.match(name)


def _is_word_like(character: str) -> bool:
    category = unicodedata.category(character)
    return category[0] in "LMN" or category in ("Pc", "Pd", "Zs")


def checked_table(name: str | None) -> str | None:
    if name and "${" not in name and not all(map(_is_word_like, name)):
        raise refusal("a table's name has letters, digits, spaces, _ and -. Its dataset goes in `dataset`.")
    return name
