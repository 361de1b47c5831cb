import os

import pytest

from utils.system.tensorflow_loader import load_tensorflow

# Two test workers share two cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
load_tensorflow(onednn=False)


@pytest.fixture(autouse=True, scope="session")
def own_home(tmp_path_factory):
    """The record of which runs are the user's own stays out of the real home folder."""
    os.environ["XDG_DATA_HOME"] = str(tmp_path_factory.mktemp("home"))


@pytest.fixture
def cli(capfd, tmp_path):
    """Runs the command line in this process, with --data_dir in the test's own folder."""
    from tests.helpers import Cli

    return Cli(capfd, tmp_path / "data")
