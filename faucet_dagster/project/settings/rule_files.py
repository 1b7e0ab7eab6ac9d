"""A file of quality checks that many pipelines and tables share."""

from pathlib import Path
from typing import Literal, Self

from pydantic import model_validator

from faucet_dagster.core.config import Block, refusal
from faucet_dagster.core.errors import ConfigError
from faucet_dagster.guardrails.quality.config import CheckConfig
from faucet_dagster.project.settings.inheritance import added, listed
from faucet_dagster.project.settings.setting import Setting
from faucet_dagster.project.settings.validation import validated
from faucet_dagster.project.settings.yaml_file import YamlFile


class RuleFile(Block):
    version: Literal["1"] = "1"
    """Of this file's format."""
    checks: tuple[CheckConfig, ...]
    """The checks that a pipeline or a dataset takes by including the file."""

    @model_validator(mode="after")
    def _names_must_differ(self) -> Self:
        names = [entry.check.name for entry in self.checks]
        for position, name in enumerate(names):
            if name in names[:position]:
                raise refusal(
                    f"two checks are named '{name}'. Give one of them a name: of its own.", "checks", position
                )
        return self


def checks_in(path: Path) -> tuple[CheckConfig, ...]:
    """A wrong file raises `ConfigError`, with the file, the line and the cure."""
    return _checked(YamlFile.read(path)).checks


def with_included_checks(quality: Setting) -> Setting:
    """The `quality` block, its checks led by those of its rule files. Each keeps its own file and line."""
    include, checks = quality.get("include"), quality.get("checks") or quality.holding([])
    paths = listed(include).value if include else None
    if not (isinstance(paths, list) and isinstance(checks.value, list)):
        return quality  # What is misshapen is refused with the rest of the pipeline.
    shared = checks.holding([])
    for path in paths:
        file = YamlFile.read(_file_at(path))
        _checked(file)
        shared = added(shared, Setting.of(file).entries["checks"], repeats=False)
    return quality.updated(checks=added(shared, checks, repeats=False))


def _file_at(written: Setting) -> Path:
    if not isinstance(written.value, str) or not written.value.strip():
        raise written.error("write the path of a rule file, as in include: [rules/platform.yaml].")
    if "${" in written.value:
        raise written.error("a rule file is read at load, with no secret. Write its path out.")
    return written.named_file()


def _checked(file: YamlFile) -> RuleFile:
    if not isinstance(file.data, dict):
        raise ConfigError(file.describe((), "a rule file starts with checks:, and under it a list of checks."))
    return validated(RuleFile, file.data, file.describe)
