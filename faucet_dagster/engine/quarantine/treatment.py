"""What had been done to a row when it was put in its envelope. It is the envelope's `masked`."""

import hashlib
from collections.abc import Mapping, Sequence
from functools import lru_cache

from pydantic import Field, ValidationError

from faucet_dagster.core.errors import RunError
from faucet_dagster.core.names import FieldPath, path_below, starts_with
from faucet_dagster.core.stored import Stored
from faucet_dagster.guardrails.masking.config import Action, Mask
from faucet_dagster.guardrails.quality.config import CheckConfig
from faucet_dagster.transforms.config import Transform
from faucet_dagster.transforms.trace import Trace, Traced


class Treatment(Stored):
    """`transforms` had been applied, and the checks in `judged` had seen the raw values. Both are digests.

    `options` has the prefix and `keep_last` of each field whose action was given one. `omitted` are the input's
    columns that the payload leaves out, as nothing used them.
    """

    fields: dict[str, Action]
    key_fingerprint: str | None
    options: dict[str, tuple[str, int]] = Field(default_factory=dict)
    transforms: tuple[str, ...] = ()
    judged: tuple[str, ...] = ()
    omitted: tuple[str, ...] = ()

    @classmethod
    def of(cls, masks: Mapping[str, Mask], key_fingerprint: str | None, **more: tuple[str, ...]) -> "Treatment":
        options = {field: (mask.prefix, mask.keep_last) for field, mask in masks.items() if mask != Mask(mask.action)}
        fields = {field: mask.action for field, mask in masks.items()}
        return cls(fields=fields, key_fingerprint=key_fingerprint, options=options, **more)

    @property
    def masks(self) -> dict[str, Mask]:
        return {field: Mask(action, *self.options.get(field, ())) for field, action in self.fields.items()}

    @property
    def text(self) -> str:
        return self.model_dump_json(exclude_defaults=True)

    def leads_to(self, transforms: Sequence[Transform]) -> bool:
        """Whether those begin with the ones that the row has been through."""
        return self.transforms == tuple(map(transform_digest, transforms[: len(self.transforms)]))

    def place_of(self, value: Traced, trace: Trace) -> FieldPath | None:
        """Where the payload holds a later column's value. None if that is computed from what the payload holds."""
        places = {}
        for name, column in trace.stages[len(self.transforms)].columns.items():
            below = value.path[len(column.path) :]
            if column.origin is value.origin and value.aliases[: len(column.aliases)] == column.below(below).aliases:
                places[name, *below] = len(column.aliases)
        return max(places, key=places.__getitem__, default=None)

    def masks_at(self, place: FieldPath) -> dict[FieldPath, Mask]:
        """The masks that were applied at a place in the payload, below it, or (as `()`) above it."""
        inside = ((path_below(field, place[0]), mask) for field, mask in self.masks.items())
        return {
            path[len(place) - 1 :]: mask
            for path, mask in inside
            if path is not None and (starts_with(path, place[1:]) or starts_with(place[1:], path))
        }


@lru_cache(maxsize=256)
def read_treatment(text: str) -> Treatment:
    try:
        return Treatment.model_validate_json(text)
    except ValidationError:
        raise RunError("an envelope's `masked` is not as it was written. Restore the DLQ.", at=("dlq",)) from None


def transform_digest(transform: Transform) -> str:
    return _digest(transform.model_dump_json(exclude_none=True))


def check_digest(check: CheckConfig) -> str:
    return _digest(check.check.description)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]
