"""What a pipeline remembers from run to run: names, types, counts and a bookmark, and never a masked value."""

import json
from datetime import datetime
from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field, PlainSerializer, PlainValidator

from faucet_dagster.core.errors import RunError, written_later
from faucet_dagster.core.names import FieldPath
from faucet_dagster.core.stored import Stored, StoredSchema, read_schema, spelt_schema
from faucet_dagster.engine.increments.bookmark import Bookmark
from faucet_dagster.engine.quarantine.dlq_state import DlqState
from faucet_dagster.engine.state.outline import Outline
from faucet_dagster.guardrails.contract.config import ContractConfig
from faucet_dagster.guardrails.drift.finding import Drift
from faucet_dagster.guardrails.types.accepted import AcceptedSchema


def _restored(stored: Any) -> AcceptedSchema:
    return stored if isinstance(stored, AcceptedSchema) else AcceptedSchema(read_schema(stored))


_StoredAccepted = Annotated[
    AcceptedSchema, PlainValidator(_restored), PlainSerializer(lambda accepted: spelt_schema(accepted.schema))
]


class PendingDrift(Stored):
    """The drift that the last run reported, and the schema that accepting it gives."""

    findings: tuple[Drift, ...]
    accepted: _StoredAccepted


class State(Stored):
    """`commit` is the last of `sequence` commits, which went to the dataset whose digest is `target`.

    `last_read` has the input's columns as the last good run read them. `vetted` are the input's fields that were there
    from the first run, or have passed for not personal since.
    """

    version: Literal[1] = 1
    sequence: int = 0
    commit: str | None = None
    target: str | None = None
    bookmark: Bookmark | None = Field(default=None, discriminator="kind")
    accepted: _StoredAccepted | None = None
    pending: PendingDrift | None = None
    last_read: StoredSchema | None = None
    vetted: tuple[FieldPath, ...] | None = None
    masked_fields_seen: tuple[str, ...] = ()
    key_fingerprint: str | None = None
    contract: ContractConfig | None = None
    outline: Outline | None = None
    last_success: datetime | None = None
    last_input: str | None = None
    volumes: tuple[int, ...] = ()
    envelopes: DlqState = Field(default_factory=DlqState)


class Journal(Stored):
    """A commit's loads, from before they are staged.

    For a target that is left no note, `state` is set once both are prepared: it becomes the pipeline's state if, and
    only if, the target is published.
    """

    version: Literal[1] = 1
    commit: str
    ends: str
    state: State | None = None


StateOrJournal = TypeVar("StateOrJournal", State, Journal)


def parsed(text: str | bytes, model: type[StateOrJournal], place: object) -> StateOrJournal:
    try:
        version = json.loads(text)["version"]
        if version != model.model_fields["version"].default:
            raise written_later(f"{place} (format {version})")
        return model.model_validate_json(text)
    except (ValueError, KeyError, TypeError):
        raise RunError(f"{place} is damaged. Restore it, or delete it and run with --full-refresh.") from None
