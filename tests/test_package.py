import os
import subprocess
import sys
import zipfile
from pathlib import Path

import httpx

ROOT = Path(__file__).parents[1]


def test_the_wheel_serves_the_page_outside_the_checkout(tmp_path, serve, monkeypatch):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)
    where = subprocess.check_output([sys.executable, "-c", "import boxhound; print(boxhound.__file__)"], text=True)
    assert where.startswith(str(tmp_path))

    site, static = serve("learn"), ROOT / "src/boxhound/web/static"
    for file in static.rglob("*.*"):
        assert httpx.get(site.url + file.relative_to(static).as_posix()).content == file.read_bytes()
