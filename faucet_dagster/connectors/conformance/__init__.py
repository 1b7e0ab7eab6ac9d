"""The tests that every connector must pass, ours and yours. Only this package imports pytest.

In a test module, write `TestSource = source_suite(MySupply)` or `TestSink = sink_suite(MyTarget)`.
"""

import pytest

_WITH_TESTS = ("sink_loads", "sink_notes", "sink_rows", "sink_slices", "sink_tombstones", "sources")
pytest.register_assert_rewrite(*(f"{__name__}.{name}" for name in _WITH_TESTS))

from faucet_dagster.connectors.conformance.samples import Sample  # noqa: E402
from faucet_dagster.connectors.conformance.suites import sink_suite, source_suite  # noqa: E402
from faucet_dagster.connectors.conformance.supply import Supply  # noqa: E402
from faucet_dagster.connectors.conformance.target import Target  # noqa: E402

__all__ = ["Sample", "Supply", "Target", "sink_suite", "source_suite"]
