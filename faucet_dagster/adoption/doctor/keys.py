"""Judges secrets and keys, and shows none."""

import os
import re
from collections.abc import Iterable, Iterator

from faucet_dagster.adoption.doctor.findings import PROJECT, Finding, Level
from faucet_dagster.connectors.protocol import WriteMode
from faucet_dagster.core.errors import ConfigError, Place
from faucet_dagster.engine.state.models import State
from faucet_dagster.engine.state_changes import key_fingerprint
from faucet_dagster.guardrails.masking.actions import fingerprint
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.pipeline import Pipeline
from faucet_dagster.project.settings.secrets import texts_in
from faucet_dagster.project.settings.variables import env_file, variables_in
from faucet_dagster.project.suppression.erased_list import list_for_a_load, refuse_other_key

MIN_KEY_LENGTH = 16
_MIN_DISTINCT = 6
_MAKE_ONE = "Make one with: openssl rand -hex 32"
_KEY = ("masking", "key")


def unresolved(pipeline: Pipeline) -> dict[Place, str]:
    """Why each setting with a reference cannot be had. A run tells only of the first."""
    found = {}
    for at, text in texts_in(pipeline.written, ()):
        try:
            pipeline.secrets().resolve(text, at=at)
        except ConfigError as error:
            found[at] = error.message
    return found


def secret_findings(pipeline: Pipeline, lacking: dict[Place, str]) -> Iterator[Finding]:
    for at, why in lacking.items():
        message = f"{'.'.join(map(str, at))}: {why}"
        yield Finding(Level.ERROR, pipeline.name, "key" if at == _KEY else "secret", message)
    saved = variables_in(path := env_file(pipeline.path.parent))
    names = (name for _, text in texts_in(pipeline.written, ()) for name in re.findall(r"\$\{env:\s*(\w+)", text))
    for name in dict.fromkeys(names):
        if name in saved and os.environ.get(name, saved[name]) != saved[name]:
            clash = f"{name} differs between the shell, which this command prefers, and {path}, which Dagster does."
            yield Finding(Level.WARNING, pipeline.name, "secret", f"{clash} Keep one.")
    masking = pipeline.config.masking
    if masking and masking.uses_key and _KEY not in lacking:
        yield _masking_key(pipeline, masking.key.get_secret_value() if masking.key else None)


def _masking_key(pipeline: Pipeline, written: str | None) -> Finding:
    if written is None:
        message = "hashes have no key, so a guess can be tested against them. Add key: ${env:MASK_KEY} to masking."
        return Finding(Level.WARNING, pipeline.name, "key", message)
    return _judged(pipeline.name, "the masking key", written, pipeline.secrets().resolve(written, at=_KEY))


def _judged(subject: str, what: str, written: str, key: str) -> Finding:
    if written == key:
        return Finding(Level.WARNING, subject, "key", f"{what} stands in the file. Write ${{env:NAME}} in its place.")
    if len(key) < MIN_KEY_LENGTH or len(set(key)) < _MIN_DISTINCT:
        flaw = f"has under {MIN_KEY_LENGTH} characters" if len(key) < MIN_KEY_LENGTH else "repeats a few characters"
        return Finding(Level.WARNING, subject, "key", f"{what} is weak, as it {flaw}. {_MAKE_ONE}")
    return Finding(Level.OK, subject, "key", f"{what} is set, with the fingerprint {fingerprint(key)}")


def other_key(pipeline: Pipeline, states: Iterable[State]) -> list[Finding]:
    """Whether the target's rows were masked under another."""
    now = key_fingerprint(pipeline.resolved(pipeline.secrets(), needed=("masking",)))
    before = {state.key_fingerprint for state in states} - {None, now}
    if not (now and before):
        return []
    fact = f"the target was masked under another key (fingerprint {min(map(str, before))}, now {now})"
    if pipeline.config.sink.config.write_mode is WriteMode.REPLACE:
        outcome = "so the next run will give hashes that join no older ones. Restore that key, unless you changed it."
    else:
        outcome = "so a run is refused. Restore that key, or run once with --full-refresh."
    return [Finding(Level.ERROR, pipeline.name, "key", f"{fact}, {outcome}")]


def project_keys(estate: Estate) -> Iterator[Finding]:
    for block, written in (("erasure", estate.config.erasure.key), ("certificates", estate.config.certificates.key)):
        if written is None:
            continue
        try:
            key = estate.secrets().resolve(written)
        except ConfigError as error:
            yield Finding(Level.ERROR, PROJECT, "key", f"{block}.key: {error.message}")
        else:
            yield _judged(PROJECT, f"the key for {block}", written, key)


def other_erasure_key(estate: Estate) -> list[Finding]:
    key = estate.secrets().resolve(estate.config.erasure.key, leave_unset=True)
    if key and "${" not in key:
        people = list_for_a_load(estate, dry_run=True).people.values()
        refuse_other_key(estate, fingerprint(key), (person.key_fingerprint for person in people))
    return []
