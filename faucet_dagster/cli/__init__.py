"""The `faucet-dagster` command. Exit 0: done. 1: the run stopped. 2: a wrong call or config."""

import os
import re
import sys
from contextlib import suppress

import typer

from faucet_dagster.cli.menu import Menu
from faucet_dagster.cli.output.streams import EXIT_STOPPED, complain, exit_code_of, print_json, printable
from faucet_dagster.cli.process import set_up
from faucet_dagster.core.errors import ConfigError, as_faucet_error

app = typer.Typer(cls=Menu, no_args_is_help=True, pretty_exceptions_enable=False)


@app.callback()
def _about() -> None:
    """Move data and govern it on the way."""


def main() -> None:
    set_up()
    try:
        _refuse_undecodable(sys.argv[1:])
        app(prog_name="faucet-dagster")
    except Exception as error:
        message, exit_code = as_faucet_error(error).message, exit_code_of(error)
        complain("error", message)
        if exit_code == EXIT_STOPPED and "--json" in sys.argv[1:]:
            with suppress(OSError):  # Standard output may be what failed.
                print_json({"error": printable(message)})
        sys.exit(exit_code)


def _refuse_undecodable(arguments: list[str]) -> None:
    """Python keeps the bytes that are not UTF-8 as lone surrogates. Only a file's name may need them."""
    for number, argument in enumerate(arguments, start=1):
        if re.search("[\udc80-\udcff]", argument) and not os.path.lexists(argument):
            raise ConfigError(f"argument {number} is not UTF-8. Set the terminal, or save the script, to UTF-8.")
