from contextlib import suppress
from decimal import Decimal

import pyarrow as pa
from google.api_core.exceptions import NotFound
from google.auth.credentials import AnonymousCredentials
from google.cloud import bigquery
from hypothesis import assume, currently_in_test_context

from faucet_dagster.connectors.systems.bigquery.names import is_column_name
from faucet_dagster.core.types import JSON, kind
from scripts.services import BigQueryEmulator
from tests.connectors.systems.bigquery.stand_in import stand_in
from tests.connectors.targets import Target, no_server

PROJECT = "faucet-test"
ONCE = {"retry": None, "timeout": 60}


class BigQueryTarget(Target):
    """Behind the stand-in, and read back by Google's client.

    The shared suites write null lists and nulls in lists, which no ARRAY holds, so `lists` is `json` unless told.
    """

    system = "bigquery"
    cannot = frozenset({"nested types", "order", "any name", "new types"})
    lists = "json"

    @property
    def server(self):
        return stand_in(BigQueryEmulator().url)

    @property
    def endpoint(self):
        return self.server.url

    @property
    def client(self):
        return bigquery.Client(PROJECT, AnonymousCredentials(), client_options={"api_endpoint": self.endpoint})

    @property
    def id(self):
        return f"{PROJECT}.{self.label}.{self.config()['table']}"

    def open(self):
        if not BigQueryEmulator().pid:
            no_server("the BigQuery emulator is not running. Run: make services")

    def close(self):
        self.client.delete_dataset(self.label, delete_contents=True, not_found_ok=True, **ONCE)

    def place(self):
        return {"endpoint": self.endpoint, "project": PROJECT, "dataset": self.label, "table": "t"}

    def block(self, write_mode="append", **options):
        return super().block(write_mode, **{"lists": self.lists, **options})

    def stage(self, load_id, mode, columns, key=(), cut=None):
        if currently_in_test_context():
            assume(all(map(is_column_name, columns.schema.names)))
        return super().stage(load_id, mode, columns, key, cut)

    def create(self, *fields, **resource):
        self.client.create_dataset(self.label, exists_ok=True, **ONCE)
        reference = bigquery.TableReference.from_string(self.id).to_api_repr()
        resource |= {"tableReference": reference, "schema": {"fields": list(fields)}}
        self.client.create_table(bigquery.Table.from_api_repr(resource), **ONCE)

    def create_strict(self):
        fields = [
            {"name": name, "type": type_, "mode": "REQUIRED"} for name, type_ in (("id", "INT64"), ("v", "STRING"))
        ]
        self.create(*fields, tableConstraints={"primaryKey": {"columns": ["id"]}})

    def table(self):
        with suppress(NotFound):
            return self.client.get_table(self.id, **ONCE)

    def types(self):
        return {field.name: field.field_type + "[]" * (field.mode == "REPEATED") for field in self.table().schema}

    def exists(self):
        return self.table() is not None

    def sql(self, text):
        job = self.client.query(text.replace("@t", f"`{self.id}`"), job_retry=None, **ONCE)
        return [dict(row) for row in job.result(job_retry=None, **ONCE)]

    def rows(self):
        if not self.exists():
            return []
        wide = [name for name, type_ in self.types().items() if type_ == "BIGNUMERIC"]
        return [row | {name: row[name] and Decimal(row[name]) for name in wide} for row in self.sql("SELECT * FROM @t")]

    def leftovers(self):
        with suppress(NotFound):
            names = [table.table_id for table in self.client.list_tables(self.label, **ONCE)]
            return [name for name in names if name.startswith("_faucet") and not name.endswith("_notes")]
        return []

    def shown(self, sample):
        is_text = sample.type in (JSON, pa.uuid()) or pa.types.is_duration(sample.type)
        return sample.text if is_text or kind(sample.type) in ("list", "map", "struct") else sample.value


TARGET = BigQueryTarget
