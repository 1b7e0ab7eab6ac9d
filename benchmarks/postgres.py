"""A governed copy from PostgreSQL to PostgreSQL, beside dlt's fastest copy with no guardrails.

    python benchmarks/postgres.py [--rows N] [--repeat N] [--memory-rows N ...] [--again]

Each run is a whole process that loads a new, empty schema of a private server, and its output is checked. With
--again, it replaces the rows of an earlier run instead. dlt is installed in .tools/dlt. Each of its forms is tried
once, and the fastest is kept.
"""

import argparse
import compileall
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psycopg
from payments import GUARDRAILS, KEY
from timing import COMMAND, Timing, medians, timed

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT))
from scripts.services import Postgres  # noqa: E402

DLT = ROOT / ".tools" / "dlt"
DLT_PACKAGES = [
    "dlt[postgres,sql_database,parquet]==1.31.0",
    "connectorx==0.4.6",
    "adbc-driver-postgresql==1.13.0",
    "numpy",
    "psycopg[binary]",
]
DLT_FORMS = [
    (backend, files) for backend in ("connectorx", "connectorx-stream", "pyarrow") for files in ("csv", "parquet")
]

PIPELINE = (
    """
pipeline:
  source: { type: postgres, config: { url: "${env:DB}", table: payments } }
  sink: { type: postgres, config: { url: "${env:DB}", table: out.payments, write_mode: replace } }
  dlq: { type: postgres, config: { url: "${env:DB}", table: out.rejected } }
  masking:
    key: ${env:MASK_KEY}
"""
    + GUARDRAILS
)
# Parquet files are loaded by ADBC, and CSV files by COPY.
DLT_SCRIPT = """
import os, sys
import dlt
from dlt.sources.sql_database import sql_table
backend, files = sys.argv[1:]
url = os.environ["DB"]
options = {"conn": url} if backend != "pyarrow" else {}
if backend.endswith("-stream"):
    options["return_type"] = "arrow_stream"
rows = sql_table(url, "payments", backend=backend.removesuffix("-stream"), chunk_size=100_000, backend_kwargs=options)
pipeline = dlt.pipeline("copy", pipelines_dir="state", destination=dlt.destinations.postgres(url), dataset_name="out")
pipeline.run(rows, write_disposition="replace", loader_file_format=files)
"""
# One row in a hundred has no payer.
GENERATE = """
    DROP TABLE IF EXISTS payments;
    CREATE TABLE payments AS SELECT n AS id, CASE WHEN n % 100 > 0 THEN 'payer.' || n || '@example.org' END AS payer,
        'NO' || 1000000000000 + n * 7919 % 999999937 AS account, (n * 104729 % 500000 * 0.01)::numeric(9, 2) AS total,
        to_timestamp(1700000000 + n) AS paid_at, CASE n % 3 WHEN 0 THEN 'transfer' ELSE 'card' END AS method,
        'invoice ' || n * 31 % 50000 || ', paid in full' AS memo
    FROM generate_series(0, {rows}::bigint - 1) n
"""
DIGEST = """
    SELECT count(*), sum(hashtextextended(concat_ws('|', id, {}, {}, total::numeric(9, 2),
        extract(epoch FROM paid_at), method, memo), 0)) FROM {}
"""


