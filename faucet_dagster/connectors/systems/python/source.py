"""What a function yields, as a source."""

from __future__ import annotations

import gc
import inspect
import sys
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import Field

from faucet_dagster.connectors.once import TYPED_OVER, CursorParamConfig, StreamSource
from faucet_dagster.connectors.protocol import Source
from faucet_dagster.connectors.reading import limits
from faucet_dagster.connectors.user_code import Arguments, Reference, guarded, imported
from faucet_dagster.core.batch import Batch
from faucet_dagster.core.config import Name
from faucet_dagster.core.deferred import pa
from faucet_dagster.core.errors import ConfigError, RunError, located, nearest
from faucet_dagster.core.lineage import Dataset

if TYPE_CHECKING:
    from faucet_dagster.connectors.systems.python.items import Item

_FIRST_BATCH = 100
_AT = ("source", "config")


class PythonSourceConfig(CursorParamConfig):
    call: Reference
    """`module:function`. The module is installed, or lies beside the pipeline file."""
    arguments: Arguments = Field(default_factory=dict, repr=False)
    """The function's keyword arguments."""
    resource: Name | None = None
    """Which resource of a dlt source to read."""

    def source(self, folder: Path) -> Source:
        name = ".".join(filter(None, [*self.call.split(":"), self.resource]))
        return StreamSource(Dataset("python", name), lambda floor: self._batches(folder, floor), self.typed_over)

    def _batches(self, folder: Path, floor: pa.Scalar | None) -> Generator[Batch, None, None]:
        with located(*_AT, "call"), imported(self.call, folder) as function:
            count = min(self.typed_over, TYPED_OVER)
            _leave_dlt_pipeline()
            try:
                yield from batches_of(self._chosen(self._called(function, floor)), self.call, count)
            except GeneratorExit:
                if "dlt" in sys.modules:
                    gc.collect()  # dlt leaves a resource's generator, with its connections, open in a cycle.
                raise

    def _called(self, function: Any, floor: pa.Scalar | None) -> Any:
        arguments = dict(self.arguments)
        if self.cursor_param and floor is not None:
            arguments[self.cursor_param] = floor.as_py()
        is_ready = _is_dlt(function, "DltSource") or (_is_dlt(function, "DltResource") and function.args_bound)
        if is_ready and not (arguments or self.cursor_param):
            return function
        if is_ready or not callable(function):
            raise ConfigError(f"{self.call} cannot be called. Name a function that gives the records.")
        try:
            signature = inspect.signature(function)
            if self.cursor_param:
                signature.bind_partial(**{self.cursor_param: None})
                parameter = signature.parameters.get(self.cursor_param)
                if parameter and parameter.default is parameter.empty:
                    arguments.setdefault(self.cursor_param, None)
            signature.bind_partial(**arguments)
        except TypeError:
            raise ConfigError(f"{self.call} does not take all of `arguments` and `cursor_param`. Check them.") from None
        if inspect.isfunction(function) and not hasattr(function, "__wrapped__"):  # A decorator may give some itself.
            for name, parameter in signature.parameters.items():
                is_named = parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
                if is_named and parameter.default is parameter.empty and name not in arguments:
                    raise ConfigError(f"{self.call} needs the argument '{name}'. Give it under `arguments`.")
        with guarded(self.call):
            return function(**arguments)

    def _chosen(self, given: Any) -> Any:
        """A pipeline has one target, and each resource of a dlt source is a table."""
        if not _is_dlt(given, "DltSource"):
            if self.resource:
                raise ConfigError("only a dlt source has resources. Remove this.", at=(*_AT, "resource"))
            return given
        if self.resource is None and len(given.selected_resources) == 1:
            return given
        if self.resource not in given.resources:
            cure = nearest(self.resource or "", given.resources)
            raise ConfigError(f"`resource` must name one resource of this dlt source. {cure}")
        return given.with_resources(self.resource)


def batches_of(given: Any, name: str, count: int = TYPED_OVER) -> Generator[Batch, None, None]:
    """Makes batches of anything that a `python` source may give: dicts, objects with fields, Arrow data or frames.

    `name` stands for the input in messages. Dicts are taken up to `count` at a time, and fewer if they are large.
    """
    from faucet_dagster.connectors.systems.python.columns import Columns
    from faucet_dagster.connectors.systems.python.items import NoRecordError, items_of

    columns, size = Columns(name), min(count, _FIRST_BATCH)
    items = items_of(given)
    try:
        while True:
            with guarded(name):
                records, last = _taken(items, size)
            if isinstance(last, NoRecordError):
                raise RunError(f"{name} gives a value of type {last}. Yield dicts, Arrow data or data frames.")
            if records:
                batch = columns.of_dicts(records)
                by_bytes = len(records) * limits.BLOCK_BYTES // max(batch.rows.nbytes, 1)
                size = max(1, min(count, by_bytes))
                yield batch
            if last is not None:
                yield columns.of_frame(last)
            elif not records:
                return
    finally:
        with guarded(name):  # A generator that is left early runs its `finally` now.
            items.close()


def _taken(items: Iterator[Item], count: int) -> tuple[list[dict[Any, Any]], pa.RecordBatch | Exception | None]:
    """Up to `count` dicts, and what cut them short: a frame, a `NoRecordError`, or None."""
    from faucet_dagster.connectors.systems.python.items import NoRecordError

    records: list[dict[Any, Any]] = []
    try:
        for item in items:
            if not isinstance(item, dict):
                return records, item
            records.append(item)
            if len(records) == count:
                break
    except NoRecordError as error:
        return records, error
    return records, None


def _leave_dlt_pipeline() -> None:
    """A module may make one as it is imported. Its resources would then skip the rows which that one has loaded."""
    if dlt := sys.modules.get("dlt.common.pipeline"):
        dlt.Container()[dlt.PipelineContext].deactivate()


def _is_dlt(given: Any, name: str) -> bool:
    return "dlt" in sys.modules and isinstance(given, getattr(sys.modules["dlt.extract"], name))


CONFIG = PythonSourceConfig
