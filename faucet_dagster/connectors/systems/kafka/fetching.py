"""One pass over a topic, up to the offsets that it had at the start."""

from collections.abc import Iterator, Mapping
from time import monotonic
from typing import Any, NamedTuple

from confluent_kafka import TopicPartition

from faucet_dagster.connectors.systems.kafka.cluster import Cluster
from faucet_dagster.connectors.systems.kafka.offsets import Offsets, made_again
from faucet_dagster.core.errors import RunError

_AT_A_TIME = 1000
_WAIT_SECS = 0.02


class Message(NamedTuple):
    partition: int
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None


class Fetcher:
    """`next` is past all that was given, and past the offsets that hold no message: markers and compacted ones.

    A partition is read from its last message of before. If that has another timestamp now, so has the topic changed.
    """

    def __init__(self, cluster: Cluster, consumer: Any, start: Offsets, bounds: Mapping[int, range]) -> None:
        self._cluster = cluster
        self._consumer = consumer
        self._start = start
        self._bounds = bounds
        self._ends = {each: bounds[each].stop for each, at in start.next.items() if at < bounds[each].stop}
        self.next = dict(start.next)

    def __iter__(self) -> Iterator[list[Message]]:
        action, waited = f"read the topic {self._start.topic}", 0.0
        with self._cluster.trying(action, self._consumer):
            places = [self._place(each, self._first(each)) for each in self._ends]
            self._consumer.resume(self._consumer.assignment())  # A pause outlasts the pass that made it.
            self._consumer.assign(places)
            while self._ends:
                started = monotonic()
                events = self._consumer.consume(_AT_A_TIME, _WAIT_SECS)
                waited = 0 if events else waited + monotonic() - started
                if waited > self._cluster.timeout:
                    raise self._cluster.failure(action, "_TIMED_OUT")
                if messages := self._messages(events):
                    yield messages

    def _first(self, partition: int) -> int:
        last = self._start.last.get(partition)
        return last[0] if last and last[0] in self._bounds[partition] else self.next[partition]

    def _messages(self, events: list[Any]) -> list[Message]:
        messages, ends, nexts = [], self._ends, self.next
        for event in events:
            partition, offset = event.partition(), event.offset()
            if error := event.error():
                self._refuse(error.name())
                self._finish(partition, offset)
            elif partition not in ends:
                continue
            elif offset < nexts[partition]:
                was_at, timestamp = self._start.last.get(partition, (None, None))
                if offset == was_at and event.timestamp()[1] != timestamp:
                    raise made_again(self._start.topic)
            elif offset < ends[partition]:
                messages.append(Message(partition, offset, event.timestamp()[1], event.key(), event.value()))
                nexts[partition] = offset + 1
                if offset + 1 == ends[partition]:
                    self._finish(partition, offset + 1)
            else:
                self._finish(partition, offset)
        return messages

    def _refuse(self, code: str) -> None:
        if code == "_AUTO_OFFSET_RESET":
            message = f"offsets of {self._start.topic} have expired or were cut off during the run. Run again."
            raise RunError(message, retryable=True)
        if code != "_PARTITION_EOF":
            raise self._cluster.failure(f"read the topic {self._start.topic}", code)

    def _finish(self, partition: int, offset: int) -> None:
        """No message before that offset is left."""
        if partition in self._ends:
            self.next[partition] = max(self.next[partition], min(offset, self._ends.pop(partition)))
            self._consumer.pause([self._place(partition, offset)])

    def _place(self, partition: int, offset: int) -> Any:
        return TopicPartition(self._start.topic, partition, offset)
