"""Finds what an SQL expression reads, and refuses one that looks beyond its own row."""

from collections.abc import Iterator
from functools import lru_cache

from sqlglot import Dialect, ErrorLevel, exp
from sqlglot.errors import ParseError, SqlglotError

from faucet_dagster.core.errors import ConfigError
from faucet_dagster.core.names import fold
from faucet_dagster.core.sql.constants import without_constants
from faucet_dagster.core.sql.expression import Expression, Read

_DUCKDB = Dialect.get_or_raise("duckdb")
_BEYOND_THE_ROW = {
    exp.Window: "a window",
    exp.AggFunc: "an aggregate",
    exp.Query: "a subquery",
    exp.Table: "another table",
    exp.Unnest: "unnest",
    exp.Explode: "unnest",
}
_UNNAMED_INPUT = (exp.Star, exp.Columns, exp.PositionalColumn, exp.Placeholder, exp.Parameter)


def parse_tree(text: str, into: type[exp.Expr]) -> exp.Expr:
    try:
        trees = [tree for tree in _DUCKDB.parse_into(into, text) if tree]
    except ParseError as error:
        column = next((f" near character {e['col']}" for e in _causes(error) if e.get("col")), "")
        raise ConfigError(f"this is not valid SQL{column}. Write text as 'text', odd names as \"name\".") from None
    except (SqlglotError, RecursionError):
        raise ConfigError("this is not valid SQL, or is nested too deeply. Check its quotes and brackets.") from None
    if len(trees) != 1:
        raise ConfigError("write exactly one piece of SQL here.")
    return trees[0]


@lru_cache(maxsize=4096)
def parse_expression(text: str) -> Expression:
    """The user's own text is what runs: only its analysis comes from the tree."""
    return as_expression(parse_tree(text, exp.Condition), text.strip().rstrip(";"))


def as_expression(tree: exp.Expr, sql: str | None = None) -> Expression:
    for node in tree.walk():
        for node_type, what in _BEYOND_THE_ROW.items():
            if isinstance(node, node_type):
                raise ConfigError(f"SQL here sees one row at a time, so it cannot use {what}. Do that downstream.")
        if isinstance(node, _UNNAMED_INPUT):
            raise ConfigError("name each column that this SQL reads, so that masking and lineage can follow it.")
    outline = tree.transform(lambda node: exp.Placeholder() if _is_text(node) else node)
    spelt = _spell(tree)
    return Expression(
        sql=sql or spelt,
        reads=tuple(dict.fromkeys(_reads(tree))),
        shown=_shown(spelt),
        outline=_spell(outline),
        is_column=isinstance(tree, exp.Column),
    )


def _causes(error: ParseError) -> list[dict[str, object]]:
    cause = error.__cause__
    return [*error.errors, *(cause.errors if isinstance(cause, ParseError) else ())]


def _spell(tree: exp.Expr) -> str:
    return tree.sql(_DUCKDB, comments=False, unsupported_level=ErrorLevel.IGNORE)


def _shown(spelt: str) -> str:
    try:
        tree = parse_tree(spelt, exp.Condition)
    except ConfigError:  # sqlglot cannot parse all that it prints. With no tree, no constant passes for a name.
        tree = exp.Null()
    return without_constants(spelt, tree, _DUCKDB)


def _is_text(node: exp.Expr) -> bool:
    return node.is_string or isinstance(node, exp.RawString | exp.ByteString | exp.Heredoc | exp.National)


def _may_be_text(column: exp.Column) -> bool:
    parent = column.parent
    if isinstance(parent, exp.Greatest | exp.Least | exp.Coalesce | exp.Case | exp.If | exp.Connector):
        return False
    return isinstance(parent, exp.Func | exp.Like | exp.ILike | exp.SimilarTo | exp.Bracket | exp.DPipe | exp.Is)


def _reads(tree: exp.Expr) -> Iterator[Read]:
    """An expression is given only the columns found here, so one that is missed makes it fail, never leak."""
    loop_variables = {fold(loop.expression.name) for loop in tree.find_all(exp.Comprehension)}
    for node in tree.dfs():
        if isinstance(node, exp.Column):
            path = tuple(part.name for part in node.parts)
            is_null_test = isinstance(node.parent, exp.Is) and isinstance(node.parent.expression, exp.Null)
            yield Read(path, fold(path[0]) not in loop_variables, is_null_test, _may_be_text(node))
        elif isinstance(node, exp.Dot) and isinstance(node.this, exp.Identifier):
            yield Read((node.this.name,), certain=False)  # name.upper()
        elif isinstance(node, exp.Lambda):
            used = {name.name for name in node.this.find_all(exp.Identifier)}
            # As an argument, `doc -> 'key'` parses as a lambda that ignores its parameter.
            yield from (Read((name.name,), certain=False) for name in node.expressions if name.name not in used)
