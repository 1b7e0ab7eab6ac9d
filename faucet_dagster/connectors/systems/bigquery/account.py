"""Where requests go and who pays for them, as a source and a sink both say it."""

import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import Field, field_validator

from faucet_dagster.core.config import Block, Name, refusal


@dataclass(frozen=True)
class Account:
    project: str
    location: str | None
    endpoint: str | None = field(repr=False)


def _default_project() -> str:
    """Those of Google's defaults that can be had with no driver and no request."""
    if project := os.environ.get("GOOGLE_CLOUD_PROJECT") or os.environ.get("GCLOUD_PROJECT"):
        return project
    with suppress(KeyError, OSError, ValueError, TypeError):
        return str(json.loads(Path(os.environ["GOOGLE_APPLICATION_CREDENTIALS"]).read_bytes())["project_id"])
    return ""


class AccountConfig(Block):
    """What a source and a sink both say."""

    project: Name | None = None
    """Holds the dataset and pays for the jobs. Left out, it is Google's own default."""
    location: Name | None = None
    """For a new dataset, and for a source's jobs."""
    endpoint: Name | None = Field(default=None, repr=False)
    """An emulator's URL. With one, no credentials are looked for or sent."""

    @field_validator("dataset", check_fields=False)
    @classmethod
    def _dataset_name(cls, name: str | None) -> str | None:
        if name and "${" not in name and not re.fullmatch(r"\w+", name, re.ASCII):
            raise refusal("a dataset's name has a-z, A-Z, digits and _. Its project goes in `project`.")
        return name

    @field_validator("endpoint")
    @classmethod
    def _endpoint_url(cls, url: str | None) -> str | None:
        if url and not url.startswith(("http://", "https://", "${")):
            raise refusal("write an emulator's URL, as http://127.0.0.1:9050.")
        return url

    def account(self) -> Account:
        endpoint = self.endpoint or os.environ.get("BIGQUERY_EMULATOR_HOST")
        return Account(self.project or _default_project(), self.location, endpoint)
