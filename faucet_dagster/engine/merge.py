"""The merge key, and the rows that lack it."""

from collections.abc import Iterable, Sequence

import pyarrow.compute as pc

from faucet_dagster.connectors.protocol import Sink, WriteMode
from faucet_dagster.core.errors import ConfigError, located, missing_column
from faucet_dagster.core.names import fold
from faucet_dagster.core.page import Fault, Reason, Verdict
from faucet_dagster.engine.config import EngineConfig
from faucet_dagster.engine.consistency import declared_key
from faucet_dagster.guardrails.masking.page import MaskedPage


def merge_key(config: EngineConfig, sink: Sink, columns: Iterable[str]) -> tuple[str, ...]:
    """`key`, else the contract's primary key, else the table's own, else a required `id`."""
    if config.sink.config.write_mode is not WriteMode.MERGE:
        return ()
    id_field = config.contract.field("id") if config.contract else None
    key = declared_key(config) or sink.own_key() or (("id",) if id_field and id_field.required else ())
    spelling = {fold(name): name for name in columns}
    with located("sink", "config", "key"):
        if not key:
            raise ConfigError("merge needs a key. Add key: COLUMN here, or primary_key: true to a contract field.")
        for name in key:
            if fold(name) not in spelling:
                raise missing_column(name, spelling.values())
    return tuple(dict.fromkeys(spelling[fold(name)] for name in key))


def null_keys(page: MaskedPage, key: Sequence[str]) -> list[Verdict]:
    return [
        Verdict(
            Fault(Reason.SINK, "null_key", f"the merge key '{name}' is null"), pc.invert(page.columns[name].has_value())
        )
        for name in key
    ]
