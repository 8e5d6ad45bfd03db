"""The Python API, on real encoders."""

import json
import shutil

import numpy as np
import pytest
from support import SCENES, boxes_of, save_plain, save_scene, true_boxes

from boxhound import Boxes, BoxhoundError, Project
from boxhound.boxes import iou
from boxhound.detector.learner import PretrainedLearner
from boxhound.features.pretrained import PretrainedEncoder
from boxhound.formats.labels.reading import read_labels
from boxhound.scenes.practice import make_scene
from boxhound.selection.strategies import STRATEGIES
from boxhound.workflows.review import doubts


@pytest.fixture
def encodings(monkeypatch):
    calls, encode = [], PretrainedEncoder.encode
    monkeypatch.setattr(PretrainedEncoder, "encode", lambda *values: calls.append(1) or encode(*values))
    return calls


def test_add_encodes_each_image_once_and_reports_the_rest(tmp_path, encodings):
    folder = tmp_path / "photos"
    first, _ = save_plain(folder / "a.png"), save_plain(folder / "b.png", "blue")
    shutil.copy(first, folder / "copy.png")
    (folder / "broken.jpg").write_text("not an image")
    with Project.create(tmp_path / "p", "cat") as project:
        report = project.add(folder)
        assert (report.added, report.duplicates, list(report.unreadable)) == (2, 1, [str(folder / "broken.jpg")])
        assert project.add([folder]).known == 3
        assert (project.status()["images"], len(encodings)) == (2, 2)


def test_the_same_folder_gives_the_same_project(tmp_path):
    for shade in range(8):
        save_plain(tmp_path / f"photos/{shade}.png", (shade, 0, 0), (9 + 900 * (shade % 2), 900))
    orders = []
    for name in ("one", "two"):
        with Project.create(tmp_path / name, "cat") as project:
            project.add(tmp_path / "photos")
            orders.append([image.name for image in project.store.images.all()])
    assert orders[0] == orders[1] != sorted(orders[0])


def test_it_learns_from_the_very_first_image(tmp_path):
    boxes = save_scene(12, tmp_path / "one.jpg")
    with Project.create(tmp_path / "p", {"NG3": "a ladybug"}) as project:
        project.add(tmp_path / "one.jpg")
        assert project.next_images(5) == [tmp_path / "one.jpg"]
        project.label(tmp_path / "one.jpg", Boxes(boxes.xyxy, ["NG3"] * len(boxes)))
        assert project.next_images() == []
        scene, wanted = make_scene(12)
        assert (iou(wanted.xyxy, project.detector().detect(np.asarray(scene)).xyxy).max(axis=1) > 0.6).all()


def test_answers_teach_what_the_name_cannot(project, truth, tmp_path):
    other = tmp_path / "other"
    with Project.create(other) as unseen:
        for seed in range(8):
            boxes = save_scene(500 + seed, other / f"{seed}.jpg")
            unseen.classes.ensure({"part 7": ""})
            unseen.add(other / f"{seed}.jpg")
            unseen.label(other / f"{seed}.jpg", Boxes(boxes.xyxy, ["part 7"] * len(boxes)))
        unseen.export(tmp_path / "unseen.json")
    project.classes.rename("ladybug", "part 7")
    before = project.evaluate(other, tmp_path / "unseen.json").mean["voc_ap"]
    assert project.simulate(truth, 10, match={"part 7": "ladybug"}).labelled == project.status()["labelled"] == 10
    after = project.evaluate(other, tmp_path / "unseen.json").mean["voc_ap"]
    assert after > 85 and after > before + 20


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_simulation_is_seeded_and_resumes(strategy, project, truth, encoded, tmp_path):
    asked = project.simulate(truth, 6, strategy, seed=3).asked
    with Project(shutil.copytree(encoded, tmp_path / "twin")) as twin:
        assert (
            twin.simulate(truth, 4, strategy, seed=3).asked + twin.simulate(truth, 6, strategy, seed=3).asked == asked
        )
    assert len(set(asked)) == 6


def test_classes_change_without_encoding(project, truth, encodings):
    project.simulate(truth, 3)
    project.classes.add("berry")
    assert project.detector().classes == ["ladybug", "berry"]
    assert len(project.next_images(99)) == SCENES
    project.classes.rename("ladybug", "beetle")
    project.classes.merge("berry", "beetle")
    assert project.detector().classes == ["beetle"]
    assert not encodings


def test_label_skip_and_undo(project):
    first, second = project.next_images(2)
    token = project.label(first, Boxes())
    project.skip(second)
    assert not {first, second} & set(project.next_images(99))
    assert project.labels(first).complete("ladybug") and not project.labels(second).answered
    project.undo(token)
    assert first in project.next_images(99) and project.status()["labelled"] == 0


