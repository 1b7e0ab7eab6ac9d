"""The reference job beside the loads that could be much slower than it, by time per byte of input.

    python benchmarks/cliffs.py [--scale X] [--repeat N] [--keep FOLDER] [CASE ...]

Each is a whole process with all six guardrails on, and its output is checked before its time counts.
"""

import argparse
import hmac
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from cliffs_cases import CASES, Case
from payments import KEY
from timing import COMMAND, Timing, ask_duckdb, medians, timed

WARMING_ROWS = 1_000


@dataclass(frozen=True)
class Figures:
    megabytes: float
    wall: float
    cpu: float
    peak_mib: float


def ask(case: Case, rows: int, folder: Path, sql: str) -> list[int]:
    return ask_duckdb(folder, f"{case.views(rows)}; {sql}")


def run(folder: Path) -> Timing:
    return timed([COMMAND, "run", "payments.yaml", "--json"], folder)


def checked_run(case: Case, rows: int, folder: Path) -> Timing:
    for made in ("out", ".faucet"):
        shutil.rmtree(folder / made, ignore_errors=True)
    if case.earlier:
        (folder / "in").rename(folder / "later")
        write_input(case, rows, folder, case.earlier)
        run(folder)
        shutil.rmtree(folder / "in")
        (folder / "later").rename(folder / "in")
    timing = run(folder)
    token = hmac.digest(KEY.encode(), b"payer.1@example.org", "sha256").hex()
    sums = "count(*), sum(id), sum(total::decimal(9, 2))"
    are_good, are_masked, holds, bad, envelopes = ask(
        case,
        rows,
        folder,
        f"""{case.landed}; select
            (select ({sums}) from landed) = (select ({sums}) from input where not ({case.bad}) and not ({case.gone})),
            (select bool_and(account = '***' and length(payer) = 64) and bool_or(payer = '{token}') from landed),
            (select {case.holds} from landed),
            (select count(*) from input where {case.bad}),
            (select count(*) from read_json_objects('out/rejected.jsonl'))""",
    )
    if not (are_good and are_masked and holds and bad == envelopes):
        sys.exit(f"{case.title}: the run did not give the rows that it should")
    return timing


def write_input(case: Case, rows: int, folder: Path, query: str = "from input") -> None:
    (folder / "in").mkdir()
    ask(case, rows, folder, f"copy ({query}) to 'in/{case.file}'")
    if case.rows_a_file:
        split(folder / "in" / case.file, case.rows_a_file)


def split(whole: Path, rows: int) -> None:
    with whole.open("rb") as lines:
        header, number = next(lines), 0
        while part := [line for _, line in zip(range(rows), lines, strict=False)]:
            whole.with_stem(f"{number:06}").write_bytes(b"".join([header, *part]))
            number += 1
    whole.unlink()


def measure(case: Case, rows: int, repeat: int, keep: Path | None = None) -> Figures:
    with tempfile.TemporaryDirectory() as name:
        folder = keep or Path(name)
        folder.mkdir(parents=True, exist_ok=not keep)
        (folder / "payments.yaml").write_text(case.pipeline())
        write_input(case, rows, folder)
        size = sum(file.stat().st_size for file in (folder / "in").iterdir())
        runs = [checked_run(case, rows, folder) for _ in range(repeat)]
    usual = medians(runs)
    return Figures(size / 1e6, usual.wall, usual.cpu, usual.peak_mib)


def line(title: str, rows: int, own: Figures, reference: Figures) -> str:
    size = own.megabytes / reference.megabytes
    return (
        f"| {title} | {rows:,} | {own.megabytes:,.0f} | {own.wall:.1f} | {own.cpu:.1f} | {own.peak_mib:.0f} "
        f"| {own.wall / reference.wall / size:.1f} | {own.cpu / reference.cpu / size:.1f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Loads that could be slow, beside the reference job.")
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(CASES)} (default: all)")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the rows of every case")
    parser.add_argument("--repeat", type=int, default=1, help="runs of each case, whose median counts")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leaves each case in a new folder here, to profile")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.cases if name not in CASES]:
        parser.error(f"there is no case {unknown[0]}")
    measure(CASES["reference"], WARMING_ROWS, 1)
    print(
        "| Case | Rows | Input MB | Wall s | CPU s | Peak MiB | Wall per byte | CPU per byte |\n|---" + "|--:" * 7 + "|"
    )
    figures = {}
    for name in dict.fromkeys(["reference", *(arguments.cases or CASES)]):
        case = CASES[name]
        rows = max(round(case.rows * arguments.scale), 200)
        figures[name] = measure(case, rows, arguments.repeat, arguments.keep and arguments.keep / name)
        print(line(case.title, rows, figures[name], figures["reference"]), flush=True)


if __name__ == "__main__":
    main()
