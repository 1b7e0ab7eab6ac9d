"""Puts a pipeline's settings together: the defaults, the environment's, the file's, the table's, and connections."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import reduce

from faucet_dagster.core.errors import ConfigError, Place
from faucet_dagster.project.config import WrittenFile
from faucet_dagster.project.environments import Connection, Environment
from faucet_dagster.project.odcs.entries import Unenforced
from faucet_dagster.project.settings.inheritance import ENDS, as_document, merged, merged_end, without_idle_options
from faucet_dagster.project.settings.rule_files import with_included_checks
from faucet_dagster.project.settings.setting import Setting
from faucet_dagster.project.settings.validation import validated
from faucet_dagster.project.settings.yaml_file import YamlFile
from faucet_dagster.project.tables import TABLE_PLACEHOLDER, listed_tables, with_table


@dataclass(frozen=True)
class Assembly:
    """`document` has the shape of a pipeline file that inherits nothing. `connections` go by source, sink and dlq."""

    document: Setting = field(repr=False)
    file: YamlFile
    environment: str | None
    table: str | None
    connections: Mapping[str, Connection]
    unenforced: tuple[Unenforced, ...] = ()

    def describe(self, at: Place, message: str) -> str:
        return self.document.describe(at, message) + self.context(self.document.file_of(at))

    def context(self, file: YamlFile) -> str:
        """Says which pipeline a message is about, where its file and line alone would not."""
        pipeline = f"for {self.file.path.name}" if file is not self.file else ""
        table = f"table {self.table}" if self.table else ""
        environment = f"environment {self.environment}" if self.environment else ""
        said = ", ".join(filter(None, (pipeline, table, environment)))
        return f" ({said})" if said else ""


def assemble(file: YamlFile, environment: Environment) -> Iterator[Assembly]:
    """The assembled settings of a file's pipeline, or of each of its tables."""
    if not isinstance(file.data, dict):
        raise ConfigError(file.describe((), "a pipeline file starts with pipeline:, and under it source: and sink:."))
    root = Setting.of(file)
    validated(WrittenFile, file.data, file.describe)
    own = root.without("tables").updated(
        name=root.entries.get("name") or Setting(file.path.stem, file, ("name",)),
        pipeline=root.get("pipeline") or root.entries["pipeline"].holding({}),
    )
    shared = reduce(merged, (*environment.defaults, own))
    if "tables" not in root.entries:
        yield _finished(without_idle_options(shared, own), file, environment, None)
        return
    for table, overrides in listed_tables(root.entries["tables"]).items():
        pattern = str(own.entries["name"].value)
        name = overrides.holding(pattern if TABLE_PLACEHOLDER in pattern else f"{pattern}_{TABLE_PLACEHOLDER}")
        layer = as_document(overrides)
        document = merged(shared, layer) if overrides.value else shared
        document = own.holding(document.entries | {"name": layer.get("name") or name})
        yield _finished(without_idle_options(document, layer), file, environment, overrides.holding(table))


def _finished(document: Setting, file: YamlFile, environment: Environment, table: Setting | None) -> Assembly:
    pipeline, connections = document.entries["pipeline"], {}
    for role in ENDS:
        if not (end := pipeline.get(role)) or not end.entries:
            continue
        if named := end.get("connection"):
            connections[role] = environment.connection(named)
            end = connected(end, connections[role])
        else:
            end = _unconnected(end)
        if table and role != "dlq":
            end = with_table(end, "source" if role == "source" else "sink", table)
        pipeline = pipeline.updated(**{role: end})
    placeholders = {"table": table.value} if table else {}
    placeholders["pipeline"] = str(document.entries["name"].filled(placeholders).value)
    if quality := pipeline.get("quality"):
        pipeline = pipeline.updated(quality=with_included_checks(quality.filled(placeholders)))
    document = document.updated(pipeline=pipeline).filled(placeholders)
    assembly = Assembly(document, file, environment.name, table.value if table else None, connections)
    if not document.get("pipeline", "contract", "odcs"):
        return assembly
    from faucet_dagster.project.odcs.reading import with_odcs

    policy = environment.project.config.policy
    document, unenforced = with_odcs(document, assembly.table, policy.tags if policy else None)
    return replace(assembly, document=document, unenforced=unenforced)


def connected(end: Setting, connection: Connection) -> Setting:
    if system := end.get("type"):
        raise system.error("the connection gives the type. Remove type, or remove connection.")
    # What the two leave out is then missed where the connection is used.
    own = end.get("config") or Setting({}, end.file, (*end.at, "config"))
    return merged_end(connection.setting, end.without("connection", "type").updated(config=own))


def _unconnected(end: Setting) -> Setting:
    """The block's own model never sees a `connection`, so it could not suggest that."""
    end = end.without("connection")
    for key in get_close_matches("connection", end.entries, cutoff=0.75):
        raise end.entries[key].error(f"unknown key '{key}'. Did you mean 'connection'?")
    return end
