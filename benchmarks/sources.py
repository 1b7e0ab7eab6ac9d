"""Rows a second from a REST API, from Python and from dlt, and into dlt.

    python benchmarks/sources.py [--rows N] [--repeat N] [--only CASE ...]

Each run is a whole process in a new folder, with one column hashed and one checked, and its count is checked. The API
is a server in this process, which has every page ready.
"""

import argparse
import json
import runpy
import sys
import tempfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pyarrow as pa
import pyarrow.parquet as pq
from timing import COMMAND, Timing, medians, timed

PAGE_ROWS = 1000
VARIABLES = {"MASK_KEY": "a-key-for-the-benchmark", "RUNTIME__DLTHUB_TELEMETRY": "false"}
MODULE = """
def dicts(rows):
    for n in range(rows):
        yield {"id": n, "email": f"user{n}@example.com", "plan": "pro", "score": n / 8, "on": n % 3 > 0, "age": n % 90}

def arrow(path):
    import pyarrow.parquet as pq
    return pq.ParquetFile(path).iter_batches()

def resource(rows):
    import dlt
    return dlt.resource(dicts(rows), name="users")
"""
GUARDRAILS = {
    "masking": {"key": "${env:MASK_KEY}", "rules": [{"field": "email", "action": "hash"}]},
    "quality": {"checks": [{"field": "age", "rule": {"gte": 0}, "on_failure": "abort"}]},
}


def serve(pages: list[bytes]) -> str:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            number = int(self.path.rpartition("/")[2])
            self.send_response(200)
            self.send_header("Content-Length", str(len(pages[number])))
            if number + 1 < len(pages):
                self.send_header("Link", f'<{number + 1}>; rel="next"')
            self.end_headers()
            self.wfile.write(pages[number])

        def log_message(self, *arguments: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/users/0"


def cases(folder: Path, rows: int) -> dict[str, tuple[dict, dict]]:
    (folder / "made.py").write_text(MODULE)
    records = list(runpy.run_path(str(folder / "made.py"))["dicts"](rows))
    pq.write_table(pa.Table.from_pylist(records), path := str(folder / "in.parquet"))
    url = serve([json.dumps(records[start : start + PAGE_ROWS]).encode() for start in range(0, rows, PAGE_ROWS)])
    parquet = end("parquet", path="out.parquet")
    duckdb = end("dlt", destination="duckdb", credentials="out.duckdb", dataset="raw", table="t", write_mode="append")
    return {
        "rest": (end("rest", url=url), parquet),
        "dicts": (end("python", call="made:dicts", arguments={"rows": rows}), parquet),
        "arrow": (end("python", call="made:arrow", arguments={"path": path}), parquet),
        "dlt-resource": (end("python", call="made:resource", arguments={"rows": rows}), parquet),
        "dlt-sink": (end("parquet", path=path), duckdb),
    }


def end(system: str, **config: object) -> dict:
    return {"type": system, "config": config}


def run(source: dict, sink: dict, rows: int) -> Timing:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "made.py").write_text(MODULE)
        (folder / "p.yaml").write_text(json.dumps({"pipeline": {"source": source, "sink": sink, **GUARDRAILS}}))
        timing = timed([COMMAND, "run", "p.yaml", "--json"], folder, VARIABLES)
    if json.loads(timing.printed)["rows"]["written"] != rows:
        sys.exit("not every row was written")
    return timing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=500_000)
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--only", nargs="+")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        print(f"{'case':14}{'seconds':>9}{'CPU':>9}{'rows a second':>15}")
        for name, ends in cases(Path(folder), arguments.rows).items():
            if name in (arguments.only or [name]):
                usual = medians([run(*ends, arguments.rows) for _ in range(arguments.repeat)])
                print(f"{name:14}{usual.wall:9.2f}{usual.cpu:9.2f}{arguments.rows / usual.wall:15,.0f}", flush=True)


if __name__ == "__main__":
    main()
