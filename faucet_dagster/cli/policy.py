"""`faucet-dagster tags` and `scan`. It also brings `access` and `read`."""

import json
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from faucet_dagster.cli.access import access
from faucet_dagster.cli.read import read
from faucet_dagster.cli.streams import EXIT_STOPPED, JsonFlag, complain, examples, print_json, printable

if TYPE_CHECKING:
    from faucet_dagster.policy.listing import Listing, Overview
    from faucet_dagster.policy.scanning import Scan

commands = typer.Typer()
commands.add_typer(access, name="access")
commands.command(epilog=examples("read crm.people --role analyst --region US --limit 10"))(read)


@commands.command(epilog=examples("tags", "tags pii"))
def tags(
    tag: Annotated[str | None, typer.Argument(help="A tag, or a family such as pii. With none, count all.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """List the columns that have a tag, and the gaps in lineage that could hide more."""
    from faucet_dagster.policy.access import AccessControl
    from faucet_dagster.policy.listing import Overview, list_tag, overview
    from faucet_dagster.project.estate import Estate

    control = AccessControl.of(Estate.around())
    for warning in control.warnings:
        complain("warning", warning)
    found = overview(control) if tag is None else list_tag(control, tag)
    if as_json:
        print_json(vars(found))
    else:
        print(printable("\n".join(_of_overview(found) if isinstance(found, Overview) else _of_listing(found))))


@commands.command(epilog=examples("scan", "scan crm.people --rows 0"))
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


def _of_listing(listing: "Listing") -> Iterator[str]:
    width = max(map(len, listing.columns), default=0)
    for column, found in listing.origins.items():
        origins = (
            f"{tag.name} " + (f"by {tag.basis}" if tag.origin == column else f"from {tag.origin}") for tag in found
        )
        yield f"{column:<{width}}  {', '.join(origins)}"
    if not listing.columns:
        yield f"No column is known to have {listing.tag}."
    yield from _section("Quarantines that may hold it", listing.quarantines)
    removed = (f"{each.column}  {each.tag}: {each.reason} ({each.reviewed_by})" for each in listing.declassified)
    yield from _section("Declassified", removed)
    yield from _section("Columns that may have it, unseen", listing.suspected)
    gaps = (f"{gap.dataset} ({gap.job}): {gap.problem}. {gap.cure}" for gap in listing.gaps)
    yield from _section("Gaps that could hide more", gaps)


def _of_overview(overview: "Overview") -> Iterator[str]:
    yield from (f"{count:>6}  {tag}" for tag, count in overview.tags.items())
    if not overview.tags:
        yield "There are no tags."
    yield from _section("Not classified, so denied to all", overview.unclassified)
    yield from _section("Imported tags that the project does not use", overview.ignored)


def _section(title: str, lines: Iterable[str]) -> list[str]:
    indented = [f"  {line}" for line in lines]
    return [f"\n{title}:", *indented] if indented else []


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
