import pytest

from tests.connectors.targets import Target
from tests.erasure.project import ERASURE_KEY, Project


@pytest.fixture
def project(workspace, monkeypatch):
    monkeypatch.setenv("ERASURE_KEY", ERASURE_KEY)
    monkeypatch.chdir(workspace.folder)
    return Project(workspace.folder)


@pytest.fixture
def target_of(project):
    made = []

    def make(system):
        made.append(Target.of(system, project.folder))
        return made[-1]

    yield make
    for target in made:
        target.close()
