"""The `masking` block."""

import re
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, SecretStr, field_validator, model_validator

from faucet_dagster.core.config import Block, Name, Names, as_list, refusal
from faucet_dagster.core.names import fold


class Action(StrEnum):
    REDACT = "redact"
    HASH = "hash"
    TOKENIZE = "tokenize"
    PARTIAL = "partial"


class Detector(StrEnum):
    EMAIL = "email"
    CARD = "card"
    SSN = "ssn"
    PHONE = "phone"
    IPV4 = "ipv4"
    IBAN = "iban"


@dataclass(frozen=True)
class Mask:
    """An action with its options."""

    action: Action
    prefix: str = ""
    keep_last: int = 4

    @property
    def is_digest(self) -> bool:
        """Whether values that differ stay different, and equal ones equal."""
        return self.action in (Action.HASH, Action.TOKENIZE)


REDACT = Mask(Action.REDACT)


class MaskRule(Block):
    field: Name | None = None
    """Picks a column, or a value nested in it, as in `card.number`."""
    field_pattern: Name | None = None
    """Picks each column and nested key in whose name this regular expression is found."""
    detect: Annotated[tuple[Detector, ...], BeforeValidator(as_list)] = ()
    """Picks what these detectors find inside any text."""
    action: Action
    """What is stored in place of the value."""
    prefix: str = ""
    """`tokenize`: what each token starts with."""
    keep_last: int = Field(default=4, ge=0, le=1000)
    """`partial`: how many of the last characters stay."""
    tags: Names = ()
    """Tags that classify what the rule masks."""

    @property
    def mask(self) -> Mask:
        return Mask(self.action, self.prefix, self.keep_last)

    @field_validator("field_pattern")
    @classmethod
    def _must_compile(cls, pattern: str | None) -> str | None:
        try:
            re.compile(pattern or "")
        except re.error as error:
            raise refusal(f"not a regular expression ({error.msg}). For any text write '.*', not '*'.") from None
        return pattern

    @model_validator(mode="after")
    def _must_be_coherent(self) -> Self:
        if sum(map(bool, (self.field, self.field_pattern, self.detect))) != 1:
            raise refusal("a rule picks its values by exactly one of field, field_pattern and detect.")
        for option, action in (("prefix", Action.TOKENIZE), ("keep_last", Action.PARTIAL)):
            if option in self.model_fields_set and self.action is not action:
                raise refusal(f"{option} goes with action: {action}. Remove it, or change the action.", option)
        return self


class Declassification(Block):
    field: Name
    """The column that is left clear."""
    reason: Name
    """Why that is safe."""
    reviewed_by: Name
    """Who agreed to it."""


class MaskingConfig(Block):
    key: SecretStr | None = None
    """The HMAC key, as `${env:NAME}`. With none, hashes are plain SHA-256, and each run warns."""
    rules: tuple[MaskRule, ...] = Field(min_length=1)
    """Each has an `action`, and one of `field`, `field_pattern` and `detect`."""
    declassify: tuple[Declassification, ...] = ()
    """Columns that are left clear of patterns, detectors and the rules that they inherit."""

    @property
    def raw_key(self) -> str | None:
        return self.key.get_secret_value() if self.key else None

    @property
    def detectors(self) -> list[Detector]:
        return [name for rule in self.rules for name in rule.detect]

    @property
    def uses_key(self) -> bool:
        return any(rule.mask.is_digest for rule in self.rules)

    @field_validator("key", mode="before")
    @classmethod
    def _must_not_be_blank(cls, key: Any) -> Any:
        if key is None or (isinstance(key, str) and not key.strip()):
            raise refusal("the key is empty. Write key: ${env:MASK_KEY}, and set that variable.")
        return key

    @model_validator(mode="after")
    def _must_not_contradict(self) -> Self:
        masks: dict[str, Mask] = {}
        for position, rule in enumerate(self.rules):
            picked = [f"field '{fold(rule.field)}'"] if rule.field else [f"detector '{name}'" for name in rule.detect]
            for what in picked:
                if masks.setdefault(what, rule.mask) != rule.mask:
                    raise refusal(f"the {what} has two rules that differ. Keep one.", "rules", position)
        for position, entry in enumerate(self.declassify):
            if f"field '{fold(entry.field)}'" in masks:
                message = f"'{entry.field}' has both a rule and a declassify. Keep one."
                raise refusal(message, "declassify", position)
        return self
