"""Rows a second of whole runs from and to S3 and SFTP, beside the same runs on the local disk.

    make services
    python benchmarks/object_stores.py [--rows N]

Both servers are on loopback and share this machine's cores, so it shows our own cost, and no network's.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from timing import COMMAND, timed

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.connectors.storage.places import PLACES, Place

STORES = ("local", "s3", "sftp")
COLUMNS = 10
DISTINCT_ROWS = 997
SMALL_FILES = 200
PARTITIONS = 100


def pipelines(place: Place) -> dict[str, dict[str, Any]]:
    """In an order in which each finds its input."""
    local, csv = {"type": "parquet", "config": {"path": "out.parquet"}}, place.end("csv", "in.csv")
    part = [{"derive": {"part": f"id % {PARTITIONS}"}}]
    return {
        "Read CSV": {"source": csv, "sink": local},
        f"Read {SMALL_FILES} CSV files": {"source": place.end("csv", "many"), "sink": local},
        "Write Parquet": {"source": local, "sink": place.end("parquet", "t.parquet")},
        "Read Parquet": {"source": place.end("parquet", "t.parquet"), "sink": local},
        f"Write {PARTITIONS} partitions": {
            "source": local,
            "transforms": part,
            "sink": place.end("parquet", "parts", partition_by="part"),
        },
    }


def cell(row: int, column: int) -> str:
    """The columns are integers, decimals, dates, words and booleans in turn."""
    number = (row * 7_919 + column * 104_729) % 1_000_003
    spellings = (
        str(number),
        f"{number // 100}.{number % 100:02}",
        f"{2000 + number % 25}-{1 + number % 12:02}-{1 + number % 28:02}",
        f"item {number}",
        "true" if number % 2 else "false",
    )
    return spellings[column % len(spellings)]


def lines(rows: int) -> Iterator[str]:
    """Of a CSV file. Each row has an id of its own. The other cells repeat, so that writing it takes little time."""
    others = range(1, COLUMNS)
    yield ",".join(["id", *(f"c{column}" for column in others)]) + "\n"
    ends = [",".join(cell(row, column) for column in others) for row in range(DISTINCT_ROWS)]
    for row in range(rows):
        yield f"{row},{ends[row % DISTINCT_ROWS]}\n"


def fill(place: Place, rows: int) -> None:
    """A line at a time, as a child's peak memory starts from its parent's."""
    whole, some = lines(rows), lines(rows)
    with place.files.open_output_stream(f"{place.root}/in.csv", buffer_size=1 << 20) as file:
        for line in whole:
            file.write(line.encode())
    header = next(some)
    for number in range(SMALL_FILES):
        place.put(f"many/{number}.csv", header + "".join(next(some) for _ in range(rows // SMALL_FILES)))


def measure(store: str, rows: int) -> dict[str, str]:
    results = {}
    with tempfile.TemporaryDirectory() as name, tempfile.TemporaryDirectory() as served:
        folder = Path(name)
        with PLACES[store](Path(served)) as place:
            fill(place, rows)
            for number, (job, pipeline) in enumerate(pipelines(place).items()):
                (folder / f"p{number}.yaml").write_text(json.dumps({"pipeline": pipeline}))
                run = timed([COMMAND, "run", f"p{number}.yaml", "--json"], folder)
                if json.loads(run.printed)["rows"]["written"] != rows:
                    sys.exit(f"{job} on {store} did not write its {rows:,} rows")
                results[job] = f"{round(rows / run.wall, -3):,.0f} ({run.peak_mib:.0f})"
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description="Rows a second from and to S3 and SFTP.")
    parser.add_argument("--rows", type=int, default=1_000_000, help="(default: %(default)s)")
    rows = parser.parse_args().rows // SMALL_FILES * SMALL_FILES
    results = [measure(store, rows) for store in STORES]
    print("| Rows a second (peak MiB) | Local | S3 | SFTP |\n|---|--:|--:|--:|")
    for job in results[0]:
        print(f"| {job} | {' | '.join(each[job] for each in results)} |")


if __name__ == "__main__":
    main()
