"""Takes values out of an ODCS file, and keeps account of what it asks for and is not enforced."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from decimal import Decimal, InvalidOperation
from difflib import get_close_matches
from typing import Any

from faucet_dagster.core.errors import nearest
from faucet_dagster.project.settings.setting import Setting
from faucet_dagster.project.settings.yaml_file import spelt_place

OURS = "faucet-dagster"
"""Our name as the engine of a custom rule, and as a custom property."""

_MAX_EXPONENT = 400


@dataclass(frozen=True)
class Unenforced:
    """Something that a contract asks for, and no run does. `place` is its keys in the `file`."""

    file: str
    line: int
    place: str
    reason: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.place}: not enforced: {self.reason}"


@dataclass
class Shortfall:
    """Collects what is not enforced."""

    found: list[Unenforced] = field(default_factory=list)

    def add(self, asked: Setting, reason: str) -> None:
        self.found.append(Unenforced(str(asked.file.path), asked.file.line(asked.at), spelt_place(asked.at), reason))

    def add_others(self, block: Setting, known: Collection[str], beyond_us: Mapping[str, str]) -> None:
        """Adds the keys that are `beyond_us`, each with its reason, and those that ODCS lacks. Refuses a typo."""
        valid = {key.lower(): key for key in (*known, *beyond_us)}
        for key, setting in mapping(block).items():
            if key in known or setting.data in (None, [], {}):
                continue
            if key in beyond_us:
                if str(setting.value).lower() != "false":
                    self.add(setting, beyond_us[key])
            elif close := get_close_matches(key.lower(), valid, n=1, cutoff=0.85):
                raise setting.error(f"unknown key '{key}'. Did you mean '{valid[close[0]]}'?")
            else:
                self.add(setting, "ODCS 3.1 has no such key here.")


def mapping(setting: Setting) -> dict[str, Setting]:
    if not isinstance(setting.value, dict):
        raise setting.error("write keys with values, each as key: value on a line of its own.")
    return setting.entries


def listed(setting: Setting | None) -> list[Setting]:
    if setting and not isinstance(setting.value, list):
        raise setting.error("write a list, with each item after a '-' or all inside [ ].")
    return list(setting.value) if setting else []


def text(setting: Setting | None) -> str:
    if setting and not isinstance(setting.value, str):
        raise setting.error("write one value, in quotes if it holds { or [.")
    return str(setting.value).strip() if setting else ""


def needed(block: Setting, key: str) -> Setting:
    mapping(block)
    if (setting := block.get(key)) is None or not text(setting):
        raise block.error(f"{key} is missing. Add it.")
    return setting


def flag(setting: Setting | None) -> bool:
    word = text(setting).lower()
    if setting and word not in ("true", "false", "yes", "no"):
        raise setting.error("write true or false.")
    return word in ("true", "yes")


def choice(setting: Setting | None, choices: Collection[str]) -> str:
    word = text(setting).lower()
    if setting and word not in choices:
        raise setting.error(f"this is not a valid choice. {nearest(word, choices)}")
    return word


def as_number(written: object) -> Decimal | None:
    try:
        value = Decimal(str(written))
    except InvalidOperation:
        return None
    return value if value.is_finite() and abs(value.adjusted()) < _MAX_EXPONENT else None


def number(setting: Setting) -> Decimal:
    if (value := as_number(text(setting))) is None:
        raise setting.error("write a number, such as 10 or 0.5.")
    return value


def ours(block: Setting) -> Setting:
    """What its `customProperties` say in our own keys."""
    for each in listed(block.get("customProperties")):
        if (value := each.get("value")) and text(each.get("property")) == OURS:
            mapping(value)
            return value
    return block.holding({})


def made(origin: Setting, data: Any) -> Setting:
    """Our settings for what stands at `origin`, so that an error in them leads there."""
    if isinstance(data, Setting):
        return data
    if isinstance(data, dict):
        return origin.holding({key: made(origin, each) for key, each in data.items()})
    if isinstance(data, list):
        return origin.holding([made(origin, each) for each in data])
    return origin.holding(f"{data:f}" if isinstance(data, Decimal) else str(data))
