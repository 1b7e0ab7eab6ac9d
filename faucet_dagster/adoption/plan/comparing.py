"""How two outlines of a pipeline differ, but for their masks."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from faucet_dagster.adoption.plan.result import Area, Change, CheckChange, Count
from faucet_dagster.connectors.protocol import WriteMode
from faucet_dagster.core.names import FieldPath, fold, fold_path
from faucet_dagster.core.types import DeclaredType
from faucet_dagster.engine.report import RowCounts
from faucet_dagster.engine.state.outline import CheckOutline, ColumnOutline, Outline
from faucet_dagster.guardrails.contract.config import ContractConfig
from faucet_dagster.guardrails.contract.versions import differences, keeps_type

WHOLE_TARGET = "*"
Pair = tuple[ColumnOutline | None, ColumnOutline | None]


def paired(old: Sequence[ColumnOutline], new: Sequence[ColumnOutline]) -> list[Pair]:
    """Each column with what becomes of it: the one of its name, else a new one that is made in the same way."""
    names = {fold_path(column.path) for column in old}
    unpaired = {fold_path(column.path): column for column in new}
    unnamed = {_making(column): path for path, column in reversed(unpaired.items()) if path not in names}
    pairs: list[Pair] = []
    for before in old:
        path = fold_path(before.path)
        pairs.append((before, unpaired.pop(path if path in unpaired else unnamed.get(_making(before), ()), None)))
    return [*pairs, *((None, after) for after in unpaired.values())]


def column_changes(pairs: Sequence[Pair], write_mode: WriteMode) -> Iterator[Change]:
    """What is nested in a column comes and goes with it, and is not listed again."""
    kept = {before.path: after for before, after in pairs if before and after}
    known: set[FieldPath] = {after.path for after in kept.values()}
    for before, after in pairs:
        if before and after:
            yield from _of_column(before, after, kept.get(before.path[:-1]), write_mode)
        elif before and (len(before.path) == 1 or _shows_fields(kept.get(before.path[:-1]))):
            yield Change(Area.COLUMNS, "dropped", before.name, before.type or "", True, before.path[:1])
        elif after and (len(after.path) == 1 or after.path[:-1] in known):
            yield Change(Area.COLUMNS, "added", after.name, after.type or "")


def contract_changes(old: ContractConfig | None, new: ContractConfig | None) -> Iterator[Change]:
    if old and new:
        if old.version != new.version:
            yield Change(Area.CONTRACT, "changed", "version", f"{old.version} → {new.version}")
        for field, what, breaks in differences(old, new):
            yield Change(Area.CONTRACT, "changed", field or "contract", what, breaks)
    elif old:
        yield Change(Area.CONTRACT, "removed", "contract", f"version {old.version}", breaking=True)
    elif new:
        yield Change(Area.CONTRACT, "added", "contract", f"version {new.version}")


def pipeline_changes(old: Outline, new: Outline, *, is_same_target: bool) -> Iterator[Change]:
    """`is_same_target` is true also for two spellings of one."""

    def changed(subject: str, before: object, after: object, *, breaking: bool = False) -> Change:
        detail, alters = f"{before or 'none'} → {after or 'none'}", (WHOLE_TARGET,) * breaking
        return Change(Area.PIPELINE, "changed", subject, detail, breaking, alters)

    if not is_same_target:
        yield changed("target", old.target, new.target, breaking=True)
    if old.write_mode != new.write_mode:
        # Either the rows of earlier runs are lost, or those of later ones come twice.
        yield changed("write_mode", old.write_mode, new.write_mode, breaking=new.write_mode is not WriteMode.MERGE)
    if old.merge_key and new.merge_key and set(map(fold, old.merge_key)) != set(map(fold, new.merge_key)):
        yield changed("merge key", ", ".join(old.merge_key), ", ".join(new.merge_key), breaking=True)
    if old.transforms != new.transforms:
        yield Change(Area.PIPELINE, "changed", "transforms")
    for name in old.settings | new.settings:
        if old.settings.get(name) != new.settings.get(name):
            yield changed(name, old.settings.get(name), new.settings.get(name))


def merge_key_changes(old: Outline, new: Outline, pairs: Sequence[Pair]) -> Iterator[Change]:
    """A key that is masked or computed otherwise no longer finds the rows that are loaded."""
    both_merge = old.write_mode is new.write_mode is WriteMode.MERGE
    key = set(map(fold, old.merge_key)) & set(map(fold, new.merge_key)) if both_merge else set()
    for before, after in pairs:
        if not (before and after and fold(after.name) in key):
            continue
        if (before.mask, _making(before)) != (after.mask, _making(after)):
            detail = f"{after.name} may get other values, so loaded rows would come twice"
            yield Change(Area.PIPELINE, "changed", "merge key", detail, True, (WHOLE_TARGET,))


def row_changes(old: RowCounts | None, new: RowCounts | None) -> Iterator[Change]:
    if old and new and old.written and new.quarantined and not new.written:
        yield Change(Area.PIPELINE, "changed", "rows", "none would be written", breaking=True)


def check_changes(old: Outline | None, new: Outline) -> Iterator[CheckChange]:
    earlier = old.checks if old else {}
    for name, check in (new.checks | {name: each for name, each in earlier.items() if name not in new.checks}).items():
        before, after = earlier.get(name), new.checks.get(name)
        if before and after:
            change = "same" if (before.digest, before.on_failure) == (after.digest, after.on_failure) else "changed"
        else:
            change = "removed" if before else "added"
        yield CheckChange(name, check.rule, change, check.on_failure, _count(before), _count(after))


def _of_column(
    before: ColumnOutline, after: ColumnOutline, parent: ColumnOutline | None, write_mode: WriteMode
) -> Iterator[Change]:
    name, alters = before.name, before.path[:1]
    if before.path != after.path and not (parent and after.path == (*parent.path, before.path[-1])):
        yield Change(Area.COLUMNS, "renamed", name, f"→ {after.name}", True, alters)
    if before.type and after.type and before.type != after.type:
        differs = not _only_grows(before.type, after.type)
        # A new mask makes text. Where no old row stays beside it, that breaks only who reads the column.
        is_by_mask = after.mask is not None and before.mask is None and write_mode is WriteMode.REPLACE
        detail = f"{before.type} → {after.type}"
        yield Change(Area.COLUMNS, "retyped", name, detail, differs and not is_by_mask, alters * differs)
    if _making(before) != _making(after) and parent is None:
        yield Change(Area.COLUMNS, "redefined", name, f"from {', '.join(after.inputs) or 'no column'}")


def _making(column: ColumnOutline) -> tuple[tuple[str, ...], str]:
    return column.inputs, column.formula


def _shows_fields(column: ColumnOutline | None) -> bool:
    return column is not None and "struct" in (column.type or "")


def _only_grows(old: str, new: str) -> bool:
    with suppress(ValueError):
        return keeps_type(DeclaredType.parse(old), DeclaredType.parse(new))
    return False


def _count(check: CheckOutline | None) -> Count | None:
    return Count(check.failed or 0, check.evaluated) if check and check.evaluated else None
