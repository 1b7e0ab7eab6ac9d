"""Rows a second into a topic of librdkafka's mock cluster, and out of it.

    python benchmarks/kafka.py [ROWS]

Each run is a whole process, with one column hashed and one checked, and its count is checked. The mock keeps about
5 MB a partition, which bounds the rows.
"""

import argparse
import tempfile

import pyarrow as pa
import pyarrow.parquet as pq
from confluent_kafka import Producer
from sources import end, run


def main(rows: int) -> None:
    mock = Producer({"test.mock.num.brokers": 1, "log_level": 0})
    [broker] = mock.list_topics("t", 10).brokers.values()
    mock.list_topics("t.faucet", 10)
    topic = {"brokers": f"{broker.host}:{broker.port}", "topic": "t"}
    with tempfile.TemporaryDirectory() as folder:
        records = [{"id": n, "email": f"user{n}@example.com", "age": n % 90} for n in range(rows)]
        pq.write_table(pa.Table.from_pylist(records), path := f"{folder}/in.parquet")
        cases = {
            "sink": (end("parquet", path=path), end("kafka", key_column="id", **topic)),
            "source": (end("kafka", **topic), end("parquet", path="out.parquet")),
        }
        for name, ends in cases.items():
            print(f"{name:8}{rows / run(*ends, rows).wall:12,.0f} rows a second", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rows", type=int, nargs="?", default=150_000, help="(default: %(default)s)")
    main(parser.parse_args().rows)
