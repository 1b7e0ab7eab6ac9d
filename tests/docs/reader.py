"""A reader who follows a page in one terminal, from an empty folder."""

import os
import re
import runpy
import shlex
import subprocess
import sys
from contextlib import chdir, contextmanager
from pathlib import Path
from unittest.mock import patch

from typer.testing import CliRunner

from faucet_dagster.cli import app
from tests.docs.pages import ROOT, steps_in

# Installing and `make` have tests of their own. For the UI, which never ends, what it would show is loaded.
STAND_INS = """
pip() { :; }
make() { :; }
dagster() { if [ "$1" = dev ]; then shift; set -- definitions validate "$@"; fi; command dagster "$@"; }
"""
QUIET = {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false", "NO_COLOR": "1", "COLUMNS": "200"}


class Reader:
    """With `in_process`, Python and plain calls of the command run in this process, to spare their imports."""

    def __init__(self, folder, *, in_process=False):
        self.in_process = in_process
        self.variables_file = folder / "variables"
        (folder / "work").mkdir()
        self.variables = {name: value for name, value in os.environ.items() if name != "MASK_KEY"} | QUIET
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        self.variables |= {"PATH": path, "PWD": str(folder / "work"), "REPO": str(ROOT)}
        self.printed = ""

    def follow(self, block):
        for command, _ in steps_in(block.marks.get("given", "")):
            self.type(command, block.place)
        if block.file:
            self.save(block.file, block.text)
        if "not run" in block.marks:
            return
        steps = block.steps
        if block.language == "python":
            script = block.file or self.save("example.py", block.text)
            if self.in_process:
                with self._here():
                    runpy.run_path(str(self.path(script)))
            else:
                steps = [(f"python {shlex.quote(script)}", [])]
        codes = [int(code) for code in block.marks.get("exit", "").split()]
        for (command, shown), code in zip(steps, [0] * (len(steps) - len(codes)) + codes, strict=True):
            if shown and (file := re.fullmatch(r"cat (\S+)", command)) and not self.path(file[1]).exists():
                self.save(file[1], "\n".join(shown) + "\n")
            self.type(command, block.place, code)
            self.sees(shown, block.place)
        if block.language == "text" and not block.file:
            self.sees(block.text.splitlines(), block.place)

    def path(self, name):
        return Path(self.variables["PWD"], name)

    def save(self, name, text):
        path = self.path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
        return name

    def type(self, command, place, code=0):
        is_plain = self.in_process and code == 0 and re.fullmatch(r"faucet-dagster [^$<>|&;\n]*", command)
        exit_code, self.printed = self._call(command) if is_plain else self._shell(command)
        assert exit_code == code, f"{place}: `{command}` exits {exit_code}:\n{self.printed}"

    @contextmanager
    def _here(self):
        with chdir(self.variables["PWD"]), patch.dict(os.environ, self.variables, clear=True):
            yield

    def _call(self, command):
        with self._here():
            done = CliRunner().invoke(app, shlex.split(command, comments=True)[1:], catch_exceptions=False)
        return done.exit_code, done.output

    def _shell(self, command):
        """`cd` and `export` last."""
        script = (
            f"{STAND_INS}\ntrap 'env -0 > {shlex.quote(str(self.variables_file))}' EXIT\nset -o pipefail\n{command}"
        )
        done = subprocess.run(
            ["bash", "-c", script],
            cwd=self.variables["PWD"],
            env=self.variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
        )
        self.variables = dict(each.split("=", 1) for each in self.variables_file.read_text().split("\0") if each)
        return done.returncode, done.stdout

    def sees(self, shown, place):
        """The lines that are shown were printed, though others may have been too."""
        printed = [" ".join(line.split()) for line in self.printed.splitlines()]
        for line in filter(str.strip, shown):
            pattern = ".*".join(re.escape(part.strip()) for part in re.split(r"…|\.\.\.", " ".join(line.split())))
            assert any(re.fullmatch(pattern, each) for each in printed), f"{place}: no line `{line}`:\n{self.printed}"
