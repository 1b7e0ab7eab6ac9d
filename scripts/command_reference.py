"""Makes the reference page of the command, from its help."""

from enum import EnumType
from typing import get_args

from typer.main import get_command

from faucet_dagster.cli import app
from scripts.file_reference import table

NOTE = "<!-- scripts/reference.py writes this page from the commands in cli/. Edit their help, and run it. -->"
INTRODUCTION = """\
# Commands

Results go to standard output, and progress, warnings and errors to standard error. Every command takes `--help`, and
the shell can [complete](../starting.md) them. A command that takes no pipeline file works on the
[project](../project.md) around the working folder.

| Exit | Meaning |
|---|---|
| 0 | Done, also with rows in quarantine or a missed SLA |
| 1 | The answer is no, or the run aborted (a guardrail said no) or failed (it could not do its work) |
| 2 | The call or a config file is wrong |

`--json` prints one object on exit 0 and on exit 1. Where a command has no result to give, that is `{error}`."""


def commands_page():
    commands = dict(walk(get_command(app)))
    tops = ((name, command) for name, command in commands.items() if " " not in name)
    index = ([link(name, commands), command.help.partition("\n\n")[0].replace("\n", " ")] for name, command in tops)
    sections = (section(name, command) for name, command in commands.items() if is_callable(command))
    return "\n\n".join([NOTE, INTRODUCTION, table(["Command", "Does"], index), *sections]) + "\n"


def walk(group, above=""):
    """Each command and group, by its words."""
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        if not command.hidden:
            yield above + name, command
            if hasattr(command, "commands"):
                yield from walk(command, f"{above}{name} ")


def is_callable(command):
    return getattr(command, "invoke_without_command", True)


def link(top, commands):
    names = [name for name, command in commands.items() if name.split()[0] == top and is_callable(command)]
    shown = [names[0], *(name.removeprefix(f"{top} ") for name in names[1:])]
    return ", ".join(f"[`{text}`](#{name.replace(' ', '-')})" for text, name in zip(shown, names, strict=True))


def section(name, command):
    parts = [f"## {name}", command.help]
    if rows := [[spelt(each), meaning(each)] for each in command.params if not each.hidden]:
        parts.append(table(["Takes", "Meaning"], rows))
    if examples := (command.epilog or "").splitlines()[1:]:
        parts.append("\n".join(["```sh", *examples, "```"]))
    return "\n\n".join(parts)


def spelt(parameter):
    taken = parameter.type_descriptor.annotation
    choices = next(
        ([each.value for each in kind] for kind in (taken, *get_args(taken)) if type(kind) is EnumType), None
    )
    value = parameter.metavar or parameter.opts[0].lstrip("-").replace("-", "_").upper()
    if parameter.param_type_name == "argument":
        return " or ".join(f"`{each}`" for each in choices or [value.strip("[].") + "…" * (parameter.nargs == -1)])
    names = ", ".join(parameter.opts + parameter.secondary_opts)
    if parameter.is_flag:
        return f"`{names}`"
    return f"`{names}` " + ", ".join(f"`{each}`" for each in choices) if choices else f"`{names} {value}`"


def meaning(parameter):
    words, default = [parameter.help or ""], parameter.default
    if parameter.param_type_name == "option" and parameter.required:
        words.append("Required.")
    elif default is not None and not isinstance(default, bool) and default not in ("", [], ()):
        words.append(f"Default: `{default}`.")
    elif parameter.param_type_name == "argument" and not parameter.required:
        words.insert(0, "Optional.")
    return " ".join(words).strip()
