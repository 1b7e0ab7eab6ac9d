"""A pipeline's contract in the open standard: what of its ODCS file is not enforced, and its export."""

from faucet_dagster.connectors.protocol import WriteMode
from faucet_dagster.core.errors import ConfigError
from faucet_dagster.project.odcs.entries import Unenforced
from faucet_dagster.project.pipeline import Pipeline
from faucet_dagster.project.settings.secrets import texts_in


def unenforced_terms(pipeline: Pipeline) -> tuple[Unenforced, ...]:
    """All that the pipeline's ODCS file asks for and no run does, in the file's order. Empty with no such file."""
    return pipeline.assembly.unenforced


def export_contract(pipeline: Pipeline) -> str:
    """The contract, with the checks, tags, key and service levels, as the text of an ODCS 3.1 file."""
    from faucet_dagster.project.odcs.writing import as_odcs

    config = pipeline.config
    if config.contract is None:
        raise ConfigError(pipeline.describe(("pipeline",), "it has no contract: to export. Add one."))
    for block in ("contract", "quality"):
        for at, written in texts_in(pipeline.written.get(block), ("pipeline", block)):
            if "${env:" in written or "${file:" in written:
                raise ConfigError(pipeline.describe(at, "a contract is shared, and holds no secret. Write this out."))
    is_part = pipeline.asset.partitions or config.source.config.is_incremental
    sees_all_rows = not is_part and config.sink.config.write_mode is not WriteMode.APPEND
    return as_odcs(pipeline.name, config, config.contract, sees_all_rows=sees_all_rows)
