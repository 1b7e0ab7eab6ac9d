"""The third-party `bqemulator`, with its data in memory.

It needs an older DuckDB than the project does, so the first start installs it into a venv of its own, under .tools.
"""

import hashlib
import shutil
import subprocess
import sys
from pathlib import Path

from scripts.servers.server import ROOT, Server, ServiceError

_DUCKDB = "1.5.5"
_PACKAGES = [
    "bqemulator==1.4.0",
    "numpy",
    *(f"duckdb{end}=={_DUCKDB}" for end in ("", "-extension-spatial", "-extension-avro")),
]
_UV = ROOT / ".tools" / "bin" / "uv"
_VENV = ROOT / ".tools" / f"bigquery-{hashlib.sha256(repr(_PACKAGES).encode()).hexdigest()[:8]}"
_PROGRAM = _VENV / "bin" / "bqemulator"


class BigQueryEmulator(Server):
    name = "bigquery"

    def _install(self) -> None:
        if (_VENV / "installed").exists():
            return
        if not _UV.exists():
            raise ServiceError(f"the BigQuery emulator is installed by {_UV}, which is missing. Run: make services")
        python = _VENV / "bin" / "python"
        subprocess.run([_UV, "venv", "--quiet", "--allow-existing", "--python", sys.executable, _VENV], check=True)
        install = [_UV, "pip", "install", "--quiet", "--compile-bytecode", "--python", python]
        subprocess.run([*install, *_PACKAGES], check=True)
        # With these in place it downloads nothing when it starts.
        ask = "import duckdb; print(duckdb.sql('PRAGMA platform').fetchone()[0])"
        platform = subprocess.run([python, "-c", ask], check=True, capture_output=True, text=True).stdout.strip()
        extensions = _VENV / ".duckdb" / "extensions" / f"v{_DUCKDB}" / platform
        extensions.mkdir(parents=True, exist_ok=True)
        for file in _VENV.glob("lib/*/site-packages/duckdb_extension_*/**/*.duckdb_extension"):
            shutil.copy(file, extensions)
        (_VENV / "installed").touch()

    def _command(self) -> list[str]:
        hosts = ["--rest-host=127.0.0.1", f"--rest-port={self.port}", "--grpc-host=127.0.0.1", "--grpc-port=0"]
        return [str(_PROGRAM), "start", *hosts, "--ephemeral", "--log-level=warning"]

    def _variables(self) -> dict[str, str]:
        return {"HOME": str(_VENV)}

    @property
    def _path_in_command(self) -> Path:
        return _PROGRAM
