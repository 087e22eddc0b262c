from importlib.resources import files
from pathlib import Path

import pytest
from hypothesis import settings

import unlid
from tests.planted import OPTIONS, PatchWatcher, scene

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the outside test data in ../shared/data is not here")
    return folder


@pytest.fixture(scope="session")
def photo():
    return Path(str(files("unlid") / "data" / "coffee.png"))


@pytest.fixture(scope="session")
def explained():
    """A quick explanation by a small model."""
    return unlid.explain(scene(), PatchWatcher(), **OPTIONS)
