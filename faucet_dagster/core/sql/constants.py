"""Takes the constants and comments out of SQL before it is stored, as any of them may be a person's data."""

import re
from collections.abc import Callable, Iterator

from sqlglot import Dialect, exp
from sqlglot.errors import TokenError
from sqlglot.tokenizer_core import Token, TokenType

from faucet_dagster.core.names import fold

HIDDEN = "'…'"
_DIGITS_KEPT = 3
_MAY_HAVE_ANY = re.compile(r"""['"$#]|--|/[*/]|\d[\d._]{3}|0[xb]""", re.IGNORECASE)
# DuckDB's tree drops the length of a text type.
_LENGTH = re.compile(r"(?:char|varying|text|string)\s*\(\s*(\d+)\s*\)", re.IGNORECASE)
_STRINGS = frozenset(kind for kind in TokenType if kind.name.endswith("STRING"))
_CONSTANTS = (exp.Literal, exp.RawString, exp.ByteString, exp.National, exp.UnicodeString, exp.Heredoc)
_NAMES = (exp.Identifier, exp.Var, exp.JSONPathKey)
_STRUCTURAL = (exp.DataType, exp.Columns, exp.LocationProperty, exp.FileFormatProperty, exp.TableSample)
_ReadsFiles = Callable[[exp.Expr], bool]


def without_constants(sql: str, tree: exp.Expr, grammar: Dialect, reads_files: _ReadsFiles = lambda _: False) -> str:
    """`tree` is what `sql` parses to. What names a file, a column, a type, a unit or a JSON key stays.

    `reads_files` tells the calls whose first argument is a path.
    """
    if not _MAY_HAVE_ANY.search(sql):
        return sql
    try:  # Some dialects take all that follows REPLACE for one string.
        tokens = grammar.tokenize(re.sub(r"(?i)^replace", "_" * len("replace"), sql))
    except TokenError:
        return ""
    constants = {node.meta.get("start"): node for node in tree.find_all(*_CONSTANTS)}
    names = {word for node in tree.find_all(*_NAMES) for word in _words(node.name)}
    names.update(_LENGTH.findall(sql))
    pieces: list[str] = []
    done = 0
    # sqlglot makes up some tokens, in the place of another.
    for token in (token for token in tokens if token.start >= done):
        between = sql[done : token.start]
        constant = constants.get(token.start)
        is_value = _may_be_data(token) and not (
            _is_name(token, names) if constant is None else _is_structural(constant, reads_files)
        )
        if is_value and token.token_type is TokenType.NUMBER and pieces[-1:] == ["."]:  # As in `.12345`.
            pieces.pop()
        pieces.append(re.sub(r"(?s)\S.*\S|\S", " ", between))
        pieces.append(HIDDEN if is_value else sql[token.start : token.end + 1])
        done = token.end + 1
    return "".join(pieces).strip()


def is_round_number(text: str) -> bool:
    """As 1000 and 0.075 are. It has too few digits to be someone's id."""
    digits = re.fullmatch(r"([\d._]+)(?:e[-+]?\d+)?", text, re.IGNORECASE)
    return digits is not None and len(re.sub(r"\D", "", digits[1]).strip("0")) <= _DIGITS_KEPT


def _may_be_data(token: Token) -> bool:
    if token.token_type is TokenType.NUMBER:
        return not is_round_number(token.text)
    return token.token_type in _STRINGS and bool(token.text)


def _is_name(token: Token, names: set[str]) -> bool:
    """For a token that left no constant in the tree. A number may be part of a name, as in `project-4711.shop`."""
    if token.token_type is TokenType.NUMBER:
        return all(any(word in name for name in names) for word in _words(token.text))
    return all(word in names or (word.isdecimal() and is_round_number(word)) for word in _words(token.text))


def _is_structural(constant: exp.Expr, reads_files: _ReadsFiles) -> bool:
    """Whether it tells where data is or what its columns are, and so bears on lineage."""
    item = constant.parent if isinstance(constant.parent, exp.Array | exp.Tuple | exp.Neg) else constant
    if (holder := item.parent) is None:
        return False
    if reads_files(holder):
        return item is (holder.this if isinstance(holder, exp.ReadCSV) else next(iter(holder.expressions), None))
    if isinstance(holder, exp.In) and isinstance(holder.parent, exp.Pivot):
        return True
    return isinstance(constant.find_ancestor(*_STRUCTURAL, exp.Query, exp.Alias, exp.Lambda), _STRUCTURAL)


def _words(text: str) -> Iterator[str]:
    return map(fold, re.findall(r"\w+", text))
