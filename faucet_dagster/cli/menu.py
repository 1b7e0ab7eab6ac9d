"""The list of commands, each of which is imported only when it is called or listed."""

from importlib import import_module
from typing import Any

from typer import Typer
from typer.core import TyperGroup
from typer.main import get_group

# As --help shows them. Each name is a module in commands/.
SECTIONS = {
    "Set up": ("init", "validate", "doctor", "plan", "contract", "schema", "dbt"),
    "Load": ("run", "status", "drift", "dlq"),
    "Observe": ("query", "ledger", "monitor", "metrics", "report", "mcp"),
    "Lineage and impact": ("lineage", "impact", "certificate", "review", "datahub"),
    "Privacy": ("tags", "scan", "access", "read", "erase", "retention"),
    "Costs": ("costs", "stale", "deprecate"),
}
_SECTION_OF = {name: section for section, names in SECTIONS.items() for name in names}


class Menu(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(_SECTION_OF)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        # Typer looks among those that are loaded for what a mistyped name may have meant.
        for name in [cmd_name] if cmd_name in _SECTION_OF else _SECTION_OF:
            if name not in self.commands:
                self.commands[name] = _load(name)
        return self.commands.get(cmd_name)


def _load(name: str) -> Any:
    """Typer adds an `app` with a name as a group, and the command of one without as it is."""
    parent = Typer()
    parent.add_typer(import_module(f"{__package__}.commands.{name}").app)
    command: Any = get_group(parent).commands[name]
    command.rich_help_panel = _SECTION_OF[name]
    return command
