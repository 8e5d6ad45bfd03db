import csv
import io
import json
import zipfile
from dataclasses import replace
from pathlib import Path, PurePosixPath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import boxes_of, edges

from boxhound import Boxes, BoxhoundError, Labels
from boxhound.files import write_file
from boxhound.formats.detections import WRITERS, Detection
from boxhound.formats.labels import archive, manifest
from boxhound.formats.labels.label_set import LabelledImage, LabelSet
from boxhound.formats.labels.matching import pair_up
from boxhound.formats.labels.reading import read_labels
from boxhound.formats.labels.table import FORMATS

CLASSES = {"no": "", '=<"ä, b: #&">': "a scratch", "007": ""}
NAME = st.sampled_from(list(CLASSES)[:2])
ROW = st.builds(lambda name, box, flags: (name, *box, 1, *flags), NAME, edges(), st.tuples(*[st.booleans()] * 3))


@pytest.mark.parametrize("name", FORMATS)
@settings(max_examples=30)
@given(images=st.lists(st.tuples(st.lists(ROW, max_size=4), st.frozensets(NAME)), min_size=1, max_size=4))
def test_format_contract(name, images, tmp_path_factory):
    entries = [
        LabelledImage(f"={n} é.jpg", Labels(boxes_of(*rows), frozenset(CLASSES), crowded), 100, 100, str(n))
        for n, (rows, crowded) in enumerate(images)
    ]
    withheld = [each for each in entries if name == "yolo" and each.labels.crowded]
    labels, folder = LabelSet(CLASSES, [e for e in entries if e not in withheld]), tmp_path_factory.mktemp("set")
    files = FORMATS[name].write(labels) | {manifest.NAME: manifest.write_manifest(name, labels, {}, withheld)}
    for path, content in files.items():
        write_file(folder / path, content)
    for place in {folder, folder / FORMATS[name].file_name}:
        again = read_labels(place)
        assert list(again.classes) == list(CLASSES) and not again.problems
        for image, at in (pairs := pair_up(again.images, [PurePosixPath(each.name) for each in entries]).pairs):
            boxes, wanted = image.labels.boxes.scaled(*[100 if image.in_shares else 1] * 2), entries[at].labels
            assert replace(image.labels, boxes=Boxes(boxes.xyxy.round(3), boxes.labels, None, boxes.flags)) == wanted
        assert len(pairs) == len(entries)


def coco(**changes):
    note = {"image_id": 1, "category_id": 7, "bbox": [1, 2, 3, 4]} | changes
    images, categories = [{"id": 1, "file_name": "a.jpg"}], [{"id": 7, "name": "cat", "supercategory": "animals"}]
    return {"images": images, "categories": categories, "annotations": [note]}


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(coco()).encode("utf-8-sig"),
        json.dumps(coco(), indent=2).replace("\n", "\r\n").encode("utf-16"),
        json.dumps(coco(image_id="1", category_id=7.0, bbox=["1", "2.0", 3, 4], iscrowd="0", attributes=[])).encode(),
        json.dumps(coco(bbox=[4, 6, -3, -4], iscrowd=None)).encode(),
        json.dumps(coco() | {"categories": [{"id": 0, "name": "animals"}, *coco()["categories"]]}).encode(),
    ],
)
def test_coco_as_other_tools_write_it(content, tmp_path):
    (tmp_path / "labels").write_bytes(content)
    labels = Labels(boxes_of(("cat", 1, 2, 4, 6)), frozenset(["cat"]))
    assert read_labels(tmp_path / "labels") == LabelSet({"cat": ""}, [LabelledImage("a.jpg", labels)])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps(coco())[:-9], "not valid JSON"),
        (json.dumps(coco(bbox=[1, 2, 3])), r"annotations\[0\].bbox"),
        (json.dumps(coco(bbox=[1, 2, 3, float("nan")])), "finite"),
        (json.dumps(coco(image_id=2)), "image_id 2"),
        (json.dumps(coco() | {"images": coco()["images"] * 2}), "share an id"),
        (json.dumps({"images": [], "categories": []}), "annotations is not valid"),
        ("[" * 100000, "not valid JSON"),
        ("", "no labels in a known format"),
    ],
    ids=range(8),
)
def test_faulty_files_name_the_cause(content, cause, tmp_path):
    (tmp_path / "labels.json").write_text(content)
    with pytest.raises(BoxhoundError, match=f"labels.json.*{cause}"):
        read_labels(tmp_path / "labels.json")


