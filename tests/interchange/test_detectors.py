import csv
import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import cv2
import httpx
import numpy as np
import pytest
from PIL import Image
from support import run, scene_of, true_boxes

from boxhound import Boxes, BoxhoundError, Detector, Project
from boxhound.detector.jumps import Jumps
from boxhound.detector.tiling import grid_for
from boxhound.features import runtime
from boxhound.features.expressions import Composite, Value
from boxhound.parallel import silent
from boxhound.workflows.exports import onnx_views
from boxhound.workflows.exports.onnx_detector import build_detector
from boxhound.workflows.loading import Trained
from boxhound.workflows.training import saved_model


@pytest.fixture(scope="module")
def taught(encoded, tmp_path_factory):
    with Project(shutil.copytree(encoded, tmp_path_factory.mktemp("taught") / "p")) as project:
        project.import_labels(project.folder / "boxhound-images/practice/annotations.json")
        project.classes.add("a | <leaf>")
        project.detector()
        project.export(project.folder.parent / "detector.onnx")
        yield project


def same(ours, theirs):
    assert len(ours) == len(theirs) > 0 and (ours.labels == theirs.labels).all()
    assert np.allclose(ours.xyxy, theirs.xyxy, 0, 0.05) and np.allclose(ours.scores, theirs.scores, 0, 1e-4)


def test_the_cards_example_needs_only_the_runtime_and_matches_detect(taught):
    folder = taught.folder.parent
    scene_of(900)[0].save(folder / "photo.jpg")
    card = (folder / "detector.onnx.md").read_text()
    assert re.search(r"Mean AP at IoU 0.5 is \d+", card) and "Apache-2.0" in card and r"| a \| \<leaf\> |" in card
    code = "import sys; sys.modules['boxhound'] = None" + re.search(r"(?s)```python(.*)```", card)[1]
    done = subprocess.run(
        [sys.executable, "-c", f"{code}print(boxes.tolist())"], cwd=folder, capture_output=True, text=True
    )
    wanted = taught.detector().detect(folder / "photo.jpg")
    assert len(wanted) and np.allclose(json.loads(done.stdout), wanted.xyxy, 0, 0.05) and not done.stderr
    loaded = Detector.load(folder / "detector.onnx")
    same(loaded.detect(folder / "photo.jpg", 0.01), taught.detector().detect(folder / "photo.jpg", 0.01))
    assert (loaded.min_scores, loaded.expected) == (taught.detector().min_scores, taught.detector().expected)
    converted = wanted.to_supervision(loaded.classes)
    assert (converted.xyxy == wanted.xyxy).all() and converted["class_name"][0] == loaded.classes[converted.class_id[0]]


def test_tiles_and_jumping_windows_match_too_even_where_int8_overflows(taught, monkeypatch):
    rng = np.random.default_rng(0)
    axes, words, kinds = (rng.normal(size=shape).astype(np.float32) for shape in ((384, 8), (20, 8), (20, 8)))
    offsets = (rng.uniform(0.01, 0.05, (20, 4)) * (-1, -1, 1, 1)).astype(np.float32)
    jumps = Jumps(axes, np.zeros(8, np.float32), words, kinds, offsets, np.zeros(20, np.intp))
    model = replace(saved_model(taught.store), tile_side=403, jumps=jumps)
    monkeypatch.setattr(Composite, "overflows", lambda self: self.op("Identity", True))
    session = runtime.start(build_detector(model, {}, silent))
    for image in (scene_of(901)[0].crop((0, 0, 637, 333)), scene_of(901)[0].resize((300, 200))):
        wanted = Detector(Trained(model, "pretrained")).detect(image)
        edges, scores, labels = session.run(None, {"image": np.asarray(image)})
        same(wanted, Boxes(edges, np.take(model.classes, labels), scores))


def test_the_graph_tiles_any_size_as_the_project_does():
    g = Composite()
    frames = onnx_views._frames(g, Value(g, g.input("size", np.float32, [2])), 403)
    session = runtime.start(g.serialise({"frames": frames.name}))
    for size in np.random.default_rng(0).integers(1, [[900], [9000]], (200, 2, 2)).reshape(-1, 2).tolist():
        assert np.allclose(session.run(None, {"size": np.float32(size)})[0], grid_for(*size, 403).frames, 0, 2e-6)


def test_a_file_detects_in_images_and_video_with_no_project(taught, tmp_path):
    video = cv2.VideoWriter(str(tmp_path / "clip é.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), 2, scene_of(900)[0].size)
    for seed in (900, 900, 901, 901):
        video.write(np.asarray(scene_of(seed)[0])[..., ::-1].copy())
    video.release()
    (exif := Image.Exif())[306] = "2026:01:02 03:04:05"
    Image.new("RGB", (64, 64), "green").save(tmp_path / "empty.JPG", exif=exif)
    (tmp_path / "broken.avi").write_text("x")
    model = taught.folder.parent / "detector.onnx"
    done = run("detect", ".", "--model", model, "--format", "counts", "--every", 1, cwd=tmp_path, BOXHOUND_CACHE="none")
    assert [row[:3] + row[4:5] for row in csv.reader(done.stdout.splitlines())] == [
        ["image", "taken", "seconds", "ladybug"],
        ["clip é.mp4#frame=0", "", "0.0", str(len(scene_of(900)[1]))],
        ["clip é.mp4#frame=2", "", "1.0", str(len(scene_of(901)[1]))],
        ["empty.JPG", "2026-01-02T03:04:05", "", "0"],
    ]
    assert "broken.avi: it is not a video" in done.stderr and not (tmp_path / "none").exists()


def test_the_endpoint_matches_detect(taught, serve):
    site, path = serve("serve", "-p", taught.folder), taught.folder / "boxhound-images/practice/scene-002.jpg"
    reply = httpx.post(f"{site.url}api/detect?min_score=0.6", content=path.read_bytes(), timeout=120).json()
    assert len(reply["boxes"]) == len(true_boxes(path)) and list(reply["boxes"][0]) == [
        "label",
        "x1",
        "y1",
        "x2",
        "y2",
        "score",
    ]
    assert reply["boxes"][0]["score"] == pytest.approx(taught.detector().detect(path).scores[0], abs=0.03)
    assert "not as a form" in httpx.post(f"{site.url}api/detect", files={"a": b"x"}).json()["detail"]


def test_a_classic_detector_goes_as_arrays_and_no_file_is_unpickled(classic, shapes, tmp_path):
    for number, entry in enumerate(json.loads((shapes / "pool.json").read_text())["annotations"][:4]):
        x, y, side, _ = entry["bbox"]
        classic.label(shapes / f"pool/{number}.png", Boxes([[x, y, x + side, y + side]], ["target"]))
    with pytest.raises(BoxhoundError, match="Use --format npz"):
        classic.export(tmp_path / "model", "onnx")
    image, detector = shapes / "test/20.png", classic.detector()
    classic.export(tmp_path / "model", "npz")
    same(Detector.load(tmp_path / "model").detect(image, 0), detector.detect(image, 0))
    np.savez(tmp_path / "pickled.npz", features=np.array([object()]))
    for path in (tmp_path / "pickled.npz", image):
        with pytest.raises(BoxhoundError, match="no detector that Boxhound exported"):
            Detector.load(path)
