"""Finds the user's own Python, and tells of its failures without their text, which may quote data."""

import os
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from functools import reduce
from importlib import import_module, invalidate_caches
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import msgspec
from pydantic import AfterValidator

from faucet_dagster.core.config import Unquoted, refusal
from faucet_dagster.core.errors import ConfigError, FaucetError, RunError

REFERENCE = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)*:[^\W\d]\w*(\.[^\W\d]\w*)*")
_OURS = Path(__file__).parents[1]


def _as_python(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _as_python(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_as_python, value))
    if isinstance(value, Unquoted):
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(str(value), type=bool | int | float | None)
        return str(value)
    return value


def _is_a_reference(text: str) -> str:
    if not REFERENCE.fullmatch(text):
        raise refusal("write module:function, as in crm:users for the function users in crm.py.")
    return text


Arguments = Annotated[dict[str, Any], AfterValidator(_as_python)]
"""Keyword arguments. What has no quotes, and is a number, `true` or `false` to JSON, is that to Python."""

Reference = Annotated[str, AfterValidator(_is_a_reference)]


def stop_dlt_telemetry() -> None:
    """Before dlt is imported, by us or by the user's module."""
    os.environ.setdefault("RUNTIME__DLTHUB_TELEMETRY", "false")


@contextmanager
def imported(reference: str, folder: Path) -> Iterator[Any]:
    """What `module:name` names. The folder's modules are forgotten afterwards, as another's may share their names."""
    module, _, name = reference.partition(":")
    entry, before = str(folder.absolute()), set(sys.modules)
    stop_dlt_telemetry()
    sys.path.append(entry)
    invalidate_caches()
    try:
        _refuse_missing_or_shadowed(module.partition(".")[0], entry)
        with guarded(f"importing {module}"):
            loaded = import_module(module)
        try:
            found = reduce(getattr, name.split("."), loaded)
        except AttributeError:
            raise ConfigError(f"the module {module} has no '{name}'. Correct the name.") from None
        yield found
    finally:
        new = set(sys.modules) - before
        own = {each for each in new if "." not in each and _is_in(entry, each)}
        for each in new:
            if each.partition(".")[0] in own:
                del sys.modules[each]
        with suppress(ValueError):
            sys.path.remove(entry)


@contextmanager
def guarded(what: str) -> Iterator[None]:
    """Runs the user's code: its errors become ours, and what it prints goes to standard error."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except FaucetError:
        raise
    except (Exception, SystemExit) as error:
        retryable = isinstance(first_cause(error), OSError)
        raise RunError(f"{what} raised {type_and_place(error)}", retryable=retryable) from None


def first_cause(error: BaseException) -> BaseException:
    """dlt wraps what a resource or a driver raises."""
    while type(error).__module__.partition(".")[0] == "dlt" and error.__cause__:
        error = error.__cause__
    return error


def type_and_place(error: BaseException) -> str:
    """An error's type, and its innermost places: those outside installed packages, if there are any."""
    error = first_cause(error)
    frames = [(Path(each.filename), each.lineno) for each in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename:
        frames.append((Path(error.filename), error.lineno))
    frames = [frame for frame in frames if not frame[0].is_relative_to(_OURS) and not frame[0].name.startswith("<")]
    libraries = (sys.prefix + "/lib", sys.base_prefix + "/lib")
    frames = [frame for frame in frames if not str(frame[0]).startswith(libraries)] or frames[-1:]
    where = " < ".join(f"{path.name}:{line}" for path, line in reversed(frames[-3:]))
    missing = f" for the module {error.name}" if isinstance(error, ModuleNotFoundError) and error.name else ""
    return f"{type(error).__name__}{missing}{where and f' at {where}'}. Its text is withheld, as it may quote data."


def _refuse_missing_or_shadowed(module: str, entry: str) -> None:
    found, beside = None, PathFinder.find_spec(module, [entry])
    with suppress(ValueError):
        found = find_spec(module)
    if found is None:
        raise ConfigError(f"there is no module {module}. Put {module}.py beside the pipeline file, or install it.")
    if beside and beside.origin and Path(beside.origin).resolve() != Path(found.origin or "").resolve():
        raise ConfigError(f"Python knows another module named {module}. Rename the one beside the pipeline file.")


def _is_in(entry: str, module: str) -> bool:
    spec = getattr(sys.modules[module], "__spec__", None)
    places = [*(spec.submodule_search_locations or [spec.origin or ""])] if spec else []
    return any(Path(place).parent == Path(entry) for place in places)
