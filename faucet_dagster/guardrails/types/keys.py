"""Whether the input shows a key that its schema cannot vouch for, as in sparse JSON or in a map."""

from collections.abc import Iterable

import pyarrow as pa

from faucet_dagster.core.batch import Batch, CameAs
from faucet_dagster.core.names import FieldPath, fold, fold_path
from faucet_dagster.core.types import JSON
from faucet_dagster.core.values.convert import convert
from faucet_dagster.core.values.json_text import is_array, items, members


def shows_key(batches: Iterable[Batch], path: FieldPath) -> bool:
    """Reads only as far as the first record that has it."""
    for batch in batches:
        for field, values in zip(batch.rows.schema, batch.rows.columns, strict=True):
            if fold(field.name) == fold(path[0]):
                texts = convert(values, CameAs.of(field), JSON, declared=True).values.storage
                if _holds(texts, fold_path(path[1:])):
                    return True
    return False


def _holds(texts: pa.StringArray, keys: FieldPath) -> bool:
    if not keys:
        return True
    if is_array(texts).true_count and _holds(items(texts).flatten(), keys):
        return True
    for key, values in members(texts).items():
        steps = tuple(fold(key).split("."))
        if keys[: len(steps)] == steps and _holds(values, keys[len(steps) :]):
            return True
    return False
