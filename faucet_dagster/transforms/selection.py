"""What one SELECT of a `sql` transform does to the columns."""

from dataclasses import replace

from faucet_dagster.core.errors import RunError
from faucet_dagster.core.names import fold
from faucet_dagster.core.sql.expression import Expression
from faucet_dagster.transforms.columns import Columns, PlannedColumn
from faucet_dagster.transforms.query import Named, Selection, Star


def apply_selection(columns: Columns, selection: Selection) -> None:
    aliases = _aliases_in_use(columns, selection)
    where = selection.where
    filters_first = where and not _names(where) & aliases.keys()
    if where and filters_first:
        columns.filter(where)
    for item in aliases.values():
        columns.put([columns.compute(item.name, item.expression)])
    if where and not filters_first:
        columns.filter(where)
    planned: list[PlannedColumn] = []
    for entry in selection.columns:
        if isinstance(entry, Star):
            planned.extend(_expanded(columns, entry, hidden=set(aliases)))
        elif aliases.get(fold(entry.name)) is entry:
            planned.append(columns.get(entry.name))
        else:
            planned.append(columns.compute(entry.name, entry.expression))
    columns.replace_all(planned)


def _names(expression: Expression) -> set[str]:
    return {fold(read.path[0]) for read in expression.resolve(())}


def _aliases_in_use(columns: Columns, selection: Selection) -> dict[str, Named]:
    """As in DuckDB, a later column and the WHERE may use an alias, unless the input has a column of that name."""
    named = [item for item in selection.columns if isinstance(item, Named)]
    read = _names(selection.where) if selection.where else set()
    read = read.union(*(_names(item.expression) for item in named))
    return {
        fold(item.name): item
        for item in named
        if fold(item.name) in read - _names(item.expression) and not columns.has(item.name)
    }


def _expanded(columns: Columns, star: Star, hidden: set[str]) -> list[PlannedColumn]:
    modified = [*star.exclude, *(item.name for item in star.replace), *(old for old, _ in star.rename)]
    if star.struct:
        every = [replace(part, name=key) for key, part in columns.parts(columns.get(star.struct))]
        keys = {fold(column.name) for column in every}
        if not columns.is_sketch and not (keys and keys >= set(map(fold, modified))):
            raise RunError(f"'{star.struct}' is not a struct with the fields that this SQL names. Correct the SQL.")
    else:
        for name in modified:
            columns.get(name)
        every = [column for column in columns.all() if fold(column.name) not in hidden]
    replaced = {fold(item.name): columns.compute(item.name, item.expression) for item in star.replace}
    renamed = {fold(old): new for old, new in star.rename}
    excluded = set(map(fold, star.exclude))
    kept = [replaced.get(fold(column.name), column) for column in every if fold(column.name) not in excluded]
    return [replace(column, name=renamed.get(fold(column.name), column.name)) for column in kept]
