"""Makes a class that pytest collects, with each test for each system that can take it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from faucet_dagster.connectors.conformance import (
    sink_loads,
    sink_notes,
    sink_rows,
    sink_slices,
    sink_tombstones,
    sources,
)
from faucet_dagster.connectors.conformance.supply import Supply
from faucet_dagster.connectors.conformance.target import ABILITIES, Target
from faucet_dagster.core.errors import nearest


def sink_suite(*targets: type[Target]) -> type:
    """A pytest class that holds each target's sink to the protocol."""
    for target in targets:
        if unknown := min(target.cannot - ABILITIES.keys(), default=None):
            raise ValueError(f"{target.__name__}.cannot has '{unknown}'. {nearest(unknown, ABILITIES)}")
    return _suite("target", targets, [sink_rows, sink_loads, sink_notes, sink_slices, sink_tombstones])


def source_suite(*supplies: type[Supply]) -> type:
    """A pytest class that holds each supply's source to the protocol."""
    return _suite("supply", supplies, [sources])


def _suite(fixture: str, classes: Sequence[Any], modules: Sequence[ModuleType]) -> type:
    class Suite:
        def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
            needed = getattr(metafunc.function, "abilities", ())
            able = [each for each in classes if all(each.can(ability) for ability in needed)]
            metafunc.parametrize(fixture, able, ids=[each.system for each in able], indirect=True)

        @pytest.fixture(name=fixture)
        def opened(self, request: pytest.FixtureRequest, tmp_path: Path) -> Iterator[Any]:
            if (mode := request.node.callspec.params.get("mode")) and not request.param.can(mode):
                pytest.skip(f"it has no write_mode: {mode}")
            made = request.param(tmp_path)
            made.open()
            yield made
            made.close()

    for module in modules:
        for name, test in vars(module).items():
            if name.startswith("test_"):
                setattr(Suite, name, staticmethod(test))
    return Suite
