import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boxhound.store.shards import Shard

# Its own network, with only loopback; and its own processes, which all end with it.
APART = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]


def test_on_two_nodes(encoded, tmp_path):
    """Runs on_two_nodes.py. `encoded` sees to it that the models are at hand."""
    if not (shutil.which("unshare") and shutil.which("ip")) or subprocess.run([*APART, "true"]).returncode:
        pytest.skip("this needs Linux namespaces, and iproute2")
    inner = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "--tb=short",
        "--basetemp",
        tmp_path,
        Path(__file__).with_name("on_two_nodes.py"),
    ]
    words = [*APART, "sh", "-c", 'ip link set lo up && "$@"', "sh", *inner]
    done = subprocess.run(words, capture_output=True, text=True, timeout=400, env=os.environ | {"HF_HUB_OFFLINE": "1"})
    assert done.returncode == 0, done.stdout + done.stderr


@given(cut=st.floats(0, 1))
def test_a_shard_cut_anywhere_keeps_what_was_whole(cut, tmp_path_factory):
    shard, ends = Shard(tmp_path_factory.mktemp("shards") / "0"), []
    with shard.writing() as write:
        (path,) = shard.folder.iterdir()
        for place in range(4):
            write(place, {"values": np.arange(place * 50), "name": "é"})
            ends.append(path.stat().st_size)
    os.truncate(path, length := int(cut * ends[-1]))
    with shard.writing() as write:
        write(9, {"values": np.arange(450)})
    found = shard.read()
    assert set(found) == {9, *(place for place, end in enumerate(ends) if end <= length)}
    assert all(np.array_equal(each["values"], np.arange(place * 50)) for place, each in found.items())
