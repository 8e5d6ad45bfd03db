import json
import shutil

import numpy as np
import pytest
import supervision
import yaml
from fake_web import blotches
from PIL import Image
from pycocotools.coco import COCO
from support import SCENES, boxes_of, true_boxes

from boxhound import Boxes, BoxhoundError, Project
from boxhound.formats.labels.table import FORMATS
from boxhound.images import load_image

CLASSES = {"zebra": "", "=a: <b> & 'é'": "a scratch", "007": ""}
FILES = ("one/a.jpg", "two/a.jpg", "two/a.png", "two/Ünï code.TIF", "empty.jpg", "crowded.jpg", "half.jpg", "new.jpg")


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """The first four images have a white box, which is labelled. One is stored on its side, and one has 16 bits."""
    folder, names = tmp_path_factory.mktemp("source"), list(CLASSES)
    (exif := Image.Exif())[274] = 6
    for at, name in enumerate(FILES):
        image = blotches(name).point(lambda value: value // 3)
        image.paste("white", (16 + 8 * at, 8, 72 + 8 * at, 48))
        (path := folder / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        image = Image.fromarray(np.asarray(image.convert("L"), np.uint16) * 257) if at == 3 else image
        (image.rotate(90, expand=True) if at == 0 else image).save(path, **({"exif": exif} if at == 0 else {}))
    with Project.create(folder / "blank", features="classic") as project:
        project.add(folder / "in")
    with Project.open_or_create(shutil.copytree(folder / "blank", folder / "p"), CLASSES) as project:
        for at, name in enumerate(FILES[:4]):
            box = (names[at % 2], 16.3 + 8 * at, 8.4, 71.6 + 8 * at, 48, 1, at == 0, at == 1, at == 2)
            project.label(folder / "in" / name, boxes_of(box))
        project.label(folder / "in/empty.jpg", Boxes())
        project.label(folder / "in/crowded.jpg", boxes_of(("zebra", 1, 1, 9, 9)), crowded=["zebra"])
        project.label(folder / "in/half.jpg", Boxes(), classes=["zebra"])
        yield project


@pytest.mark.parametrize(
    ("format", "name"),
    [
        *((each, "out") for each in FORMATS),
        ("yolo", "out.zip"),
        *((k, f.file_name) for k, f in FORMATS.items() if f.file_name),
    ],
)
def test_round_trip(format, name, source, tmp_path):
    report, photos = source.export(out := tmp_path / name, format), source.folder.parent / "in"
    assert (report.images, report.boxes, report.incomplete) == (6, 5, 1)
    with Project(shutil.copytree(photos.parent / "blank", tmp_path / "twin")) as twin:
        assert not twin.import_labels(out).problems
        assert twin.classes.names() == list(CLASSES) and twin.status()["labelled"] == 6
        for ours, theirs in ((source.labels(photos / file), twin.labels(photos / file)) for file in FILES[:6]):
            assert (ours.answered, ours.crowded) == (theirs.answered, theirs.crowded)
            assert [(b.label, *b[6:]) for b in ours.boxes] == [(b.label, *b[6:]) for b in theirs.boxes]
            assert np.allclose(ours.boxes.xyxy, theirs.boxes.xyxy, 0, 0.5)
        revision = twin.store.revision
        assert twin.import_labels(out).unchanged == source.import_labels(out).unchanged == 6
        assert twin.store.revision == revision


@pytest.mark.parametrize("format", ["coco", "voc", "yolo"])
def test_other_readers_find_the_boxes_on_the_objects(format, source, tmp_path):
    source.export(out := tmp_path / "out", format, validation=0)
    read = supervision.DetectionDataset
    found = {
        "coco": lambda: read.from_coco(out / "images", out / "annotations.json"),
        "voc": lambda: read.from_pascal_voc(str(out / "JPEGImages"), str(out / "Annotations")),
        "yolo": lambda: read.from_yolo(str(out / "images/train"), str(out / "labels/train"), str(out / "data.yaml")),
    }[format]()
    wide = [(image, boxes.xyxy[0]) for _, image, boxes in found if len(boxes) == 1 and boxes.area[0] > 100]
    for image, box in wide:
        assert np.allclose(Image.fromarray(image.min(axis=2) > 200).getbbox(), box, 0, 1.5)
    assert len(wide) == 4 and set(found.classes) >= set(list(CLASSES)[:2])
    assert not [*out.rglob("half.*"), *out.rglob("new.*")]
    if format == "coco":
        assert [each["name"] for each in COCO(out / "annotations.json").cats.values()] == list(CLASSES)


def test_a_second_export_leaves_nothing_stale_and_each_is_recorded(source, tmp_path):
    source.export(out := tmp_path / "out", "voc")
    (out / "mine.txt").write_text("kept")
    source.export(out, "csv", ["zebra"])
    assert sorted(each.name for each in out.glob("[!.]*")) == ["annotations.csv", "boxhound.json", "images", "mine.txt"]
    assert json.loads((out / "boxhound.json").read_text())["record"]["answers"] == "1-7"
    assert [(each["format"], each["answers"]) for each in source.status()["exports"][-2:]] == [
        ("voc", "1-6"),
        ("csv", "1-7"),
    ]
    with pytest.raises(BoxhoundError, match="already holds something else"):
        source.export(source.folder.parent / "in")


def test_splits_keep_copies_and_folders_together(tmp_path):
    for number in range(16):
        (folder := tmp_path / "in" / f"site{number % 4}").mkdir(parents=True, exist_ok=True)
        blotches(str(number)).save(folder / f"{number}.png")
        blotches(str(number)).resize((120, 90)).save(folder / f"{number}-copy.jpg")
    with Project.create(tmp_path / "p", "cat", features="classic") as project:
        project.add(tmp_path / "in")
        for path in tmp_path.glob("in/*/*"):
            project.label(path, boxes_of(("cat", 1, 1, 9, 9)))
        for split_by, key in (("image", lambda stem: stem.removesuffix("-copy")), ("folder", lambda stem: stem[:5])):
            assert project.export(tmp_path / "out", "yolo", validation=0.25, split_by=split_by).validation == 8
            train, val = (
                {key(each.stem) for each in tmp_path.glob(f"out/images/{side}/*")} for side in ("train", "val")
            )
            assert train and val and not train & val


def test_a_validation_set_is_measured_on_and_never_trained_on_or_predicted_for(project, truth, scenes, tmp_path):
    coco, paths = json.loads(truth.read_text()), sorted(scenes.glob("*.jpg"))
    coco["images"], coco["annotations"] = coco["images"][:10], [a for a in coco["annotations"] if a["image_id"] <= 10]
    (tmp_path / "mine.json").write_text(json.dumps(coco))
    project.import_labels(tmp_path / "mine.json", validation=True)
    load_image(paths[0]).pixels.resize((320, 240)).save(tmp_path / "copy.png")
    project.add(tmp_path / "copy.png")
    for path in paths[10:20]:
        project.label(path, true_boxes(path))
    assert set(project.next_images(SCENES)) == set(paths[20:]) and len(project.loop().turn().known.labels) == 10
    curve = project.learning_curve()
    assert (curve.fixed, curve.held_out, curve.points[-1].images) == (True, 10, 10)

    report = project.export(out := tmp_path / "out", "yolo", with_predictions=True)
    assert (report.images, report.validation) == (20, 10) and report.predicted > 5
    assert sorted(each.name[-13:] for each in out.glob("images/val/*")) == [each.name for each in paths[:10]]
    assert yaml.safe_load((out / "data.yaml").read_text())["train"] == ["images/train", "images/predicted"]
    assert all(each.read_text() and "copy" not in each.name for each in out.glob("labels/predicted/*"))
    for format in FORMATS:
        project.export(out, format, with_predictions=True)
        assert len(*project.import_labels(out).problems.values()) == report.predicted
        assert project.status()["labelled"] == 20
