"""Takes a `sql` transform apart into filters and columns, so that each column's inputs are known."""

from dataclasses import dataclass
from functools import lru_cache

from sqlglot import exp

from faucet_dagster.core.errors import ConfigError
from faucet_dagster.core.names import fold
from faucet_dagster.core.sql.expression import TABLE, Expression
from faucet_dagster.core.sql.parse import as_expression, parse_tree

_ALLOWED_CLAUSES = {"expressions", "from_", "where", "with_"}


@dataclass(frozen=True)
class Named:
    name: str
    expression: Expression


@dataclass(frozen=True)
class Star:
    """`*`, or `struct.*`, with DuckDB's modifiers."""

    struct: str | None
    exclude: tuple[str, ...]
    replace: tuple[Named, ...]
    rename: tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Selection:
    where: Expression | None
    columns: tuple[Named | Star, ...]


@lru_cache(maxsize=1024)
def parse_query(text: str) -> tuple[Selection, ...]:
    """The selections in the order in which they apply: a subquery or CTE before what reads it."""
    return tuple(_selections(parse_tree(text, exp.Select), {}))


def _selections(select: exp.Expr, ctes: dict[str, exp.Expr]) -> list[Selection]:
    if not isinstance(select, exp.Select) or not select.args.get("from_"):
        raise ConfigError(f"write one query of the form: select ... from {TABLE} where ...")
    if clauses := sorted(name for name, value in select.args.items() if value and name not in _ALLOWED_CLAUSES):
        raise ConfigError(f"SQL here sees one row at a time, so it cannot use {clauses[0]}. Do that downstream.")
    ctes = ctes | {fold(cte.alias): cte for cte in select.ctes}
    table = select.args["from_"].this
    earlier = _feeding(table, ctes)
    qualifiers = {fold(table.alias_or_name)} - {TABLE}
    for column in select.find_all(exp.Column):
        if len(column.parts) > 1 and fold(column.parts[0].name) in qualifiers:
            column.parts[0].replace(exp.to_identifier(TABLE))
    where = select.args.get("where")
    return [*earlier, Selection(where and as_expression(where.this), tuple(map(_column, select.expressions)))]


def _feeding(table: exp.Expr, ctes: dict[str, exp.Expr]) -> list[Selection]:
    is_plain = not table.alias_column_names and not any(
        value for name, value in table.args.items() if name not in ("this", "alias", "materialized")
    )
    if is_plain and isinstance(table, exp.Subquery | exp.CTE):
        return _selections(table.this.copy(), ctes)
    if is_plain and isinstance(table, exp.Table) and isinstance(table.this, exp.Identifier):
        name = fold(table.name)
        if name in ctes:
            before = list(ctes)[: list(ctes).index(name)]
            return _feeding(ctes[name], {earlier: ctes[earlier] for earlier in before})
        if name == TABLE:
            return []
    raise ConfigError(f"this SQL can read only the rows passing through. Write: from {TABLE}")


def _column(item: exp.Expr) -> Named | Star:
    if isinstance(item, exp.Star):
        return _star(item, None)
    if isinstance(item, exp.Column) and isinstance(item.this, exp.Star) and len(item.parts) == 2:
        return _star(item.this, None if fold(item.table) == TABLE else item.table)
    return _named(item)


def _named(item: exp.Expr) -> Named:
    expression = as_expression(item.unalias())
    if not isinstance(item, exp.Alias | exp.Column):
        raise ConfigError(f"the column {expression.shown} has no name. Add: as NAME")
    return Named(item.alias_or_name, expression)


def _star(star: exp.Star, struct: str | None) -> Star:
    if any(value for name, value in star.args.items() if name not in ("except_", "replace", "rename")):
        raise ConfigError("* takes only EXCLUDE, REPLACE and RENAME here. Name the columns instead.")
    return Star(
        struct,
        exclude=tuple(column.name for column in star.args.get("except_") or ()),
        replace=tuple(map(_named, star.args.get("replace") or ())),
        rename=tuple((alias.this.name, alias.alias) for alias in star.args.get("rename") or ()),
    )
