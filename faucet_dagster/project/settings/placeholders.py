"""Puts a partition into a pipeline's settings: as a literal in SQL, and as a plain name in a path."""

import re
from collections.abc import Callable
from datetime import date, datetime
from typing import Any

from faucet_dagster.core.errors import ConfigError, Place, located
from faucet_dagster.project.blocks.partitions import Partition
from faucet_dagster.project.settings.secrets import PLACEHOLDER, texts_in

_ADDRESSES = ("path", "url")
_TRANSFORMS_IN_SQL = ("derive", "filter", "sql")
_UNFIT_FOR_A_PATH = re.compile(r"^[.~]|[/*?\[\]#%&@:]")
_ESCAPES_BY_BACKSLASH = ("mysql", "bigquery")
_SQL = r"""(?P<comment>--[^\n]*|/\*.*?\*/)|(?P<text>{text})|(?P<name>"[^"]*"|`[^`]*`)|{placeholder}"""


def places_of(written: dict[str, Any]) -> dict[Place, str]:
    """Each text in the `pipeline` block that has a placeholder."""
    return {at: text for at, text in texts_in(written, ()) if PLACEHOLDER.search(text)}


def may_stand_at(at: Place) -> bool:
    if at[0] == "transforms":
        return at[2] in _TRANSFORMS_IN_SQL
    is_in_source = at[:2] == ("source", "config") and at[2] not in ("table", "cursor")
    return is_in_source or at == ("sink", "config", "path")


def filled(data: Any, partition: Partition, system: str, at: Place = ()) -> Any:
    """`system` is the source's, whose SQL a `query` is in."""

    def fill(text: str, at: Place) -> str:
        with located(*at):
            if _is_sql(at):
                return in_sql(text, partition, system if at[0] == "source" else "duckdb")
            if at[-1] in _ADDRESSES and partition.start is None and _UNFIT_FOR_A_PATH.search(partition.key):
                rule = "start with . or ~, or have any of / * ? [ ] # % & @ :"
                raise ConfigError(
                    f"the value '{partition.key}' goes into a {at[-1]}, and so may not {rule}. Change it."
                )
            return PLACEHOLDER.sub(lambda found: _text(found, partition), text)

    return _changed(data, fill, at)


def parsable(written: Any) -> Any:
    """With quotes around each bare placeholder in SQL, which can then be checked with no partition at hand."""

    def quote(token: re.Match[str]) -> str:
        return token[0] if token["comment"] or token["text"] or token["name"] else f"'{token[0]}'"

    return _changed(written, lambda text, at: _tokens("").sub(quote, text) if _is_sql(at) else text, ())


def as_glob(path: str) -> str:
    """What matches the files of every partition."""
    return PLACEHOLDER.sub(lambda found: "/".join("*" for _ in (found["format"] or "").split("/")), path)


def in_sql(sql: str, partition: Partition, system: str) -> str:
    """A placeholder becomes a literal. Inside one, it becomes a part of it."""

    def escaped(found: re.Match[str]) -> str:
        return _text(found, partition).replace("'", "\\'" if system == "bigquery" else "''")

    def as_name(found: re.Match[str]) -> str:
        if not re.fullmatch(r"[\w-]+", text := _text(found, partition)):
            raise ConfigError(f"'{text}' cannot be part of a quoted name. For a value, write it with no quotes.")
        return text

    def replace(token: re.Match[str]) -> str:
        if token["comment"]:
            return token[0]
        if token["text"] or token["name"]:
            return PLACEHOLDER.sub(escaped if token["text"] else as_name, token[0])
        value = escaped(token)
        if not (token["bound"] and isinstance(partition.start, int)):
            return f"'{value}'"
        return f"({value})" if value.startswith("-") else value  # Two minus signs would start a comment.

    return _tokens(system).sub(replace, sql)


def _tokens(system: str) -> re.Pattern[str]:
    text = r"'(?:[^'\\]|\\.)*'" if system in _ESCAPES_BY_BACKSLASH else "'[^']*'"
    return re.compile(_SQL.format(text=text, placeholder=PLACEHOLDER.pattern), re.DOTALL)


def _is_sql(at: Place) -> bool:
    return at[:1] == ("transforms",) or at == ("source", "config", "query")


def _changed(data: Any, change: Callable[[str, Place], str], at: Place) -> Any:
    if isinstance(data, dict):
        return {key: _changed(each, change, (*at, key)) for key, each in data.items()}
    if isinstance(data, list):
        return [_changed(each, change, (*at, position)) for position, each in enumerate(data)]
    return change(data, at) if isinstance(data, str) and PLACEHOLDER.search(data) else data


def _text(found: re.Match[str], partition: Partition) -> str:
    if not found["bound"]:
        return partition.key
    bound = partition.start if found["bound"] == "start" else partition.end
    if bound is None:
        raise ConfigError("a static partition has no start and no end. Write ${partition}.")
    if not found["format"]:
        return bound.isoformat() if isinstance(bound, datetime) else str(bound)
    if not isinstance(bound, date):
        raise ConfigError("only a time takes a format. Remove the colon, and what follows it.")
    return bound.strftime(found["format"])
