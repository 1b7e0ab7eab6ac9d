"""A topic, as a sink. A load waits in the home folder, so nothing is produced before it is published."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from faucet_dagster.connectors.protocol import Fence, Load, Note, Sink, Source, Staging, WriteMode, overtaken
from faucet_dagster.connectors.systems.kafka.config import KafkaOptions, SinkOptions
from faucet_dagster.connectors.systems.kafka.driver import require_driver
from faucet_dagster.connectors.systems.kafka.source import KafkaSourceConfig
from faucet_dagster.core.errors import ConfigError
from faucet_dagster.core.home import find_home
from faucet_dagster.core.lineage import Dataset

if TYPE_CHECKING:
    from faucet_dagster.connectors.systems.kafka.producing import Topics

_NOBODY = ""
"""Owns the note of a load that is published with no fence."""


@dataclass(frozen=True)
class KafkaSink:
    options: SinkOptions
    folder: Path
    is_table = True

    @property
    def dataset(self) -> Dataset:
        return self.options.dataset

    def own_key(self) -> tuple[str, ...]:
        return ()

    def source(self) -> Source:
        shared = {name: getattr(self.options, name) for name in KafkaOptions.model_fields if name != "key_column"}
        return KafkaSourceConfig(**shared).source(self.folder)

    def note(self, owner: str) -> Note | None:
        topics = self._topics()
        if (note := topics.notes().get(owner)) is None:
            topics.refuse_expiring_notes()
        return note

    def stage(self, load: Load) -> AbstractContextManager[Staging]:
        if load.mode is not WriteMode.APPEND:
            raise ConfigError("a topic can only be appended to, so it has no --full-refresh. Write to a new topic.")
        require_driver()
        from faucet_dagster.connectors.systems.kafka.staging import staged

        return staged(self.options, self.folder, load.schema, self._work / f"{load.id}.arrows")

    def publish(self, load_id: str, fence: Fence | None = None) -> None:
        from faucet_dagster.connectors.systems.kafka.staging import prepared_messages

        path, topics = self._work / f"{load_id}.arrows", self._topics()
        note = fence.note if fence else Note(_NOBODY, load_id, "")
        producer = topics.claim(note.owner)
        found = topics.notes(settled=True).get(note.owner)
        last = found.load_id if found else None
        if fence.has_landed(last) if fence else last == load_id:
            return
        if path.with_suffix(".prefix").exists():
            topics.produce(producer, prepared_messages(path), note)
        elif fence:
            raise overtaken()

    def is_published(self, load_id: str) -> bool:
        return any(note.load_id == load_id for note in self._topics().notes(settled=True).values())

    def kept(self, prefix: str) -> Sequence[str]:
        return [path.stem for path in self._work.glob(f"{prefix}*.arrows")]

    def release(self, load_id: str) -> None:
        for suffix in ("prefix", "arrows"):
            (self._work / f"{load_id}.{suffix}").unlink(missing_ok=True)

    def _topics(self) -> Topics:
        require_driver()
        from faucet_dagster.connectors.systems.kafka.producing import Topics

        return Topics(self.options, self.folder)

    @property
    def _work(self) -> Path:
        return find_home(self.folder) / "kafka" / hashlib.sha256(repr(self.dataset).encode()).hexdigest()[:16]


class KafkaSinkConfig(SinkOptions):
    def sink(self, folder: Path) -> Sink:
        return KafkaSink(self, folder)


CONFIG = KafkaSinkConfig
