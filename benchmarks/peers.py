"""The reference job, a CSV file to Parquet through all six guardrails, beside its peers and at other sizes.

    python benchmarks/peers.py [--rows N] [--repeat N] [--growth TIMES]

The contenders take turns, as whole processes, and the output of each is checked before its time counts.
"""

import argparse
import hmac
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from payments import GUARDRAILS, PAYMENTS
from peers_scripts import KEY
from timing import COMMAND, Timing, ask_duckdb, medians, timed

PIPELINE = f"""
pipeline:
  source: {{ type: csv, config: {{ path: payments.csv }} }}
  sink: {{ type: parquet, config: {{ path: out/payments.parquet }} }}
  dlq: {{ type: jsonl, config: {{ path: out/rejected.jsonl }} }}
  masking:
    key: {KEY.decode()}
{GUARDRAILS}"""
OURS, ONE_THREAD = "faucet-dagster", "faucet-dagster, no threads"
SMALL_ROWS = 1_000


def checked_run(name: str, rows: int, folder: Path) -> Timing:
    for made in ("out", "state", ".faucet"):
        shutil.rmtree(folder / made, ignore_errors=True)
    (folder / "out").mkdir()
    if name in (OURS, ONE_THREAD):
        timing = timed([COMMAND, "run", "payments.yaml"], folder, {"OMP_NUM_THREADS": "1"} if name != OURS else {})
    else:
        timing = timed([sys.executable, Path(__file__).with_name("peers_scripts.py").resolve(), name], folder)
    payer = "payer.1@example.org"
    bad = 0 if name == "plain-copy" else len(range(0, rows, 100))
    expected = [rows - bad, hmac.digest(KEY, payer.encode(), "sha256").hex() if bad else payer, bad]
    landed = ask_duckdb(folder, "select count(*), any_value(payer) filter (id = 1) from 'out/**/*.parquet'")
    with (folder / "out/rejected.jsonl").open("rb") as rejected:
        if [*landed, sum(1 for _ in rejected)] != expected:
            sys.exit(f"{name} did not give the rows that it should")
    return timing


def compare(names: Sequence[str], rows: int, repeat: int) -> list[str]:
    """The lines of a table. Each time is also given against that of the first name."""
    with tempfile.TemporaryDirectory() as made:
        folder = Path(made)
        (folder / "payments.yaml").write_text(PIPELINE)
        ask_duckdb(folder, f"copy ({PAYMENTS.format(rows=rows)}) to 'payments.csv'")
        rounds = [[checked_run(name, rows, folder) for name in names] for _ in range(repeat)]
    figures = list(map(medians, zip(*rounds, strict=True)))
    first = figures[0]
    return [
        f"| {rows:,} | {name} | {own.wall:.2f} | {own.wall / first.wall:.2f} | {own.cpu:.1f} | {own.peak_mib:.0f} |"
        for name, own in zip(names, figures, strict=True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description="The reference job beside its peers, and at other sizes.")
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--growth", type=int, default=10, help="times the rows, for the last line")
    arguments = parser.parse_args()
    rows, repeat = arguments.rows, arguments.repeat
    compare([OURS, "bare-arrow", "dlt-arrow", "dlt-rows"], SMALL_ROWS, 1)  # Fills the cache of bytecode.
    print("| Rows | Contender | Wall s | Against ours | CPU s | Peak MiB |\n|--:|---|--:|--:|--:|--:|")
    for names, size, runs in (
        ([OURS, ONE_THREAD, "plain-copy", "bare-arrow", "dlt-arrow"], rows, repeat),
        ([OURS], rows * arguments.growth, 1),
        ([OURS, "dlt-rows"], rows // 10, 1),
        ([OURS, "dlt-arrow"], SMALL_ROWS, 3 * repeat),
    ):
        print(*compare(names, size, runs), sep="\n", flush=True)


if __name__ == "__main__":
    main()
