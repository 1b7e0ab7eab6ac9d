"""What `init` and `dbt init` drafted or wrote, and the steps to take next."""

import shlex
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from faucet_dagster.cli.output.streams import complain, print_json, printable

if TYPE_CHECKING:
    from faucet_dagster.adoption.init.draft import Draft
    from faucet_dagster.adoption.init.project import NewProject


def print_draft(draft: "Draft", *, as_json: bool) -> None:
    if as_json:
        facts = {"name": draft.name, "pipeline": draft.text, "masked": draft.masked}
        print_json(facts | {"unset": draft.unset(Path()), "warnings": draft.warnings})
    else:
        sys.stdout.buffer.write(draft.text.encode())  # It is read as UTF-8, whatever the locale.
        sys.stdout.flush()
    file = f"{draft.name}.yaml"
    lead = f"Save this in this folder, as {file} say, and review it. Then:"
    _advise(draft.warnings, lead, [*_exports(draft.unset(Path())), f"faucet-dagster run {file}"])


def print_project(made: "NewProject", first_step: str, *, as_json: bool) -> None:
    if as_json:
        print_json(vars(made) | {"folder": str(made.folder)})
    else:
        for done, paths in (("wrote", made.written), ("kept ", made.kept)):
            sys.stdout.writelines(printable(f"{done} {made.folder / path}\n") for path in paths)
        sys.stdout.flush()
    move = "" if made.folder.resolve() == Path.cwd().resolve() else f"cd {shlex.quote(str(made.folder))} && "
    lead = f"{first_step} Then start the UI, and at http://127.0.0.1:3000 click Lineage and Materialize all:"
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
