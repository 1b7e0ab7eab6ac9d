"""`faucet-dagster status`."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING

import typer

from faucet_dagster.cli.options import JsonFlag, examples
from faucet_dagster.cli.output.streams import print_json, printable

if TYPE_CHECKING:
    from faucet_dagster.monitors.status.summary import Status
    from faucet_dagster.monitors.status.troubles import Troubled

app = typer.Typer()
_INDENT = " " * 18


@app.command(epilog=examples("status"))
def status(as_json: JsonFlag = False) -> None:
    """List the pipelines, datasets, cases and erasures that need a person, each with the command to type next."""
    from faucet_dagster.monitors.status.summary import status_of
    from faucet_dagster.project.estate import Estate
    from faucet_dagster.report.waiting import waiting_in

    found = status_of(Estate.around(), waiting_in)
    if as_json:
        print_json(asdict(found))
        return
    lines = [line for each in (*found.pipelines, *found.datasets, *found.waiting) for line in _lines(each)]
    print(printable("\n".join([*lines, *(f"Could not see {what}" for what in found.unseen), _summary(found)])))


def _lines(troubled: "Troubled") -> Iterator[str]:
    people = (("owner", troubled.owner), ("on call", troubled.on_call))
    said = ", ".join(f"{role} {name}" for role, name in people if name)
    yield f"{troubled.name} ({said})" if said else troubled.name
    for problem in troubled.problems:
        yield f"  {problem.kind.replace('_', ' '):<16}{problem.detail}".replace("\n", f"\n{_INDENT}")
        yield f"{_INDENT}next: {problem.next}"
        if problem.then:
            yield f"{_INDENT}then: {problem.then}"
    yield ""


def _summary(found: "Status") -> str:
    as_far = ", as far as could be seen" if found.unseen else ""
    well = f"Pipelines that are well: {found.well:,} of {found.total:,}{as_far}."
    counts = (("Datasets in trouble", found.datasets), ("Waiting for a person", found.waiting))
    more = (f"{what}: {len(listed):,}." for what, listed in counts if listed)
    return " ".join([well if found.total else "There is no pipeline file in or below this folder.", *more])
