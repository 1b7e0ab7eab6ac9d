"""The job that carries out an approved erasure, and the sensor that starts it. Both know only a request's id."""

from datetime import UTC, datetime

from dagster import (
    Config,
    DefaultSensorStatus,
    Definitions,
    Failure,
    JobDefinition,
    OpExecutionContext,
    RunRequest,
    RunsFilter,
    SensorDefinition,
    SensorEvaluationContext,
    SkipReason,
    job,
    op,
)
from pydantic import Field

from faucet_dagster.assets.errors import result_or_fail, result_or_skip
from faucet_dagster.assets.history import UNDER_WAY
from faucet_dagster.assets.replay import RETRIES
from faucet_dagster.erasure.status import RequestStatus, Stage, Status, erasure_requests
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.suppression.erased_list import update_list

REQUEST_TAG = "faucet/erasure_request"
_OP = "erase_person"
_TICK_SECS = 300


class ErasureRunConfig(Config):
    request_id: str = Field(description="The id that `erase open` gave. Never an identifier of the person.")
    purge: bool = Field(default=False, description="Also expire Iceberg snapshots and rewrite databases.")


def erasure_definitions(estate: Estate) -> Definitions:
    if estate.config.erasure.key is None:
        return Definitions()
    erasure = _job(estate)
    return Definitions(jobs=[erasure], sensors=[_sensor(estate, erasure)])


def _job(estate: Estate) -> JobDefinition:
    @op(name=_OP, retry_policy=RETRIES)
    def step(context: OpExecutionContext, config: ErasureRunConfig) -> None:
        from faucet_dagster.erasure.execution import run_erasure

        request = result_or_fail(lambda: run_erasure(estate, config.request_id, purge=config.purge))
        for each in request.places:
            log = context.log.info if each.status.is_settled else context.log.warning
            log(f"{each.place}: {each.status}, {each.erased:,} erased. {each.detail}".strip())
        if left := [each.place for each in request.places if each.status in (Status.FAILED, Status.REMAINS)]:
            raise Failure(f"the person is still in {', '.join(left)}. The log says why.")
        context.add_output_metadata({"request_id": request.request_id, "state": request.state.value})

    @job(name="erasure", description="Erases a person as an approved plan says, and verifies it.")
    def erasure() -> None:
        step()

    return erasure


def _sensor(estate: Estate, erasure: JobDefinition) -> SensorDefinition:
    def due_runs(context: SensorEvaluationContext) -> list[RunRequest]:
        if requests := erasure_requests(estate):
            update_list(estate)
        runs = context.instance.get_runs(RunsFilter(job_name=erasure.name, statuses=UNDER_WAY))
        busy = {run.tags.get(REQUEST_TAG) for run in runs}
        due = (each for each in requests if each.approved_by and each.state in (Stage.APPROVED, Stage.IN_PROGRESS))
        return [_run_for(each) for each in due if each.request_id not in busy]

    def tick(context: SensorEvaluationContext) -> list[RunRequest] | SkipReason:
        answer = result_or_skip(lambda: due_runs(context))
        return answer or SkipReason("No approved request is open.")

    return SensorDefinition(
        name="erasure_requests",
        description="Runs each approved erasure, and once a day again until it is closed.",
        evaluation_fn=tick,
        job=erasure,
        minimum_interval_seconds=_TICK_SECS,
        default_status=DefaultSensorStatus.RUNNING,
    )


def _run_for(request: RequestStatus) -> RunRequest:
    return RunRequest(
        run_key=f"{request.request_id} {request.plan_id} {datetime.now(UTC):%Y-%m-%d}",
        run_config={"ops": {_OP: {"config": {"request_id": request.request_id}}}},
        tags={REQUEST_TAG: request.request_id},
    )
