"""Classic features through the same store, loop and commands as the default ones."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image
from support import run, save_plain, scene_of

from boxhound import Boxes, BoxhoundError, Project
from boxhound.detector.tiling import WHOLE
from boxhound.selection.strategies import STRATEGIES
from boxhound.workflows.methods import KINDS, get_method
from boxhound.workflows.review import doubts


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (2000, 1500)])
def test_method_contract(kind, size, project):
    method, pixels = get_method(kind), Image.new("RGB", size, "grey")
    record, view = method.encode(pixels), method.fresh(pixels, WHOLE)
    assert record.dtype == method.record
    assert np.linalg.norm(method.unpack(record).whole[0]) == pytest.approx(1, abs=1e-2)
    model = method.untrained(project.classes.all(), lambda *_: None)
    assert method.model.from_arrays(model.to_arrays()).detect(view, 0) == model.detect(view, 0)


def test_the_commands_learn_with_no_weights_and_no_download(shapes, tmp_path):
    def boxhound(*words):
        nowhere = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "hub"), "BOXHOUND_CACHE": str(tmp_path / "cache")}
        done = run("-p", tmp_path / "project", *words, **nowhere)
        assert done.returncode == 0, done.stderr
        return done.stdout

    boxhound("init", "--features", "Classic", "target")
    boxhound("add", shapes / "pool")
    assert boxhound("detect", shapes / "test", "--min-score", 0).count("\n") == 1
    report = json.loads(boxhound("simulate", "--truth", shapes / "pool.json", "--budget", 12, "--json"))
    assert report["labelled"] == 12 and len(report["seconds"]) < 12 and report["effort"]["confirmed"]
    assert (
        json.loads(boxhound("evaluate", shapes / "test", "--truth", shapes / "test.json", "--json"))["mean"]["voc_ap"]
        > 70
    )
    assert json.loads(boxhound("status", "--json"))["features"] == "classic"
    assert not (tmp_path / "hub").exists() and not (tmp_path / "cache").exists()


@pytest.mark.parametrize("kind", ["llc-pyramid", "bof-pyramid"])
def test_the_baselines_learn(kind, shapes, tmp_path):
    with Project.create(tmp_path, "target", features=kind) as project:
        project.add(shapes / "pool")
        project.import_labels(shapes / "pool.json")
        assert project.evaluate(shapes / "test", shapes / "test.json").mean["voc_ap"] > 70


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_every_strategy_asks_about_every_image_once(strategy, classic, shapes):
    assert len(set(classic.next_images(99, strategy))) == 20
    assert classic.simulate(shapes / "pool.json", 6, strategy).labelled == 6
    assert len(set(classic.next_images(99, strategy))) == 14


def test_a_pool_is_ranked_by_a_sample_and_the_rest_come_after(classic, shapes, monkeypatch):
    monkeypatch.setattr(type(classic.pool.method), "ranked", lambda *_: 3)
    classic.simulate(shapes / "pool.json", 5, "margin")
    turn = classic.loop("margin").turn()
    scored = set(turn.queue.ids[np.isfinite(turn.top_scores[:, 0])])
    assert len(scored) == 3 and set(turn.queue.ids[np.argsort(-turn.queue.worth)[:3]]) == scored


def test_a_class_without_boxes_and_odd_images_disturb_nothing(classic, shapes, tmp_path):
    classic.import_labels(shapes / "pool.json")
    classic.classes.add("unseen")
    odd = [save_plain(tmp_path / f"{size[0]}.png", size=size) for size in ((1, 1), (3000, 2))]
    classic.add(odd)
    classic.label(odd[0], Boxes([[0, 0, 1, 1]], ["target"]))
    classic.label(odd[1], Boxes([[5, 0, 6, 1]], ["target"]))
    turn = classic.loop("hashing").turn()
    assert len(list(turn.order())) == 20 and len(doubts(classic.pool, turn.model, turn.known.labels)) == 22
    assert set(classic.detector().detect(scene_of(0)[0], 0).labels) == {"target"}
    assert classic.learning_curve().points[-1].ap > 50


def test_the_detector_outlives_its_cache_and_a_damaged_cache_is_rebuilt(classic, shapes):
    classic.import_labels(shapes / "pool.json")
    image, detector = min((shapes / "test").iterdir()), classic.detector()
    found, cache = detector.detect(image, 0), classic.folder / "boxhound-cache"
    with Project(classic.folder) as again:
        assert again.detector().detect(image, 0) == found
    for path in cache.rglob("*.npz"):
        path.write_bytes(path.read_bytes()[:100] + bytes(path.stat().st_size - 100))
    with Project(classic.folder) as again:
        assert again.detector().detect(image, 0) == found
    shutil.rmtree(cache)
    assert detector.detect(image, 0) == found


def test_a_crowd_answers_in_rounds(classic, shapes):
    report = classic.simulate(shapes / "pool.json", 8, workers=4, careless=0)
    assert report.labelled == 8 and len(report.seconds) < 8


def test_features_are_named_once(classic, tmp_path):
    with pytest.raises(BoxhoundError, match=r'no features "sift".*classic'):
        Project.create(tmp_path / "new", "a", features="sift")
    assert not (tmp_path / "new").exists()
    with pytest.raises(BoxhoundError, match="has classic features"):
        Project.open_or_create(classic.folder, features="pretrained")
    with Project.open_or_create(classic.folder) as again:
        assert again.status()["features"] == "classic"
