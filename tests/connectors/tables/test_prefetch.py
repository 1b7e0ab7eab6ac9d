import threading

import pyarrow as pa
import pytest

from faucet_dagster.connectors.tables.prefetch import map_ahead


@pytest.mark.parametrize(("cores", "converts_here"), [(1, True), (2, False)])
def test_items_are_taken_here_and_converted_beside_if_there_is_a_core(monkeypatch, cores, converts_here):
    monkeypatch.setattr(pa, "cpu_count", lambda: cores)
    here = threading.get_ident()
    items = ((n, threading.get_ident() == here) for n in range(3))
    results = map_ahead(lambda item: (*item, threading.get_ident() == here), items)
    assert list(results) == [(n, True, converts_here) for n in range(3)]


def test_an_error_comes_in_its_place():
    results = map_ahead(lambda n: 6 // n, [2, 0, 3])
    assert next(results) == 3
    with pytest.raises(ZeroDivisionError):
        next(results)
