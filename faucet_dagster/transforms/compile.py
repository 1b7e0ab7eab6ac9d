"""What each transform does to the columns."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from faucet_dagster.core.deferred import pa
from faucet_dagster.core.errors import located
from faucet_dagster.core.names import fold, words
from faucet_dagster.core.sql.expression import Expression
from faucet_dagster.transforms.columns import Columns, PlannedColumn
from faucet_dagster.transforms.config import KeysCase, Transform
from faucet_dagster.transforms.steps import Step
from faucet_dagster.transforms.trace import Trace

if TYPE_CHECKING:
    from faucet_dagster.core.sql.evaluate import SqlSession


def sketch(transforms: Sequence[Transform], inputs: Mapping[str, pa.DataType | None]) -> Trace:
    """The trace as far as names tell it, before the input's types, or even all of its columns, are known."""
    return _apply(transforms, Columns(inputs, None)).trace()


def compile_transforms(
    transforms: Sequence[Transform], inputs: Mapping[str, pa.DataType], session: SqlSession
) -> tuple[Trace, list[Step]]:
    columns = _apply(transforms, Columns(inputs, session))
    return columns.trace(), columns.steps


def _apply(transforms: Sequence[Transform], columns: Columns) -> Columns:
    for position, transform in enumerate(transforms):
        columns.label = f"transforms[{position}] ({transform.kind})"
        with located("transforms", position, transform.kind):
            _apply_one(transform, columns)
        columns.end_stage()
    return columns


def _apply_one(transform: Transform, columns: Columns) -> None:
    if transform.rename:
        columns.replace_all(_renamed(columns, transform.rename))
    elif transform.select:
        columns.replace_all([replace(columns.get(name), name=name) for name in transform.select])
    elif transform.drop:
        dropped = {columns.get(name).name for name in transform.drop}
        columns.replace_all(column for column in columns.all() if column.name not in dropped)
    elif transform.cast:
        columns.put([columns.cast(name, declared) for name, declared in transform.cast.items()])
    elif transform.filter:
        columns.filter(_parse(transform.filter))
    elif transform.derive:
        for name, sql in transform.derive.items():
            columns.put([columns.compute(name, _parse(sql))])
    elif transform.flatten:
        separator = transform.flatten.separator
        columns.separator = columns.separator or separator
        columns.replace_all(leaf for column in columns.all() for leaf in _flattened(columns, column, separator))
    elif transform.keys_case:
        columns.replace_all(
            replace(column, name=_in_case(column.name, transform.keys_case)) for column in columns.all()
        )
    elif transform.sql:
        from faucet_dagster.transforms.query import parse_query
        from faucet_dagster.transforms.selection import apply_selection

        for selection in parse_query(transform.sql):
            apply_selection(columns, selection)


def _parse(sql: str) -> Expression:
    from faucet_dagster.core.sql.parse import parse_expression

    return parse_expression(sql)


def _renamed(columns: Columns, names: Mapping[str, str]) -> list[PlannedColumn]:
    new_names = {columns.get(old).name: new for old, new in names.items()}
    # In a sketch, a column that was only assumed gives way to the one that is renamed to its name.
    assumed = set(map(fold, new_names.values())) if columns.is_sketch else set()
    ousted = {each.name: each for each in columns.all() if each.name not in new_names and fold(each.name) in assumed}
    columns.displace(ousted.values())
    return [
        replace(each, name=new_names.get(each.name, each.name)) for each in columns.all() if each.name not in ousted
    ]


def _flattened(columns: Columns, column: PlannedColumn, separator: str) -> Iterator[PlannedColumn]:
    parts = columns.parts(column)
    if not parts:
        yield column
    for key, part in parts:
        yield from _flattened(columns, replace(part, name=f"{column.name}{separator}{key}"), separator)


def _in_case(name: str, case: KeysCase) -> str:
    first, *rest = words(name) or [name]
    match case:
        case KeysCase.SNAKE:
            return "_".join([first, *rest])
        case KeysCase.CAMEL:
            return first + "".join(map(str.capitalize, rest))
        case KeysCase.LOWER:
            return name.lower()
        case KeysCase.UPPER:
            return name.upper()
