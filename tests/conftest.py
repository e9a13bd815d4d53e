import signal

import pytest

from coupled_depth.cli.main import main
from coupled_depth.core.environment import data_folder


@pytest.fixture(scope="session")
def data():
    "The folder of public data sets. Tests that ask for it skip without it."
    return data_folder() or pytest.skip("COUPLED_DEPTH_DATA names no folder")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    "Tests neither read nor fill the user's cache of features."
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COUPLED_DEPTH_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True, scope="session")
def hear_ctrl_c():
    "A shell starts a background job with SIGINT ignored, and some tests send it."
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    "Runs a command line in `tmp_path`, and gives its status and its complaints."
    monkeypatch.chdir(tmp_path)

    def run(line):
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        return stop.value.code, capsys.readouterr().err

    return run
