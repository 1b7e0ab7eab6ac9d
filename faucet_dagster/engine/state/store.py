"""The state, the journal, the lock and the scratch files of a pipeline, or of one of its partitions."""

import copy
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self
from urllib.parse import quote

from faucet_dagster.core.errors import RunError
from faucet_dagster.engine.state.backend import Backend, HomeFolder, Owner
from faucet_dagster.engine.state.models import Journal, State, StateOrJournal, parsed

LOCK_WAIT_SECS = 5.0


class Store:
    """`owner` names it to a target that others may share, and `suffix` ends the ids of its envelopes.

    With a `backend`, the home folder has nothing that must outlast a run.
    """

    def __init__(
        self,
        home: Path,
        pipeline: str,
        environment: str | None = None,
        partition: str | None = None,
        backend: Backend | None = None,
    ) -> None:
        self._given = home, pipeline, environment
        self._home = HomeFolder(home)
        self._backend = backend or self._home
        self._takes_gate = True
        self.is_shared = backend is not None
        in_environment = f"@{environment}" if environment else ""
        self._key = Owner.of(pipeline, environment, partition)
        self._label = pipeline + (f"/{partition}" if partition else "")
        self.suffix = (f"/{quote(partition, safe=':+')}" if partition else "") + in_environment
        self.owner = pipeline + self.suffix
        self.scratch = self._home.folder(self._key) / "scratch"
        self.seen_path = self._home.folder(self._key) / "seen.json"
        self.journal_place = self._backend.place(self._key, "journal")

    @property
    def common(self) -> "Store":
        """The whole pipeline's, for a partition that is locked."""
        return Store(*self._given, backend=self._backend if self.is_shared else None).inside_the_gate()

    def inside_the_gate(self) -> Self:
        """For whoever holds the whole pipeline's lock, or that of one of its partitions."""
        store = copy.copy(self)
        store._takes_gate = False
        return store

    @contextmanager
    def locked(self) -> Iterator[None]:
        """A lock dies with its holder, so none is ever stale.

        Partitions share their pipeline's gate, and whoever locks the whole pipeline has it alone.
        """
        gate = [(self._key._replace(partition=""), "gate", bool(self._key.partition))] if self._takes_gate else []
        deadline = time.monotonic() + LOCK_WAIT_SECS
        with ExitStack() as held:
            for backend in dict.fromkeys((self._home, self._backend)):
                for owner, name, is_shared in (*gate, (self._key, "lock", False)):
                    acquire = held.enter_context(backend.lock(owner, name, is_shared=is_shared))
                    while not acquire():
                        if time.monotonic() > deadline:
                            message = f"another run of '{self._label}' is under way. Run again when it has ended."
                            raise RunError(message, retryable=True)
                        time.sleep(0.05)
            shutil.rmtree(self.scratch, ignore_errors=True)
            yield

    def state(self) -> State:
        return self._read("state", State) or State()

    def partition_states(self) -> dict[str, State]:
        """Of each partition of this pipeline that has run."""
        texts = self._backend.read_partitions(self._key.pipeline, "state")
        owners = {self._key._replace(partition=key): text for key, text in sorted(texts.items())}
        return {
            each.partition: parsed(text, State, self._backend.place(each, "state")) for each, text in owners.items()
        }

    def overview(self) -> State:
        """Its own state, with its partitions' open envelopes, waiting drift and last success."""
        own = self.state()
        states = [own, *self.partition_states().values()]
        changes = {
            "commit": next((each.commit for each in states if each.commit), None),
            "pending": next((each.pending for each in states if each.pending), None),
            "last_success": max((each.last_success for each in states if each.last_success), default=None),
            "envelopes": own.envelopes.model_copy(update={"open": sum(each.envelopes.open for each in states)}),
        }
        return own.model_copy(update=changes)

    def save_state(self, state: State) -> None:
        self._backend.write(self._key, "state", state.model_dump_json(indent=2))

    def journal(self) -> Journal | None:
        return self._read("journal", Journal)

    def save_journal(self, journal: Journal) -> None:
        self._backend.write(self._key, "journal", journal.model_dump_json(indent=2))

    def remove_journal(self) -> None:
        self._backend.remove(self._key, "journal")

    def _read(self, kind: str, model: type[StateOrJournal]) -> StateOrJournal | None:
        text = self._backend.read(self._key, kind)
        return None if text is None else parsed(text, model, self._backend.place(self._key, kind))