def test_a_moved_project_rebuilds_what_it_lost(project, truth, tmp_path, encodings):
    project.simulate(truth, 3)
    expected = project.next_images()[0].name
    project.close()
    moved = project.folder.rename(tmp_path / "moved")
    (features,) = moved.glob("boxhound-cache/*.features")
    features.write_bytes(features.read_bytes()[:-200_000])
    next(moved.glob("boxhound-cache/*.npz")).write_bytes(b"PK\x03\x04 damaged")
    with Project(moved) as again:
        assert again.detector().classes == ["ladybug"]
        assert again.next_images()[0] == moved / "boxhound-images/practice" / expected
    assert len(encodings) == 2


def test_moved_and_changed_files(tmp_path):
    kept, changed = save_plain(tmp_path / "a/kept.png"), save_plain(tmp_path / "a/changed.png", "blue")
    with Project.create(tmp_path / "p", "cat") as project:
        project.add(tmp_path / "a")
        project.label(kept, boxes_of(("cat", 1, 1, 9, 9)))
        save_plain(changed, "green", (50, 50))
        assert project.next_images() == []
        project.add(tmp_path / "a")
        assert (project.status()["images"], project.next_images(9)) == (2, [changed])
        (tmp_path / "a").rename(tmp_path / "b")
        with pytest.raises(BoxhoundError, match="have been moved"):
            project.export(tmp_path / "out.zip")
        project.add(tmp_path / "b")
        project.label(tmp_path / "b/changed.png", Boxes())
        (tmp_path / "b/changed.png").unlink()
        report = project.export(tmp_path / "out.zip")
        assert (report.images, report.boxes, report.missing) == (1, 1, ["changed.png"])


def test_import_accounts_for_what_does_not_fit(project, truth):
    coco = json.loads(truth.read_text())
    coco["images"][0]["file_name"], coco["images"][1]["width"] = "elsewhere.jpg", 320
    coco["annotations"] = [{"image_id": 3, "category_id": 1, "bbox": [900, 0, 9, 9]}]
    truth.write_text(json.dumps(coco))
    report = project.import_labels(truth)
    named = [name.split()[0] for names in report.problems.values() for name in names]
    assert sorted(named) == ["elsewhere.jpg", "scene-002.jpg", "scene-003.jpg"]
    assert report.images == project.status()["labelled"] == SCENES - 3


def test_a_failed_import_changes_nothing(project, truth):
    coco, before = json.loads(truth.read_text()), project.status()
    coco["categories"].append({"id": 2, "name": "new"})
    coco["annotations"] += [{"image_id": SCENES, "category_id": 2, "bbox": [0, 0, 9, 9]}] * 5001
    truth.write_text(json.dumps(coco))
    with pytest.raises(BoxhoundError, match="5000 boxes"):
        project.import_labels(truth)
    assert project.status() == before


def test_the_curve_never_trains_on_the_checks_but_the_detector_does(project, truth, monkeypatch):
    assert project.learning_curve().points == []
    project.import_labels(truth)
    held = {image.id for image in project.store.images.all() if image.id % 5 == 0}
    trained, fit = [], PretrainedLearner.fit
    monkeypatch.setattr(
        PretrainedLearner, "fit", lambda self, labels, grids: trained.append(set(labels)) or fit(self, labels, grids)
    )
    curve = project.learning_curve()
    assert curve.held_out == len(held) and not held & set().union(*trained)
    assert [curve.points[0].images, curve.points[-1].images] == [0, SCENES - len(held)]
    assert all(point.low <= point.ap <= point.high for point in curve.points) and curve.points[-1].ap > 85
    project.detector()
    assert len(trained[-1]) == SCENES


def test_wrong_labels_draw_the_most_doubt(project, truth, scenes):
    project.import_labels(truth)
    missed, invented = [image.name for image in read_labels(truth).images if len(image.labels.boxes) == 1][:2]
    project.label(scenes / missed, Boxes())
    project.label(scenes / invented, Boxes.from_rows([*true_boxes(invented), *boxes_of(("ladybug", 0, 0, 400, 40))]))
    turn = project.loop().turn()
    found = doubts(project.pool, turn.model, turn.known.labels)
    worst = sorted(found, key=lambda image: -found[image].amount)[:2]
    reasons = {turn.images[image].name: found[image].reason for image in worst}
    assert reasons == {missed: "Perhaps a missed ladybug", invented: "Perhaps not a ladybug"}
