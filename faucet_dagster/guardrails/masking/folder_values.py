"""Keeps a masked column's values out of messages that name a file by its folders, as in `email=…/part-0.parquet`."""

import re
from collections.abc import Sequence
from urllib.parse import unquote

from faucet_dagster.core.deferred import pa
from faucet_dagster.guardrails.masking.config import MaskingConfig
from faucet_dagster.guardrails.masking.coverage import Coverage
from faucet_dagster.transforms.compile import sketch
from faucet_dagster.transforms.config import Transform

_FOLDER = re.compile(r"(?<![^/\s'\"])(?P<column>[^/=\s'\"]+)=(?P<value>[^/\n]+)(?=/)")


def without_folder_values(message: str, masking: MaskingConfig | None, transforms: Sequence[Transform]) -> str:
    """The values of the other columns stay, as they are how a user finds the file."""
    if masking is None:
        return message

    def shown(folder: re.Match[str]) -> str:
        is_masked = _is_masked(unquote(folder["column"]), unquote(folder["value"]), masking, transforms)
        return f"{folder['column']}=…" if is_masked else folder[0]

    return _FOLDER.sub(shown, message)


def _is_masked(column: str, value: str, masking: MaskingConfig, transforms: Sequence[Transform]) -> bool:
    from faucet_dagster.guardrails.masking.detectors import has_finding

    coverage = Coverage(masking, sketch(transforms, {column: None}))
    traced = coverage.trace.inputs[column]
    if coverage.mask_of(traced) or coverage.withheld(traced):
        return True
    return bool(masking.detectors and has_finding(pa.array([value]), masking.detectors).true_count)
