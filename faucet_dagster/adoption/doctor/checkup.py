"""Checks pipeline files, or a whole project."""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from faucet_dagster.adoption.doctor.connections import ROLES, connection_probes
from faucet_dagster.adoption.doctor.extras import extras_of, how_to_install, is_installed
from faucet_dagster.adoption.doctor.findings import PROJECT, Checkup, Finding, Level
from faucet_dagster.adoption.doctor.home_and_ledger import try_home, try_ledger
from faucet_dagster.adoption.doctor.keys import other_erasure_key, project_keys, secret_findings, unresolved
from faucet_dagster.adoption.doctor.probing import Probe, run_probes
from faucet_dagster.core.errors import ConfigError, FaucetError
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.loading.arguments import files_meant, paths_called
from faucet_dagster.project.loading.files import load_pipelines, refuse_shared_names
from faucet_dagster.project.pipeline import Pipeline

TIMEOUT_SECS = 15.0


def diagnose(*paths: str | os.PathLike[str], timeout_secs: float = TIMEOUT_SECS) -> Checkup:
    """Check connections, extras, keys and the ledger, in the environment that `$FAUCET_ENV` names.

    A path is a pipeline file, or a folder or `faucet.yaml` for all below it. With none, it is the project around the
    working folder. `timeout_secs` is how long each answer is waited for. It changes nothing.
    """
    given = paths_called(paths)
    pipelines, findings = _load(given)
    estates = {pipeline.estate.home: pipeline.estate for pipeline in pipelines} or _bare_estate(given[0], findings)
    probes: list[Probe] = []
    for estate in estates.values():
        findings += project_keys(estate)
        probes += _project_probes(estate)
    for pipeline in pipelines:
        try:
            offline, blocked = _offline_findings(pipeline)
            findings += offline
            probes += connection_probes(pipeline, blocked, pipelines)
        except FaucetError as error:
            findings.append(Finding(Level.ERROR, pipeline.name, "file", error.message))
    answers, still_waits = run_probes(probes, timeout_secs)
    findings += answers
    places = {pipeline.name: place for place, pipeline in enumerate(pipelines)} | {PROJECT: len(pipelines)}
    topics = ("file", "extra", "secret", *ROLES, "key", "state", "ledger")
    ordered = sorted(dict.fromkeys(findings), key=lambda it: (places.get(it.subject, -1), topics.index(it.topic)))
    return Checkup(ordered, still_waits)


def _load(paths: Sequence[Path]) -> tuple[list[Pipeline], list[Finding]]:
    pipelines: list[Pipeline] = []
    errors: dict[str, str] = {}
    for file in dict.fromkeys(file for path in paths for file in _files(path)):
        try:
            pipelines += load_pipelines(file)
        except FaucetError as error:
            errors.setdefault(error.message, str(file))  # A fault in faucet.yaml is every file's.
    try:
        refuse_shared_names(pipelines)
    except ConfigError as error:
        errors[error.message] = PROJECT
    findings = [Finding(Level.ERROR, file, "file", line) for text, file in errors.items() for line in text.splitlines()]
    return pipelines, findings


def _files(path: Path) -> list[Path]:
    if not path.exists():
        raise ConfigError(f"there is no {path}. Name a pipeline file or a folder, or nothing for this project.")
    return files_meant(path)


def _bare_estate(path: Path, findings: list[Finding]) -> dict[Path, Estate]:
    """Where no pipeline has loaded, the ledger can still be looked at."""
    if not findings:
        message = "there is no pipeline file in or below this folder. Draft one with: faucet-dagster init SOURCE"
        findings.append(Finding(Level.WARNING, PROJECT, "file", message))
    try:
        estate = Estate.around(path if path.is_dir() else path.parent)
    except FaucetError as error:
        if all(finding.level is not Level.ERROR for finding in findings):
            findings += (Finding(Level.ERROR, PROJECT, "file", line) for line in error.message.splitlines())
        return {}
    return {estate.home: estate}


def _project_probes(estate: Estate) -> Iterator[Probe]:
    yield Probe(PROJECT, "state", "the home folder", None, partial(try_home, estate))
    yield Probe(PROJECT, "ledger", "the ledger", f"ledger of {estate.home}", partial(try_ledger, estate))
    if estate.config.erasure.key:
        yield Probe(PROJECT, "key", "the list of erased people", None, partial(other_erasure_key, estate))


def _offline_findings(pipeline: Pipeline) -> tuple[list[Finding], set[str]]:
    """What can be told with no connection, and the blocks that cannot be tried because of it."""
    lacking = unresolved(pipeline)
    findings, blocked = list(secret_findings(pipeline, lacking)), {str(at[0]) for at in lacking}
    needs = [(role, extra) for role in ROLES if (end := getattr(pipeline.config, role)) for extra in extras_of(end)]
    for block, extra in [*needs, *([("state", "postgres")] if pipeline.store.is_shared else [])]:
        if is_installed(extra):
            findings.append(Finding(Level.OK, pipeline.name, "extra", f"the extra {extra} is installed"))
        else:
            findings.append(Finding(Level.ERROR, pipeline.name, "extra", how_to_install(extra)))
            blocked.add(block)
    return findings, blocked
