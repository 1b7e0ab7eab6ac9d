"""MariaDB, with a user and a database that are both named `faucet`."""

import signal
import socket

from scripts.servers.debian import DebianServer


class MariaDB(DebianServer):
    name = "mysql"
    package = "mariadb-server"
    stop_signal = signal.SIGTERM

    @property
    def url(self) -> str:
        return f"mysql://faucet:{self.password}@127.0.0.1:{self.port}/faucet"

    def _initialize(self) -> None:
        self._run("mariadb-install-db", "--no-defaults", f"--datadir={self.data}", "--skip-test-db")
        script = (
            "FLUSH PRIVILEGES;\nCREATE DATABASE faucet;\n"
            f"GRANT ALL ON *.* TO faucet@'127.0.0.1' IDENTIFIED BY '{self.password}' WITH GRANT OPTION;\n"
        )
        self._run("mariadbd", "--no-defaults", f"--datadir={self.data}", "--bootstrap", stdin=script)

    def _command(self) -> list[str]:
        place = [f"--datadir={self.data}", f"--socket={self.data.with_name('socket')}", f"--port={self.port}"]
        return [self._program("mariadbd"), "--no-defaults", *place, "--bind-address=127.0.0.1", "--skip-name-resolve"]

    def _is_ready(self) -> bool:
        """MariaDB listens before it has recovered, and greets only after."""
        try:
            with socket.create_connection(("127.0.0.1", self.port), timeout=1) as connection:
                return bool(connection.recv(1))
        except OSError:
            return False
