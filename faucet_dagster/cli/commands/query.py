"""`faucet-dagster query`."""

import sys
from typing import Annotated

import typer

from faucet_dagster.cli.options import JsonFlag, examples
from faucet_dagster.cli.output.streams import complain, print_json
from faucet_dagster.core.times import typed_time

app = typer.Typer()


@app.command(epilog=examples('query "select pipeline, status, rows_written from runs"'))
def query(
    sql: Annotated[str, typer.Argument(help="One SELECT, or - to read it from standard input. Try: show tables")],
    as_of: Annotated[str | None, typer.Option(metavar="TIME", help="As the ledger was at this ISO time.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Ask the ledger, in DuckDB's SQL."""
    from faucet_dagster.cli.output.query_rows import as_records, as_text
    from faucet_dagster.lineage.importing.text import decoded
    from faucet_dagster.project.estate import Estate
    from faucet_dagster.project.querying import query_ledger

    text = decoded(sys.stdin.buffer.read(), "standard input") if sql == "-" else sql
    answer = query_ledger(Estate.around(), text, as_of=typed_time(as_of, "--as-of"))
    if as_json:
        print_json({"rows": as_records(answer.rows)})
    else:
        print(as_text(answer.rows))
    for warning in answer.warnings:
        complain("warning", warning)
