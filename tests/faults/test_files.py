"""Source images that move or change, a cache that is damaged, files that are too large, and an old project."""

import shutil
import struct
import subprocess
import sys
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pytest
from fake_web import blotches
from PIL import Image
from support import boxes_of, true_boxes

from boxhound import Boxes, Labels, Project

CAPPED = """
import resource, sys
from boxhound import BoxhoundError
from boxhound.formats.labels.reading import read_labels
from boxhound.images import load_image
from pathlib import Path

used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 100_000_000,) * 2)
for path in map(Path, sys.argv[1:]):
    try:
        (load_image if path.suffix == ".png" else read_labels)(path)
    except BoxhoundError as error:
        print(error)
"""


@pytest.mark.parametrize("version", [1, 7])
def test_a_saved_project_opens_whole(version, tmp_path):
    """Each was saved by the code of its format. Never save one again."""
    with Project(shutil.copytree(Path(__file__).with_name(f"format-{version}"), tmp_path / "p")) as project:
        one, two, three = (project.labels(next(project.folder.glob(f"photos/{n}*"))) for n in ("on", "tw", "th"))
        boxes = boxes_of(("ball", 10, 10, 40.5, 44, 1, True), ("ball", 1, 2, 5, 6, 1, False, True, True))
        both = frozenset(["ball", "cube"])
        assert (one, two) == (Labels(boxes, both), Labels(Boxes(), both, frozenset(["cube"])))
        assert three == Labels(answered=frozenset(["cube"])) and project.classes.get("ball").description == "a red ball"
        assert [project.status()[key] for key in ("images", "labelled", "skipped", "missing")] == [4, 3, 1, []]
        # In grey the photos are shifted copies, so format 7's validation image sets the others aside.
        assert [path.name for path in project.next_images(9)] == ["three.png"] * (version < 7)
        assert project.export(tmp_path / "out.zip", validation=0).images == 2
        assert project.status()["validation"] == (version == 7)
        project.classes.add("gone")
        assert project.status()["by_class"]["gone"]["labelled"] == 2


def test_moved_changed_and_deleted_images_are_noticed_and_keep_their_labels(tmp_path):
    names, box = ("moved", "resaved", "shrunk", "replaced", "deleted", "kept"), boxes_of(("cat", 10, 20, 50, 60))
    for folder in ("in", "new"):
        (tmp_path / folder).mkdir()
    with Project.create(tmp_path / "p", "cat", features="classic") as project:
        for name in names:
            blotches(name, (320, 240)).save(path := tmp_path / f"in/{name}.png")
            project.add(path)
            project.label(path, box)
        (tmp_path / "in/moved.png").rename(tmp_path / "new/renamed.png")
        blotches("resaved", (320, 240)).save(tmp_path / "in/resaved.png", compress_level=1)
        Image.open(tmp_path / "in/shrunk.png").resize((160, 120)).save(tmp_path / "new/shrunk.jpg", quality=95)
        blotches("another", (320, 240)).save(tmp_path / "in/replaced.png")
        blotches("stranger").save(tmp_path / "new/stranger.png")
        for name in ("shrunk", "deleted"):
            (tmp_path / f"in/{name}.png").unlink()
        assert project.status()["missing"] == [f"{name}.png" for name in names[:5]]

        report = project.relink(tmp_path / "new")
        assert (report.moved, report.changed, report.unsure) == (1, 2, [str(tmp_path / "in/replaced.png")])
        for path, scale in (("new/renamed.png", 1), ("in/resaved.png", 1), ("new/shrunk.jpg", 0.5)):
            assert project.labels(tmp_path / path).boxes == box.scaled(scale, scale)
        assert [project.status()[key] for key in ("images", "labelled", "missing")] == [
            6,
            6,
            ["replaced.png", "deleted.png"],
        ]
        assert project.relink(changed=True).missing == [str(tmp_path / "in/deleted.png")]
        assert project.labels(tmp_path / "in/replaced.png").boxes == box


def test_a_damaged_cache_is_rebuilt(project, scenes):
    def results(folder):
        with Project(folder) as again:
            return (
                again.next_images(5),
                {hit.image: hit.distance for hit in again.similar(path, 99)},
                again.detector().detect(path),
            )

    for path in sorted(scenes.glob("*.jpg"))[:4]:
        project.label(path, true_boxes(path))
    before, rng = results(project.folder), np.random.default_rng(0)
    for file in (each for each in project.folder.glob("boxhound-cache/*") if each.stat().st_size > 200):
        with file.open("r+b") as opened:
            for _ in range(3):
                opened.seek(rng.integers(file.stat().st_size - 20))
                opened.write(rng.bytes(20))
    after = results(project.folder)
    assert after[0] == before[0] and after[1] == pytest.approx(before[1], abs=0.03)
    assert np.allclose(after[2].xyxy, before[2].xyxy, 0, 1)


@pytest.mark.skipif(sys.platform != "linux", reason="it caps memory as Linux does")
def test_oversized_files_are_refused_within_100_megabytes(tmp_path):
    Image.new("L", (1, 1)).save(huge := tmp_path / "huge.png")
    header = b"IHDR" + struct.pack(">IIBBBBB", 13_100, 13_100, 8, 2, 0, 0, 0)
    huge.write_bytes(huge.read_bytes()[:12] + header + zlib.crc32(header).to_bytes(4) + huge.read_bytes()[33:])
    with (
        zipfile.ZipFile(tmp_path / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as packed,
        packed.open("a.json", "w") as file,
    ):
        for _ in range(150):
            file.write(b"[" * 10**6)
    for name, size in (("long.png", 501), ("long.json", 1001), ("long.xml", 201)):
        with (tmp_path / name).open("wb") as file:
            file.truncate(size * 10**6)
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    (tmp_path / "laughs.xml").write_text(f'<!DOCTYPE a [<!ENTITY e0 "ha">{entities}]><annotation>&e9;</annotation>')
    causes = {"huge.png": "170 megapixels", "bomb.zip": "100 times its size", "long.png": "500 MB"}
    causes |= {"long.json": "1,000 MB", "long.xml": "200 MB", "laughs.xml": "XML entities"}
    done = subprocess.run([sys.executable, "-c", CAPPED, *causes], cwd=tmp_path, capture_output=True, text=True)
    lines = done.stdout.splitlines()
    assert [cause in line for cause, line in zip(causes.values(), lines, strict=False)] == [True] * 6, done.stderr
