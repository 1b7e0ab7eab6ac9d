"""Starts and stops the servers that the tests and benchmarks use.

    python3 scripts/services.py start|stop|crash|url [postgres] [mysql] [s3] [azure] [bigquery]

They listen on free ports of 127.0.0.1, with their data in /tmp. `crash` ends a server with no warning, and starts it
again. `stop` also removes its data.
"""

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

if not __package__:  # Run as a file, it has its own folder on the path, and not the checkout.
    sys.path[0] = str(Path(__file__).resolve().parents[1])

from scripts.servers.azurite import Azurite
from scripts.servers.bigquery import BigQueryEmulator
from scripts.servers.mariadb import MariaDB
from scripts.servers.postgres import Postgres
from scripts.servers.seaweedfs import SeaweedFS
from scripts.servers.server import Server, ServiceError

SERVERS = {server.name: server for server in (Postgres, MariaDB, SeaweedFS, Azurite, BigQueryEmulator)}


def start(server: Server) -> str:
    server.start()
    return f"{server.name} is on 127.0.0.1:{server.port}"


def stop(server: Server) -> str:
    server.remove()
    return f"{server.name} is stopped"


def crash(server: Server) -> str:
    server.kill()
    return start(server)


def url(server: Server) -> str:
    if not server.pid:
        raise ServiceError(f"{server.name} is not running. Run: make services")
    return server.url


def main() -> None:
    actions = {action.__name__: action for action in (start, stop, crash, url)}
    parser = argparse.ArgumentParser(description="Start and stop the servers that the tests use.")
    parser.add_argument("action", choices=actions)
    parser.add_argument("names", nargs="*", metavar="SERVER", help=f"{' or '.join(SERVERS)} (default: all)")
    arguments = parser.parse_args()
    if not set(arguments.names) <= set(SERVERS):
        parser.error(f"a server is {' or '.join(SERVERS)}")
    servers = [SERVERS[name]() for name in dict.fromkeys(arguments.names or SERVERS)]
    with ThreadPoolExecutor(len(servers)) as pool:  # Side by side, as the first start of some is a download.
        for line in pool.map(actions[arguments.action], servers):
            print(line)


if __name__ == "__main__":
    try:
        main()
    except ServiceError as error:
        sys.exit(str(error))
