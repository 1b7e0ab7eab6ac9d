"""Takes secrets and the values of rows out of SQL before it is stored. Its lineage stays the same."""

import re
from collections.abc import Iterator
from functools import cache

from faucet_dagster.core.sql.constants import HIDDEN, is_round_number
from faucet_dagster.lineage.sql.lexing import Lexis, code_of, lexis

_SECRET = r"(?:password|passwd|pwd|secret|token|credential|api_?key|access_?key|private_?key|master_?key|signature)"
_HINT = re.compile(rf"{_SECRET}|://", re.IGNORECASE)
_SETTING = re.compile(rf"({_SECRET}\w*\s*[=:]\s*)[^\s;&'\"*]+", re.IGNORECASE)
_IN_URL = re.compile(r"(?<=://)[^/\s:@'\"]*:[^\s@'\"]*@|(?<=\w)\?\w[\w-]*=[^\s'\"]*")
_AFTER_KEY = re.compile(rf"{_SECRET}[\w.]*['\"`]?\s*(?:=>|:=|=)?\s*\Z", re.IGNORECASE)
_NUMBER = (
    r"(?P<number>(?<![\w$#.@])[-+]?(?:0x[0-9a-f]+|\d+\.?\d*(?:e[-+]?\d+)?|\.\d+)(?![\w.])|\b(?:true|false|null)\b)"
)
_PREFIX = r"(?P<prefix>(?<![\w$])(?:[nxb]|_[a-z0-9]+ ?)(?='))"
_ORDINALS = r"(?P<ordinals>\bby\s+[\w\s,.]+)"
_ROWS = r"(?P<rows>\bvalues(?=\s*(?:row\s*)?\())"
_NEXT_ROW = re.compile(r"(?:\s|--[^\n]*)*,(?:\s|--[^\n]*)*(?:row\s*)?\(", re.IGNORECASE)
# Where only a string or a number parses, as in `DATE '2026-01-01'` and `::decimal(10, 2)`.
_TYPED = re.compile(r"\b(?:date|time\w*|interval|zone|json|uuid|\w*numeric|decimal|datetime)\s*\Z", re.IGNORECASE)
_IN_TYPE = re.compile(r"(?:\bas\s+|::\s*|convert\s*\(\s*)[a-z][\w ]*\(\s*(?:\d+\s*,\s*)?\Z", re.IGNORECASE)
_REPEATED_ROW = re.compile(r"(\((?:[^()]|\([^()]*\))*+\))(?:\s*,\s*\1)++")
_GIVES_ROWS = re.compile(r"(?:insert|replace|merge|upsert|with)\b", re.IGNORECASE)
_CONSTANT = re.compile(r"""'(?:[^'\\]|\\.|'')*'?|"(?:[^"\\]|\\.)*"?|(?<![\w.])\d[\d.]*""", re.DOTALL)


def without_secrets(sql: str, dialect: str | None) -> str:
    """Hides a string that follows a word such as `password`, and the login and the query of a URL."""
    if not _HINT.search(sql):
        return sql

    def hidden(match: re.Match[str]) -> str:
        if match["string"] and _AFTER_KEY.search(sql, max(0, match.start() - 80), match.start()):
            return HIDDEN
        text = _IN_URL.sub("", match[0]) if "://" in match[0] else match[0]
        return text if match["name"] else _SETTING.sub(r"\1…", text)

    return lexis(dialect).pattern().sub(hidden, sql)


def without_values(expression: str) -> str:
    """For another tool's account of what it did to a column. Its dialect is unknown, so all that is quoted goes."""
    return _CONSTANT.sub(lambda match: match[0] if is_round_number(match[0]) else HIDDEN, expression)


def without_rows(sql: str, dialect: str | None) -> str:
    """Values in VALUES, or in an INSERT with no FROM, become NULL. Rows that are then alike become one."""
    if not _GIVES_ROWS.match(sql):
        return sql
    rules = lexis(dialect)
    if plain := _plain_rows(rules).fullmatch(sql):
        return f"{plain['head']} (NULL)"
    is_alone = sql[:4].lower() not in ("with", "merg") and not re.search(r"(?i)\bfrom\b", code_of(sql, dialect))
    pieces: list[str] = []
    done = 0
    for start, end in [(0, len(sql))] if is_alone else _row_lists(sql, rules):
        rows = rules.pattern(_NUMBER, _PREFIX, _ORDINALS).sub(_blank, sql[start:end])
        pieces += (sql[done:start], _REPEATED_ROW.sub(r"\1", rows))
        done = end
    return "".join([*pieces, sql[done:]])


@cache
def _plain_rows(rules: Lexis) -> re.Pattern[str]:
    """An INSERT of nothing but values, as in a dump. A word in double quotes is one in MySQL and SQLite."""
    cell = rf"""{rules.string}|"[^"]*"|[\s\d.,+-]++|null|true|false|(?<=\d)e|[nx](?=')"""
    head = r"(?:insert|replace)\b(?:(?!\b(?:select|from)\b)[^'$;])*?\bvalues"
    return re.compile(rf"(?P<head>{head})(?:\s*\((?:{cell})*+\)\s*,?)++", re.IGNORECASE | re.DOTALL)


def _row_lists(sql: str, rules: Lexis) -> Iterator[tuple[int, int]]:
    start, depth = None, 0
    for found in rules.pattern(_ROWS, r"[()]").finditer(sql):
        if start is None:
            start = found.end() if found["rows"] else None
        elif found.lastgroup is None:
            depth += 1 if found[0] == "(" else -1
            if depth == 0 and not _NEXT_ROW.match(sql, found.end()):
                yield start, found.end()
                start = None


def _blank(found: re.Match[str]) -> str:
    before = found.string[max(0, found.start() - 40) : found.start()]
    if found["name"] or found["ordinals"] or (found["number"] and _IN_TYPE.search(before)):
        return found[0]
    if found["comment"] or found["prefix"]:
        return " "
    return "''" if found["string"] and _TYPED.search(before) else "NULL"
