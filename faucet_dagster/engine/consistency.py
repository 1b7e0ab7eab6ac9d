"""Refuses blocks that are each valid, and contradict one another."""

from faucet_dagster.connectors.protocol import WriteMode
from faucet_dagster.core.errors import ConfigError
from faucet_dagster.core.names import fold
from faucet_dagster.engine.config import EngineConfig
from faucet_dagster.guardrails.contract.config import ContractConfig
from faucet_dagster.guardrails.masking.coverage import Coverage
from faucet_dagster.guardrails.quality.meaning import refuse_meaningless
from faucet_dagster.transforms.compile import sketch


def check_by_names(config: EngineConfig) -> None:
    """What can be told with no input at hand. A run checks again, on the real columns, before any row moves."""
    if not config.masking:
        return
    inputs = dict.fromkeys(named_columns(config).values())
    coverage = Coverage(config.masking, sketch(config.transforms, inputs))
    # These two rename columns that the file never names, so only a run can tell which have a rule.
    if not any(transform.flatten or transform.keys_case for transform in config.transforms):
        coverage.refuse_withheld_outputs()
    check_against_masks(config, coverage, declared_key(config))


def check_against_masks(config: EngineConfig, coverage: Coverage, key: tuple[str, ...]) -> None:
    refuse_meaningless(config.quality.checks, coverage)
    if config.contract:
        _refuse_masked_types(config.contract, coverage)
    _refuse_masked_cursor(config.source.config.cursor or "", coverage)
    for name, value in coverage.trace.outputs.items():
        mask = coverage.mask_of(value)
        if mask and not mask.is_digest and fold(name) in map(fold, key):
            raise ConfigError(
                f"the merge key '{name}' is masked by {mask.action}, so different rows would share a key. "
                "Mask it by hash or tokenize.",
                at=("sink", "config", "key"),
            )


def _refuse_masked_types(config: ContractConfig, coverage: Coverage) -> None:
    for name, value in coverage.trace.outputs.items():
        field = config.field(name)
        if field and field.type and field.type.name not in ("string", "list") and coverage.mask_of(value):
            raise ConfigError(
                f"'{name}' is masked, and the contract describes the masked output, which is text. Write type: string",
                at=("contract", "fields", config.fields.index(field), "type"),
            )


def _refuse_masked_cursor(cursor: str, coverage: Coverage) -> None:
    for name, value in coverage.trace.inputs.items():
        if fold(name) == fold(cursor) and (coverage.mask_of(value) or coverage.withheld(value)):
            raise ConfigError(
                f"the cursor '{name}' is masked, and state would keep its last value. Use another column.",
                at=("source", "config", "cursor"),
            )


def named_columns(config: EngineConfig) -> dict[str, str]:
    """How the pipeline writes the columns that it names, by folded name. The contract has the last word."""
    names = [*config.sink.config.key, *(name for transform in config.transforms for name in transform.cast or ())]
    names += [check.field for check in config.quality.checks if check.field]
    if config.masking:
        names += [entry.field for entry in config.masking.declassify]
        names += [rule.field for rule in config.masking.rules if rule.field]
    names += [field.name for field in config.contract.fields] if config.contract else []
    return {fold(name): name for name in names}


def declared_key(config: EngineConfig) -> tuple[str, ...]:
    """The merge key, as far as the file gives it."""
    if config.sink.config.write_mode is not WriteMode.MERGE:
        return ()
    return config.sink.config.key or (config.contract.primary_key if config.contract else ())
