"""Requests to BigQuery, through Google's client. Each is made once, with a timeout: the caller knows what to repeat."""

import secrets
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import count
from typing import IO, Any

import google.auth.exceptions
import requests
from google.api_core import exceptions
from google.auth.credentials import AnonymousCredentials
from google.cloud import bigquery

from faucet_dagster.connectors.retrying import PassingError
from faucet_dagster.connectors.systems.bigquery.account import Account
from faucet_dagster.connectors.systems.bigquery.faults import explained
from faucet_dagster.connectors.systems.bigquery.names import Table
from faucet_dagster.connectors.systems.bigquery.resources import Field, Resource
from faucet_dagster.core.attribution import current_tag
from faucet_dagster.core.errors import RunError

# The client's own retries would go on for ten minutes, and it has no timeout.
_ONCE: dict[str, Any] = {"retry": None, "timeout": 120}
_UPLOAD_SECONDS = 900
_JOB_SECONDS = 6.5 * 3600  # BigQuery ends a job after six hours.
_PAGE_ROWS = 50_000


class Service:
    """`action` completes "cannot ..."."""

    def __init__(self, account: Account, action: str) -> None:
        self._action = action
        self.location = account.location
        with self._explaining():
            self._client = _client(account)

    def located(self, table: Table) -> Table:
        return replace(table, project=table.project or self._client.project)

    def find_dataset(self, table: Table, *, create: bool = False) -> bool:
        """A job can be found again only in its location, which is the dataset's."""
        reference = bigquery.DatasetReference(table.project, table.schema)
        with self._explaining():
            try:
                found = self._client.get_dataset(reference, **_ONCE)
            except exceptions.NotFound:
                if not create:
                    return False
                new = bigquery.Dataset(reference)
                if self.location:
                    new.location = self.location
                found = self._client.create_dataset(new, exists_ok=True, **_ONCE)
        self.location = found.location or self.location
        return True

    def table(self, table: Table) -> Resource | None:
        with self._explaining(), suppress(exceptions.NotFound):
            return self._client.get_table(_reference(table), **_ONCE).to_api_repr()
        return None

    def table_names(self, beside: Table) -> list[str]:
        with self._explaining(), suppress(exceptions.NotFound):
            dataset = bigquery.DatasetReference(beside.project, beside.schema)
            return [each.table_id for each in self._client.list_tables(dataset, page_size=1000, **_ONCE)]
        return []

    def create(self, table: Table, resource: Resource) -> None:
        """Unless it exists."""
        with self._explaining():
            self._client.create_table(_with(table, resource), exists_ok=True, **_ONCE)

    def patch(self, table: Table, changes: Resource, etag: str | None = None) -> None:
        with self._explaining():
            self._client.update_table(_with(table, changes | {"etag": etag}), list(changes), **_ONCE)

    def drop(self, table: Table) -> None:
        with self._explaining():
            self._client.delete_table(_reference(table), not_found_ok=True, **_ONCE)

    def load_once(self, name: str, file: IO[bytes], table: Table, fields: Sequence[Field]) -> None:
        """Appends a Parquet file."""
        options = {
            "sourceFormat": "PARQUET",
            "schema": {"fields": fields},
            "parquetOptions": {"enableListInference": True},
            "createDisposition": "CREATE_NEVER",
            "writeDisposition": "WRITE_APPEND",
        }
        config: Any = bigquery.LoadJobConfig.from_api_repr({"load": options, "labels": current_tag().labels})
        self._once(
            name,
            lambda job_id: self._client.load_table_from_file(
                file,
                _reference(table),
                rewind=True,
                job_id=job_id,
                location=self.location,
                job_config=config,
                timeout=_UPLOAD_SECONDS,
            ),
        )

    def run_once(self, name: str, sql: str) -> None:
        self._once(name, lambda job_id: self._submit(sql, job_id, {}))

    def query(self, sql: str, options: Resource | None = None) -> "Result":
        """For what is safe to run twice."""
        with self._explaining():
            job = self._submit(sql, f"faucet_{secrets.token_hex(12)}", options or {})
            return Result(self._client, self._finished(job), self._explaining)

    def describe(self, sql: str, options: Resource) -> tuple[str, list[Field]]:
        """The kind of a statement, and its columns. It is not run."""
        with self._explaining():
            job = self._submit(sql, f"faucet_{secrets.token_hex(12)}", options, dry_run=True)
            return job.statement_type, [field.to_api_repr() for field in job.schema or ()]

    def _submit(self, sql: str, job_id: str, options: Resource, *, dry_run: bool = False) -> Any:
        query = {"useLegacySql": False, "useQueryCache": False, **options}
        job = {"query": query, "dryRun": dry_run, "labels": current_tag().labels}
        config: Any = bigquery.QueryJobConfig.from_api_repr(job)
        return self._client.query(sql, config, job_id=job_id, location=self.location, job_retry=None, **_ONCE)

    def _once(self, name: str, submit: Callable[[str], Any]) -> None:
        """Of the jobs NAME_0, NAME_1 and so on, each is made only when the last has failed. So one at most succeeds.

        One that is there, from a request whose answer was lost or from a process that died, is waited for.
        """
        with self._explaining():
            for job_id in (f"faucet_{name}_{number}" for number in count()):
                job = None
                with suppress(exceptions.NotFound):
                    job = self._client.get_job(job_id, location=self.location, **_ONCE)
                if not (job and job.state == "DONE" and job.error_result):
                    self._finished(job or submit(job_id))
                    return

    def _finished(self, job: Any) -> Any:
        deadline, pause = time.monotonic() + _JOB_SECONDS, 0.05
        while job.state != "DONE":
            if time.monotonic() > deadline:
                raise RunError(f"cannot {self._action}: the job {job.job_id} does not end. Cancel it.", retryable=True)
            time.sleep(pause := min(pause * 1.5, 3))
            job = self._client.get_job(job.job_id, location=job.location, **_ONCE)
        if job.error_result:
            raise explained(self._action, job.error_result, job_id=job.job_id)
        return job

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except exceptions.GoogleAPICallError as error:
            first = next((each for each in error.errors if isinstance(each, Mapping)), {})
            raise explained(self._action, first, error.code or 0) from None
        except (requests.RequestException, google.auth.exceptions.TransportError, ConnectionError, TimeoutError):
            raise PassingError(f"cannot {self._action}: BigQuery does not answer. Check the network.") from None
        except google.auth.exceptions.GoogleAuthError as error:
            raise (PassingError if error.retryable else RunError)(
                f"cannot {self._action}: Google's credentials are missing or refused. Set "
                "GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth application-default login`."
            ) from None


