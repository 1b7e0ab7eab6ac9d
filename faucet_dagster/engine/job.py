"""All that the engine is given for one run."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from faucet_dagster.connectors.protocol import Sink, Slice, Source, WriteMode
from faucet_dagster.core.errors import ConfigError, FaucetError
from faucet_dagster.core.lineage import Dataset, DatasetColumn, TracedQuery
from faucet_dagster.engine.config import EngineConfig

if TYPE_CHECKING:
    from faucet_dagster.engine.quarantine.reader import EnvelopeReader
    from faucet_dagster.engine.state.store import Store
    from faucet_dagster.guardrails.suppress.stage import Erased


@dataclass(frozen=True)
class Ends:
    source: Source
    sink: Sink
    dlq: Sink | None

    @classmethod
    def of(cls, config: EngineConfig, folder: Path) -> Ends:
        """Opens no connection."""
        dlq = config.dlq.config.sink(folder) if config.dlq else None
        return cls(config.source.config.source(folder), config.sink.config.sink(folder), dlq)

    @property
    def sinks(self) -> dict[str, Sink]:
        """By their keys in the pipeline file."""
        return {"sink": self.sink} | ({"dlq": self.dlq} if self.dlq else {})

    def refuse_overlap(self) -> None:
        for role, sink in self.sinks.items():
            if self.source.reads(sink.dataset):
                raise ConfigError(
                    f"the {role} is read by this pipeline's own source. Write somewhere else.", at=(role,)
                )
        if self.dlq and self.dlq.dataset == self.sink.dataset:
            raise ConfigError("the dlq is the sink itself, so bad rows would land. Write somewhere else.", at=("dlq",))


@dataclass(frozen=True, kw_only=True)
class OnePartition:
    """`rows` are its own, if a column tells them. If it `filters`, others in the input are no fault.

    Lineage knows the whole pipeline only, by these `inputs`, this `target` and this `query`.
    """

    key: str
    rows: Slice | None
    filters: bool
    inputs: tuple[Dataset, ...]
    target: Dataset
    query: str | None = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class Job:
    """`config` has its secrets resolved. What is reported or stored comes from `written`, which has not.

    `hide` takes the secrets out of a text. `explain` gives an error's message with its file and line, and no secret.
    `erased` gives whom to keep out, and is asked under the lock. `holds_payloads` says whether a legal hold keeps the
    DLQ's payloads from expiring. `origins` gives the columns that are proven to feed each of a query's own.
    """

    name: str
    config: EngineConfig = field(repr=False)
    written: EngineConfig = field(repr=False)
    ends: Ends = field(repr=False)
    store: Store
    explain: Callable[[FaucetError], str]
    hide: Callable[[str], str]
    origins: Callable[[TracedQuery], Mapping[str, Sequence[DatasetColumn]]]
    erased: Callable[[], Erased | None] = lambda: None
    holds_payloads: Callable[[], bool] = lambda: False
    before_commit: Callable[[], None] = lambda: None
    dry_run: bool = False
    limit: int | None = None
    full_refresh: bool = False
    partition: OnePartition | None = None
    changes_key: bool = False

    @property
    def inputs(self) -> tuple[Dataset, ...]:
        return self.partition.inputs if self.partition else tuple(self.ends.source.datasets)

    @property
    def query(self) -> TracedQuery | None:
        """The source's, if it has one and has been opened."""
        return getattr(self.ends.source, "traced", None)

    @property
    def target(self) -> Dataset:
        return self.partition.target if self.partition else self.ends.sink.dataset

    @property
    def write_mode(self) -> WriteMode:
        return WriteMode.REPLACE if self.full_refresh else self.config.sink.config.write_mode

    @property
    def is_usual(self) -> bool:
        """Whether its count of rows belongs in the volume's baseline."""
        return self.limit is None and not self.full_refresh

    @property
    def checkpoint_every(self) -> int | None:
        """A full refresh replaces the target, which must happen at once."""
        return None if self.full_refresh or self.dry_run else self.config.source.config.checkpoint_every

    @property
    def dlq_reader(self) -> EnvelopeReader:
        from faucet_dagster.engine.quarantine.reader import EnvelopeReader

        if self.ends.dlq is None:
            raise ConfigError("this pipeline has no dlq, and so no envelopes.")
        return EnvelopeReader(self.ends.dlq, self.name, self.store.suffix)

    def refuse_wrong_call(self) -> None:
        self.ends.refuse_overlap()
        if self.limit is not None and self.limit < 1:
            raise ConfigError("--limit takes a number of rows, from 1.")
        if self.limit is not None and self.write_mode is WriteMode.REPLACE and not self.dry_run:
            raise ConfigError("--limit would replace the target with only a part of the input. Add --dry-run.")
