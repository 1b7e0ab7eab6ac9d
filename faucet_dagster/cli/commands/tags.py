"""`faucet-dagster tags`."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from faucet_dagster.cli.options import JsonFlag, examples
from faucet_dagster.cli.output.streams import complain, print_json, printable

if TYPE_CHECKING:
    from faucet_dagster.policy.listing import Listing, Overview

app = typer.Typer()


@app.command(epilog=examples("tags", "tags pii"))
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
