"""A dbt manifest as evidence, with one job for each model, seed, snapshot, source, exposure and hook."""

import hashlib
import logging
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from faucet_dagster.core.identity import identity
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.lineage.evidence import Column, Derivation, Effect, Evidence, Extent, Gap, Statement
from faucet_dagster.lineage.importing.dbt_descriptions import catalogued, described
from faucet_dagster.lineage.importing.dbt_manifest import DbtProject, Resource
from faucet_dagster.lineage.importing.dbt_materializations import materialized_sql, row_keeping
from faucet_dagster.lineage.importing.dbt_templates import (
    UNSEEN_INCREMENT,
    hooks_of,
    may_write,
    rendered,
    template_gaps,
)
from faucet_dagster.lineage.importing.reported_sql import dialect_of
from faucet_dagster.lineage.sql.script import query_statement, statements_in

_log = logging.getLogger(__name__)
_NOTES = ("access", "docs", "grants", "group", "meta", "persist_docs", "tags")
_REGENERATE = "Run dbt docs generate, and import the manifest."
_OLD_CATALOG = Gap("catalog.json is older than the model", _REGENERATE)
_HOOK = Gap(
    "a hook may write, and its Jinja was not followed",
    "Write the hook as SQL, with no Jinja but this, ref and source.",
    hides_inputs=True,
)


def dbt_evidence(manifest_path: Path, known_jobs: Collection[str], earlier: Iterable[Evidence] = ()) -> list[Evidence]:
    """Of `known_jobs`, those that have gone from the project are emptied.

    `dbt parse` and `dbt run -s` leave models uncompiled. An unchanged one keeps the SQL and the columns that it has
    in the `earlier` evidence.
    """
    project = DbtProject(manifest_path)
    prefix = f"dbt:{project.name}/"
    before = {each.job: each for each in earlier if each.job.startswith(prefix) and not each.is_empty}
    jobs = {
        prefix + unique_id: _Job(project, resource, before.get(prefix + unique_id))
        for unique_id, resource in project.resources.items()
        if resource.is_table or resource.kind in ("exposure", "operation")
    }
    if any(each.observed_at > project.generated_at for each in before.values()):
        _log.warning("%s replaces nothing, as a later manifest of %s has been imported.", manifest_path, project.name)
        return [each for name, job in jobs.items() for each in job.completion(name)]
    evidence = [job.evidence(name) for name, job in jobs.items()]
    present = {each.job for each in evidence if not each.is_empty}
    gone = (job for job in known_jobs if job.startswith(prefix) and job not in present)
    return [*(each for each in evidence if each.job in present), *(Evidence(job, project.generated_at) for job in gone)]


