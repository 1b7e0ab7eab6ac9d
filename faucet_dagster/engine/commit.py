"""Commits the target, the DLQ and the state together, or not at all.

Both loads are staged and prepared. Publishing the target is the one point of commit, and the state is part of it: as
a note in the target, or else in the journal. All that follows can be done again, by this run or by the next.
"""

import hashlib
import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import pyarrow as pa

from faucet_dagster.connectors.protocol import Fence, Load, Note, Sink, WriteMode, overtaken
from faucet_dagster.core.errors import ConfigError, FaucetError, RunError, located
from faucet_dagster.engine.job import Job
from faucet_dagster.engine.state.models import Journal, State, parsed


def target_load(commit: str) -> str:
    return f"{commit}_t"


def dlq_load(commit: str) -> str:
    return f"{commit}_q"


class Commits:
    """`state` is as of the last commit. Making this only reads. To commit, use `of`, which takes the lock."""

    def __init__(self, job: Job) -> None:
        self._store = store = job.store
        self._ends = ends = job.ends
        self._before_commit = job.before_commit
        self._target = _digest(ends.sink)
        self._prefix = hashlib.sha256(f"{store.owner} {self._target}".encode()).hexdigest()[:10] + "_"
        self.state = self._current()
        # A lock on another machine can be lost at any moment, and then only a fence holds.
        needs_a_fence = job.config.source.config.is_incremental or store.is_shared
        self._leaves_notes = ends.sink.is_table or needs_a_fence or self._noted is not None

    @classmethod
    @contextmanager
    def of(cls, job: Job) -> Iterator["Commits"]:
        """Under the lock, with whatever the last run left unfinished completed or removed. A dry run only looks."""
        if job.dry_run:
            yield _DryCommits(job)
            return
        with job.store.locked():
            commits = cls(job)
            commits._settle()
            yield commits

    @contextmanager
    def next(self) -> Iterator[str]:
        """The name of a commit. Whatever is staged for it, and not published, is removed."""
        commit = f"{self._prefix}{self.state.sequence + 1}_{secrets.token_hex(6)}"
        self._store.save_journal(Journal(commit=commit, ends=_digest(self._ends.sink, self._ends.dlq)))
        expected = (self._noted, target_load(commit))
        try:
            yield commit
        except BaseException as error:
            # What is left is the next run's to settle, and the first error is the one that explains this run.
            with suppress(FaucetError):
                if self._leaves_notes:
                    self.state = self._current()
                self._settle()
            if isinstance(error, RunError) and self._noted and self._noted not in expected:
                raise overtaken() from None  # The rival has swept this run's loads away, which is what went wrong.
            raise
        self._settle()

    def publish(self, commit: str, state: State) -> None:
        state = state.model_copy(update={"sequence": self.state.sequence + 1, "commit": commit, "target": self._target})
        self._before_commit()
        with located("sink"):
            if self._leaves_notes:
                self._publish_with_note(commit, state)
            else:
                ends = _digest(self._ends.sink, self._ends.dlq)
                self._store.save_journal(Journal(commit=commit, ends=ends, state=state))
                self._ends.sink.publish(target_load(commit))
        self.state = state

    def record(self, state: State) -> None:
        """Commits a change of state that comes with no rows."""
        if not self._leaves_notes:
            self._store.save_state(state)
            self.state = state
            return
        with self.next() as commit:
            nothing = Load(target_load(commit), pa.schema([]), WriteMode.APPEND)
            with located("sink"), self._ends.sink.stage(nothing) as staging:
                staging.prepare()
            self.publish(commit, state)

    def _current(self) -> State:
        sink, local = self._ends.sink, self._store.state()
        with located("sink"):
            note = sink.note(self._store.owner)
            self._noted = note.load_id if note else None
            if note is None:
                # A table has a note from its first load on. A file may have been taken away by whoever reads it.
                is_another = sink.is_table or local.target != self._target
                return _rewound(local) if is_another and local.bookmark else local
            # The local copy of a note may also hold the drift that a stopped run has reported since.
            if local.commit and target_load(local.commit) == note.load_id:
                return local
            noted = parsed(note.text, State, "the state in the target")
            envelopes = noted.envelopes.undoing(local.envelopes) if noted.bookmark else noted.envelopes
            return noted.model_copy(update={"envelopes": envelopes})

    def _publish_with_note(self, commit: str, state: State) -> None:
        """From here the journal could not tell whether the DLQ's load is due. Only a note can."""
        load, text = target_load(commit), json.dumps(json.loads(state.model_dump_json()), separators=(",", ":"))
        self._store.remove_journal()
        try:
            self._ends.sink.publish(load, Fence(Note(self._store.owner, load, text), self._noted))
        except BaseException:
            with suppress(FaucetError):
                self._ends.sink.release(load)
            raise
        self._noted = load

    def _settle(self) -> None:
        if self._noted:
            self._follow_note()
        if journal := self._store.journal():
            self._follow_journal(journal)

    def _follow_note(self) -> None:
        """No load that was staged for this commit, or for an earlier one, can pass the fence any more."""
        state, dlq = self.state, self._ends.dlq
        if dlq and state.commit:
            with located("dlq"):
                dlq.publish(dlq_load(state.commit))
        if self._store.state().commit != state.commit:
            self._store.save_state(state)
        for role, sink in self._ends.sinks.items():
            with located(role):
                for load in sink.kept(self._prefix):
                    if int(load.split("_")[1]) <= state.sequence:
                        sink.release(load)

    def _follow_journal(self, journal: Journal) -> None:
        """Completes its commit if the target was published, and else removes every trace of it."""
        sink, dlq = self._ends.sink, self._ends.dlq
        if journal.state:
            self._refuse_other_ends(journal)
            if sink.is_published(target_load(journal.commit)):
                self.state = journal.state
                if dlq:
                    dlq.publish(dlq_load(journal.commit))
                self._store.save_state(journal.state)
            # A released load can no longer say whether it was published, so the journal stops asking first.
            self._store.save_journal(journal.model_copy(update={"state": None}))
        sink.release(target_load(journal.commit))
        if dlq:
            dlq.release(dlq_load(journal.commit))
        self._store.remove_journal()

    def _refuse_other_ends(self, journal: Journal) -> None:
        if journal.ends != _digest(self._ends.sink, self._ends.dlq):
            raise ConfigError(
                "the last run ended in the middle of its commit, and the sink or the dlq has changed since. Run once "
                f"with them as they were, or delete {self._store.journal_place} to give up that run's envelopes.",
                at=("sink",),
            )


class _DryCommits(Commits):
    @contextmanager
    def next(self) -> Iterator[str]:
        yield "dry"

    def publish(self, commit: str, state: State) -> None:
        self.state = state.model_copy(update={"commit": commit})

    def record(self, state: State) -> None:
        self.state = state


def _rewound(state: State) -> State:
    """For a new target. Every record will be read again, so a replay of an old envelope would write its row twice."""
    envelopes = state.envelopes.for_run(state.envelopes.key, replaces=True)
    return state.model_copy(update={"commit": None, "bookmark": None, "envelopes": envelopes})


def _digest(*sinks: Sink | None) -> str:
    datasets = [(sink.dataset.namespace, sink.dataset.name) for sink in sinks if sink]
    return hashlib.sha256(repr(datasets).encode()).hexdigest()[:32]
