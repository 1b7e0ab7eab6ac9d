"""Reads a topic from some offsets, and tells the offsets after any of its records."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from time import monotonic

import numpy as np
from confluent_kafka import Consumer, KafkaException, TopicPartition
from numpy.typing import NDArray

from faucet_dagster.connectors.once import TYPED_OVER
from faucet_dagster.connectors.reading import limits
from faucet_dagster.connectors.systems.kafka.cluster import Cluster
from faucet_dagster.connectors.systems.kafka.config import SourceOptions
from faucet_dagster.connectors.systems.kafka.decoding import AvroDecoder, Decoder, JsonDecoder, TextDecoder
from faucet_dagster.connectors.systems.kafka.fetching import Fetcher, Message
from faucet_dagster.connectors.systems.kafka.offsets import Offsets
from faucet_dagster.connectors.systems.kafka.records import BatchBuilder
from faucet_dagster.core.batch import Batch
from faucet_dagster.core.errors import RunError


class TopicReader:
    """Every pass ends at the offsets that the topic had when this was made."""

    schema = None

    def __init__(self, options: SourceOptions, folder: Path, offsets: Offsets, stack: ExitStack) -> None:
        self._options = options
        self._folder = folder
        self._stack = stack
        self._cluster = Cluster(options, folder)
        self._consumer = stack.enter_context(self._cluster.consumer(options.group))
        self._bounds = bounds_of(self._cluster, self._consumer, options.topic)
        self._start, self._warnings = offsets.resumed(self._bounds, options.skip_expired)

    def batches(self, run_id: str) -> Iterator[Batch]:
        self._progress = _Progress(self._start)
        self._fetcher = Fetcher(self._cluster, self._consumer, self._start, self._bounds)
        self._builder = self._new_builder()
        for messages in self._gathered():
            self._progress.add(messages)
            yield self._builder.batch(messages)

    def position(self, records: int | None) -> str:
        progress = self._progress
        progress.advance(records)
        update = {"next": self._fetcher.next if records is None else progress.next, "last": progress.last}
        return self._start.model_copy(update=update | {"key_columns": self._builder.key_columns}).model_dump_json()

    def warnings(self) -> Sequence[RunError]:
        return self._warnings

    def detected(self) -> Mapping[str, str]:
        return {}

    def _gathered(self) -> Iterator[list[Message]]:
        """Until the end, or until the time is up. All that was fetched is given."""
        messages: list[Message] = []
        size, started, count = 0, monotonic(), min(self._options.typed_over, TYPED_OVER)
        for fetched in self._fetcher:
            for message in fetched:
                messages.append(message)
                size += len(message.value or b"")
                if len(messages) == count or size >= limits.BLOCK_BYTES:
                    yield messages
                    messages, size = [], 0
            if self._options.max_secs and monotonic() - started >= self._options.max_secs:
                break
        if messages:
            yield messages

    def _new_builder(self) -> BatchBuilder:
        options = self._options
        keys = self._decoder(options.key_format, options.key_column) if options.reads_keys else None
        values, is_typed = self._decoder(options.format, None), options.format == "avro"
        return BatchBuilder(values, keys, self._start.key_columns, is_typed=is_typed, metadata=options.metadata)

    def _decoder(self, format_name: str, column: str | None) -> Decoder:
        if format_name == "avro":
            from faucet_dagster.connectors.systems.kafka.registry import Registry

            return AvroDecoder(self._stack.enter_context(closing(Registry(self._options, self._folder))), column)
        return TextDecoder(column) if format_name == "text" and column else JsonDecoder(column)


class _Progress:
    """The partition, offset and timestamp of each message that was given, until a position has passed it."""

    def __init__(self, start: Offsets) -> None:
        self.next, self.last = dict(start.next), dict(start.last)
        self._ahead: deque[NDArray[np.int64]] = deque()
        self._passed = 0

    def add(self, messages: Sequence[Message]) -> None:
        self._ahead.append(np.array([each[:3] for each in messages], np.int64))

    def advance(self, records: int | None) -> None:
        while self._ahead and self._passed != records:
            places = self._ahead.popleft()
            count = len(places) if records is None else min(len(places), records - self._passed)
            if count < len(places):
                self._ahead.appendleft(places[count:])
            backwards = places[:count][::-1]
            for partition, offset, timestamp in backwards[np.unique(backwards[:, 0], return_index=True)[1]].tolist():
                self.next[partition], self.last[partition] = offset + 1, (offset, timestamp)
            self._passed += count


def bounds_of(cluster: Cluster, consumer: Consumer, topic: str) -> dict[int, range]:
    if (partitions := cluster.partitions(consumer, topic)) is None:
        raise RunError(f"there is no topic {topic}. Correct the name, or create it.", at=("source", "config", "topic"))
    return {partition: cluster.bounds(consumer, topic, partition) for partition in partitions}


def commit_to_group(cluster: Cluster, group: str, offsets: Offsets) -> None:
    places = [TopicPartition(offsets.topic, partition, at) for partition, at in offsets.next.items()]
    with cluster.consumer(group) as consumer, cluster.trying(f"tell the group {group} of the new offsets", consumer):
        for place in consumer.commit(offsets=places, asynchronous=False):
            if place.error:
                raise KafkaException(place.error)
