"""`faucet-dagster impact`."""

from pathlib import Path
from typing import Annotated

import typer

from faucet_dagster.cli.options import JsonFlag, examples
from faucet_dagster.cli.output.streams import complain, print_json, printable

MAX_NAMED = 5

app = typer.Typer()


@app.command(epilog=examples("impact raw.orders.amount --certificate proof.json"))
def impact(
    fields: Annotated[list[str], typer.Argument(metavar="DATASET.COLUMN...", help="The columns that are bad.")],
    certificate: Annotated[Path | None, typer.Option(metavar="OUT", help="Write a certificate to this file.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Say of each dataset downstream whether a bad column reaches it: BLOCK, ALLOW or INCOMPLETE."""
    from faucet_dagster.impact.assessment import decide_impact
    from faucet_dagster.impact.decisions import Verdict
    from faucet_dagster.project.estate import Estate

    decisions, unplaced = decide_impact(Estate.around(), fields, certificate=certificate)
    if unplaced:
        more = f" and {len(unplaced) - MAX_NAMED:,} more" if len(unplaced) > MAX_NAMED else ""
        complain("gap", f"no decision covers {', '.join(unplaced[:MAX_NAMED])}{more}, whose inputs are not all known.")
    if as_json:
        print_json({"decisions": decisions})
        return
    lines = [] if decisions else ["Lineage knows of no dataset downstream."]
    for field in dict.fromkeys(each.field for each in decisions):
        lines.append(field)
        for each in (
            each for verdict in Verdict for each in decisions if (each.field, each.decision) == (field, verdict)
        ):
            lines.append(f"  {each.decision:<10}  {each.consumer}")
            if each.decision is not Verdict.ALLOW:
                lines += (f"{'':14}{text}" for text in (each.reason, " → ".join(each.path)) if text != each.consumer)
    print(printable("\n".join(lines)))
