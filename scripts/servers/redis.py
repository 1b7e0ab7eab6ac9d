"""Redis, which saves nothing. Each cluster of workers starts a private one."""

from scripts.servers.debian import DebianServer


class Redis(DebianServer):
    name = "redis"
    package = "redis-server"

    @property
    def url(self) -> str:
        return f"redis://:{self.password}@127.0.0.1:{self.port}/0"

    def _initialize(self) -> None:
        self.data.write_text(
            f'bind 127.0.0.1\nport {self.port}\nrequirepass {self.password}\nsave ""\nset-proc-title no\n'
        )

    def _command(self) -> list[str]:
        return [self._program("redis-server"), str(self.data)]
