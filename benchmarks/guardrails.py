"""The cost of each guardrail alone: whole processes that load a CSV file into Parquet, against one with none.

python benchmarks/guardrails.py [--rows N] [--repeat N]
"""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import yaml
from payments import GUARDRAILS, KEY, PAYMENTS
from timing import COMMAND, Timing, ask_duckdb, medians, timed

ENDS = {
    "source": {"type": "csv", "config": {"path": "payments.csv"}},
    "sink": {"type": "parquet", "config": {"path": "out/payments.parquet"}},
    "dlq": {"type": "jsonl", "config": {"path": "out/rejected.jsonl"}},
}
BLOCKS = yaml.safe_load(f"  masking:\n    key: {KEY}\n{GUARDRAILS}")
CHOICES = {"none": {}, **{f"`{name}`": {name: block} for name, block in BLOCKS.items()}, "all six": BLOCKS}


def checked_run(folder: Path, blocks: dict[str, Any], rows: int) -> Timing:
    for made in ("out", ".faucet"):
        shutil.rmtree(folder / made, ignore_errors=True)
    (folder / "payments.yaml").write_text(yaml.safe_dump({"pipeline": ENDS | blocks}))
    timing = timed([COMMAND, "run", "payments.yaml", "--json"], folder)
    report = json.loads(timing.printed)
    bad = len(range(0, rows, 100)) if "quality" in blocks else 0
    checks = 2 * ("quality" in blocks) + 5 * ("contract" in blocks)
    wanted = rows - bad, bad, checks, 2 * ("masking" in blocks), "sla" in blocks
    counts = report["rows"]["written"], report["rows"]["quarantined"]
    if (*counts, *(len(report[part]) for part in ("checks", "masked", "sla"))) != wanted:
        sys.exit(f"the run with {', '.join(blocks) or 'no guardrail'} did not do what it should")
    return timing


def main() -> None:
    parser = argparse.ArgumentParser(description="The cost of each guardrail alone, against a pipeline with none.")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeat", type=int, default=3, help="rounds through all pipelines, whose medians count")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        ask_duckdb(folder, f"copy ({PAYMENTS.format(rows=arguments.rows)}) to 'payments.csv'")
        checked_run(folder, BLOCKS, arguments.rows)  # So that no first run pays for cold caches.
        rounds = [
            [checked_run(folder, blocks, arguments.rows) for blocks in CHOICES.values()]
            for _ in range(arguments.repeat)
        ]
    figures = list(map(medians, zip(*rounds, strict=True)))
    bare = figures[0]
    print("| Guardrail | Wall s | Added | CPU s | Added | Peak MiB |\n|---" + "|--:" * 5 + "|")
    for title, own in zip(CHOICES, figures, strict=True):
        wall, cpu = f"{own.wall:.2f} | {own.wall - bare.wall:+.2f}", f"{own.cpu:.2f} | {own.cpu - bare.cpu:+.2f}"
        print(f"| {title} | {wall} | {cpu} | {own.peak_mib:.0f} |")


if __name__ == "__main__":
    main()
