"""A server that comes from a Debian package."""

import os
import pwd
import shutil
import subprocess
from typing import ClassVar

from scripts.servers.server import Server, ServiceError


class DebianServer(Server):
    """Under root it runs as the user that its package made, who has the server's `name`."""

    package: ClassVar[str]

    def _search_path(self) -> list[str]:
        return [os.environ["PATH"], "/usr/sbin"]

    def _program(self, name: str) -> str:
        if not (program := shutil.which(name, path=os.pathsep.join(self._search_path()))):
            raise self._not_installed()
        return program

    def _user(self) -> pwd.struct_passwd | None:
        try:
            return pwd.getpwnam(self.name) if os.getuid() == 0 else None
        except KeyError:
            raise self._not_installed() from None

    def _run(self, program: str, *arguments: str, stdin: str = "") -> None:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        process = self._spawn([self._program(program), *arguments], **pipes)
        output, _ = process.communicate(stdin.encode())
        if process.returncode:
            raise ServiceError(f"{program} failed:\n{output.decode(errors='replace')}")

    def _not_installed(self) -> ServiceError:
        return ServiceError(f"{self.package} is not installed. Run: apt-get install {self.package}")
