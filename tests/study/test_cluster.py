"""A real Dask scheduler and two workers, each a process of its own, all on loopback."""

import ctypes
import json
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from study.kit import assert_same, stored, wait_until

import hillrace as hr

distributed = pytest.importorskip("distributed")
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def cluster(tmp_path):
    def dask(*arguments):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return subprocess.Popen([sys.executable, "-m", "dask", *arguments, *LOOPBACK], cwd=tmp_path, **quiet)

    file = tmp_path / "scheduler.json"
    processes = [dask("scheduler", "--port", "0", "--scheduler-file", file)]
    processes += [dask("worker", "--scheduler-file", file, "--nthreads", "1", *more) for more in (["--no-nanny"], [])]
    try:
        wait_until(lambda: file.exists() and file.read_text().strip().endswith("}"))
        address = json.loads(file.read_text())["address"]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            yield client, processes[1]
    finally:
        for process in reversed(processes):
            process.terminate()
        for process in processes:
            process.wait()


def test_a_cluster_gives_the_same_numbers_even_if_a_worker_is_killed(cluster, tmp_path):
    client, victim = cluster
    store, reach, large = tmp_path / "cluster.db", 0.5, np.arange(1e4)

    def mine(task):
        time.sleep(0.03)
        task(reach * task.rng.uniform(task.lower, task.upper, (task.budget, task.dim)))

    def kill_half_way():
        wait_until(lambda: stored(store) > 60)
        killed_at.append(stored(store))
        victim.kill()

    problems = ["cec2005/f24", "soco/f14", hr.Problem(lambda x: x @ large[:3], [(-1, 2)] * 3)]
    study = {"contestants": ["ipop-cma-es", mine], "problems": problems, "runs": 40, "budget": 200}
    expected, killed_at = hr.compare(**study, workers=4), []
    killer = threading.Thread(target=kill_half_way)
    killer.start()
    results = hr.compare(**study, client=client.scheduler.address, store=store)
    killer.join()
    assert killed_at[0] < 240 == stored(store)
    assert_same(results, expected)
    assert "cluster CPUs" in results.dataset.info

    def crashes(task):
        task(task.lower) if task.dim == 2 else ctypes.string_at(0)

    runs = hr.compare([crashes], "soco/f1", dims=[2, 3], runs=1, client=client).runs
    assert runs["status"].tolist() == ["returned", "failed"]
