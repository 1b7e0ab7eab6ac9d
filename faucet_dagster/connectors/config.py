"""The `source`, `sink` and `dlq` blocks: a `type`, and the `config` that this type asks for."""

from typing import Any, ClassVar, Self

from pydantic import ValidationInfo, field_validator, model_validator

from faucet_dagster.connectors.protocol import SinkConfig, SourceConfig, WriteMode
from faucet_dagster.connectors.registry import Role, config_class, is_known, system_names
from faucet_dagster.connectors.web.address import shown
from faucet_dagster.core.config import Block, refusal
from faucet_dagster.core.errors import ConfigError, nearest


class _ConnectorBlock(Block):
    role: ClassVar[Role]
    defaults: ClassVar[dict[str, Any]] = {}
    type: str
    """The connector. Leave it out with a `connection`."""

    @property
    def place(self) -> str:
        """Where it reads or writes, for people: a table and a path as written, less a URL's secrets. Never a `url`."""
        options = vars(vars(self)["config"])
        return " in ".join(shown(str(options[key])) for key in ("table", "path") if options.get(key)) or self.type

    @field_validator("type")
    @classmethod
    def _must_be_known(cls, system: str) -> str:
        if not is_known(system, cls.role):
            raise refusal(f"there is no such {cls.role}. {nearest(system, system_names(cls.role))}")
        try:
            config_class(system, cls.role)
        except ConfigError as error:
            raise refusal(error.message) from None
        return system

    @field_validator("config", mode="plain", check_fields=False)
    @classmethod
    def _as_its_type_asks(cls, written: Any, info: ValidationInfo) -> Any:
        if "type" not in info.data:
            return written
        model = config_class(info.data["type"], cls.role)
        defaults = {key: value for key, value in cls.defaults.items() if key in model.model_fields}
        return model.model_validate(defaults | written if isinstance(written, dict) else written)


class SourceBlock(_ConnectorBlock):
    role = "source"
    config: SourceConfig
    """The options of that connector."""


class SinkBlock(_ConnectorBlock):
    role = "sink"
    config: SinkConfig
    """The options of that connector."""

    @model_validator(mode="after")
    def _key_needs_merge(self) -> Self:
        if self.config.key and self.config.write_mode is not WriteMode.MERGE:
            raise refusal("key goes with write_mode: merge. Remove it, or change the mode.", "config", "key")
        return self


class AppendingSinkBlock(SinkBlock):
    """A sink that needs no `write_mode`, as it has only one. People open it, so no text in it may be a formula."""

    defaults: ClassVar[dict[str, Any]] = {"write_mode": WriteMode.APPEND, "escape_formulas": True}

    @model_validator(mode="after")
    def _must_append(self) -> Self:
        if self.config.write_mode is not WriteMode.APPEND:
            raise refusal("a dlq always appends. Remove write_mode.", "config", "write_mode")
        if not self.config.takes_envelopes:
            raise refusal(f"a sink of type '{self.type}' cannot be a dlq. Use a file or a database.", "type")
        return self
