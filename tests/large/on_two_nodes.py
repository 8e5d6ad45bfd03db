"""A real Ray cluster. test_cluster.py runs this where there is no network but loopback."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import pytest
from support import COMMAND, eventually, run, save_scene, true_boxes

from boxhound import BoxhoundError, Project
from boxhound.workflows.cluster import Cluster

ADDRESS = "127.0.0.1:6390"


@pytest.fixture(scope="module", autouse=True)
def cluster(strays):
    assert [name for _, name in socket.if_nameindex() if psutil.net_if_stats()[name].isup] == ["lo"]
    os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=secrets.token_hex(32))
    start = [Path(sys.executable).with_name("ray"), "start", "--num-cpus=1", "--node-ip-address=127.0.0.1"]
    start += ["--object-store-memory=100000000", "--disable-usage-stats"]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:  # short, for its sockets
        subprocess.run(
            [*start, "--head", "--port=6390", "--include-dashboard=false", f"--temp-dir={scratch}"], check=True
        )
        subprocess.run([*start, f"--address={ADDRESS}"], check=True)
        yield


def held(project):
    rows, pool = project.store.images.all(), project.pool
    ids = [row.id for row in rows]
    assert len(pool.records) == len(pool.looks.records) == len(rows)
    return rows, pool.records.read(ids).tobytes(), pool.looks.read(ids).tobytes(), project.duplicates()


def test_add_and_detect_equal_a_local_run_though_a_worker_is_killed(tmp_path):
    for seed in range(14):
        save_scene(seed, tmp_path / f"photos/{seed + 1}.jpg")
    shutil.copy(tmp_path / "photos/1.jpg", tmp_path / "photos/again.jpg")
    (tmp_path / "photos/broken.jpg").write_text("not an image")
    with Project.create(tmp_path / "here", "ladybug") as here, Project.create(tmp_path / "there", "ladybug") as there:
        words = [*COMMAND, "add", "photos", "-p", "there", "--ray", ADDRESS]
        adding = subprocess.Popen(words, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        eventually(there.store.images.count)
        eventually(lambda: [each for each in psutil.process_iter(["cmdline"]) if "::_fill" in str(each.info)])[0].kill()
        out, err = adding.communicate(timeout=200)
        assert out == "Added 14 images; 1 identical to another; 1 unreadable.\n" and "broken.jpg: it is not" in err, err
        here.add(tmp_path / "photos")
        assert held(here) == held(there)
        assert not list(there.store.cache("shards").iterdir())
        here.label(tmp_path / "photos/2.jpg", true_boxes("2.jpg"))

    words = "detect", *(f"photos/{name}.jpg" for name in (3, 4, "broken", 5)), "-p", "here", "--min-score", 0.01
    local, remote = run(*words, cwd=tmp_path), run(*words, "--ray", ADDRESS, "--draw", "drawn", cwd=tmp_path)
    assert local.stdout == remote.stdout and local.stdout.count("\n") > 3 and "broken.jpg" in remote.stderr
    assert len(list((tmp_path / "drawn").iterdir())) == 3


def test_a_dead_workers_finished_files_are_not_done_again(tmp_path):
    def work(path):
        import ray

        with path.open("a") as file:
            print(ray.get_runtime_context().get_node_id(), file=file)
        if path.name in ("7", "31") and len(path.read_text().split()) == 1:
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(0.1)
        return {"number": int(path.name)}

    files = [tmp_path / str(number) for number in range(60)]
    assert [each["number"] for each in Cluster(ADDRESS, tmp_path / "shards").map(work, files)] == list(range(60))
    tries = {path.name: path.read_text().split() for path in files}
    assert {name: len(nodes) for name, nodes in tries.items() if len(nodes) > 1} == {"7": 2, "31": 2}
    assert len({node for nodes in tries.values() for node in nodes}) == 2


def test_what_goes_wrong_is_named(tmp_path):
    with pytest.raises(BoxhoundError, match=r'No Ray cluster answers at "127\.0\.0\.1:9"'):
        list(Cluster("127.0.0.1:9", tmp_path).map(dict, [tmp_path]))
    with pytest.raises(BoxhoundError, match=r"cannot see .*unmounted\. Mount it"):
        list(Cluster(ADDRESS, tmp_path).map(dict, [tmp_path / "unmounted/a.jpg"]))
