import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import yaml

from faucet_dagster.engine.run import run
from faucet_dagster.metrics.monitored import record_monitoring
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.runs.jobs import job_of
from faucet_dagster.project.runs.metering import forget, metrics_observer, push_dataset
from tests.engine.shared_state import state_block  # noqa: F401
from tests.metrics.programs import fetched, free_address, pushgateway
from tests.metrics.rows import observed
from tests.metrics.scrape import values


@pytest.fixture
def pushed_run(workspace, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    workspace.write("in.csv", "id\n1\n")

    def pushed(name):
        workspace.define(name=name, asset={"owners": "team:crm"})
        pipeline = workspace.pipeline(name)
        return run(job_of(pipeline), [metrics_observer(pipeline)], lambda rows: None)

    return pushed


@pytest.mark.slow
def test_a_gateway_that_was_down_fails_no_load_and_misses_no_count(workspace, pushed_run):
    address, estate = free_address(), lambda: Estate.around(workspace.folder)
    workspace.write("faucet.yaml", f"metrics: {{pushgateway: {{url: 'http://{address}'}}}}")
    report = pushed_run("a")
    assert report.succeeded
    assert report.warnings[0].endswith("the Pushgateway cannot be reached. Check its url.")
    with pushgateway(address):
        assert [pushed_run(name).warnings for name in ("a", "blå + b")] == [(), ()]
        record_monitoring(estate().home, None, "/marts/x", "bi", observations=[observed("row_count", 2.5)])
        push_dataset(estate(), "/marts/x")
        text = fetched(address, "/metrics")
        assert values(text, "faucet_sink_records_total", "job", "pipeline") == {"faucet a": 2, "faucet blå + b": 1}
        assert values(text, "faucet_dataset_z_score", "dataset") == {"/marts/x": 2.5}
        assert set(values(text, "faucet_owner_info", "owner")) == {"team:crm", "bi"}
        assert values(text, "faucet_pipeline_staleness_seconds") == {}
        forget(estate(), "a")
        assert values(fetched(address, "/metrics"), "faucet_sink_records_total", "pipeline") == {"blå + b": 1}


@pytest.mark.slow
def test_workers_keep_their_own_counts_and_share_the_last_outcome(workspace, pushed_run, monkeypatch, state_block):  # noqa: F811
    address = free_address()
    settings = {"state": state_block, "metrics": {"pushgateway": {"url": f"http://{address}"}}}
    workspace.write("faucet.yaml", yaml.safe_dump(settings))
    with pushgateway(address):
        for home, text in [("a", "id\n1\n"), ("b", "id\n1\n2\n"), ("a", "id,id\n1,1\n"), ("b", "id\n1\n")]:
            monkeypatch.setenv("FAUCET_HOME", str(workspace.folder / home))
            workspace.write("in.csv", text)
            pushed_run("p")
        text = fetched(address, "/metrics")
        assert sorted(values(text, "faucet_sink_records_total", "worker").values()) == [1, 3]
        assert len(values(text, "faucet_pipeline_last_success_timestamp_seconds", "worker")) == 2
        assert re.findall(r"^faucet_pipeline_last_run_succeeded\S+ (.+)", text, re.MULTILINE) == ["1"]
        forget(Estate.around(workspace.folder), "p")
        assert "faucet_owner_info" not in fetched(address, "/metrics")


def test_a_login_is_sent_and_never_said(workspace, pushed_run, monkeypatch):
    logins = []

    class Refusing(BaseHTTPRequestHandler):
        def do_PUT(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            logins.append(self.headers["Authorization"])
            self.send_error(401, "hunter2 is wrong")

    monkeypatch.setenv("PASSWORD", "hunter2")
    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        login = "username: me, password: '${env:PASSWORD}'"
        workspace.write(
            "faucet.yaml", f"metrics: {{pushgateway: {{url: 'http://127.0.0.1:{server.server_port}', {login}}}}}"
        )
        threading.Thread(target=server.handle_request, daemon=True).start()
        (warning,) = pushed_run("a").warnings
    assert logins == ["Basic bWU6aHVudGVyMg=="]
    assert warning.endswith("the Pushgateway answered 401. Check its url, login and log.")
    assert workspace.leaks("hunter2") == []
