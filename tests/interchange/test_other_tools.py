"""Label files as other tools really write them. Each says that a.jpg has one cat, at 20, 10, 60, 40."""

import json

import numpy as np
import pytest
from PIL import Image
from support import save_plain

from boxhound import BoxhoundError, Project
from boxhound.files import write_file
from boxhound.images import load_image

YOLO = "0 0.2 0.25 0.2 0.3"


def voc(box="<xmin>21</xmin><ymin>11</ymin><xmax>60</xmax><ymax>40</ymax>", size=(200, 100), name="a.jpg", more=""):
    sides = f"<size><width>{size[0]}</width><height>{size[1]}</height></size>"
    thing = f"<object><name>cat</name>{more}<bndbox>{box}</bndbox></object>"
    return f"<annotation><filename>{name}</filename><path>C:\\me\\x.jpg</path>{sides}{thing}</annotation>"


def cvat(shape):
    labels = "<meta><job><labels><label><name>cat</name></label></labels></job></meta>"
    return f'<annotations>{labels}<image name="a.jpg" width="200" height="100">{shape}</image></annotations>'


def region(x=10, y=10, width=20, height=30, rotation=0):
    value = {"x": x, "y": y, "width": width, "height": height, "rotation": rotation, "rectanglelabels": ["cat"]}
    return {"type": "rectanglelabels", "original_width": 200, "original_height": 100, "value": value}


def studio(*annotations, image="/data/upload/3/0a1b2c3d-a.jpg", key="annotations"):
    return json.dumps([{"data": {"image": image}, key: annotations, "predictions": [7]}])


GOOD = {
    "labelImg": {"a.xml": "\ufeff" + voc(size=(0, 0), name="a")},
    "renamed": {"a.xml": voc(name="IMG_1.jpg")},
    "Roboflow VOC": {
        "train/a_jpg.rf.9f.xml": voc(
            "<xmin>21</xmin><xmax>60.0</xmax><ymin>11</ymin><ymax>40</ymax>", name="a_jpg.rf.9f.jpg"
        )
    },
    "parts": {
        "Annotations/a.xml": voc(more="<part><name>ear</name><bndbox><xmin>1</xmin></bndbox></part>"),
        "ImageSets/Main/cat_train.txt": "a  1\n",
        "ImageSets/Main/val.txt": "",
    },
    "Roboflow YOLO": {
        "train/labels/a_jpg.rf.9f.txt": YOLO,
        "data.yaml": "train: ../train/images\nnames: ['cat']\ndownload: exit(1)",
        "README.roboflow.txt": "cats - v1\n\n2 images",
    },
    "track id": {"obj_train_data/a.txt": f"{YOLO} 17\r\n\r\n", "obj.names": "cat\n", "train.txt": "data/a.jpg"},
    "polygon": {"a.txt": "1 0.1 0.1 0.3 0.1 0.2 0.4", "d.yml": "names:\n  1: cat"},
    "decimal commas": {"A.TXT": "\ufeffclass;x;y;w;h\n0;0,2;0,25;0,2;0,3", "classes.txt": "cat"},
    "no names": {"a.txt": YOLO},
    "a name that starts with a number": {"a.txt": YOLO, "classes.txt": "cat\n50 km sign"},
    "Label Studio's YOLO": {"labels/0a1b2c3d-a.txt": YOLO, "classes.txt": "cat", "notes.json": '{"categories": []}'},
    "turned": {"l.xml": cvat('<tag label="x"/><box label="cat" xtl="25" ytl="5" xbr="55" ybr="45" rotation="90"/>')},
    "outline": {"l.xml": cvat('<polygon label="cat" points="20,10;60,12;30,40"/>')},
    "turned about a corner": {"l.json": studio({"result": [region(30, 10, 15, 40, 90)]}, key="completions")},
    "skipped": {"l.json": studio({"result": [region()], "completed_by": 1}, {"result": [], "was_cancelled": True})},
    "outvoted": {
        "l.json": studio(
            *({"result": [region(), region(70)][:n], "completed_by": {"id": at}} for at, n in enumerate((1, 1, 1, 2))),
            image="/data/local-files/?d=my%20photos/a.jpg",
        )
    },
    "TensorFlow": {"l.csv": "filename,width,height,class,xmin,ymin,xmax,ymax\na.jpg,200,100,cat,20,10,60,40"},
    "spreadsheet": {"l.csv": "\ufeffMy cats;;\n\nImage;Label;X;Y;Width;Height\n;;\nA.JPG;Cat;20,0;10;40;30\n"},
    "shares": {"l.tsv": "ImageID\tLabelName\tXMin\tXMax\tYMin\tYMax\na\tcat\t0.1\t0.3\t0.1\t0.4"},
}
LAUGHS = '<!DOCTYPE a [<!ENTITY a "ha"><!ENTITY b "&a;&a;&a;">]><annotation>&b;</annotation>'
BAD = {
    "a.xml: it declares XML entities": {"a.xml": LAUGHS},
    "a.xml: this is not valid XML": {"a.xml": voc()[:-5]},
    "a.xml: .* lacks an edge": {"a.xml": voc("<xmin>1</xmin>")},
    "a.txt: line 2 is not": {"a.txt": f"{YOLO}\n0 0.5 0.5"},
    "a.txt: line 1 seems to be in pixels": {"a.txt": "0 40 25 40 30"},
    "a.txt has class 3": {"a.txt": "3" + YOLO[1:], "classes.txt": "cat"},
    "no names": {"a.txt": "3" + YOLO[1:]},
    "several formats": {"a.txt": YOLO, "a.xml": voc()},
    "several people": {"l.csv": "image,worker,label,x1,y1,x2,y2\na.jpg,1,cat,1,2,3,4\na.jpg,2,cat,1,2,3,4"},
    "four plain numbers": {"l.csv": "image;label;x1;y1;x2;y2\na.jpg;cat;1;2;1,234;4"},
    "1.300 may be in thousands": {"l.csv": "image;label;x1;y1;x2;y2\na.jpg;cat;1,5;2;3;4\nb.jpg;cat;1;2;1.300;4"},
    "never annotated": {"l.json": studio({"result": [], "was_cancelled": True})},
}


