"""What the rest of a pipeline means for its contract: how it writes, and what it masks."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from pydantic import Field, ValidationError

from faucet_dagster.connectors.config import SourceBlock
from faucet_dagster.core.config import Block, as_list
from faucet_dagster.core.errors import FaucetError
from faucet_dagster.core.names import FieldPath, fold, fold_path, starts_with
from faucet_dagster.guardrails.masking.config import Mask, MaskingConfig
from faucet_dagster.guardrails.masking.coverage import Coverage, Masks, pattern_picks
from faucet_dagster.project.odcs.entries import text
from faucet_dagster.project.settings.placeholders import parsable
from faucet_dagster.project.settings.setting import Setting
from faucet_dagster.transforms.compile import sketch
from faucet_dagster.transforms.config import Transform


class _Blocks(Block):
    source: SourceBlock | None = None
    transforms: tuple[Transform, ...] = ()
    masking: MaskingConfig | None = Field(default=None, repr=False)


@dataclass(frozen=True)
class PipelineContext:
    """`merge_key` is None if it does not merge, and empty if it merges on the contract's key.

    A run that `sees_all_rows` reads all that the target will hold. `policy_tags` is None if there is no policy.
    """

    on_breach: str
    merge_key: tuple[str, ...] | None
    sees_all_rows: bool
    policy_tags: Collection[str] | None
    masking: MaskingConfig | None
    masks: dict[str, Masks]

    @classmethod
    def of(cls, document: Setting, columns: Sequence[str], policy_tags: Collection[str] | None) -> Self:
        pipeline, blocks = document.entries["pipeline"], _Blocks()
        with suppress(ValidationError, FaucetError):  # What is wrong in them is refused with the rest of the pipeline.
            blocks = _Blocks.model_validate(parsable({k: v for k, v in pipeline.data.items() if k in vars(blocks)}))
        mode, key = (pipeline.get("sink", "config", name) for name in ("write_mode", "key"))
        is_part = document.get("asset", "partitions") or (blocks.source and blocks.source.config.is_incremental)
        return cls(
            text(pipeline.get("contract", "on_breach")) or "abort",
            tuple(map(str, as_list(key.data) if key else ())) if text(mode) == "merge" else None,
            not is_part and text(mode) != "append",
            policy_tags,
            blocks.masking,
            _masks(blocks, columns),
        )

    def mask_on(self, path: FieldPath, text_format: str = "") -> Mask | None:
        """A detector counts if the value's name or its format says that it will find all of it."""
        masks, inner = self.masks.get(fold(path[0]), {}), fold_path(path[1:])
        for size in range(len(inner), -1, -1):
            if inner[:size] in masks:
                return masks[inner[:size]]
        rules = self.masking.rules if self.masking else ()
        kinds = {fold(path[-1]), text_format}
        return next((rule.mask for rule in rules if pattern_picks(rule, path) or kinds & set(rule.detect)), None)

    def is_declassified(self, path: FieldPath) -> bool:
        masks = self.masks.get(fold(path[0]), {})
        return any(mask is None and starts_with(path[1:], inner) for inner, mask in masks.items())


def _masks(blocks: _Blocks, columns: Sequence[str]) -> dict[str, Masks]:
    """As far as names tell. The rules' come last, so that one which a transform renames keeps its mask."""
    if blocks.masking is None:
        return {}
    names = [*columns, *(rule.field for rule in blocks.masking.rules if rule.field)]
    inputs = dict.fromkeys({fold(name): name for name in names}.values())
    coverage = Coverage(blocks.masking, sketch(blocks.transforms, inputs))
    return {fold(name): coverage.masks(value) for name, value in coverage.trace.outputs.items()}