def test_a_zip_is_read_without_unpacking_and_within_a_limit(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "set", "w") as packed:
        for name in ("train/l.json", "../valid/l.JSON", "__MACOSX/._l.json"):
            packed.writestr(name, json.dumps(coco()))
    assert [image.name for image in read_labels(tmp_path / "set").images] == ["train/a.jpg", "../valid/a.jpg"]
    assert [each.name for each in tmp_path.rglob("*")] == ["set"] and not (tmp_path.parent / "valid").exists()
    monkeypatch.setattr(archive, "MAX_BYTES", 300)
    with pytest.raises(BoxhoundError, match="holds over"):
        read_labels(tmp_path / "set")


@pytest.mark.parametrize(
    ("names", "paths", "pairs", "ambiguous"),
    [
        (["C:/Users/x/A.JPG"], ["/d/a.jpg"], {"C:/Users/x/A.JPG": 0}, []),
        (["one/a.jpg", "two/a.jpg"], ["/d/two/a.jpg", "/d/one/a.jpg"], {"one/a.jpg": 1, "two/a.jpg": 0}, []),
        (["one/a.jpg", "two/a.jpg"], ["/d/two/a.jpg"], {"two/a.jpg": 0}, []),
        (["one/a.jpg", "two/a.jpg"], ["/d/a.jpg"], {}, ["one/a.jpg", "two/a.jpg"]),
        (["a.jpg"], ["/d/one/a.jpg", "/d/two/a.jpg"], {}, ["a.jpg"]),
        (["A.jpg"], ["/d/a.jpg", "/d/A.jpg"], {"A.jpg": 1}, []),
        (
            ["one/labels/a", "b.1"],
            ["/one/images/a.jpg", "/two/images/a.jpg", "/b.1.PNG"],
            {"one/labels/a": 0, "b.1": 2},
            [],
        ),
        (["a", "a.png"], ["/a.jpg", "/a.png"], {"a.png": 1}, ["a"]),
        (
            ["a_jpg.rf.0f3c.jpg", "one__b"],
            ["/a.jpg", "/one/b.jpg", "/two/b.jpg"],
            {"a_jpg.rf.0f3c.jpg": 0, "one__b": 1},
            [],
        ),
        (["e\u0301.jpg", "b.jpg"], ["/d/é.jpg"], {"e\u0301.jpg": 0}, []),
    ],
)
def test_names_are_matched_but_never_guessed(names, paths, pairs, ambiguous):
    entries = [LabelledImage(name, Labels(boxes_of(("a", 0, 0, 1 + n, 1)))) for n, name in enumerate(names)]
    result = pair_up(entries, [PurePosixPath(path) for path in paths])
    assert {entry.name: position for entry, position in result.pairs} == pairs
    assert result.ambiguous == ambiguous
    assert sorted([*pairs, *ambiguous, *result.unmatched]) == sorted(names)


def test_names_stay_text_in_a_spreadsheet():
    out = io.StringIO()
    WRITERS["csv"]([], [Detection(Path('=1+1,"x".jpg'), boxes_of(("@SUM(1)", 0, 0, 1, 1, 0.5)))], out)
    assert list(csv.reader(io.StringIO(out.getvalue())))[1][:2] == ['./=1+1,"x".jpg', "'@SUM(1)"]
