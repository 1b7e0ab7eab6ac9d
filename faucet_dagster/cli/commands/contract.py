"""`faucet-dagster contract`."""

import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from faucet_dagster.cli.options import JsonFlag, PipelineFile, Tables, examples
from faucet_dagster.cli.output.streams import EXIT_STOPPED, print_json, printable
from faucet_dagster.cli.per_pipeline import Done, for_each, pick
from faucet_dagster.core.errors import ConfigError

if TYPE_CHECKING:
    from faucet_dagster.project.pipeline import Pipeline

app = typer.Typer(
    name="contract", help="Work with contracts in the Open Data Contract Standard (ODCS).", no_args_is_help=True
)


@app.command(epilog=examples("contract show orders.yaml", "contract show orders.yaml --strict"))
def show(
    file: PipelineFile,
    tables: Tables = None,
    strict: Annotated[bool, typer.Option("--strict", help="Exit 1 if anything is not enforced.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """List the checks that a pipeline enforces, and all that its ODCS file asks for and is not."""
    from faucet_dagster.project.contracts import unenforced_terms

    def work(pipeline: "Pipeline") -> Done:
        config, unenforced = pipeline.config, unenforced_terms(pipeline)
        if config.contract is None:
            raise ConfigError(pipeline.describe(("pipeline",), "it has no contract: to show. Add one."))
        result = {
            "pipeline": pipeline.name,
            "contract_version": config.contract.version,
            "primary_key": config.contract.primary_key,
            "tags": {name: tags for _, name, tags in config.contract.tagged},
            "max_staleness_secs": config.sla.max_staleness_secs,
            "checks": [asdict(check) for check in config.checks],
            "unenforced": [asdict(each) for each in unenforced],
        }
        width = max((len(check.name) for check in config.checks), default=0)
        lines = [f"{pipeline.name}: contract {config.contract.version}", "Enforced:"]
        lines += (f"  {check.name:<{width}}  {check.on_failure:<10}  {check.description}" for check in config.checks)
        lines += [f"  primary key: {', '.join(key)}"] if (key := config.contract.primary_key) else []
        lines += (f"  tags of {name}: {', '.join(tags)}" for _, name, tags in config.contract.tagged)
        lines += [f"  max_staleness_secs: {limit}"] if (limit := config.sla.max_staleness_secs) else []
        lines += ["Not enforced:"] if unenforced else []
        lines += (f"  {each.file}:{each.line}: {each.place}: {each.reason}" for each in unenforced)
        exit_code = EXIT_STOPPED if strict and unenforced else 0
        return Done(result, lambda: print(printable("\n".join(lines))), exit_code=exit_code)

    for_each(pick(file, tables), work, as_json=as_json)


@app.command(epilog=examples("contract export orders.yaml > orders.odcs.yaml"))
def export(
    file: PipelineFile,
    table: Annotated[str | None, typer.Option(metavar="NAME", help="Which of the file's tables.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Print a pipeline's contract as ODCS 3.1, with its checks, tags, key and service levels."""
    import yaml

    from faucet_dagster.project.contracts import export_contract

    pipeline, *others = pick(file, [table] if table else None)
    if others:
        raise ConfigError(f"{file}: each of its tables has a contract of its own. Name one with --table.")
    written = export_contract(pipeline)
    if as_json:
        print_json(yaml.safe_load(written))
    else:
        sys.stdout.buffer.write(written.encode())  # It is a file, and so UTF-8 in every locale.
