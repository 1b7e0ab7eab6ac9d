"""What every block of a pipeline file says of a wrong key."""

import pytest

from faucet_dagster.core.errors import ConfigError

ENDS = "source: {type: csv, config: {path: in.csv}}, sink: {type: csv, config: {path: out.csv}}"


@pytest.mark.parametrize(
    ("block", "cure"),
    [
        ("contract: {version: 1, fields: [{name: n, type: decimal(10,2)}]}", 'in quotes, as in "decimal(10,2)".'),
        ("quality: {checks: [{field: n, rule: unique}]}", "Use one of: quarantine, abort, warn."),
        ("masking: {rules: [{field: n}]}", "Use one of: redact, hash, tokenize, partial."),
    ],
)
def test_a_refusal_says_what_to_write(workspace, block, cure):
    workspace.write("p.yaml", f"pipeline: {{{ENDS}, {block}}}")
    with pytest.raises(ConfigError) as refused:
        workspace.pipeline()
    assert refused.value.message.endswith(cure)
