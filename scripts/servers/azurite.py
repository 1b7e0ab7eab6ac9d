"""Azure's blobs. The account is `faucet`, and its key is the password, which is valid base64."""

import os
import shutil
import subprocess

from scripts.servers import conda
from scripts.servers.server import Server, ServiceError, state_folder

_PACKAGE = "azurite@3.37.0"
_INSTALLED = state_folder("azurite")
_PATH = os.pathsep.join([str(_INSTALLED / "bin"), os.environ["PATH"]])
# To a PUT with no body, Node sends "100 Continue" and the answer at once. Azure's C++ client then stalls.
_NO_EARLY_CONTINUE = """
const answers = require("http").ServerResponse.prototype, writeContinue = answers.writeContinue;
answers.writeContinue = function () { if (this.req.headers["content-length"] != 0) writeContinue.call(this); };
"""


class Azurite(Server):
    name = "azure"

    def _install(self) -> None:
        if (_INSTALLED / "done").exists():
            return
        conda.fetch("nodejs=22", _INSTALLED)
        quiet = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error"]
        install = [_program("npm"), "install", f"--prefix={_INSTALLED}", *quiet, _PACKAGE]
        if subprocess.run(install, env=os.environ | {"PATH": _PATH}, check=False).returncode:
            raise ServiceError(f"npm could not install {_PACKAGE}.")
        (_INSTALLED / "done").touch()

    def _initialize(self) -> None:
        self.data.mkdir()
        self.data.with_name("first.js").write_text(_NO_EARLY_CONTINUE)

    def _command(self) -> list[str]:
        node = [_program("node"), f"--require={self.data.with_name('first.js')}"]
        azurite = _INSTALLED / "node_modules" / ".bin" / "azurite-blob"
        place = [f"--location={self.data}", "--blobHost=127.0.0.1", f"--blobPort={self.port}"]
        return [*node, str(azurite), *place, "--disableTelemetry", "--skipApiVersionCheck", "--silent"]

    def _variables(self) -> dict[str, str]:
        return {"PATH": _PATH, "AZURITE_ACCOUNTS": f"faucet:{self.password}"}


def _program(name: str) -> str:
    if not (program := shutil.which(name, path=_PATH)):
        raise ServiceError("Azurite needs Node.js 22. Put node and npm on the path, or micromamba to fetch them.")
    return program
