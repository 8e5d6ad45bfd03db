"""Commands are killed at seeded random moments of their work, run together, and run out of disk."""

import json
import random
import shutil
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
from fake_services import Photo
from fake_web import blotches
from support import COMMAND, boxes_of

from boxhound import Labels, Project
from boxhound.formats.labels.coco import Coco
from boxhound.formats.labels.label_set import LabelledImage, LabelSet
from boxhound.formats.labels.reading import read_labels

COUNT = 90


@pytest.fixture(scope="module")
def album(tmp_path_factory):
    """in/ has images, labels.json has labels for them, and added/ is a project that has the images."""
    folder, labels = (
        tmp_path_factory.mktemp("album"),
        Labels(boxes_of(*[("cat", 1, 2, 30, 40)] * 60), frozenset(["cat"])),
    )
    (folder / "in").mkdir()
    for number in range(COUNT):
        blotches(str(number)).save(folder / f"in/{number}.jpg")
    entries = [LabelledImage(f"{number}.jpg", labels, 160, 120) for number in range(COUNT)]
    (folder / "labels.json").write_bytes(Coco().dump(LabelSet({"cat": ""}, entries)))
    with Project.create(folder / "added", "cat", features="classic") as project:
        project.add(folder / "in")
    return folder


@pytest.fixture
def blank(tmp_path):
    with Project.create(tmp_path / "p", "cat", features="classic") as project:
        yield project


@pytest.fixture
def added(album, tmp_path):
    with Project(shutil.copytree(album / "added", tmp_path / "p")) as project:
        yield project


def killed(project, words, begun, seed, within):
    """Some time after `begun` has become true. Returns the status after that."""
    process = subprocess.Popen([*COMMAND, "-p", project.folder, *map(str, words)], stderr=subprocess.DEVNULL)
    while process.poll() is None and not begun():
        time.sleep(0.001)
    time.sleep(random.Random(seed).uniform(0, within))
    process.kill()
    process.wait()
    with Project(project.folder) as again:
        assert again.store.database.value("PRAGMA integrity_check") == "ok"
        return again.status()


def whole(project):
    rows = project.store.images.all()
    return all(map(project.pool.has, rows)) and len(project.pool.read([row.id for row in rows]).whole) == len(rows)


def test_add(blank, album):
    have = 0
    for seed in range(3):
        now = killed(blank, ["add", album / "in"], lambda: blank.store.images.count() > have, seed, 0.1)["images"]  # noqa: B023
        assert now >= have and whole(blank)
        have = now
    assert blank.add(album / "in").added == COUNT - have and whole(blank)


def test_crawl(blank, web, wordnet):
    web.photos, have = lambda source, words: [Photo(f"{words}{number}") for number in range(60)], 0
    for seed in range(2):
        words = ["crawl", "--count", 40, "--source", "commons"]
        have = killed(blank, words, lambda: blank.store.links.crawled() > have, seed, 0.4)["images"]  # noqa: B023
    assert blank.crawl(40, "commons").images == blank.status()["images"] == 40 and whole(blank)
    assert not blank.store.images.lost(range(1, 41)) and len(web.asked("/images")) < 40 + 2 * 12 + 1


def test_serve(added, serve):
    saved, rows = [], iter(added.store.images.all())
    for seed in range(2):
        site, delay = serve("serve", "-p", added.folder), random.Random(seed).uniform(0, 0.05)
        with httpx.Client(base_url=site.url, timeout=60) as client, suppress(httpx.TransportError):
            for at, row in zip(range(COUNT // 2), rows, strict=False):
                answer = {"token": f"token-{row.id:08}", "image": row.sha256, "classes": [1], "boxes": []}
                client.post("api/answers", json=answer | {"project": added.store.uuid}).raise_for_status()
                saved.append(row.id)
                if at == 2:
                    threading.Timer(delay, site.process.kill).start()
        site.process.wait()
        assert added.store.answers.labels().keys() >= set(saved) and len(saved) > 2


def test_import(added, album):
    def writing():
        connection = added.store.database._connection
        with suppress(connection.OperationalError):
            connection.executescript("PRAGMA busy_timeout = 0; BEGIN IMMEDIATE; COMMIT")
            return False
        return True

    for seed in range(3):
        status = killed(added, ["import", album / "labels.json"], writing, seed, 0.05)
        assert status["by_class"]["cat"]["boxes"] in (0, 60 * COUNT)
    added.import_labels(album / "labels.json")
    assert added.status()["answers"] == COUNT


def test_export(added, album, tmp_path):
    added.import_labels(album / "labels.json")
    added.export(out := tmp_path / "out", "yolo")
    for seed in range(3):
        start = (work := out / ".boxhound-export").stat().st_mtime_ns
        words = ["export", "--format", "yolo", "-o", out, "--validation", f"0.{seed + 3}"]
        killed(added, words, lambda: work.stat().st_mtime_ns != start, seed, 0.15)  # noqa: B023
        # A data set is whole, or else lacks the file that a trainer starts from.
        assert (
            not (out / "data.yaml").exists() or len(read_labels(out).images) == len([*out.glob("images/*/*")]) == COUNT
        )
    added.export(out, "yolo")
    assert len([*out.glob("images/*/*")]) == COUNT and not [*out.rglob("*.part")]


def test_commands_at_once(blank, album, tmp_path):
    blank.add(first := [album / f"in/{number}.jpg" for number in range(5)])
    blank.label(first[0], boxes_of(("cat", 1, 1, 9, 9)))
    jobs = [["add", album / "in"]] * 2 + [["import", album / "labels.json"], ["export", "-o", tmp_path / "out.zip"]]
    running = [subprocess.Popen([*COMMAND, "-p", blank.folder, *job]) for job in jobs]
    assert [each.wait(120) for each in running] == [0] * 4
    assert blank.status()["images"] == COUNT and blank.status()["labelled"] >= 5 and whole(blank)


@pytest.mark.skipif(sys.platform != "linux", reason="it mounts a small disk, in a Linux namespace")
def test_a_full_disk(album, tmp_path):
    script = Path(__file__).with_name("on_a_small_disk.py")
    words = ["unshare", "--map-root-user", "--mount", "sh", "-c", 'mount -t tmpfs -o size=50m none "$3" && "$@"', "sh"]
    done = subprocess.run(
        [*words, sys.executable, script, tmp_path, album], capture_output=True, text=True, timeout=200
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {"images": COUNT, "labelled": COUNT, "exported": COUNT}
