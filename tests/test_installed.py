"""The package as a user gets it: from a wheel or a git URL, in a new environment outside the repository."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.connectors.targets import no_server

pytestmark = pytest.mark.slow

ROOT = Path(__file__).resolve().parents[1]
UV = ROOT / ".tools/bin/uv"
PEOPLE = "id,email,plan\n1,ada@example.com,pro\n2,bo@example.com,free\n"
MATERIALIZE = """
import dagster, faucet_dagster
result = dagster.materialize([faucet_dagster.governed_asset("people.yaml")])
made = result.get_asset_materialization_events()[0].materialization
print(made.metadata["dagster/row_count"].value, faucet_dagster.__file__)
"""


def run(*command, cwd, exit_code=0):
    variables = {name: value for name, value in os.environ.items() if not name.startswith(("FAUCET_", "PYTHON"))}
    ended = subprocess.run(command, cwd=cwd, env=variables | {"MASK_KEY": "a-key"}, capture_output=True, text=True)
    assert ended.returncode == exit_code, ended.stderr
    return ended


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    if not (UV.exists() and (ROOT / ".git").exists()):
        no_server("This needs a git clone, and uv in it. Run: make install")
    folder = tmp_path_factory.mktemp("wheel")
    run(UV, "build", "--wheel", "--python", sys.executable, "--out-dir", folder, cwd=ROOT)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_every_file_of_the_package_and_the_licence(wheel):
    names = set(zipfile.ZipFile(wheel).namelist())
    assert set(run("git", "ls-files", "faucet_dagster", cwd=ROOT).stdout.splitlines()) <= names
    assert {f"faucet_dagster/{name}" for name in ("py.typed", "metrics/dashboard.json", "metrics/alerts.yml")} <= names
    assert any(name.endswith(".dist-info/licenses/LICENSE") for name in names)
    assert not any(name.startswith(("tests", "examples")) for name in names)


def test_from_a_wheel_and_from_git_a_file_becomes_a_governed_asset(wheel, tmp_path):
    python, command = (tmp_path / "venv/bin" / name for name in ("python", "faucet-dagster"))
    run(UV, "venv", "--python", sys.executable, "venv", cwd=tmp_path)
    # The second takes the place of the first, and so finds its dependencies compiled.
    for name, origin in {"wheel": wheel, "git": f"git+{ROOT.as_uri()}"}.items():
        pins = ["--constraints", ROOT / "requirements.txt", "--reinstall-package", "faucet-dagster"]
        run(UV, "pip", "install", "--python", python, *pins, origin, cwd=tmp_path)
        (folder := tmp_path / name).mkdir()
        (folder / "people.csv").write_text(PEOPLE)
        (folder / "people.yaml").write_text(run(command, "init", "people.csv", cwd=folder).stdout)
        assert json.loads(run(command, "run", "people.yaml", "--json", cwd=folder).stdout)["rows"]["written"] == 2
        rows, imported = run(python, "-c", MATERIALIZE, cwd=folder).stdout.split()
        assert rows == "2" and Path(imported).is_relative_to(tmp_path / "venv")
        assert json.loads(run(command, "query", "select count(*) as n from runs", "--json", cwd=folder).stdout) == {
            "rows": [{"n": 2}]
        }

    source = '{ type: postgres, config: { url: "postgresql://127.0.0.1:1/none", table: people } }'
    (tmp_path / "p.yaml").write_text(
        f"pipeline:\n  source: {source}\n  sink: {{ type: csv, config: {{ path: o.csv }} }}"
    )
    assert "pip install 'faucet-dagster[postgres]'" in run(command, "run", "p.yaml", cwd=tmp_path, exit_code=1).stderr