class Result:
    """A query's rows, which BigQuery keeps unchanged for a day."""

    def __init__(self, client: Any, job: Any, explaining: Callable[[], Any]) -> None:
        self._client = client
        self._job = job
        self._explaining = explaining

    def pages(self, start: int = 0) -> Iterator[list[Resource]]:
        """Rows as they are sent, since the client's own parsing rounds the numbers in JSON."""
        with self._explaining():
            # A job object keeps the first page that it was given, and would give that again for any `start`.
            job = self._client.get_job(self._job.job_id, location=self._job.location, **_ONCE)
            rows = job.result(page_size=_PAGE_ROWS, start_index=start or None, job_retry=None, **_ONCE)
            for page in rows.pages:
                yield page.raw_page.get("rows", [])

    def texts(self) -> list[list[Any]]:
        return [[cell["v"] for cell in row["f"]] for page in self.pages() for row in page]


def _client(account: Account) -> bigquery.Client:
    """An emulator is sent no credentials, and none are looked for."""
    no_project = RunError("BigQuery needs a project. Give `project`, or set GOOGLE_CLOUD_PROJECT.")
    if account.endpoint:
        if not account.project:
            raise no_project
        anonymous = AnonymousCredentials()  # type: ignore[no-untyped-call]
        return bigquery.Client(account.project, anonymous, client_options={"api_endpoint": account.endpoint})
    try:
        return bigquery.Client(account.project or None)
    except OSError:
        raise no_project from None


def _reference(table: Table) -> bigquery.TableReference:
    return bigquery.DatasetReference(table.project, table.schema).table(table.name)


def _with(table: Table, resource: Resource) -> bigquery.Table:
    return bigquery.Table.from_api_repr({"tableReference": _reference(table).to_api_repr(), **resource})
