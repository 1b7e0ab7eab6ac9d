"""Time and memory of the Iceberg connector alone, on a local catalog. Each step has a process of its own.

python benchmarks/iceberg.py [ROWS]
"""

import argparse
import resource
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pyarrow as pa

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from faucet_dagster.connectors.increments import Since
from faucet_dagster.connectors.protocol import Fence, Load, Note, WriteMode
from tests.connectors.systems.iceberg.target import IcebergTarget

PAGE = 50_000


def page(ids):
    noise = np.random.default_rng(int(ids[0])).integers(0, 2**62, (2, len(ids)))
    texts = pa.array(noise[0]).cast(pa.string())
    return pa.record_batch({"id": ids, "random": noise[1], "text": texts, "amount": ids / 100, "kind": ids % 5})


def commit(sink, load_id, mode, ids, follows=None):
    with sink.stage(Load(load_id, page(np.arange(1)).schema, mode, ("id",) if mode == "merge" else ())) as staging:
        for start in range(0, len(ids), PAGE):
            part = ids[start : start + PAGE]
            staging.write(page(np.arange(part.start, part.stop, part.step)))
        staging.prepare()
    sink.publish(load_id, Fence(Note(load_id if follows is None else "p", load_id, "{}"), follows or None))
    sink.release(load_id)


def write(target, load_id, mode, ids):
    commit(target.sink(), load_id, WriteMode(mode), ids)


def read(target, cursor):
    with target.source().open_since(cursor and Since(cursor, None)) as reader:
        sum(map(len, reader.batches("")))


def checkpoints(target, mode):
    sink, seconds = target.sink(), []
    for number in range(500):
        start = time.perf_counter()
        ids = range(number * 1000, number * 1000 + 1000)
        commit(sink, f"c{number}", WriteMode(mode), ids, f"c{number - 1}" if number else "")
        seconds.append(time.perf_counter() - start)
    print(
        "  mean ms in each hundred:", [round(statistics.mean(seconds[n : n + 100]) * 1000) for n in range(0, 500, 100)]
    )


def timed(step, *arguments):
    start = time.perf_counter()
    step(*arguments)
    return f"{time.perf_counter() - start:.1f} s, {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MB"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rows", type=int, nargs="?", default=10_000_000, help="(default: %(default)s)")
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as folder:
        lake = IcebergTarget(Path(folder))
        steps = {
            "append": (write, lake, "a", "append", range(rows)),
            "read": (read, lake, None),
            "read by a cursor that rises with the files": (read, lake, "id"),
            "read by a random cursor": (read, lake, "random"),
            "merge the last 100,000": (write, lake, "b", "merge", range(rows - 100_000, rows)),
            "merge 100,000 spread over every file": (write, lake, "c", "merge", range(0, rows, rows // 100_000)),
            "merge all": (write, lake, "d", "merge", range(rows)),
            "500 appends": (checkpoints, lake.beside("appended"), "append"),
            "500 merges": (checkpoints, lake.beside("merged"), "merge"),
        }
        for name, step in steps.items():
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                print(f"{name}: {process.submit(timed, *step).result()}", flush=True)
