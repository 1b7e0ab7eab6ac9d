import pytest

from tests.policy.project import Project


@pytest.fixture
def project(workspace, monkeypatch):
    monkeypatch.chdir(workspace.folder)
    return Project(workspace)
