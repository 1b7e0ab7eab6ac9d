"""Blanks out the options of a CREATE that sqlglot cannot parse, if they have no bearing on lineage."""

import re
from itertools import pairwise

from faucet_dagster.lineage.sql.lexing import lexis

ACTING_RULE = (
    r"\bon\s+(?:delete|update)\s+(?:cascade|set)\b|\bon\s+conflict\s+(?:replace|ignore)\b|\bignore_dup_key\s*=\s*on\b"
)
"""The pattern of a constraint that changes rows, where others only refuse them."""

_ACTS = re.compile(ACTING_RULE, re.IGNORECASE)
_SERIAL = re.compile(r"\b(?:(?:big|small)?serial|identity|auto_?increment|nextval|next\s+value)\b", re.IGNORECASE)
_ADD_IDENTITY = re.compile(r"(alter\s+table\b[^,]*?\s)(add\s+generated\b[^,]*\bas\s+identity\b[^,]*)", re.IGNORECASE)
_HEAD = re.compile(
    r"create\s+(?:or\s+\w+\s+)?(?P<options>(?:\w+\s+){0,4}?)(?P<kind>table|view)\s+(?:if\s+not\s+exists\s+)?[\w.#$]+\s*",
    re.IGNORECASE,
)
_TAIL = re.compile(
    r"\bwith\s+(?:(?:no\s+)?data|(?:\w+\s+)?check\s+option|no\s+schema\s+binding|read\s+only)\s*\Z", re.I
)
_BODY = re.compile(r"\bas\b(?=[\s(]*(?:select|with|from|values|table)\b)", re.IGNORECASE)
_BEARING = re.compile(
    r"\b(?:as(?!\s+identity)|like|clone|inherits?|of|to|select|from|location|server|foreign\s+table|external|recursive"
    r"|alias|engine|partitioned|policy|ttl|partition_expiration_days|(?:unique|aggregate)\s+key(?=\s*\())\b",
    re.IGNORECASE,
)
_RULE = re.compile(
    r"\s*(?:(?:constraint|primary|foreign|unique|check|exclude|period\s+for)\b|(?:key|index)\s+\w+\s*\()", re.I
)
_COLUMN = re.compile(r"\s*\w+")


def simplified(sql: str, dialect: str | None) -> str | None:
    """Of the same length, so that each name stays in its place. A table's columns keep little but their names."""
    if sql[:7].lower() == "replace":
        return f"INSERT {sql[7:]}"
    shape = lexis(dialect).pattern().sub(lambda found: ("x" if found["name"] else " ") * len(found[0]), sql)
    if identity := _ADD_IDENTITY.fullmatch(shape):
        return sql[: identity.end(1)] + "set default nextval('')".ljust(len(identity[2]))
    if not (head := _HEAD.match(shape)):
        return None
    commas = _list_marks(shape, head.end())
    after = commas[-1] + 1 if commas else head.end()
    body = _BODY.search(shape, after)
    dropped = [head.span("options"), (after, body.start() if body else len(sql))]
    if body and (tail := _TAIL.search(shape)):
        dropped.append(tail.span())
    if not (body or commas) or _BEARING.search(head[0]) or any(_BEARING.search(shape, *span) for span in dropped):
        return None
    fillings = dict.fromkeys(dropped, "")
    for start, end in (span for span in pairwise(commas) if not _ACTS.search(shape, *span)):
        if (column := _COLUMN.match(shape, start + 1)) is None or _RULE.match(shape, start + 1):
            fillings[start, end] = ""
        elif _BEARING.search(shape, column.end(), end):
            return None
        else:
            fillings[column.end(), end] = " serial" if _SERIAL.search(shape, column.end(), end) else ""
    for (start, end), filling in fillings.items():
        sql = f"{sql[:start]}{filling.ljust(end - start)}{sql[end:]}"
    return sql


def _list_marks(shape: str, start: int) -> list[int]:
    """Where the list at `start` opens, has its commas, and closes."""
    marks, depth = [], 0
    for found in re.compile(r"[(),]").finditer(shape, start) if shape[start : start + 1] == "(" else ():
        depth += found[0] == "("
        if depth == 1:
            marks.append(found.start())
        depth -= found[0] == ")"
        if depth == 0:
            return marks
    return []
