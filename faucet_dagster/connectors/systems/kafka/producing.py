"""Produces a load and its note in one transaction. Notes are kept in the first partition of a compacted topic."""

import hashlib
import json
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from confluent_kafka import KafkaException, Producer

from faucet_dagster.connectors.protocol import Note
from faucet_dagster.connectors.systems.kafka.cluster import Cluster
from faucet_dagster.connectors.systems.kafka.config import SinkOptions
from faucet_dagster.connectors.systems.kafka.fetching import Fetcher
from faucet_dagster.connectors.systems.kafka.offsets import Offsets
from faucet_dagster.core.errors import RunError, written_later

_VERSION = 1
_PIECE = 250_000
"""A note is cut into pieces, each of which fits a message also when it is escaped."""


class Topics:
    """The target, and the topic of its notes."""

    def __init__(self, options: SinkOptions, folder: Path) -> None:
        self._cluster = Cluster(options, folder)
        self._topic = options.topic
        self._notes = options.notes_topic or f"{options.topic}.faucet"

    def notes(self, *, settled: bool = False) -> dict[str, Note]:
        """By owner. An open transaction hides all that comes after it, so `settled` waits for those to end."""
        with self._cluster.consumer() as consumer:
            if self._cluster.partitions(consumer, self._topic) is None:
                raise RunError(f"there is no topic {self._topic}. Correct the name, or create it.")
            if self._cluster.partitions(consumer, self._notes) is None:
                cure = "Create it, with one partition and cleanup.policy=compact."
                raise RunError(f"there is no topic {self._notes}, in which the pipeline keeps its state. {cure}")
            end, deadline = self._end_of_notes() if settled else 0, time.monotonic() + self._cluster.timeout
            while (bounds := self._cluster.bounds(consumer, self._notes, 0)).stop < end:
                if time.monotonic() > deadline:
                    raise RunError(f"another transaction is open on {self._notes}. Run again.", retryable=True)
                time.sleep(0.1)
            start = Offsets(topic=self._notes, next={0: bounds.start})
            fetched = Fetcher(self._cluster, consumer, start, {0: bounds})
            return self._notes_from({each.key: each.value for messages in fetched for each in messages})

    def refuse_expiring_notes(self) -> None:
        """With its note gone, a pipeline would start over and produce every row again."""
        with self._cluster.consumer() as consumer:
            settings = self._cluster.settings(consumer, self._notes)
        limits = {settings.get(name, "-1") for name in ("retention.ms", "retention.bytes")}
        if "delete" in settings.get("cleanup.policy", "") and limits != {"-1"}:
            cure = "Set its cleanup.policy to compact."
            raise RunError(f"{self._notes} deletes old messages, and so would lose the pipeline's state. {cure}")

    def claim(self, owner: str) -> Producer:
        """Ends the transaction that an earlier run of the owner has open, and keeps that run from committing."""
        producer = self._cluster.producer(
            "faucet-" + hashlib.sha256(f"{self._topic} {owner}".encode()).hexdigest()[:24]
        )
        with self._cluster.trying("start a transaction", producer):
            producer.init_transactions(self._cluster.timeout)
        return producer

    def produce(self, producer: Producer, messages: Iterable[tuple[bytes | None, bytes]], note: Note) -> None:
        with self._cluster.trying(f"write to the topic {self._topic}", producer):
            try:
                for topic in (self._topic, self._notes):
                    producer.list_topics(topic, self._cluster.timeout)  # Or it waits for its next look, a second on.
                producer.begin_transaction()
                for key, value in messages:
                    self._send(producer, self._topic, key, value)
                self._drain(producer, 0)
                for key, value in self._pieces(note):
                    self._send(producer, self._notes, key, value, 0)
                # After a timeout of ours the commit would go on unseen, so it has all the transaction's time.
                producer.commit_transaction()
            except BaseException:
                with suppress(KafkaException):
                    producer.abort_transaction()
                raise

    def _send(self, producer: Producer, topic: str, key: bytes | None, value: bytes, partition: int = -1) -> None:
        try:
            producer.produce(topic, value, key, partition)
        except BufferError:
            self._drain(producer, len(producer) // 2)
            self._send(producer, topic, key, value, partition)

    def _drain(self, producer: Producer, down_to: int) -> None:
        """A message that cannot be delivered fails the transaction's commit."""
        waiting, since = len(producer), time.monotonic()
        while (left := producer.flush(0.05)) > down_to:
            if left < waiting:
                waiting, since = left, time.monotonic()
            elif time.monotonic() - since > self._cluster.timeout:
                raise self._cluster.failure(f"write to the topic {self._topic}", "_TIMED_OUT")

    def _end_of_notes(self) -> int:
        """The offset after the last, counting those of open transactions."""
        with self._cluster.consumer(isolation="read_uncommitted") as consumer:
            return self._cluster.bounds(consumer, self._notes, 0).stop

    def _pieces(self, note: Note) -> Iterable[tuple[bytes, bytes]]:
        texts = [note.text[start : start + _PIECE] for start in range(0, len(note.text) or 1, _PIECE)]
        for number, text in enumerate(texts):
            piece = {"version": _VERSION, "load": note.load_id, "pieces": len(texts), "text": text}
            yield json.dumps([self._topic, note.owner, number]).encode(), json.dumps(piece).encode()

    def _notes_from(self, latest: dict[bytes | None, bytes | None]) -> dict[str, Note]:
        try:
            pieces = {tuple(json.loads(key or b"")): json.loads(value) for key, value in latest.items() if value}
            firsts = {
                owner: each for (topic, owner, number), each in pieces.items() if (topic, number) == (self._topic, 0)
            }
            if any(each["version"] != _VERSION for each in firsts.values()):
                raise written_later(self._notes)
            return {
                owner: Note(
                    owner, each["load"], "".join(pieces[self._topic, owner, n]["text"] for n in range(each["pieces"]))
                )
                for owner, each in firsts.items()
            }
        except (ValueError, TypeError, KeyError):
            raise RunError(f"{self._notes} has messages that are no notes. Name another as notes_topic.") from None
