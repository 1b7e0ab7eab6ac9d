"""`faucet-dagster read`."""

import io
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from faucet_dagster.cli.options import By, JsonFlag, Region, Role, examples
from faucet_dagster.cli.output.streams import EXIT_STOPPED, complain, printable

if TYPE_CHECKING:
    from faucet_dagster.policy.reading import Reading

app = typer.Typer()


@app.command(epilog=examples("read crm.people --role analyst --region US --limit 10"))
def read(
    dataset: Annotated[str, typer.Argument(help="A pipeline's target, or a dataset with at: in faucet.yaml.")],
    role: Role,
    region: Region,
    columns: Annotated[
        list[str] | None, typer.Option("--column", help="Only this one, which must be allowed. Repeat it for more.")
    ] = None,
    limit: Annotated[int | None, typer.Option(min=0, help="At most this many rows.")] = None,
    by: By = None,
    as_json: JsonFlag = False,
) -> None:
    """Print the columns and rows that the policy allows, as CSV, and record the read. Exit 1 if it is denied."""
    from faucet_dagster.policy.reading import read_dataset
    from faucet_dagster.project.estate import Estate

    estate = Estate.around()
    with read_dataset(estate, dataset, role=role, region=region, columns=columns or (), limit=limit, by=by) as found:
        for warning in found.warnings:
            complain("warning", warning)
        if found.unreadable:
            complain("warning", f"records that could not be parsed, and are left out: {found.unreadable}")
        if not found.decision.allowed:
            complain("denied", found.decision.reason)
        if as_json:
            _print_json(found)
        elif found.decision.allowed:
            for name, reason in found.withheld.items():
                complain("withheld", f"{name}: {reason}")
            _print_csv(found)
    raise typer.Exit(0 if found.decision.allowed else EXIT_STOPPED)


class _Output(io.RawIOBase):
    """Standard output in UTF-8, which closing leaves open. No value may drive a terminal."""

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        text = bytes(data)
        sys.stdout.buffer.write(printable(text.decode()).encode() if sys.stdout.isatty() else text)
        return len(text)


def _print_csv(reading: "Reading") -> None:
    import pyarrow as pa

    from faucet_dagster.connectors.systems.csv.sink import CsvFormat
    from faucet_dagster.core.types import kind
    from faucet_dagster.policy.stored_rows import as_text

    header = pa.schema((name, pa.string()) for name in reading.columns)
    with CsvFormat(",", escape_formulas=True).writer(pa.PythonFile(_Output(), "w"), header, Path(), None) as write:
        for rows in reading.batches:
            columns = [as_text(values) if kind(values.type) == "json" else values for values in rows.columns]
            write(pa.record_batch(columns, names=reading.columns))


def _print_json(reading: "Reading") -> None:
    from faucet_dagster.core.values.spell import json_records

    facts = {**vars(reading.decision), "columns": reading.columns, "withheld": reading.withheld, "rows": []}
    output, separator = _Output(), ""
    output.write(json.dumps(facts).removesuffix("]}").encode())
    for rows in reading.batches:
        output.write((separator + ", ".join(json_records(rows).to_pylist())).encode())
        separator = ", "
    output.write(b"]}\n")
