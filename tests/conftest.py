import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from leaklens.pipeline.execution.devices import visible_gpus

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# Tests run side by side, and threads that outnumber the cores slow torch down badly.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# Hundreds of jobs start, and each would compile the library again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# Searching torch's and transformers' objects for cycles, again and again, finds none.
gc.set_threshold(50_000)


def pytest_configure(config):
    """All but the tests of a GPU expect a CPU's numbers, and its quick start."""
    if config.option.markexpr not in ("gpu", "servers") and visible_gpus():
        os.environ["CUDA_VISIBLE_DEVICES"] = ""


def pytest_collection_finish():
    gc.freeze()


def pytest_collection_modifyitems(items):
    """The long tests go first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: item.nodeid.startswith("tests/unit"))


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data in ../shared/data is absent")
    return folder
