"""What an edit does to the masks: what it would expose, and what it would hide from today's readers."""

from collections.abc import Iterator, Sequence

from faucet_dagster.adoption.plan.comparing import Pair
from faucet_dagster.adoption.plan.result import Area, Change
from faucet_dagster.core.names import fold
from faucet_dagster.engine.state.outline import ColumnOutline, MaskingOutline
from faucet_dagster.guardrails.masking.actions import NO_KEY
from faucet_dagster.guardrails.masking.config import Action, Mask


def mask_changes(old: MaskingOutline, new: MaskingOutline, pairs: Sequence[Pair]) -> Iterator[Change]:
    yield from _of_columns(pairs)
    yield from _of_rules(old, new, pairs)
    before, after = ({fold(name): name for name in each.declassified} for each in (old, new))
    for name in (name for folded, name in after.items() if folded not in before):
        yield Change(Area.MASKING, "declassified", name, breaking=True)
    for name in (name for folded, name in before.items() if folded not in after):
        yield Change(Area.MASKING, "no longer declassified", name)
    yield from _of_key(old, new, pairs)


def _of_columns(pairs: Sequence[Pair]) -> Iterator[Change]:
    """By what becomes of each column, whichever rule or transform is the cause."""
    hidden = {name: old.mask for old, _ in pairs if old and old.mask and not old.formula for name in old.inputs}
    for old, new in pairs:
        if new is None:
            continue
        if old and old.mask:
            yield from _difference(new.name, old.mask, new.mask, old.path[:1])
        elif (exposed := _exposed_input(old, new, hidden)) is not None:
            yield Change(Area.MASKING, "exposed", new.name, f"made from {exposed}, which was masked", breaking=True)
        elif new.mask:
            yield from _difference(new.name, None, new.mask, old.path[:1] if old else ())


def _exposed_input(old: ColumnOutline | None, new: ColumnOutline, hidden: dict[str, Mask]) -> str | None:
    """A masked input of which this column shows more than any did."""
    if old and (old.inputs, old.formula) == (new.inputs, new.formula):
        return None
    return next((name for name in new.inputs if name in hidden and _hides(new.mask) < _hides(hidden[name])), None)


def _of_rules(old: MaskingOutline, new: MaskingOutline, pairs: Sequence[Pair]) -> Iterator[Change]:
    """Patterns, detectors, and the fields that no column stands for, such as those inside json."""
    columns = (column for pair in pairs for column in pair if column)
    told = {f"field:{name}" for column in columns for name in (fold(column.name), *column.inputs)}
    texts = tuple(dict.fromkeys(each.path[0] for each, _ in pairs if each and not each.mask and _is_searched(each)))
    for pick in (pick for pick in old.rules | new.rules if pick not in told):
        by, _, what = pick.partition(":")
        inside = tuple(each.name for each, _ in pairs if each and what.startswith(f"{fold(each.name)}."))
        alters = texts if by == "detect" else inside[:1] if by == "field" else ()
        yield from _difference(f"{by}: {what}", old.rules.get(pick), new.rules.get(pick), alters)


def _of_key(old: MaskingOutline, new: MaskingOutline, pairs: Sequence[Pair]) -> Iterator[Change]:
    before, after = old.key_fingerprint, new.key_fingerprint
    if not (before and after):  # Where a key is not at hand, its reference tells what can be told.
        before, after = old.key_from or before, new.key_from or after
    if before and after and before != after:
        hashed = tuple(dict.fromkeys(each.path[0] for each, _ in pairs if each and each.mask and each.mask.is_digest))
        detail = "hashes could be guessed" if after == NO_KEY else "new hashes would not join the old"
        yield Change(Area.MASKING, "removed" if after == NO_KEY else "changed", "key", detail, True, hashed)


def _difference(subject: str, old: Mask | None, new: Mask | None, alters: tuple[str, ...]) -> Iterator[Change]:
    if old == new:
        return
    is_weaker = _hides(new) < _hides(old)
    kind = "added" if old is None else "removed" if new is None else "weakened" if is_weaker else "changed"
    # As under another key, the new digests would not join the old.
    is_other_digest = bool(old and new and old.is_digest and new.is_digest)
    yield Change(Area.MASKING, kind, subject, f"{_spelt(old)} → {_spelt(new)}", is_weaker or is_other_digest, alters)


def _hides(mask: Mask | None) -> tuple[int, int]:
    """Greater for a mask that gives less away. A digest still tells which values are equal."""
    if mask is None:
        return 0, 0
    if mask.action is Action.PARTIAL:
        return 1, -mask.keep_last
    return (2 if mask.is_digest else 3), 0


def _spelt(mask: Mask | None) -> str:
    if mask is None:
        return "clear"
    option = f" (keep_last {mask.keep_last})" if mask.action is Action.PARTIAL else ""
    return f"{mask.action}{f' (prefix {mask.prefix})' if mask.prefix else option}"


def _is_searched(column: ColumnOutline) -> bool:
    return column.type is None or "string" in column.type or "json" in column.type
