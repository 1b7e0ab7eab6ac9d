"""Finds a connector by its `type`, and imports it only then. Ours come first, and then those of installed packages."""

from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Any, Literal

from faucet_dagster.connectors import systems
from faucet_dagster.connectors.protocol import SinkConfig, SourceConfig
from faucet_dagster.core.errors import ConfigError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoints

Role = Literal["source", "sink"]


def system_names(role: Role) -> list[str]:
    return list(dict.fromkeys([*_built_in(role), *sorted(_installed(role).names)]))


def is_known(system: str, role: Role) -> bool:
    """Installed packages are searched only for a name that is not ours."""
    return system in _built_in(role) or system in _installed(role).names


def config_class(system: str, role: Role) -> Any:
    """The `SourceConfig` or `SinkConfig` of a system."""
    if system in _built_in(role):
        return import_module(f"{systems.__name__}.{system}.{role}").CONFIG
    offers = {each.value: each for each in _installed(role).select(name=system)}
    if len(offers) != 1:
        found = " and ".join(sorted(offers)) or "none"
        raise ConfigError(f"one installed package must offer the {role} '{system}'. Found: {found}.")
    [(value, entry)] = offers.items()
    try:
        model = entry.load()
    except Exception as error:
        raise ConfigError(f"importing {value} raised {type(error).__name__}. Install its package again.") from None
    base = SourceConfig if role == "source" else SinkConfig
    if not (isinstance(model, type) and issubclass(model, base)):
        raise ConfigError(f"{value} is no subclass of {base.__name__}. Correct its package's entry point.")
    return model


@cache
def _built_in(role: Role) -> list[str]:
    packages = (module.name for module in iter_modules(systems.__path__) if module.ispkg)
    return [name for name in packages if find_spec(f"{systems.__name__}.{name}.{role}")]


@cache
def _installed(role: Role) -> "EntryPoints":
    from importlib.metadata import entry_points

    return entry_points(group=f"faucet_dagster.{role}s")