@pytest.fixture
def cats(tmp_path):
    with Project.create(tmp_path / "p", "cat", features="classic") as project:
        project.add([save_plain(tmp_path / "in/a.jpg", size=(200, 100)), save_plain(tmp_path / "in/b.jpg", "blue")])
        yield project


def laid_out(files, folder):
    for name, text in files.items():
        write_file(folder / "labels here" / name, text.encode())
    return folder / "labels here"


@pytest.mark.parametrize("case", GOOD)
def test_it_gives_the_clean_result(case, cats, tmp_path):
    report = cats.import_labels(laid_out(GOOD[case], tmp_path))
    assert (report.images, report.problems) == (1, {}) and cats.status()["by_class"]["cat"]["boxes"] == 1
    assert cats.labels(tmp_path / "in/a.jpg").boxes.xyxy == pytest.approx(np.array([[20, 10, 60, 40]]), abs=0.01)


@pytest.mark.parametrize("cause", BAD)
def test_it_names_the_cause_and_changes_nothing(cause, cats, tmp_path):
    before = cats.status()
    with pytest.raises(BoxhoundError, match=cause):
        cats.import_labels(laid_out(BAD[cause], tmp_path))
    assert cats.status() == before


@pytest.mark.parametrize(("names", "empty"), [({"data.yaml": "names: [cat]"}, 1), ({"classes.txt": "cat"}, 0)])
def test_a_missing_yolo_file_is_background_only_in_a_finished_set(names, empty, cats, tmp_path):
    cats.import_labels(laid_out({"labels/a.txt": YOLO, "images/a.jpg": "", "images/b.jpg": ""} | names, tmp_path))
    assert cats.status()["by_class"]["cat"]["empty"] == empty


def test_an_overhang_is_named_and_an_unreadable_shape_is_no_background(cats, tmp_path):
    files = {"1.xml": cvat('<box label="cat" xtl="150" ytl="5" xbr="260" ybr="45"/>')}
    files["2.xml"] = cvat('<points label="cat" points="5,5"/>').replace("a.jpg", "b.jpg").replace(' width="200"', "")
    report = cats.import_labels(laid_out(files, tmp_path))
    assert sorted(report.problems.values()) == [["a.jpg"], ["b.jpg"]] and cats.status()["labelled"] == 1


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_boxes_from_a_tool_that_ignored_the_rotation_are_turned(orientation, cats, tmp_path):
    (stored := Image.new("L", (200, 100))).paste(255, (20, 10, 60, 40))
    (exif := Image.Exif())[274] = orientation
    stored.save(path := tmp_path / "in/c.png", exif=exif)
    cats.add(path)
    cats.import_labels(laid_out({"c.xml": voc(name="c.png")}, tmp_path))
    assert cats.labels(path).boxes.xyxy.round(3).tolist() == [list(load_image(path).pixels.getbbox())]
