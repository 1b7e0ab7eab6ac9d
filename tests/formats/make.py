"""Makes the fixtures that a format version lacks, with the product as it is now. It never overwrites one.

make services && python -m tests.formats.make v2 SCENE ...
"""

import argparse
import getpass
import os
import socket
import sys
import tempfile
from functools import partial
from pathlib import Path

import pytest

from tests.formats import estate_scene, pipelines_scene, target_scenes
from tests.formats.storage import ENVIRONMENT, FORMATS, empty_place, files_in, store

SCENES = {
    "pipelines": pipelines_scene.play,
    "estate": estate_scene.play,
    "shared-postgres": target_scenes.play_shared_state,
    **{name: partial(target_scenes.play, name) for name in target_scenes.TARGETS},
}


def make(scene, kept):
    # A short name would turn up by chance in compressed bytes, were it not for the quotes.
    private = [str(FORMATS.parents[1]), f"{Path.home()}/", f'"{socket.gethostname()}"', f'"{getpass.getuser()}"']
    with empty_place(scene) as workspace, pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as aside:
        for name in [name for name in os.environ if name.startswith(("FAUCET_", "OPENLINEAGE", "MARQUEZ_"))]:
            patch.delenv(name)
        for name, value in (ENVIRONMENT | {"DLT_DATA_DIR": aside, "DAGSTER_DISABLE_TELEMETRY": "1"}).items():
            patch.setenv(name, value)
        SCENES[scene](workspace)
        files = files_in(workspace.folder)
    if found := [name for name, content in files.items() if any(word.encode() in content for word in private)]:
        sys.exit(f"{scene} has a path, the host or the user of this machine in: {', '.join(found)}")
    store(files, kept)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("version", help="such as v2")
    parser.add_argument("scenes", nargs="*", help=f"by default, all that are missing of: {', '.join(SCENES)}")
    given = parser.parse_args()
    folder = FORMATS / given.version
    for scene in given.scenes or [scene for scene in SCENES if not (folder / scene).exists()] or SCENES:
        if scene not in SCENES:
            parser.error(f"there is no scene {scene}")
        if (folder / scene).exists():
            sys.exit(f"{folder / scene} exists, and stands for what users have stored. Name a new version.")
        make(scene, folder / scene)
        print(f"made {given.version}/{scene}")


if __name__ == "__main__":
    main()
