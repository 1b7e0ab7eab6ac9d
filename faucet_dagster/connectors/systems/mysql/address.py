"""Where a MySQL table is."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated

from pydantic import AfterValidator, SecretStr

from faucet_dagster.connectors.tables.address import Url, authority, checked
from faucet_dagster.connectors.tables.names import split, ticked
from faucet_dagster.core.config import refusal
from faucet_dagster.core.lineage import Dataset

MAX_NAME = 64
NAME_RULE = f"1 to {MAX_NAME} characters, with no emoji, no NUL and no space at the end"


@dataclass(frozen=True)
class Address:
    text: str = field(repr=False)

    def __str__(self) -> str:
        return f"MySQL at {self.authority}"

    @property
    def authority(self) -> str:
        return authority(self._named.host, self._named.port, 3306)

    @property
    def database(self) -> str:
        return self._named.database

    @cached_property
    def _named(self) -> Url:
        return Url.for_names(self.text)


@dataclass(frozen=True)
class Table:
    """Its `schema` is what MySQL also calls a database."""

    address: Address
    schema: str
    name: str

    @classmethod
    def parse(cls, address: Address, text: str) -> "Table":
        schema, name = split(text)
        return cls(address, schema or address.database, name)

    def __str__(self) -> str:
        return f"the table {self.dataset.name} in {self.address}"

    @property
    def dataset(self) -> Dataset:
        return Dataset(f"mysql://{self.address.authority}", ".".join(filter(None, (self.schema, self.name))))

    @property
    def sql(self) -> str:
        return ".".join(map(ticked, filter(None, (self.schema, self.name))))


def is_name(name: str) -> bool:
    return 0 < len(name) <= MAX_NAME and not name.endswith(" ") and all("\0" < each <= "\uffff" for each in name)


def allowed(table: str | None) -> str | None:
    if table and not all(map(is_name, filter(None, split(table)))):
        raise refusal(f"a name in MySQL has {NAME_RULE}. Use another.")
    return table


MySQLUrl = Annotated[SecretStr, AfterValidator(lambda url: checked(url, "mysql", "mariadb"))]
