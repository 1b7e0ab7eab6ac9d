from contextlib import ExitStack

import pytest

from tests.formats.storage import ENVIRONMENT, FORMATS, PLACES, empty_place, lay_out, versions


@pytest.fixture(params=versions())
def restore(request, workspace, monkeypatch):
    """Lays a scene out where it was made, and gives its workspace."""
    if PLACES.resolve() != PLACES:
        pytest.skip(f"the fixtures know their files by paths in {PLACES}, which is a link here.")
    for name, value in (ENVIRONMENT | {"DLT_DATA_DIR": str(workspace.folder / "dlt")}).items():
        monkeypatch.setenv(name, value)

    def restored(scene):
        if request.param != "v1" and not (FORMATS / request.param / scene).exists():
            pytest.skip(f"{scene} did not change in {request.param}.")
        place = stack.enter_context(empty_place(scene))
        lay_out(FORMATS / request.param / scene, place.folder)
        return place

    with ExitStack() as stack:
        yield restored
