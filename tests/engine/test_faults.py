"""A fault at any step of the commit, and a rival run, lose and repeat no row in the target or the DLQ."""

from contextlib import suppress
from itertools import count

import pytest

from faucet_dagster import FaucetError, replay_dlq
from faucet_dagster.core.errors import RunError
from faucet_dagster.engine.delivery.quarantining import Quarantine
from faucet_dagster.engine.delivery.target import Target
from faucet_dagster.engine.state.store import Store
from tests.connectors.targets import SYSTEMS, needs
from tests.engine.flow import Flow

# The other file formats share all of their commit with jsonl.
DISTINCT = [system for system in SYSTEMS if system not in ("csv", "json", "parquet")]


class Death(BaseException):
    pass


class Faults:
    """Strikes at one of the calls that make something durable.

    After a `death` no later call has an effect, as for a killed process. An `error` leaves the clean-up to work, and
    with a `lost reply` the call has had its effect all the same.
    """

    def __init__(self, sink_class, step, kind):
        self._steps, self._step, self._kind = count(), step, kind
        self._patch = pytest.MonkeyPatch()
        self._calls = [
            (Store, "save_journal"),
            (Target, "prepare"),
            (Quarantine, "prepare"),
            (Store, "remove_journal"),
            (sink_class, "publish"),
            (Store, "save_state"),
            (sink_class, "release"),
        ]
        self.struck = False

    def __enter__(self):
        for owner, name in self._calls:
            self._patch.setattr(owner, name, self._failing(getattr(owner, name)))
        return self

    def __exit__(self, error_type, *_):
        self._patch.undo()
        return error_type is Death

    def _failing(self, call):
        def run(*arguments):
            strikes = next(self._steps) == self._step
            self.struck |= strikes
            if self.struck and self._kind == "death":
                raise Death
            result = None if strikes and self._kind == "error" else call(*arguments)
            if strikes:
                raise RunError("the connection was lost", retryable=True)
            return result

        return run


@pytest.fixture
def flow(system, workspace, new_target):
    (workspace.folder / "target").mkdir()
    return Flow(workspace, new_target(system, workspace.folder / "target"))


def at_each_step(flow, kind, prepare, work):
    """Yields after each strike, with what `work` gave."""
    for step in count():
        prepare()
        result = None
        with Faults(type(flow.target.sink()), step, kind) as faults, suppress(FaucetError):
            result = work()
        if not faults.struck:
            assert step >= 6
            return
        if step % 2:
            flow.lose_home()
        yield result


@pytest.mark.parametrize(
    ("system", "kind"),
    [
        *((system, "death") for system in DISTINCT),
        *((s, k) for s in ("jsonl", "sqlite") for k in ("error", "lost reply")),
    ],
)
def test_a_fault_at_each_step_of_a_run(flow, kind):
    for report in at_each_step(flow, kind, lambda: flow.add(5), flow.workspace.attempt):
        assert len(flow.landed()) in (flow.rows // 5 * 4, flow.rows // 5 * 4 - 4)
        if report:
            assert report.succeeded == (len(flow.landed()) == flow.rows // 5 * 4)
        flow.workspace.run()
    flow.assert_each_row_arrived_once()
    assert (flow.target.sink().kept(""), flow.dlq.sink().kept("")) == ([], [])


@pytest.mark.parametrize("system", ["jsonl", "sqlite"])
def test_a_death_at_each_step_of_a_replay(flow):
    def quarantine_one_more():
        flow.add(5)
        flow.define(quality={"checks": [{"field": "n", "rule": {"gt": 0}, "on_failure": "quarantine"}]})
        flow.workspace.run()
        flow.define()

    def replay():
        return replay_dlq(flow.workspace.pipeline())

    for _ in at_each_step(flow, "death", quarantine_one_more, replay):
        replay()
    assert (flow.landed(), flow.open_ids()) == (list(range(1, flow.rows + 1)), [])


@pytest.mark.parametrize("system", DISTINCT)
def test_of_two_runs_from_one_bookmark_only_one_commits(flow, monkeypatch):
    def rival_on_another_machine(_):
        with monkeypatch.context() as elsewhere:
            elsewhere.setenv("FAUCET_HOME", str(flow.workspace.folder / "elsewhere"))
            flow.workspace.run()

    for _ in ("from no bookmark", "from one"):
        flow.add(5)
        report = flow.workspace.stopped(on_progress=rival_on_another_machine)
        assert (report.stop.retryable, report.rolled_back) == (True, 5)
        assert "another run has committed" in report.stop.message
    assert flow.workspace.run().rows.read == 0
    flow.assert_each_row_arrived_once()


@needs("constraints")
@pytest.mark.parametrize("mode", ["append", "merge"])
def test_a_row_that_the_target_refuses_is_one_bad_row(system, workspace, new_target, mode):
    target = new_target(system, workspace.folder)
    target.create_strict()
    workspace.write("in.csv", "id,v\n1,a\n2,\n3,c\n")
    workspace.define(sink=target.block(mode), dlq=None, page_size=2)
    assert (workspace.stopped().status, target.rows()) == ("aborted", [])
    workspace.define(sink=target.block(mode), page_size=2)
    report = workspace.run()
    (envelope,) = workspace.envelopes()
    assert (report.rows.written, report.quarantined_by_reason, sorted(target.column("id"))) == (2, {"sink": 1}, [1, 3])
    assert (envelope["record_index"], envelope["payload"]) == (1, {"id": 2, "v": None})
    assert len(replay_dlq(workspace.pipeline()).failed_again) == 1
    workspace.define(sink=target.block(mode), transforms=[{"derive": {"v": "coalesce(v, 'none')"}}])
    assert (replay_dlq(workspace.pipeline()).open, sorted(target.column("v"))) == (0, ["a", "c", "none"])
