import os
from importlib.resources import files
from pathlib import Path

import pytest
from hypothesis import settings

import unlid
from tests.planted import OPTIONS, PatchWatcher, scene

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")

# Numba's cache has no lock: two workers that compile one kernel at once could mix up its index.
if worker := os.environ.get("PYTEST_XDIST_WORKER"):
    os.environ["NUMBA_CACHE_DIR"] = str(Path(__file__).parents[1] / ".pytest_cache/numba" / worker)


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
