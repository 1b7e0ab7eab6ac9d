"""Finds the optional fields of a contract that match no column. Every row passes them, so a typo would go unseen."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import pyarrow as pa

from faucet_dagster.core.errors import ConfigError, Place
from faucet_dagster.core.names import FieldPath, dotted, fold, squashed
from faucet_dagster.core.types import element_type, kind
from faucet_dagster.guardrails.contract.config import ContractConfig, ContractField, Terms

MAX_WARNINGS = 10
_ALIKE = 0.7


@dataclass(frozen=True)
class _Unmatched:
    """`others` are the columns beside it that the contract lacks, and so may be it, by their bare spelling."""

    at: Place
    path: FieldPath
    others: Mapping[str, str]

    def nearest(self, least_likeness: float = 0) -> str | None:
        close = get_close_matches(squashed(self.path[-1]), self.others, n=1, cutoff=least_likeness)
        return dotted((*self.path[:-1], self.others[close[0]])) if close else None

    def warning(self, name_key: str) -> ConfigError:
        problem = f"there is no column '{dotted(self.path)}', so this field is enforced on nothing."
        if (nearest := self.nearest()) is None:
            return ConfigError(f"{problem} Check the input and the transforms, or remove the field.", at=self.at)
        cure = f"If that is it, correct {name_key}, or rename the column with a transform."
        return ConfigError(f"{problem} The nearest that the contract lacks is '{nearest}'. {cure}", at=self.at)


def unmatched_fields(
    contract: ContractConfig,
    columns: Mapping[str, pa.DataType | None],
    *,
    is_sparse: bool,
    last_contract: ContractConfig | None,
    drifted: Collection[str],
) -> Iterator[ConfigError]:
    """The warnings for them. What has `drifted` is reported as that.

    A sparse input may just have left a key out. So it is warned of only beside a key that the contract lacks: always
    if that is spelt much like it, and else only while the field is new.
    """
    last_fields = last_contract.fields if last_contract else ()
    known = {fold(name) for field in last_fields for _, name, _ in field.walk((), field.name)}
    reported = set(map(fold, drifted))

    def is_suspect(field: _Unmatched) -> bool:
        name = fold(dotted(field.path))
        if name in reported:
            return False
        return not is_sparse or bool(field.nearest(_ALIKE) if name in known else field.others)

    suspects = list(filter(is_suspect, _unmatched(contract.fields, columns, ("contract",), ())))
    name_key = "the property's physicalName, which goes before its name" if contract.odcs else "the field's name"
    yield from (field.warning(name_key) for field in suspects[:MAX_WARNINGS])
    if more := len(suspects[MAX_WARNINGS:]):
        yield ConfigError(f"further fields that match no column: {more:,}.", at=("contract",))


def _unmatched(
    fields: Sequence[ContractField], columns: Mapping[str, pa.DataType | None], at: Place, above: FieldPath
) -> Iterator[_Unmatched]:
    named = {fold(field.name) for field in fields}
    types = {fold(name): arrow_type for name, arrow_type in columns.items()}
    others = {squashed(name): name for name in columns if fold(name) not in named}
    for position, field in enumerate(fields):
        place, path = (*at, "fields", position), (*above, field.name)
        if fold(field.name) in types:
            yield from _unmatched_inside(field, types[fold(field.name)], place, path)
        elif not field.required:
            yield _Unmatched((*place, "name"), path, others)


def _unmatched_inside(terms: Terms, arrow_type: pa.DataType | None, at: Place, path: FieldPath) -> Iterator[_Unmatched]:
    """The keys of a `json` value or a map are not known beforehand."""
    if terms.items:
        yield from _unmatched_inside(terms.items, arrow_type, (*at, "items"), path)
    if terms.fields and arrow_type is not None and kind(struct := element_type(arrow_type)) == "struct":
        yield from _unmatched(terms.fields, {member.name: member.type for member in struct}, at, path)
