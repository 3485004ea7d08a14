import os
import shutil

import pytest

from rota.testing import Cluster
from rota_services.host.places import cache
from tests.coding.real import installed
from tests.coding.support import SERVICE_KEY, UNRELATED, FakeCli


@pytest.fixture(scope="session")
def programs():
    return installed()


@pytest.fixture(scope="package")
def home(tmp_path_factory):
    """The worker's. Its `bin` is on the worker's PATH."""
    folder = tmp_path_factory.mktemp("home")
    (folder / "bin").mkdir()
    return folder


@pytest.fixture
def bare_home(home):
    """The worker's, as if no CLI had been used yet."""
    for path in home.glob(".*"):
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
    return home


@pytest.fixture(scope="package")
def shared_cluster(tmp_path_factory, server_env, home):
    env = server_env | {"SERVICE_KEY": SERVICE_KEY, "UNRELATED": UNRELATED}
    env["MODEL_KEY"] = server_env["OPENAI_API_KEY"]
    env |= {
        "HOME": str(home),
        "PATH": f"{home}/bin:{os.environ['PATH']}",
        "ROTA_CACHE": str(cache()),
    }
    with Cluster(tmp_path_factory.mktemp("coding"), env) as cluster:
        yield cluster


@pytest.fixture
def fake(client, tmp_path):
    return FakeCli(client, tmp_path)
