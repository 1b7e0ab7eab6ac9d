"""The tables that a statement names, found from its words alone, for when it cannot be parsed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from faucet_dagster.core.identity import BARE, word_mark
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.core.names import fold
from faucet_dagster.lineage.sql.lexing import lexis
from faucet_dagster.lineage.sql.tables import file_at, is_file


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_BEFORE_TABLE = _words(
    """from join into table view update using merge insert delete truncate copy pivot unpivot clone overwrite stream
    synonym summarize"""
)
_SKIPPED = _words("if not exists only lateral ignore or replace")
_NEVER_TABLES = _BEFORE_TABLE | _words(
    """select set where on as with values group order by having limit union all and when then else end left right inner
    outer full cross natural case null to of for each in is begin top row stdin stdout unnest distinct except intersect
    qualify window returning default do dual"""
)
_ENDS_FROM = _words("select where group order having limit set values union qualify window returning ;")
_TAKE_FROM = _words("extract substring trim overlay position")
# In a statement with one of these words, the other word also comes before a table.
_ALSO_BEFORE_TABLE = {
    "trigger": "on",
    "policy": "on",
    "rename": "to",
    "synonym": "for",
    "attach": "partition",
    "index": "on",
}
_PART = r'"[^"\n]+"|`[^`\n]+`|\[[^\]\n]+\]|[#@]*[^\W\d][\w$]*'
_NAME = re.compile(rf"(?:{_PART})(?:\.\.?(?:{_PART}))*|'[^'\n]*'|[(),;]")
_REFERENCE = re.compile(r"\{\{-?\s*(?:ref|source)\s*\(([^)]*)\)[^}]*\}\}")
_TEMPLATED = re.compile(r"(?:\{\{[^}]*\}\}|\$\{[^}]*\})\.?|\{%[^%]*%\}")
_HOLDS_SQL = re.compile(
    r"\b(?:select\b.*\bfrom|insert\s+into|update\b.*\bset|delete\s+from|merge\s+into|create|truncate)\b", re.I | re.S
)


@dataclass(frozen=True)
class _Word:
    parts: tuple[str, ...]
    keyword: str
    """In lower case, if it is one bare word or a mark."""


def tables_named(sql: str, dialect: str | None, *, in_strings: bool = False) -> tuple[Dataset, ...]:
    """After a keyword such as FROM, or dotted and not a column of one of those. A routine's body may be a string."""
    text = _TEMPLATED.sub(" ", _unquoted(_REFERENCE.sub(_referred, sql), dialect, in_strings))
    words = [_word(found) for found in _NAME.findall(text)]
    marked = dict(_after_keywords(words))
    local = {fold(word.parts[0]) for n, word in enumerate(words) if _starts_cte(words, n)}
    tables = [parts for parts in marked.values() if len(parts) > 1 or fold(parts[0]) not in local]
    qualifiers = {"new", "old", "excluded", *local, *(fold(parts[-1]) for parts in tables), *_aliases(words, marked)}
    for n, word in enumerate(words):
        is_call = _keyword(words, n + 1) == "(" and _keyword(words, n - 1) != "on"
        if len(word.parts) > 1 and not is_call and not qualifiers.intersection(map(fold, word.parts[:-1])):
            tables.append(word.parts)
    found = (file_at(parts[0]) if is_file(parts[0]) else Dataset(BARE, ".".join(parts)) for parts in tables)
    return tuple({fold(table.name): table for table in found}.values())


def words_in(sql: str, dialect: str | None) -> tuple[int, ...]:
    """The marks of its undotted names. With a misspelt FROM, nothing else tells that one of them is a table."""
    words = (_word(found) for found in _NAME.findall(_unquoted(sql, dialect, False)))
    bare = (word.parts[0] for word in words if len(word.parts) == 1 and word.keyword not in _NEVER_TABLES)
    return tuple(sorted(set(map(word_mark, bare))))