@dataclass
class Bench:
    url: str
    folder: Path
    again: bool

    def fill(self, rows: int) -> None:
        self._sql("CREATE EXTENSION IF NOT EXISTS pgcrypto")
        self._sql(GENERATE.format(rows=rows))
        self._sql("VACUUM (FREEZE, ANALYZE) payments")
        hashed = f"encode(hmac(payer, '{KEY}', 'sha256'), 'hex')"
        self._masked = self._sql(DIGEST.format(hashed, "'***'", "payments WHERE payer NOTNULL"))
        self._plain = self._sql(DIGEST.format("payer", "account", "payments"))
        self._bad = len(range(0, rows, 100))

    def governed(self) -> Timing:
        (self.folder / "payments.yaml").write_text(PIPELINE)
        run = self._timed([COMMAND, "run", "payments.yaml", "--json"], self._masked)
        quarantined = json.loads(run.printed)["rows"]["quarantined"]
        if (quarantined, *self._sql("SELECT count(*) FROM out.rejected")) != (self._bad, self._bad * (1 + self.again)):
            sys.exit("the governed run did not quarantine the rows that it should")
        return run

    def dlt(self, form: tuple[str, str]) -> Timing:
        return self._timed([DLT / "bin" / "python", "-c", DLT_SCRIPT, *form], self._plain)

    def _timed(self, command: list[str | Path], expected: tuple[object, ...]) -> Timing:
        variables = {"DB": self.url, "MASK_KEY": KEY, "RUNTIME__DLTHUB_TELEMETRY": "false", "DLT_DATA_DIR": "state"}
        variables["RUNTIME__LOG_LEVEL"] = "ERROR"
        for state in (".faucet", "state"):
            shutil.rmtree(self.folder / state, ignore_errors=True)
        self._sql("DROP SCHEMA IF EXISTS out CASCADE")
        for _ in range(1 + self.again):
            self._sql("CHECKPOINT")
            run = timed(command, self.folder, variables)
        if self._sql(DIGEST.format("payer", "account", "out.payments")) != expected:
            sys.exit(f"{command[0]} did not write the rows that it should")
        return run

    def _sql(self, statement: str) -> tuple[object, ...]:
        with psycopg.connect(self.url, autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall()[0] if cursor.description else ()


def install_dlt() -> None:
    uv = ROOT / ".tools" / "bin" / "uv"
    subprocess.run([uv, "venv", "--quiet", "--allow-existing", "--python", sys.executable, DLT], check=True)
    subprocess.run([uv, "pip", "install", "--quiet", "--compile-bytecode", "--python", DLT, *DLT_PACKAGES], check=True)


def show(name: str, rows: int, runs: list[Timing]) -> float:
    usual = medians(runs)
    print(
        f"| {name} | {rows:,} | {len(runs)} | {usual.wall:.1f} | {usual.cpu:.1f} | {usual.peak_mib:.0f} |", flush=True
    )
    return usual.wall


def compare(bench: Bench, rows: int, repeat: int) -> float:
    """How many times as fast as dlt. The two take turns, so that the machine's noise falls on both."""
    bench.fill(rows)
    trials = {form: show("dlt, {} to {}".format(*form), rows, [bench.dlt(form)]) for form in DLT_FORMS}
    fastest = min(trials, key=trials.__getitem__)
    sides: list[Callable[[], Timing]] = [partial(bench.dlt, fastest), bench.governed]
    theirs, ours = map(list, zip(*([side() for side in sides] for _ in range(repeat)), strict=True))
    return show("dlt's fastest: {} to {}".format(*fastest), rows, theirs) / show("governed", rows, ours)


def main() -> None:
    parser = argparse.ArgumentParser(description="A governed copy within PostgreSQL, beside dlt's plain one.")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeat", type=int, default=5)
    parser.add_argument("--memory-rows", type=int, nargs="*", default=[10_000_000])
    parser.add_argument("--again", action="store_true", help="time a run that replaces the rows of an earlier one")
    arguments = parser.parse_args()
    install_dlt()
    # As an installed package is, and dlt is. A checkout under PYTHONDONTWRITEBYTECODE is compiled at every start.
    compileall.compile_dir(ROOT / "faucet_dagster", quiet=1)
    print("| Run | Rows | Runs | Median wall s | Client CPU s | Client peak MiB |\n|---|--:|--:|--:|--:|--:|")
    with Postgres.private() as server, tempfile.TemporaryDirectory() as folder:
        bench = Bench(server.url, Path(folder), arguments.again)
        ratio = compare(bench, arguments.rows, arguments.repeat)
        for rows in arguments.memory_rows:
            bench.fill(rows)
            show("governed", rows, [bench.governed()])
    print(f"\nAt {arguments.rows:,} rows, the governed run is {ratio:.2f} times as fast as dlt's fastest.")


if __name__ == "__main__":
    main()
