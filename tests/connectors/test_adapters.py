"""Connectors of other packages, and the guide to writing one."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from faucet_dagster.connectors import registry
from faucet_dagster.connectors.conformance import Target, sink_suite
from faucet_dagster.core.errors import ConfigError
from tests.docs.pages import page
from tests.workspace import end, masks

FILES = {block.file: block.text for block in page("docs/adapters.md").blocks}


@pytest.fixture
def install(workspace, monkeypatch):
    """Leaves what an installer would."""

    def install(package, group="sources", **entries):
        workspace.write(f"site/{package}-1.dist-info/METADATA", f"Name: {package}\nVersion: 1\n")
        lines = "".join(f"{name} = {value}\n" for name, value in entries.items())
        workspace.write(f"site/{package}-1.dist-info/entry_points.txt", f"[faucet_dagster.{group}]\n{lines}")

    workspace.write("site/faucet_xml.py", FILES["faucet_xml.py"])
    install("faucet_xml", **tomllib.loads(FILES["pyproject.toml"])["project"]["entry-points"]["faucet_dagster.sources"])
    monkeypatch.syspath_prepend(workspace.folder / "site")
    registry._installed.cache_clear()
    yield install
    registry._installed.cache_clear()
    sys.modules.pop("faucet_xml", None)


def run_pytest(workspace):
    variables = os.environ | {"PYTHONPATH": "site", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "-q"]
    return subprocess.run(command, cwd=workspace.folder, env=variables, capture_output=True, text=True)


def test_the_guides_connector_is_governed(workspace, install):
    workspace.write("in.xml", "<rows><row><id>1</id><email>ada@example.com</email></row></rows>")
    workspace.define(end("xml", path="in.xml"), masking=masks(email="redact"))
    workspace.run()
    assert workspace.records() == [{"id": "1", "email": "***"}]
    workspace.write("in.xml", "<rows>\n<row>")
    assert "in.xml, line 2: this is not valid XML" in workspace.stopped().stop.message


@pytest.mark.slow
def test_the_guides_connector_passes_the_suite_and_a_faulty_one_does_not(workspace, install):
    workspace.write("site/lossy.py", FILES["faucet_xml.py"].replace("child.text for", "child.text or '' for"))
    install("lossy", lossy="lossy:XmlConfig")
    lossy = "\nclass Lossy(XmlSupply):\n    system = 'lossy'\n\nTestLossy = source_suite(Lossy)\n"
    workspace.write("test_faucet_xml.py", FILES["test_faucet_xml.py"] + lossy)
    done = run_pytest(workspace)
    assert re.findall(r"^FAILED \S+::(\S+)", done.stdout, re.MULTILINE) == ["test_no_value_changes[lossy]"]
    assert "1 failed, 15 passed" in done.stdout


@pytest.mark.slow
def test_a_sink_that_is_made_of_the_kit_alone_passes_the_suite(workspace, install):
    workspace.write("site/memory_sink.py", Path(__file__).with_name("memory_sink.py").read_text())
    install("memory", "sinks", memory="memory_sink:MemoryConfig")
    workspace.write("test_memory.py", "from memory_sink import TestSink\n")
    done = run_pytest(workspace)
    assert done.returncode == 0, done.stdout


def test_an_ability_that_the_suite_does_not_know_is_an_error():
    class Misspelt(Target):
        cannot = frozenset({"race"})

    with pytest.raises(ValueError, match=r"Misspelt\.cannot has 'race'\. Did you mean 'races'"):
        sink_suite(Misspelt)


def test_the_guides_connector_takes_no_option_that_it_would_ignore(workspace, install):
    workspace.define(end("xml", path="in.xml", cursor="id", cursor_param="since"))
    with pytest.raises(ConfigError, match="unknown key 'cursor_param'"):
        workspace.pipeline()


@pytest.mark.parametrize(
    ("system", "value", "message"),
    [
        ("odd", "no_such_module:Config", "importing no_such_module:Config raised ModuleNotFoundError"),
        ("odd", "faucet_xml:Path", "is no subclass of SourceConfig"),
        ("xml", "other:Config", "Found: faucet_xml:XmlConfig and other:Config"),
        ("xmll", None, "Did you mean 'xml'"),
    ],
)
def test_a_faulty_entry_point_is_an_error_at_its_type(workspace, install, system, value, message):
    install("other", **({system: value} if value else {}))
    workspace.define(end(system, path="in.xml"))
    with pytest.raises(ConfigError, match=rf"pipeline\.source\.type: .*{message}"):
        workspace.pipeline()


def test_our_own_names_cannot_be_taken(install):
    install("other", csv="faucet_xml:XmlConfig")
    assert registry.config_class("csv", "source").__module__ == "faucet_dagster.connectors.systems.csv.source"
