"""`faucet-dagster scan`."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from faucet_dagster.cli.options import JsonFlag, examples
from faucet_dagster.cli.output.streams import EXIT_STOPPED, complain, print_json, printable

if TYPE_CHECKING:
    from faucet_dagster.policy.scanning import Scan

app = typer.Typer()


@app.command(epilog=examples("scan", "scan crm.people --rows 0"))
def scan(
    datasets: Annotated[list[str] | None, typer.Argument(help="With none, all that can be reached.")] = None,
    rows: Annotated[int, typer.Option(min=0, help="How many rows of each to read. 0 reads all.")] = 10_000,
    as_json: JsonFlag = False,
) -> None:
    """Propose tags for columns that hold personal data. It prints no value. Exit 1 if a store cannot be read."""
    from faucet_dagster.policy.scanning import scan_stores
    from faucet_dagster.project.estate import Estate

    found = scan_stores(Estate.around(), datasets=datasets or (), rows=rows or None)
    if as_json:
        print_json(vars(found))
    else:
        print(printable("\n".join(_of_scan(found))))
    for name, problem in found.failed.items():
        complain("error", f"{name} was not scanned: {problem}")
    raise typer.Exit(EXIT_STOPPED if found.failed else 0)


def _of_scan(scan: "Scan") -> Iterator[str]:
    """As YAML, to be reviewed and put into `faucet.yaml`."""
    yield f"# Datasets scanned: {len(scan.scanned)}. Tags proposed: {len(scan.proposals)}."
    if scan.proposals:
        yield "datasets:"
    for dataset in dict.fromkeys(each.dataset for each in scan.proposals):
        yield f"  {json.dumps(dataset, ensure_ascii=False)}:\n    columns:"
        own = [each for each in scan.proposals if each.dataset == dataset]
        for column in dict.fromkeys(each.column for each in own):
            found = [each for each in own if each.column == column]
            grounds = (f"{each.matches} of {each.rows} rows" if each.matches else "by its name" for each in found)
            names = ", ".join(each.tag for each in found)
            yield f"      {json.dumps(column, ensure_ascii=False)}: [{names}] # {', '.join(grounds)}"
