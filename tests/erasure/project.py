"""A project that erases people, and the steps of a request in one call each."""

import json

import yaml
from typer.testing import CliRunner

from faucet_dagster.cli import app
from faucet_dagster.erasure.execution import plan_erasure, run_erasure, verify_erasure
from faucet_dagster.erasure.requests import acknowledge_erasure, approve_erasure, open_erasure
from faucet_dagster.erasure.status import Status
from faucet_dagster.project.estate import Estate
from tests.workspace import Workspace

ERASURE_KEY = "another-key-for-tests"
ANN = "ann.lee@example.com"
PEOPLE = "id,email,name\n41,bob@example.com,Bob\n42,ann.lee@example.com,Annika\n43,cy@example.com,Cy\n"
SUBJECT = {"subject": {"customer_id": "id", "email": "email"}}


class Project(Workspace):
    @property
    def estate(self):
        return Estate.around(self.folder)

    def declare(self, datasets, *, top=None, **erasure):
        settings = {"approvers": ["dpo", "clerk"], "erasure": {"key": "${env:ERASURE_KEY}", **erasure}}
        self.write("faucet.yaml", yaml.safe_dump(settings | {"datasets": datasets} | (top or {})))

    def simple(self, declared=SUBJECT, **blocks):
        """Loads `in.csv` into `out.jsonl`."""
        self.write("in.csv", PEOPLE)
        self.declare({"out.jsonl": declared})
        self.define(**blocks)
        self.run()

    def open(self, **identifiers):
        """What earlier runs have shown does not count as a leak."""
        self.printed.clear()
        given = identifiers or {"email": ANN}
        return open_erasure(self.estate, given, ground="GDPR art. 17", verified_by="sam", by="clerk").request_id

    def plan(self, request):
        """By place."""
        return {each.place: each for each in plan_erasure(self.estate, request).places}

    def approve(self, request, by="dpo", **options):
        plan = plan_erasure(self.estate, request).plan_id
        return approve_erasure(self.estate, request, plan_id=plan, reason="checked", by=by, **options)

    def approved(self, **identifiers):
        request = self.open(**identifiers)
        self.approve(request)
        return request

    def erase(self, **identifiers):
        return self.carry_out(self.approved(**identifiers))

    def carry_out(self, request, **options):
        status = run_erasure(self.estate, request, **options)
        self.printed.append(repr(status))
        return status

    def verify(self, request):
        return verify_erasure(self.estate, request)

    def acknowledge(self, request, *places, by="dpo"):
        acknowledge_erasure(self.estate, request, places, reason="done by hand", by=by)
        return self.verify(request)

    def cli(self, *arguments, stdin=None):
        """In this process, whose working folder must be the project's."""
        done = CliRunner().invoke(app, arguments, input=stdin, catch_exceptions=False)
        self.printed.append(done.output)
        return done.exit_code, json.loads(done.stdout) if "--json" in arguments else done.stdout


def statuses(request):
    return {each.place: each.status.value for each in request.places}


def unsettled(request):
    return {each.place: each.status.value for each in request.places if not Status(each.status).is_settled}


def detail(request, place):
    return next(each.detail for each in request.places if each.place == place)
