"""One story in each kind of target: two loads by a cursor, of which the second is killed before its DLQ is published.

The home folder is lost too, so all that the next run can go by is what the target and the DLQ keep. What a server keeps
is saved in the scene's folder, and put back from there.
"""

import json
import os
import shutil
import subprocess
from collections.abc import Callable
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial

from scripts.services import MariaDB, Postgres
from tests.connectors.storage.places import s3
from tests.connectors.targets import Target
from tests.formats.pipelines_scene import POSITIVE, killed
from tests.formats.storage import files_in
from tests.workspace import end

DUMP = "server"


@dataclass
class Ends:
    sink: dict
    dlq: dict | str = "dlq.jsonl"
    save: Callable[[], None] = lambda: None
    put_back: Callable[[], None] = lambda: None
    source: dict | None = None
    send: Callable[[dict], None] | None = None

    def define(self, workspace):
        source = self.source or end("jsonl", path="in.jsonl", cursor="id")
        workspace.define(source, self.sink, self.dlq, quality=POSITIVE)

    def add(self, workspace, *ids):
        """The even ones are bad."""
        records = [{"id": id_, "amount": id_ if id_ % 2 else -id_, "shop": 7, "note": None} for id_ in ids]
        if self.send:
            for record in records:
                self.send(record)
        else:
            workspace.write("in.jsonl", workspace.records("in.jsonl") + records)


@contextmanager
def _plain(sink, workspace):
    yield Ends(sink)


@contextmanager
def _system(system, workspace):
    with closing(Target.of(system, workspace.folder)) as target:
        ends = Ends(target.block(), target.beside("rejected").block())
        if system in _SERVERS:
            ends.save, ends.put_back = (partial(each, target, workspace) for each in _SERVERS[system])
        yield ends


def _dumped(workspace, command, **environment):
    """Less the comments, and what only the server's own client understands."""
    text = subprocess.run(command, env=os.environ | environment, check=True, capture_output=True, text=True).stdout
    lines = (line for line in text.splitlines(True) if line.strip() and not line.startswith(("--", "\\", "/*", "SET")))
    workspace.write(f"{DUMP}.sql", "".join(lines))


def _save_postgres(target, workspace):
    _dumped(workspace, ["pg_dump", "--inserts", "--no-owner", "--schema", target.label, Postgres().url])


def _put_back_postgres(target, workspace):
    target.close()
    target.sql((workspace.folder / f"{DUMP}.sql").read_text())


def _save_mysql(target, workspace):
    server = MariaDB()
    options = ["--compact", "--hex-blob", "--skip-lock-tables", "--skip-ssl", "-h127.0.0.1", f"-P{server.port}"]
    _dumped(workspace, ["mariadb-dump", *options, "-ufaucet", target.label], MYSQL_PWD=server.password)


def _put_back_mysql(target, workspace):
    target.close()
    target.open()
    target.sql((workspace.folder / f"{DUMP}.sql").read_text())


def _save_bigquery(target, workspace):
    tables = {}
    for table in map(target.client.get_table, target.client.list_tables(target.label)):
        resource = {key: value for key, value in table.to_api_repr().items() if key in ("schema", "description")}
        rows = target.sql(f"SELECT * FROM `{table.reference}`")
        tables[table.table_id] = {"resource": resource, "rows": rows}
    workspace.write(f"{DUMP}.json", json.dumps(tables, indent=1, default=str))


def _put_back_bigquery(target, workspace):
    target.close()
    for name, saved in json.loads((workspace.folder / f"{DUMP}.json").read_text()).items():
        table, resource = target.beside(name), saved["resource"]
        table.create(*resource.pop("schema")["fields"], **resource)
        assert target.client.insert_rows_json(table.id, saved["rows"], retry=None) == []


_SERVERS = {
    "postgres": (_save_postgres, _put_back_postgres),
    "mysql": (_save_mysql, _put_back_mysql),
    "bigquery": (_save_bigquery, _put_back_bigquery),
}


@contextmanager
def _bucket(workspace):
    def save():
        for name in place.names():
            workspace.write(f"{DUMP}/{name}", place.get(name))

    def put_back():
        for name, content in files_in(workspace.folder / DUMP).items():
            place.put(name, content)

    with s3(workspace.folder) as place:
        yield Ends(place.end("jsonl", "out.jsonl"), place.end("jsonl", "dlq.jsonl"), save, put_back)


@contextmanager
def _topics(workspace):
    """The source is a topic too, so that the bookmark is a position."""
    from tests.connectors.systems.kafka.broker import Broker

    def save():
        messages = [
            [
                each.topic(),
                each.partition(),
                each.key() and each.key().decode(),
                each.value().decode(),
                each.timestamp()[1],
            ]
            for topic in topics
            for each in broker.messages(topic)
        ]
        workspace.write(f"{DUMP}.jsonl", messages)

    def put_back():
        for topic, partition, key, value, timestamp in workspace.records(f"{DUMP}.jsonl"):
            broker.send((key, value), topic=topic, partition=partition, timestamp=timestamp)

    with closing(Broker()) as broker:
        broker.create(*(topics := ("in", "out", "out.faucet")))
        send = partial(broker.send, topic="in")
        yield Ends(broker.end("out"), save=save, put_back=put_back, source=broker.end("in"), send=send)


TARGETS = {
    **{system: partial(_system, system) for system in ("jsonl", "sqlite", "duckdb", "iceberg", *_SERVERS)},
    "hive": partial(_plain, end("parquet", path="out", partition_by=["shop"])),
    "dlt": partial(
        _plain,
        end("dlt", destination="duckdb", credentials="out.duckdb", dataset="raw", table="t", write_mode="append"),
    ),
    "s3": _bucket,
    "kafka": _topics,
}


def play(name, workspace):
    with TARGETS[name](workspace) as ends:
        ends.define(workspace)
        ends.add(workspace, 1, 2)
        workspace.run()
        ends.add(workspace, 3, 4)
        with killed():
            workspace.run()
        ends.save()
    _forget_what_names_the_server(workspace)


@contextmanager
def shared_state(workspace):
    with closing(Target.of("postgres", workspace.folder)) as server:
        state = {"type": "postgres", "url": Postgres().url, "namespace": server.label}
        workspace.write("faucet.yaml", json.dumps({"state": state}))
        workspace.define(drift={"on_drift": "fail"})
        yield Ends(
            {}, save=partial(_save_postgres, server, workspace), put_back=partial(_put_back_postgres, server, workspace)
        )


def play_shared_state(workspace):
    """Drift waits to be accepted, which no note in a target tells."""
    with shared_state(workspace) as server:
        workspace.write("in.csv", "id,town\n1,Exampleton\n")
        workspace.run()
        workspace.write("in.csv", "id\n2\n")
        workspace.stopped()
        server.save()
    _forget_what_names_the_server(workspace)


def _forget_what_names_the_server(workspace):
    shutil.rmtree(workspace.folder / ".faucet")
    for path in workspace.folder.glob("*.yaml"):
        path.unlink()
