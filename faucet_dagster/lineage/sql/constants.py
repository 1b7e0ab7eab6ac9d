"""Takes the constants and comments out of SQL before it is stored, as any of them may be a person's data."""

import re
from collections.abc import Iterator

from sqlglot import exp
from sqlglot.errors import TokenError
from sqlglot.tokenizer_core import Token, TokenType

from faucet_dagster.core.names import fold
from faucet_dagster.lineage.sql import functions
from faucet_dagster.lineage.sql.dialects import grammar
from faucet_dagster.lineage.sql.redacting import HIDDEN, is_round_number

_MAY_HAVE_ANY = re.compile(r"""['"$#]|--|/[*/]|\d[\d._]{3}|0[xb]""", re.IGNORECASE)
_STRINGS = frozenset(kind for kind in TokenType if kind.name.endswith("STRING"))
_CONSTANTS = (exp.Literal, exp.RawString, exp.ByteString, exp.National, exp.UnicodeString, exp.Heredoc)
_NAMES = (exp.Identifier, exp.Var, exp.JSONPathKey)
_STRUCTURAL = (exp.DataType, exp.Columns, exp.LocationProperty, exp.FileFormatProperty, exp.TableSample)


def without_constants(sql: str, tree: exp.Expr, dialect: str | None) -> str:
    """`tree` is what `sql` parses to. What names a file, a column, a type, a unit or a JSON key stays."""
    if not _MAY_HAVE_ANY.search(sql):
        return sql
    try:  # Some dialects take all that follows REPLACE for one string.
        tokens = grammar(dialect).tokenize(re.sub(r"(?i)^replace", "_" * len("replace"), sql))
    except TokenError:
        return ""
    constants = {node.meta.get("start"): node for node in tree.find_all(*_CONSTANTS)}
    names = {word for node in tree.find_all(*_NAMES) for word in _words(node.name)}
    pieces, done = [], 0
    # sqlglot makes up some tokens, in the place of another.
    for token in (token for token in tokens if token.start >= done):
        between = sql[done : token.start]
        pieces.append(re.sub(r"(?s)\S.*\S|\S", " ", between))
        is_value = _is_value(token, constants.get(token.start), names)
        pieces.append(HIDDEN if is_value else sql[token.start : token.end + 1])
        done = token.end + 1
    return "".join(pieces).strip()


def _is_value(token: Token, constant: exp.Expr | None, names: set[str]) -> bool:
    """A string that left no `constant` in the tree is a name only if the tree has each of its words as one."""
    if token.token_type is TokenType.NUMBER:
        return constant is not None and not is_round_number(token.text) and not _is_structural(constant)
    if token.token_type not in _STRINGS or not token.text:
        return False
    if constant is None:
        return not all(word in names or (word.isdecimal() and is_round_number(word)) for word in _words(token.text))
    return not _is_structural(constant)


def _is_structural(constant: exp.Expr) -> bool:
    """Whether it tells where data is or what its columns are, and so bears on lineage."""
    item = constant.parent if isinstance(constant.parent, exp.Array | exp.Tuple | exp.Neg) else constant
    if (holder := item.parent) is None:
        return False
    if functions.reads_files(holder):
        return item is (holder.this if isinstance(holder, exp.ReadCSV) else next(iter(holder.expressions), None))
    if isinstance(holder, exp.In) and isinstance(holder.parent, exp.Pivot):
        return True
    return isinstance(constant.find_ancestor(*_STRUCTURAL, exp.Query, exp.Alias, exp.Lambda), _STRUCTURAL)


def _words(text: str) -> Iterator[str]:
    return map(fold, re.findall(r"\w+", text))
