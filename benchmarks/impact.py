"""Times `impact` as a whole command, on 10,000 datasets with 200,000 columns.

python benchmarks/impact.py [DATASETS]
"""

import argparse
import json
import random
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

from timing import COMMAND

COLUMNS, LAYERS, REPEATS = 20, 20, 5


def estate(datasets):
    """Each view joins two of the layer above, so that one table has most of the estate downstream."""
    chance, width = random.Random(1), datasets // LAYERS
    for n in range(width):
        yield f"create table l0.t{n} ({', '.join(f'c{c} int' for c in range(COLUMNS))});"
    for layer in range(1, LAYERS):
        for n in range(width):
            left, right = (0 if layer == 1 else chance.randrange(width)), chance.randrange(width)
            sums = (f"a.c{c} + b.c{c} as c{c}" if c % 4 == 1 else f"{chance.choice('ab')}.c{c}" for c in range(COLUMNS))
            yield (
                f"create view l{layer}.t{n} as select {', '.join(sums)} "
                f"from l{layer - 1}.t{left} a join l{layer - 1}.t{right} b on a.c0 = b.c0;"
            )


def timed(folder, *arguments):
    start = time.perf_counter()
    done = subprocess.run([COMMAND, *arguments], cwd=folder, capture_output=True, text=True, check=True)
    return time.perf_counter() - start, done.stdout


def main(datasets):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "estate.sql").write_text("\n".join(estate(datasets)))
        seconds, printed = timed(folder, "lineage", "import", "estate.sql", "--dialect", "duckdb")
        print(f"import: {seconds:.1f} s. {printed.strip()}")
        timed(folder, "ledger", "flush")
        print(f"the first decision after a flush: {timed(folder, 'impact', 'l0.t0.c2')[0]:.2f} s")
        for field, flags in (
            ("l0.t0.c2", ()),
            ("l0.t0.c1", ()),
            ("l0.t0.c0", ()),
            ("l0.t0.c1", ("--certificate", "c")),
        ):
            runs = [timed(folder, "impact", field, "--json", *flags) for _ in range(REPEATS)]
            decisions = Counter(each["decision"] for each in json.loads(runs[0][1])["decisions"])
            print(f"{field} {' '.join(flags[:1])}: {statistics.median(s for s, _ in runs):.2f} s, {dict(decisions)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("datasets", type=int, nargs="?", default=10_000, help="(default: %(default)s)")
    main(parser.parse_args().datasets)
