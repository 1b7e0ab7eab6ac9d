"""Makes librdkafka's clients. Their log and their errors' texts may quote a setting, so only error codes get out."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition

from faucet_dagster.connectors.protocol import overtaken
from faucet_dagster.connectors.systems.kafka.config import KafkaOptions
from faucet_dagster.core.errors import ConfigError, RunError

_SILENT_LOG = logging.Logger("librdkafka")
_SILENT_LOG.disabled = True
_NO_GROUP = "faucet-dagster"
"""A consumer must name a group, also one that never joins it."""
_FENCED = ("_FENCED", "PRODUCER_FENCED", "INVALID_PRODUCER_EPOCH")
_LASTING = {
    "AUTHENTICATION": "Check the sasl settings under `client`.",
    "AUTHORIZATION": "Grant this user the right to it.",
    "SSL": "Check the ssl settings under `client`.",
    "TOO_LARGE": "Raise the topic's max.message.bytes, or lower message.max.bytes under `client`.",
    "INVALID_RECORD": "A compacted topic needs a key in every message. Set `key_column`, and check it for nulls.",
    "INVALID_TRANSACTION_TIMEOUT": "Lower transaction.timeout.ms under `client`.",
}


class Cluster:
    def __init__(self, options: KafkaOptions, folder: Path) -> None:
        self.timeout = options.timeout_secs
        self._options = options
        self._folder = folder
        self._error_codes: dict[str, None] = {}

    @contextmanager
    def consumer(self, group: str | None = None, isolation: str = "read_committed") -> Iterator[Consumer]:
        """A consumer that joins no group: it is assigned its partitions, and commits only when it is told to."""
        defaults = {"fetch.wait.max.ms": 50, "fetch.queue.backoff.ms": 10}
        ours = {
            "group.id": group or _NO_GROUP,
            "enable.auto.commit": False,
            "enable.auto.offset.store": False,
            "enable.partition.eof": True,
            "auto.offset.reset": "error",
            "isolation.level": isolation,
        }
        with closing(self._new_client(Consumer, defaults, ours)) as consumer:
            yield consumer

    def producer(self, transactional_id: str) -> Producer:
        """A key goes to the partition that Java's clients would choose."""
        defaults = {"partitioner": "murmur2_random", "compression.type": "lz4", "transaction.timeout.ms": 600_000}
        producer: Producer = self._new_client(Producer, defaults, {"transactional.id": transactional_id})
        return producer

    def partitions(self, consumer: Consumer, topic: str) -> list[int] | None:
        """None if there is no such topic."""
        with self.trying(f"look up the topic {topic}", consumer):
            found = consumer.list_topics(topic, self.timeout).topics[topic]
            if found.error and found.error.name() not in ("UNKNOWN_TOPIC_OR_PART", "_UNKNOWN_TOPIC"):
                raise KafkaException(found.error)
        return None if found.error else sorted(found.partitions)

    def settings(self, consumer: Consumer, topic: str) -> dict[str, str]:
        """The topic's own, and none if the cluster will not tell them."""
        from confluent_kafka.admin import AdminClient, ConfigResource  # type: ignore[attr-defined]

        with suppress(KafkaException):
            cluster = consumer.list_topics(topic, self.timeout)
            if cluster.controller_id in cluster.brokers:
                admin = self._new_client(AdminClient, {}, {})
                [asked] = admin.describe_configs(
                    [ConfigResource("topic", topic)], request_timeout=self.timeout
                ).values()
                return {name: entry.value for name, entry in asked.result().items()}
        return {}

    def bounds(self, consumer: Consumer, topic: str, partition: int) -> range:
        """The offsets that can be read. Under `read_committed` they end at the first transaction that is open."""
        with self.trying(f"get the offsets of {topic}", consumer):
            found = consumer.get_watermark_offsets(TopicPartition(topic, partition), self.timeout)
        if found is None:
            raise self.failure(f"get the offsets of {topic}", "_TIMED_OUT")
        return range(*found)

    @contextmanager
    def trying(self, action: str, client: Consumer | Producer) -> Iterator[None]:
        """`action` completes "cannot ..."."""
        try:
            yield
        except KafkaException as error:
            code = error.args[0].name()
            try:
                client.poll(0)  # A failed login shows as a timeout, and its cause comes by the callback.
            except KafkaException as fatal:
                code = fatal.args[0].name()
            raise (overtaken() if code in _FENCED else self.failure(action, code)) from None

    def failure(self, action: str, code: str) -> RunError:
        codes = ", ".join(dict.fromkeys(each.lstrip("_") for each in (code, *self._error_codes)))
        cure = next((cure for word, cure in _LASTING.items() if word in codes), None)
        otherwise = "Check `brokers` and `client`, and run again."
        return RunError(f"cannot {action}: Kafka's client reports {codes}. {cure or otherwise}", retryable=not cure)

    def _new_client(self, kind: type, defaults: dict[str, Any], ours: dict[str, Any]) -> Any:
        given = with_paths(self._options.client, self._folder)
        always = {
            "bootstrap.servers": ",".join(self._options.brokers),
            "allow.auto.create.topics": False,
            "enable.metrics.push": False,
            "logger": _SILENT_LOG,
            "error_cb": lambda error: self._error_codes.setdefault(error.name()),
        }
        try:
            return kind({"client.id": "faucet-dagster"} | defaults | given | always | ours)
        except (KafkaException, TypeError, ValueError) as error:
            named = ", ".join(name for name in given if name in str(error)) or "the settings"
            raise ConfigError(
                f"Kafka's client refuses {named} under `client`. See librdkafka's list of them."
            ) from None


def with_paths(settings: dict[str, str], folder: Path) -> dict[str, str]:
    """Files are found from the pipeline's folder. `probe` is librdkafka's word for the system's certificates."""
    return {
        name: str(folder / value) if name.endswith(".location") and value != "probe" else value
        for name, value in settings.items()
    }
