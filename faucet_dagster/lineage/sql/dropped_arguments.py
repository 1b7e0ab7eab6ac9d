"""Finds the arguments that sqlglot leaves out of its tree, such as a column that holds the unit for date_trunc."""

from collections.abc import Sequence

from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from faucet_dagster.lineage.sql.functions import is_unit

DROPPED = "dropped"
"""The key under which a call holds them, as names that may be columns."""

_NAMES = (TokenType.VAR, TokenType.IDENTIFIER, TokenType.FORMAT)
_BEFORE_VALUE = frozenset(("(", ",", "+", "-", "*", "/", "||", "=", "<", ">", "when", "then", "else", "case"))
_AFTER_LABEL = (TokenType.L_PAREN, TokenType.FARROW, TokenType.COLON_EQ, TokenType.STRING, TokenType.FROM)


def restore_dropped(tree: exp.Expr, tokens: Sequence[Token], dialect: str | None) -> None:
    kept = {node.meta.get("start"): node for node in tree.find_all(exp.Identifier, exp.Func)}
    calls: list[exp.Expr | None] = []
    for n, token in enumerate(tokens[1:-1], 1):
        if token.token_type is TokenType.L_PAREN:
            call = kept.get(tokens[n - 1].start)
            calls.append(call if isinstance(call, exp.Func) else calls[-1] if calls else None)
        elif token.token_type is TokenType.R_PAREN:
            del calls[-1:]
        elif calls and calls[-1] and token.token_type in _NAMES and token.start not in kept:
            is_value = tokens[n - 1].text.lower() in _BEFORE_VALUE and tokens[n + 1].token_type not in _AFTER_LABEL
            parts = _dotted(tokens, n)
            if is_value and (len(parts) > 1 or not is_unit(token.text, dialect)):
                calls[-1].append(DROPPED, exp.Var(this=".".join(parts)))


def _dotted(tokens: Sequence[Token], start: int) -> list[str]:
    end = start
    while end + 2 < len(tokens) and tokens[end + 1].token_type is TokenType.DOT:
        end += 2
    return [token.text for token in tokens[start : end + 1 : 2]]
