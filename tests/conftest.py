import os

import pytest

from corpora.files import data_folder

os.environ.setdefault("SDL_VIDEODRIVER", "dummy")


@pytest.fixture(scope="session")
def data():
    """A function from a name in the data folder to its path, which skips the test if it is not there."""

    def find(name):
        path = data_folder() / name
        if not path.exists():
            pytest.skip(f"{name} is not in the data folder; set COMMONGROUND_DATA")
        return path

    return find
