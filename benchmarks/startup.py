"""How long it takes to start: a small run, --help, validate, and Dagster's load of many pipelines.

python benchmarks/startup.py [--pipelines N] [--repeat N]

Each figure is the median of whole processes, with Python's bytecode cached. A load ends with the repository's
definitions resolved. Each plain asset has as many checks as a pipeline, either as `@asset_check`s or as `check_specs`,
and nothing else. A pipeline also brings a quarantine asset, an input, a replay job, two sensors and its monitors.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from timing import COMMAND, Timing, medians, timed

ROWS = 1000
PIPELINE = """
pipeline:
  source: { type: csv, config: { path: NAME.csv } }
  sink: { type: parquet, config: { path: out/NAME.parquet } }
  dlq: { type: jsonl, config: { path: out/NAME.jsonl } }
  masking:
    key: a-key
    rules: [{ field: email, action: hash }, { field: ssn, action: redact }]
  quality:
    checks:
      - { field: email, rule: not_null, on_failure: quarantine }
      - { field: amount, rule: { gte: 0 }, on_failure: abort }
  contract:
    version: 1
    on_breach: quarantine
    fields:
      - { name: id, type: integer, required: true }
      - { name: status, type: string, enum: [active, churned] }
      - { name: amount, type: "decimal(10,2)" }
      - { name: created_at, type: timestamptz }
  drift: { on_drift: quarantine }
  sla: { max_staleness_secs: 86400, min_rows_per_run: 1 }
"""
CHECKS = 9  # With those of the two monitors.
GOVERNED = """
from faucet_dagster import build_definitions

definitions = build_definitions(".")
"""
WITH_ASSET_CHECKS = """
import dagster as dg

def plain(name):
    return dg.asset(name=name)(lambda: None)

def check(asset, name):
    return dg.asset_check(asset=asset, name=name)(lambda: dg.AssetCheckResult(passed=True))

assets = [plain(f"orders_{{n}}") for n in range({assets})]
checks = [check(asset, f"check_{{n}}") for asset in assets for n in range({checks})]
definitions = dg.Definitions(assets=assets, asset_checks=checks)
"""
WITH_CHECK_SPECS = """
import dagster as dg

def plain(name):
    specs = [dg.AssetCheckSpec(f"check_{{n}}", asset=name) for n in range({checks})]
    return dg.asset(name=name, check_specs=specs)(lambda: None)

definitions = dg.Definitions(assets=[plain(f"orders_{{n}}") for n in range({assets})])
"""
RESOLVE = """
import os

repository = definitions.get_repository_def()
repository.load_all_definitions()
print(len(repository.asset_graph.asset_check_keys), flush=True)
os._exit(0)  # A code server lives on, so its teardown is no part of a load.
"""
LOADS = {
    "plain assets, with `@asset_check`s": WITH_ASSET_CHECKS,
    "plain assets, with `check_specs`": WITH_CHECK_SPECS,
    "pipelines": GOVERNED,
}


def write_orders(folder: Path) -> None:
    emails = (f"user{n}@example.com" if n % 200 else "" for n in range(ROWS))
    lines = (f"{n},{email},100-01-{n:04},active,{n}.50,2024-01-01T00:00:00Z\n" for n, email in enumerate(emails))
    (folder / "orders.csv").write_text("id,email,ssn,status,amount,created_at\n" + "".join(lines))
    (folder / "orders.yaml").write_text(PIPELINE.replace("NAME", "orders"))


def write_project(folder: Path, pipelines: int) -> None:
    folder.mkdir()
    (folder / "faucet.yaml").write_text("defaults:\n  lineage: { namespace: shop }\n")
    for n in range(pipelines):
        (folder / f"orders_{n}.yaml").write_text(PIPELINE.replace("NAME", f"orders_{n}"))


def one_round(folder: Path, pipelines: int) -> dict[str, Timing]:
    cached = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder.parent / "bytecode")}
    folder.mkdir()
    write_orders(folder)
    write_project(folder / "project", pipelines)
    found = {
        "`--help`": timed([COMMAND, "--help"], folder, cached),
        "`validate`": timed([COMMAND, "validate", "orders.yaml"], folder, cached),
        f"A first run of {ROWS:,} rows": timed([COMMAND, "run", "orders.yaml"], folder, cached),
    }
    for what, code in LOADS.items():
        script = code.format(assets=pipelines, checks=CHECKS) + RESOLVE
        found[f"Dagster loads {pipelines:,} {what}"] = load = timed(
            [sys.executable, "-c", script], folder / "project", cached
        )
        assert int(load.printed) == pipelines * CHECKS, what
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--pipelines", type=int, default=500)
    parser.add_argument("--repeat", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        one_round(Path(scratch, "warming"), 1)
        rounds = [one_round(Path(scratch, str(n)), args.pipelines) for n in range(args.repeat)]
    print("| | seconds | CPU seconds | peak MiB |\n|---|--:|--:|--:|")
    walls = []
    for name in rounds[0]:
        usual = medians([timings[name] for timings in rounds])
        walls.append(usual.wall)
        print(f"| {name} | {usual.wall:.2f} | {usual.cpu:.2f} | {usual.peak_mib:.0f} |")
    *_, with_checks, with_specs, governed = walls
    print(f"\nPipelines against `@asset_check`s: {governed / with_checks:.2f}×.", end=" ")
    print(f"Against `check_specs`: {governed / with_specs:.2f}×.")


if __name__ == "__main__":
    main()
