"""Finds a variable in the environment, or else in the project's `.env`, which Dagster reads too."""

import os
from pathlib import Path

from faucet_dagster.core.errors import ConfigError, os_failure
from faucet_dagster.core.home import find_project_file

ENV_FILE = ".env"


def variable(name: str, folder: Path) -> str:
    """Empty if it is unset. `folder` is that of the file which refers to it."""
    return os.environ[name] if name in os.environ else variables_in(env_file(folder)).get(name, "")


def env_file(folder: Path) -> Path:
    """The nearest from `folder` up to that of `faucet.yaml`. With no `faucet.yaml`, only `folder` is looked in."""
    folder, project_file = folder.absolute(), find_project_file(folder)
    above = [each for each in folder.parents if project_file and each.is_relative_to(project_file.parent)]
    return next((path for each in (folder, *above) if (path := each / ENV_FILE).is_file()), folder / ENV_FILE)


def variables_in(path: Path) -> dict[str, str]:
    if not path.is_file():
        return {}
    from dotenv import dotenv_values

    try:
        return {name: value for name, value in dotenv_values(path, encoding="utf-8-sig").items() if value}
    except OSError as error:
        raise ConfigError(f"{os_failure(f'read {path}', error).message}. Check its permissions.") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8, which Dagster needs too. Save it as that.") from None
