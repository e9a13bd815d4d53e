"""Training on a real Dask scheduler, with two worker processes on loopback."""

import os
import signal

import numpy as np
import pytest
from distributed import Client, LocalCluster
from frame_folders import write_folder
from small_models import SMALL

from coupled_depth import depth


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


class Killing:
    "A client that kills a worker just after its `at`-th task is handed out."

    def __init__(self, client, at):
        self.client, self.at, self.tasks = client, at, 0
        self.nthreads = client.nthreads

    def submit(self, *arguments, **options):
        future = self.client.submit(*arguments, **options)
        self.tasks += 1
        if self.tasks == self.at:
            os.kill(min(self.client.run(os.getpid).values()), signal.SIGKILL)
        return future


@pytest.mark.parametrize(
    ("preset", "kill_at"), [("fast", 9), ("paper", 0), ("paper", 17)]
)
def test_a_cluster_trains_the_same_model(
    client, preset, kill_at, tmp_path, monkeypatch
):
    write_folder(tmp_path / "data", depth.rooms(36, (48, 64)))
    frames = depth.read_frames(tmp_path / "data", 1000)
    client.wait_for_workers(2)
    killing, maps = Killing(client, kill_at), []
    for name, where in [("here", None), ("there", killing)]:
        monkeypatch.setenv("COUPLED_DEPTH_CACHE", str(tmp_path / name))
        model = depth.fit(frames, preset, client=where, centre_frames=20, **SMALL)
        maps.append([model.predict(frames.photo(i)) for i in range(4)])
    assert killing.tasks > max(kill_at, 10)
    assert np.allclose(*maps, rtol=0, atol=1e-3)
