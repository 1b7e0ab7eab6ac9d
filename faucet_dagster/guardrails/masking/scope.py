"""What masking has to do at one place in a column, and below it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from faucet_dagster.core.names import FieldPath, dotted, fold, words
from faucet_dagster.guardrails.masking.config import Detector, Mask, MaskRule
from faucet_dagster.guardrails.masking.coverage import Masks, pattern_picks


@dataclass(frozen=True)
class Scope:
    """The masks, patterns and detectors that apply at `path`, and below it.

    `field` is the name under which what is masked here is counted. It never holds a key that came with the data.
    `separator` is that of `flatten`, if the pipeline has one.
    """

    path: FieldPath
    field: str
    masks: Masks
    patterns: tuple[MaskRule, ...]
    detectors: Mapping[Detector, Mask]
    separator: str | None = None

    @classmethod
    def of_column(cls, name: str, masks: Masks, rules: tuple[MaskRule, ...], separator: str | None = None) -> "Scope":
        detectors = {detector: rule.mask for rule in rules for detector in rule.detect}
        patterns = tuple(rule for rule in rules if rule.field_pattern)
        return cls((name,), name, masks, patterns, detectors, separator).unless_declassified()

    @property
    def mask(self) -> Mask | None:
        return self.masks.get(())

    @property
    def names_keys(self) -> bool:
        """Whether a rule names something below here."""
        return any(mask for path, mask in self.masks.items() if path)

    @property
    def is_idle(self) -> bool:
        return not (self.mask or self.names_keys or self.patterns or self.detectors)

    def member(self, key: str, *, in_schema: bool) -> "Scope":
        """The scope of one key. Patterns were already tried on the keys that the schema knows."""
        path, steps = (*self.path, key), tuple(fold(key).split("."))
        masks = {marked[len(steps) :]: mask for marked, mask in self.masks.items() if _leads(steps, marked)}
        masks |= {marked[1:]: mask for marked, mask in self.masks.items() if marked[:1] == (fold(key),)}
        label = dotted((self.field, key)) if in_schema else dotted((self.field, *steps)) if masks else self.field
        if not in_schema and () not in masks:
            masks |= next(({(): rule.mask} for rule in self.patterns if self._picks(rule, path)), {})
        return replace(self, path=path, field=label, masks=masks).unless_declassified()

    def unless_declassified(self) -> "Scope":
        """The scope with no patterns and no detectors if it is declassified, and else as it is."""
        return replace(self, patterns=(), detectors={}) if () in self.masks and not self.mask else self

    def _picks(self, rule: MaskRule, path: FieldPath) -> bool:
        """A key stays covered by its flattened name when its column turns to JSON, which `flatten` leaves whole."""
        flat = [self.separator.join(path), "_".join(words(dotted(path)))] if self.separator is not None else []
        return pattern_picks(rule, path) or any(pattern_picks(rule, (name,)) for name in flat)


def _leads(steps: FieldPath, marked: FieldPath) -> bool:
    """A key may have dots of its own, and then it takes several steps of a dotted field."""
    return marked[: len(steps)] == steps