class _Job:
    def __init__(self, project: DbtProject, resource: Resource, before: Evidence | None) -> None:
        self._project, self._resource = project, resource
        self._before = before or Evidence("", project.generated_at)
        self._inputs = project.tables_behind(resource)
        self._dialect = dialect_of(project.adapter)
        self._file = resource.original_file_path or resource.unique_id
        self._place = f"{self._file}@{self._version()}"
        self._not_compiled = Gap(f"no compiled SQL of {self._place} has been seen", _REGENERATE, hides_inputs=True)
        self._kept = next((each for each in self._before.statements if each.place == self._place), None)

    def evidence(self, job: str) -> Evidence:
        resource = self._resource
        columns, is_outdated = self._columns()
        hooks = list(self._hooks())
        parts = [*self._making([each for each in hooks if isinstance(each, Statement)]), *hooks]
        if is_outdated:
            parts.append(Derivation(resource.dataset, gaps=(_OLD_CATALOG,)))
        return Evidence(
            job,
            self._project.generated_at,
            derivations=tuple(each for each in parts if isinstance(each, Derivation)),
            descriptions=() if resource.kind == "operation" else (described(resource, self._project, columns),),
            statements=tuple(each for each in parts if isinstance(each, Statement)),
        )

    def completion(self, job: str) -> Iterator[Evidence]:
        """All that an older manifest may add: the SQL of the very version that a later one left uncompiled."""
        before = self._before
        if self._resource.compiled_code and any(self._not_compiled in each.gaps for each in before.derivations):
            yield replace(self.evidence(job), observed_at=before.observed_at, descriptions=before.descriptions)

    @property
    def _is_built_here(self) -> bool:
        """A public model of another project has no file in this one."""
        return self._resource.kind in ("model", "snapshot") and self._resource.original_file_path != ""

    def _version(self) -> str:
        """Changes with all that a manifest shows of what goes into the compiled SQL."""
        parts = self._project.inlined(self._resource)
        shown = [
            [(each.checksum, each.raw_code) for each in parts],
            [macro.macro_sql for macro in self._project.macros(parts)],
            sorted(each.relation for each in (self._resource, *self._inputs)),
            {key: value for key, value in self._resource.config.items() if key not in _NOTES},
        ]
        return hashlib.sha256(msgspec.json.encode(shown, order="sorted")).hexdigest()[:12]

    def _columns(self) -> tuple[Sequence[Column], bool]:
        """Those that the table was seen to have, and whether the catalog's are passed over as too old."""
        resource, project = self._resource, self._project
        listed = project.catalog.get(resource.unique_id)
        if listed and (not self._is_built_here or resource.created_at <= project.catalogued_at.timestamp()):
            return catalogued(listed), False
        # A full parse makes every model look new, so what was seen of this very version still counts.
        if self._kept or not self._is_built_here:
            for each in self._before.descriptions:
                if each.extent is Extent.SEEN and each.dataset == resource.dataset:
                    return each.columns, False
        return (), listed is not None

    def _making(self, hooks: Sequence[Statement]) -> Iterator[Statement | Derivation]:
        resource, inputs = self._resource, tuple(each.dataset for each in self._inputs)
        if resource.kind == "exposure":
            yield from map(self._shown, self._inputs)
        if not self._is_built_here:
            return
        if resource.language != "sql":
            has_session = bool(re.search(r"\b(session|spark)\s*\.", resource.raw_code))
            gap = Gap("it is a Python model, whose columns are not followed", "Write it in SQL.", has_session)
            yield Derivation(resource.dataset, inputs, gaps=(gap,))
        elif statement := self._statement():
            in_hooks = {identity(table) for hook in hooks for table in (*hook.reads, *hook.writes)}
            yield replace(statement, expects=tuple(table for table in inputs if identity(table) not in in_hooks))
        else:
            yield Derivation(resource.dataset, inputs, gaps=(self._not_compiled,), mentions=self._read_without_ref())
        yield from row_keeping(resource, self._inputs, self._dialect)

    def _statement(self) -> Statement | None:
        """A full refresh compiles less of an incremental model than the run before it did."""
        compiled = self._resource.compiled_code
        fresh = self._of_sql(materialized_sql(self._resource, compiled)) if compiled and compiled.strip() else None
        if fresh is None or (self._kept and UNSEEN_INCREMENT in set(fresh.gaps) - set(self._kept.gaps)):
            return self._kept
        return fresh

    def _of_sql(self, sql: str) -> Statement:
        table = self._resource.dataset
        statement = query_statement(sql, self._dialect, table, self._place)
        reads_itself = identity(table) in map(identity, statement.reads)
        gaps = [*statement.gaps, *template_gaps(self._resource, self._project, sql, reads_itself=reads_itself)]
        if self._project.adapter and self._dialect is None:
            problem = f"the SQL dialect of the adapter '{self._project.adapter}' is not known"
            gaps.append(Gap(problem, "Import its compiled SQL as views, with --dialect."))
        return replace(statement, gaps=tuple(dict.fromkeys(gaps)))

    def _read_without_ref(self) -> tuple[Dataset, ...]:
        """A model that is not compiled stays below the tables that an earlier version named outright."""
        read = [table for each in self._before.statements[:1] for table in each.reads if table not in each.expects]
        return (*read, *(table for each in self._before.derivations for table in each.mentions))

    def _shown(self, table: Resource) -> Statement:
        """An exposure does not say which columns it shows, so it takes them all."""
        statement = query_statement(f"select * from {table.relation}", self._dialect, self._resource.key, self._file)
        return replace(statement, effect=Effect.CHANGE, expects=(table.dataset,))

    def _hooks(self) -> Iterator[Statement | Derivation]:
        resource, project = self._resource, self._project
        for hook in (hook for hook in hooks_of(resource) if may_write(hook, resource, project)):
            if (sql := rendered(hook, resource, project)) is not None:
                yield from statements_in(sql, self._dialect, f"a hook of {self._file}")
            else:
                tables = [resource, *self._inputs] if resource.kind == "operation" else [resource]
                yield from (Derivation(table.dataset, gaps=(_HOOK,), mentions=(table.dataset,)) for table in tables)
