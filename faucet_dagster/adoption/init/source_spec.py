"""The `source` block that is being worked out."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from faucet_dagster.adoption.init.credentials import is_opaque
from faucet_dagster.connectors.config import SourceBlock
from faucet_dagster.connectors.protocol import Source, SourceConfig
from faucet_dagster.core.errors import Place
from faucet_dagster.project.settings.validation import validated

_LONGEST_NAME = 48


@dataclass(frozen=True)
class SourceSpec:
    """`config` has its secrets in it, and its paths start at the working folder. `notes` are for the user to read."""

    type: str
    config: Mapping[str, Any] = field(repr=False)
    name: str = "data"
    notes: tuple[str, ...] = ()

    def with_options(self, *notes: str, **options: Any) -> "SourceSpec":
        return replace(self, config={**self.config, **options}, notes=(*self.notes, *notes))

    def parsed(self) -> SourceConfig:
        return validated(SourceBlock, {"type": self.type, "config": dict(self.config)}, _describe).config

    def source(self) -> Source:
        return self.parsed().source(Path.cwd())


def as_name(text: str, default: str = "data") -> str:
    """What can name a file, an asset and a variable."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return "_".join(re.findall("[a-z0-9]+", plain.lower()))[:_LONGEST_NAME].rstrip("_") or default


def name_in_url(url: str, default: str = "data") -> str:
    steps = (step.partition(".")[0] for step in reversed(urlsplit(url).path.split("/")) if not is_opaque(step))
    return next((name for step in steps if (name := as_name(step, "")) and not name.isdigit()), default)


def _describe(at: Place, message: str) -> str:
    return f"{'.'.join(map(str, at[1:] or at))}: {message}"
