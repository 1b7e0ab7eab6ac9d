"""Tells from a statement's first words how it is to be read. Each takes code with no comments and empty strings."""

import re
from enum import Enum, auto

from faucet_dagster.lineage.sql.simplifying import ACTING_RULE
from faucet_dagster.lineage.sql.splitting import BLOCK, ROUTINE


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE | re.DOTALL | re.VERBOSE)


_OBJECTS = r"""index|schema|database|catalog|sequence|type|domain|extension|role|user|login|group|secret|server|stage
    |warehouse|file\s+format|(?:\w+\s+)?integration|statistics|tablespace|collation|publication|credential|master\s+key
    |default\s+privileges|session|system|account|foreign\s+data|resource|share|tag|cast|operator|text\s+search"""
_IDLE = _pattern(
    rf"""(?:grant|revoke|deny|comment|begin|start|commit|rollback|savepoint|release|end|abort|use|reset|unset|show
    |describe|desc|explain(?!\s*\(?\s*analy[sz]e)|analy[sz]e|vacuum|checkpoint|pragma|install|force|attach|detach|drop
    |truncate|refresh|lock|unlock|print|optimize|reindex|cluster|msck|summarize|discard|flush|uncache|go
    |load(?!\s+(?:data|xml|from))|update\s+statistics
    |(?:create|alter)\s+(?:(?:or\s+replace|unique|(?:non)?clustered|columnstore|persistent|temp\w*|fulltext|scoped
        |search|bitmap|spatial)\s+)*(?:{_OBJECTS})(?!.*\b(?:clone|rename|swap)\b)
    |alter\s+(?:\w+\s+){{1,2}}(?:if\s+exists\s+)?(?:only\s+)?[^\s]+(?:\([^)]*\))?\s+(?:owner\s+to|enable|disable|replica
        |cluster|comment|set\s+(?!schema|row\s+filter)\w*|(?:with\s+\w+\s+)?(?:add|drop|check|validate)\s+(?:constraint|primary|foreign
        |unique|index|key)|alter\s+(?:column\s+)?\S+\s+(?:drop|add\s+generated
        |set\s+(?!data|expression|mask\b|default\s(?!\s*(?:nextval|now|current_|null|true|false|[-\d'])))\w+))
        (?!.*\bcolumn\b.*,|.*,\s*(?:add|rename|change|modify)\s+(?!constraint|primary|foreign|unique|index|key))
    )\b"""
)
_WRITES = _pattern(
    r"""\b(?:insert\s+(?:into|overwrite)|merge\s+into|delete\s+from|update\s+\S+\s+(?:\w+\s+){0,2}set|execute|exec
    |create\s+(?:\w+\s+){0,3}(?:table|view)|select\b.*\binto)\b"""
)
_TABLE_RULE = _pattern(
    rf"""(?:alter\s+(?:table|view)|create\s+unique)\b.*
    (?:{ACTING_RULE}|\bas\s+identity\b|\bnextval\b|\bmasking\s+policy\b.*\busing\b)"""
)
_ON_RIGHTS = _pattern(r"(?:grant|revoke|deny|explain|show|alter\s+default)\b")
_VARIABLE = _pattern(r"(?:set|declare|let)\b|select\s+(?:top\s+\S+\s+)?@\w+\s*:?=|select\b.*(?:\binto\s+@|@\w+\s*:=)")
_DYNAMIC = _pattern(r"(?:do|call|exec|execute|prepare|unload|export|import)\b|\\i|\.read")
_COPY = _pattern(r"\\?copy\b")
_TEMPLATE = re.compile(r"\{\{|\{%|\$\{")


class Kind(Enum):
    PLAIN = auto()
    """A query, a definition or a change, or what is none of the others."""
    IDLE = auto()
    """It has no bearing on lineage."""
    VARIABLE = auto()
    FUNCTION = auto()
    """It defines one that writes nothing, and so counts only where it is called."""
    PROGRAM = auto()
    COPY = auto()


def kind_of(code: str) -> Kind:
    if _IDLE.match(code) and not BLOCK.match(code) and not _TABLE_RULE.match(code):
        return Kind.PLAIN if _WRITES.search(code, 1) and not _ON_RIGHTS.match(code) else Kind.IDLE
    if routine := ROUTINE.match(code):
        return Kind.FUNCTION if routine[1].lower() in ("function", "macro") else Kind.PROGRAM
    if BLOCK.match(code) or _DYNAMIC.match(code):
        return Kind.PROGRAM
    if _VARIABLE.match(code):
        return Kind.PLAIN if _WRITES.search(code, 1) else Kind.VARIABLE
    return Kind.COPY if _COPY.match(code) else Kind.PLAIN


def writes_tables(sql: str) -> bool:
    return bool(_WRITES.search(sql, 1))


def is_template(code: str) -> bool:
    return bool(_TEMPLATE.search(code))


def construct_of(code: str) -> str:
    if routine := ROUTINE.match(code):
        return f"a {routine[1].lower()}"
    return "a block of statements" if BLOCK.match(code) else "a call, or SQL that is put together when it runs"


def variables_set(code: str) -> list[str]:
    """The variables that it sets, or the name of the function that it defines."""
    if routine := ROUTINE.match(code):
        return re.findall(r"(\w+)\W*\(", code[routine.end() :])[:1]
    if names := re.findall(r"@\w+", code):
        return names
    head = re.split(r"(?i)=|\b(?:default|to|cursor)\b", code, maxsplit=1)[0]
    return [word for word in re.findall(r"\w+", head)[1:] if word.lower() not in ("variable", "var", "session")]
