"""How two contracts differ, and the refusal of one that breaks a promise which its version still makes."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal, InvalidOperation
from typing import NamedTuple

from faucet_dagster.core.errors import ConfigError
from faucet_dagster.core.names import fold
from faucet_dagster.core.types import DeclaredType, kind
from faucet_dagster.guardrails.contract.config import ContractConfig, ContractField, Terms

_SEMANTIC = re.compile(r"v?([0-9]{1,20})\.([0-9]{1,20})\.([0-9]{1,20})(-[0-9A-Za-z.-]+)?(\+[0-9A-Za-z.-]+)?")


class Difference(NamedTuple):
    """It `breaks` if it changes the shape that consumers rely on, or refuses data that producers could send.

    `field` is dotted if nested, with `[]` for a list's items. It is empty for the contract as a whole.
    """

    field: str
    what: str
    breaks: bool

    def __str__(self) -> str:
        return f"'{self.field}' {self.what}" if self.field else self.what


class _Bound(NamedTuple):
    value: str | int
    is_exclusive: bool = False

    def __str__(self) -> str:
        return f"{self.value} exclusive" if self.is_exclusive else str(self.value)


def refuse_breaking_change(old: ContractConfig | None, new: ContractConfig | None) -> None:
    if not (old and new and is_bound_by(old.version, new.version)):
        return
    if breaking := [str(each) for each in differences(old, new) if each.breaks]:
        raise ConfigError(
            f"the contract breaks what version {old.version} promised: {'; '.join(breaking)}. "
            f"Raise the version{_next_breaking(old.version)}, or undo the change.",
            at=("contract", "version"),
        )


def is_bound_by(old: str, new: str) -> bool:
    """A semantic version keeps the promises of its major release, and below 1.0.0 those of its minor one."""
    before, after = _SEMANTIC.fullmatch(old), _SEMANTIC.fullmatch(new)
    if before and after and not before[4]:
        return _series(before) == _series(after)
    return old == new


def differences(old: ContractConfig, new: ContractConfig) -> list[Difference]:
    found = list(_of_fields(old.fields, new.fields, ""))
    if old.allow_extra_fields != new.allow_extra_fields:
        what = f"extra fields are {'now' if new.allow_extra_fields else 'no longer'} allowed"
        found.append(Difference("", what, not new.allow_extra_fields))
    if old.on_breach != new.on_breach:
        found.append(Difference("", f"on_breach changed from {old.on_breach} to {new.on_breach}", False))
    return found


def keeps_type(before: DeclaredType | None, after: DeclaredType | None) -> bool:
    """The same type, or a decimal with more digits before its point."""
    if before == after or not (before and after):
        return before == after
    old, new = before.exact, after.exact
    if old is None or new is None or not kind(old) == kind(new) == "decimal":
        return False
    return bool(new.scale == old.scale and new.precision >= old.precision)


def _series(version: re.Match[str]) -> tuple[int, int]:
    major, minor = int(version[1]), int(version[2])
    return major, 0 if major else minor


def _next_breaking(version: str) -> str:
    if not (semantic := _SEMANTIC.fullmatch(version)) or semantic[4]:
        return ""
    major, minor = _series(semantic)
    return f" to {major + 1}.0.0" if major else f" to 0.{minor + 1}.0"


def _of_fields(old: Sequence[ContractField], new: Sequence[ContractField], inside: str) -> Iterator[Difference]:
    unmatched = {fold(field.name): field for field in new}
    for before in old:
        name = inside + before.name
        if (after := unmatched.pop(fold(before.name), None)) is None:
            yield Difference(name, "was removed", True)
            continue
        yield from _of_terms(before, after, name)
        if before.primary_key != after.primary_key:
            yield Difference(name, "joined the primary key" if after.primary_key else "left the primary key", True)
    for field in unmatched.values():
        is_needed = field.required or field.primary_key
        yield Difference(inside + field.name, f"is new and {'required' if is_needed else 'optional'}", is_needed)


def _of_terms(before: Terms, after: Terms, name: str) -> Iterator[Difference]:
    yield from (Difference(name, *change) for change in (*_of_shape(before, after), *_of_bounds(before, after)))
    yield from _of_fields(before.fields, after.fields, f"{name}.")
    if before.items or after.items:
        yield from _of_terms(before.items or Terms(), after.items or Terms(), f"{name}[]")


def _of_shape(before: Terms, after: Terms) -> Iterator[tuple[str, bool]]:
    if before.type != after.type:
        old, new = (declared.name if declared else "any type" for declared in (before.type, after.type))
        yield f"changed from {old} to {new}", not keeps_type(before.type, after.type)
    if before.required != after.required:
        yield "became required" if after.required else "is no longer required", True
    if after.enum and not (before.enum and set(before.enum) <= set(after.enum)):
        lost = len(set(before.enum or ()) - set(after.enum))  # The values may be personal.
        yield f"lost {lost:,} of the values of its enum" if lost else "gained an enum", True
    elif set(before.enum or ()) != set(after.enum or ()):
        yield "has a wider enum" if after.enum else "has no enum any more", False
    for key in ("pattern", "format"):
        if (now := getattr(after, key)) != getattr(before, key):
            yield f"has a new {key}" if now else f"has no {key} any more", bool(now)
    if set(before.tags) != set(after.tags):
        yield f"has other tags ({', '.join(before.tags) or 'none'} to {', '.join(after.tags) or 'none'})", False


def _of_bounds(before: Terms, after: Terms) -> Iterator[tuple[str, bool]]:
    for key in ("min", "min_length", "max", "max_length"):
        was, now = _bound(before, key), _bound(after, key)
        if (is_tighter := _is_tighter(now, was, key)) or _is_tighter(was, now, key):
            yield (
                f"has a {'tighter' if is_tighter else 'looser'} {key} ({was or 'none'} to {now or 'none'})",
                is_tighter,
            )


def _bound(terms: Terms, key: str) -> _Bound | None:
    """The tighter of the inclusive and the exclusive one."""
    inclusive, exclusive = (
        None if (value := getattr(terms, name, None)) is None else _Bound(value, name != key)
        for name in (key, f"exclusive_{key}")
    )
    return exclusive if _is_tighter(exclusive, inclusive, key) else inclusive


def _is_tighter(one: _Bound | None, other: _Bound | None, key: str) -> bool:
    if one is None or other is None:
        return one is not None
    low, high = (other.value, one.value) if "min" in key else (one.value, other.value)
    return _is_less(low, high) or (not _is_less(high, low) and one.is_exclusive > other.is_exclusive)


def _is_less(left: str | int, right: str | int) -> bool:
    try:
        return Decimal(left) < Decimal(right)
    except InvalidOperation:
        return str(left) < str(right)
