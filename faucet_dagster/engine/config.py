"""What the engine needs of a pipeline: its ends and its stages."""

from collections.abc import Iterator
from typing import Self

from pydantic import Field, NonNegativeInt, ValidationInfo, field_validator, model_validator

from faucet_dagster.connectors.config import AppendingSinkBlock, SinkBlock, SourceBlock
from faucet_dagster.connectors.protocol import WriteMode
from faucet_dagster.core.config import Block, refusal
from faucet_dagster.core.errors import Place
from faucet_dagster.guardrails.check import Check, OnFailure
from faucet_dagster.guardrails.contract.config import ContractConfig
from faucet_dagster.guardrails.drift.config import DriftConfig, OnDrift
from faucet_dagster.guardrails.masking.config import MaskingConfig
from faucet_dagster.guardrails.quality.config import QualityConfig, Share
from faucet_dagster.guardrails.sla.config import MIN_ROWS_CHECK, VOLUME_CHECK, SlaConfig
from faucet_dagster.transforms.config import Transform


class DlqBlock(AppendingSinkBlock):
    max_rows: NonNegativeInt | None = None
    """A run with more bad rows than this aborts."""
    max_rate: Share | None = None
    """A run aborts if a greater share of the rows read is bad, from 0 to 1."""
    retention_days: float | None = Field(default=None, ge=0, le=100_000)
    """Envelopes that are older lose their payloads."""


class EngineConfig(Block):
    source: SourceBlock
    """Where the rows come from."""
    sink: SinkBlock
    """Where the good rows go."""
    dlq: DlqBlock | None = None
    """Where the bad rows go, each in an envelope. Any `quarantine` needs it."""
    transforms: tuple[Transform, ...] = ()
    """Steps that are applied in order, before masking. Each has one key."""
    masking: MaskingConfig | None = None
    """What is hidden before anything is stored."""
    quality: QualityConfig = Field(default_factory=QualityConfig)
    """The checks that judge each row, or the whole run."""
    contract: ContractConfig | None = None
    """What the output promises, after the transforms and masking."""
    drift: DriftConfig = Field(default_factory=DriftConfig)
    """What to do when the input differs from its accepted schema."""
    sla: SlaConfig = Field(default_factory=SlaConfig)
    """Service levels. A miss is reported, and never fails the run."""
    page_size: int = Field(default=65_536, ge=1)
    """The most rows in one page. It never changes a result."""

    @property
    def checks(self) -> list[Check]:
        """The quality checks, then the contract's."""
        return [*(entry.check for entry in self.quality.checks), *(self.contract.checks if self.contract else ())]

    def placed_checks(self) -> Iterator[tuple[Place, Check]]:
        for position, check in enumerate(self.checks):
            beyond = position - len(self.quality.checks)
            if beyond < 0:
                yield ("quality", "checks", position), check
            else:
                yield ("contract", "fields", beyond) if check.field else ("contract", "allow_extra_fields"), check

    @field_validator("sink")
    @classmethod
    def _increments_add_up(cls, sink: SinkBlock, info: ValidationInfo) -> SinkBlock:
        source = info.data.get("source")
        if not (source and source.config.is_incremental and sink.config.write_mode is WriteMode.REPLACE):
            return sink
        if "write_mode" in sink.config.model_fields_set:
            message = "the source is incremental, so replace would keep only the newest rows. Use append or merge."
            raise refusal(message, "config", "write_mode")
        return sink.model_copy(update={"config": sink.config.model_copy(update={"write_mode": WriteMode.APPEND})})

    @model_validator(mode="after")
    def _check_names_must_differ(self) -> Self:
        taken = {MIN_ROWS_CHECK, VOLUME_CHECK}
        for place, check in self.placed_checks():
            if check.name in taken:
                cure = "Give a quality check a name: of its own, or rename the column with a transform."
                raise refusal(f"two checks are named '{check.name}'. {cure}", *place)
            taken.add(check.name)
        return self

    @model_validator(mode="after")
    def _quarantine_needs_a_dlq(self) -> Self:
        places = [place for place, check in self.placed_checks() if check.on_failure is OnFailure.QUARANTINE]
        if self.drift.on_drift is OnDrift.QUARANTINE:
            places.append(("drift", "on_drift"))
        if places and not self.dlq:
            cure = "Add dlq: {type: jsonl, config: {path: rejected.jsonl}} to the pipeline."
            raise refusal(f"quarantine needs a place for the rows. {cure}", *places[0])
        return self
