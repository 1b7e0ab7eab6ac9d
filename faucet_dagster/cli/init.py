"""`faucet-dagster init`."""

import shlex
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from faucet_dagster.cli.streams import JsonFlag, complain, examples, print_json, printable
from faucet_dagster.core.errors import ConfigError

if TYPE_CHECKING:
    from faucet_dagster.adoption.init.draft import Draft
    from faucet_dagster.adoption.init.project import NewProject

commands = typer.Typer()
_LISTS = ("columns", "null_values")


@commands.command(
    epilog=examples(
        "init people.csv > people.yaml",
        "init shop.db --table orders --project shop",
        "init data/*.csv --project . --into out/warehouse.duckdb",
    )
)
def init(
    sources: Annotated[
        list[str] | None,
        typer.Argument(help="A file, a folder, a glob, or a database or API URL. With --project, a pipeline for each."),
    ] = None,
    table: Annotated[str | None, typer.Option(help="The table of a database, or the sheet of a workbook.")] = None,
    project: Annotated[Path | None, typer.Option(metavar="DIR", help="Write a Dagster project there.")] = None,
    into: Annotated[
        str | None, typer.Option(metavar="FILE|NAME", help="Load into this DuckDB file or connection, and not Parquet.")
    ] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="An option of the source. Repeat for more.")
    ] = None,
    file_type: Annotated[str | None, typer.Option("--type", help="A file's format, if it is misjudged.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Look at a source, and print a pipeline for it: masks, checks and a contract. It prints no value of the data."""
    from faucet_dagster.adoption.init.draft import draft_pipeline
    from faucet_dagster.adoption.init.project import create_project

    given: dict[str, Any] = {"table": table, "options": _options(settings or []), "file_type": file_type, "into": into}
    if project is not None:
        made = create_project(project, *sources or (), **given)
        show_project(made, "Review the masks in the pipeline file.", as_json=as_json)
    elif sources and len(sources) > 1:
        raise ConfigError("it prints one pipeline. For one of each source, add --project DIR. Or quote the glob.")
    elif sources:
        _show_draft(draft_pipeline(sources[0], **given), as_json)
    else:
        raise ConfigError("name a source, as in: faucet-dagster init people.csv. For an example, give --project DIR.")


def _options(settings: list[str]) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for setting in settings:
        key, sign, value = setting.partition("=")
        block, dot, inner = key.partition(".")
        if not (block.isidentifier() and sign) or (block in options and isinstance(options[block], dict) != bool(dot)):
            raise ConfigError("--set takes KEY=VALUE, as in --set sheet=Orders or --set auth.type=bearer.")
        if dot:
            options.setdefault(block, {})[inner] = value
        else:
            options[key] = value.split(",") if key in _LISTS else value
    return options


def _show_draft(draft: "Draft", as_json: bool) -> None:
    if as_json:
        facts = {"name": draft.name, "pipeline": draft.text, "masked": draft.masked}
        print_json(facts | {"unset": draft.unset(Path()), "warnings": draft.warnings})
    else:
        sys.stdout.buffer.write(draft.text.encode())  # It is read as UTF-8, whatever the locale.
        sys.stdout.flush()
    file = f"{draft.name}.yaml"
    lead = f"Save this in this folder, as {file} say, and review it. Then:"
    _advise(draft.warnings, lead, [*_exports(draft.unset(Path())), f"faucet-dagster run {file}"])


def show_project(made: "NewProject", first: str, *, as_json: bool) -> None:
    if as_json:
        print_json(vars(made) | {"folder": str(made.folder)})
    else:
        for done, paths in (("wrote", made.written), ("kept ", made.kept)):
            sys.stdout.writelines(printable(f"{done} {made.folder / path}\n") for path in paths)
        sys.stdout.flush()
    move = "" if made.folder.resolve() == Path.cwd().resolve() else f"cd {shlex.quote(str(made.folder))} && "
    lead = f"{first} Then start the UI, at http://127.0.0.1:3000:"
    _advise(made.warnings, lead, [*_exports(made.unset), f"{move}dagster dev"])


def _exports(variables: Iterable[str]) -> Iterator[str]:
    from faucet_dagster.adoption.init.layout import KEY_VARIABLE

    for name in variables:
        if name == KEY_VARIABLE:
            yield f"export {name}=$(openssl rand -hex 32)  # keep it: hashes under another key do not join"
        else:
            yield f"export {name}=...  # as you gave it. It holds a secret, so it is not in the file"


def _advise(warnings: Iterable[str], lead: str, steps: list[str]) -> None:
    for warning in warnings:
        complain("warning", warning)
    print(printable("\n".join(["", lead, *(f"  {step}" for step in steps)])), file=sys.stderr)
