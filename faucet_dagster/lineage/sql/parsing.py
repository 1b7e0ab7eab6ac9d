"""sqlglot's parser and printer, kept from quoting SQL in logs and errors."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import accumulate

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from faucet_dagster.lineage.sql.dialects import grammar
from faucet_dagster.lineage.sql.dropped_arguments import restore_dropped
from faucet_dagster.lineage.sql.simplifying import simplified

MAX_NESTING = 100
MAX_EXPRESSION = 300

MAX_BACKTRACKING = 10
_NESTING = {
    **dict.fromkeys((TokenType.L_PAREN, TokenType.L_BRACE, TokenType.CASE), 1),
    **dict.fromkeys((TokenType.R_PAREN, TokenType.R_BRACE, TokenType.END), -1),
}
_BRACKETS = {TokenType.L_BRACKET: 1, TokenType.R_BRACKET: -1}
_PREFIXES = (TokenType.NOT, TokenType.DASH, TokenType.PLUS, TokenType.TILDE)
_JOIN_ENDS = (TokenType.ON, TokenType.USING, TokenType.CROSS, TokenType.NATURAL, TokenType.POSITIONAL, TokenType.SELECT)
_is_silent = ContextVar("is_silent", default=False)
logging.getLogger("sqlglot").addFilter(lambda _: not _is_silent.get())


def parse(sql: str, dialect: str | None, *, every_argument: bool = False) -> exp.Expr | None:
    """None unless it is one statement that parses."""
    if (tree := _parse(sql, dialect, every_argument)) is None and (simpler := simplified(sql, dialect)):
        tree = _parse(simpler, dialect, every_argument)
        if isinstance(tree, exp.Insert):
            tree.set("alternative", "replace")
    return tree


def _parse(sql: str, dialect: str | None, every_argument: bool) -> exp.Expr | None:
    try:
        with _silence():
            tokens = grammar(dialect).tokenize(sql)
            if _is_too_deep([token.token_type for token in tokens]):
                return None
            trees = grammar(dialect).parser().parse(tokens, sql)
        (tree,) = (tree for tree in trees if tree and not isinstance(tree, exp.Semicolon))
    except Exception:  # On odd SQL, sqlglot also raises TypeError, IndexError and the like.
        return None
    if every_argument:
        restore_dropped(tree, tokens, dialect)
    return None if isinstance(tree, exp.Command) else tree


def _is_too_deep(kinds: list[TokenType]) -> bool:
    """The compiled parser can overflow the stack, and takes exponential time on nested lists and joins with no ON."""
    nesting = max(accumulate(_NESTING.get(kind, 0) for kind in kinds))
    prefixes = max(accumulate((kind in _PREFIXES for kind in kinds), lambda run, is_one: (run + 1) * is_one))
    brackets = max(accumulate(_BRACKETS.get(kind, 0) for kind in kinds))
    joins = (kind is TokenType.JOIN for kind in kinds if kind is TokenType.JOIN or kind in _JOIN_ENDS)
    bare_joins = max(accumulate(joins, lambda run, is_one: (run + 1) * is_one), default=0)
    return max(nesting, prefixes) > MAX_NESTING or max(brackets, bare_joins) > MAX_BACKTRACKING


def printed(node: exp.Expr, dialect: str | None) -> str:
    try:
        with _silence():
            return shortened(re.sub(r"\s+", " ", grammar(dialect).generate(node, comments=False)))
    except Exception:  # It cannot print all that it parses.
        return node.key


def shortened(text: str) -> str:
    return text if len(text) <= MAX_EXPRESSION else f"{text[: MAX_EXPRESSION - 1]}…"


@contextmanager
def _silence() -> Iterator[None]:
    token = _is_silent.set(True)
    try:
        yield
    finally:
        _is_silent.reset(token)