def _referred(found: re.Match[str]) -> str:
    return ".".join(re.findall(r"['\"](\w+)['\"]", found[1]))


def _unquoted(sql: str, dialect: str | None, in_strings: bool) -> str:
    """Only a path stays a string."""

    def kept(found: re.Match[str]) -> str:
        if found["name"]:
            return found[0]
        body = re.sub(r"^\$\w*\$|\$\w*\$$|^\w?['\"]+|['\"]+$", "", found["string"] or "")
        if in_strings and _HOLDS_SQL.search(body):
            unescaped = body.replace("''", "'")
            return f" {_unquoted(body if found[0][0] == '$' else unescaped, dialect, True)} "
        return f"'{body}'" if is_file(body) and not re.search(r"['\s]", body) else " "

    return lexis(dialect).pattern("'").sub(kept, sql)


def _word(text: str) -> _Word:
    if text[0] in "'(),;":
        return _Word((text.strip("'"),), text[0])
    parts = [each for part in re.findall(_PART, text.replace("..", ".dbo.")) for each in _bare(part)]
    return _Word(tuple(parts), text.lower() if text.isidentifier() else "")


def _bare(part: str) -> list[str]:
    return part[1:-1].split(".") if part[0] == "`" else [part[1:-1] if part[0] in '"[' else part]


def _keyword(words: list[_Word], position: int) -> str:
    return words[position].keyword if 0 <= position < len(words) else ";"


def _after_keywords(words: list[_Word]) -> Iterator[tuple[int, tuple[str, ...]]]:
    """Each open bracket remembers the word before it, and whether a comma in it starts another table."""
    brackets, expected, also = [["", ""]], "", ""
    for n, word in enumerate(words):
        keyword, (opener, clause) = word.keyword, brackets[-1]
        also = _ALSO_BEFORE_TABLE.get(keyword, "" if _keyword(words, n - 1) == also != "to" else also)
        if keyword == "(":
            brackets.append([_keyword(words, n - 1), "from" if expected in ("from", "join") else ""])
            expected = expected if expected in ("from", "join") else ""
        elif keyword == ")":
            brackets, expected = brackets[:-1] or brackets, ""
        elif keyword in _BEFORE_TABLE or (keyword and keyword == also):
            is_operator = opener in _TAKE_FROM or _keyword(words, n - 1) in ("distinct", "do", "key", "for")
            expected = "" if is_operator else keyword
            brackets[-1][1] = "from" if expected == "from" else clause
        elif keyword in _ENDS_FROM:
            brackets[-1][1] = expected = ""
        elif keyword == ",":
            expected = clause
        elif keyword == "'":
            if expected or opener.startswith("read_") or _keyword(words, n - 1) == "to":
                yield n, word.parts
            expected = ""
        elif keyword not in _SKIPPED:
            is_call = expected in ("from", "join", "using") and _keyword(words, n + 1) == "("
            if expected and keyword not in _NEVER_TABLES and not is_call and not word.parts[0].startswith("@"):
                yield n, word.parts
            expected = ""


def _starts_cte(words: list[_Word], position: int) -> bool:
    after = position + 1
    if _keyword(words, position - 1) not in ("with", "recursive", ","):
        return False
    if _keyword(words, after) == "(":
        after = next((n + 1 for n in range(after, min(after + 200, len(words))) if words[n].keyword == ")"), after)
    return _keyword(words, after) == "as" and _keyword(words, after + 1) in ("(", "materialized", "not")


def _aliases(words: list[_Word], marked: dict[int, tuple[str, ...]]) -> Iterator[str]:
    for n, word in enumerate(words):
        before = n - 2 if _keyword(words, n - 1) == "as" else n - 1
        if len(word.parts) == 1 and (
            before in marked or _keyword(words, before) == ")" or len(words[before].parts) > 1
        ):
            yield fold(word.parts[0])
