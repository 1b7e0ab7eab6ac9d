"""How column names are matched and written."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TypeVar

T = TypeVar("T")
FieldPath = tuple[str, ...]
"""A column's name, then the keys of a value nested in it. Lists are passed through and add no step."""


def fold(name: str) -> str:
    """The form in which names are compared: case and outer spaces do not count."""
    return unicodedata.normalize("NFC", name).strip().casefold()


def first_spellings(names: Sequence[str]) -> dict[str, str]:
    """By their folded form."""
    return {fold(name): name for name in reversed(names)}


def respelt(by_name: Mapping[str, T], known: Sequence[str]) -> dict[str, T]:
    """Gives a name its known spelling, unless another of these names is like it too."""
    exact, spelling, alike = set(known), first_spellings(known), Counter(map(fold, by_name))
    return {
        name if name in exact or alike[fold(name)] > 1 else spelling.get(fold(name), name): value
        for name, value in by_name.items()
    }


def fold_path(path: FieldPath) -> FieldPath:
    return tuple(fold(step) for step in path)


def dotted(path: FieldPath) -> str:
    return ".".join(path)


def starts_with(path: FieldPath, prefix: FieldPath) -> bool:
    return fold_path(path[: len(prefix)]) == fold_path(prefix)


def path_below(field: str, name: str) -> FieldPath | None:
    """The keys that a dotted `field` follows inside the column `name`, or None if it names another column."""
    field, name = fold(field), fold(name)
    if field == name:
        return ()
    return tuple(field[len(name) + 1 :].split(".")) if field.startswith(f"{name}.") else None


def words(name: str) -> list[str]:
    """`customerID`, `Customer ID` and `customer-id` all give customer, id."""
    spaced = re.sub(r"(?<=[^\W_A-Z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", unicodedata.normalize("NFC", name))
    return re.findall(r"[^\W_]+", spaced.lower())


def squashed(name: str) -> str:
    """Its words run together, which is the same however they are cased or separated."""
    return "".join(words(name))


def check_name(text: str) -> str:
    """Text with `_` for all that Dagster allows in no name."""
    return re.sub(r"[^A-Za-z0-9_]", "_", text)


def quoted(name: str) -> str:
    """A name as an SQL identifier."""
    return '"' + name.replace('"', '""') + '"'
