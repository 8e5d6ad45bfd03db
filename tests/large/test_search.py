import json
import shutil

import numpy as np
import pytest
from PIL import Image
from support import SCENES, run, save_plain, save_scene, scene_of, true_boxes

from boxhound import BoxhoundError, Project
from boxhound.boxes import iou


def shows_a_ladybug(hit):
    return iou(true_boxes(hit.image).xyxy, np.array([hit.box])).max(initial=0) > 0.5


@pytest.mark.parametrize("how", [{}, {"descriptor": "gist"}, {"descriptor": "Tiny"}, {"code": "lsh", "bits": 32}])
def test_a_smaller_copy_finds_its_original_first(how, project, scenes, tmp_path):
    scene_of(6)[0].resize((320, 240)).save(tmp_path / "query.png")
    found = project.similar(tmp_path / "query.png", 99, **how)
    distances = [hit.distance for hit in found]
    assert found[0].image == scenes / "scene-007.jpg" and len({hit.image for hit in found}) == SCENES
    assert distances == sorted(distances) and distances[0] < distances[1] / 2


def test_a_box_and_words_find_the_object_in_other_images(project, tmp_path):
    seed = next(seed for seed in range(SCENES, 99) if len(scene_of(seed)[1]))
    box = save_scene(seed, tmp_path / "query.jpg").xyxy[0]
    assert sum(map(shows_a_ladybug, project.similar(tmp_path / "query.jpg", box=box))) >= 6
    assert sum(map(shows_a_ladybug, project.similar(words="a ladybug"))) >= 8


def test_the_commands(project, scenes):
    image = scenes / "scene-003.jpg"
    found = json.loads(run("-p", project.folder, "similar", image, "--json").stdout)
    assert len(found) == 10 and found[0] == {"image": str(image), "distance": 0} and found[1]["distance"] > 0
    assert run("-p", project.folder, "similar", image, "--box", "10, 10, 200, 150", "-n", 3).stdout.count("\n") == 3
    assert "is not four numbers" in run("-p", project.folder, "similar", image, "--box", "left").stderr
    project.add(twin := shutil.copy(image, scenes / "twin.jpg"))
    assert json.loads(run("-p", project.folder, "duplicates", "--json").stdout) == [[str(image), str(twin)]]


@pytest.mark.parametrize(
    "asked, cause",
    [
        ({"image": None}, "either an image"),
        ({"words": "cat"}, "either an image"),
        ({"image": None, "words": " "}, "a few words"),
        ({"image": "missing.jpg"}, "missing.jpg: there is no such file"),
        ({"image": b"text"}, "not an image"),
        ({"count": 0}, "from 1 to 1,000"),
        ({"box": (700, 0, 800, 9)}, "no area inside"),
        ({"box": (1, 2, 3)}, "four numbers"),
        ({"box": (1, 2, 30, float("nan"))}, "four numbers"),
        ({"box": (1, 2, 30, 40), "descriptor": "gist"}, "whole image"),
        ({"descriptor": "sift"}, "no descriptor"),
        ({"bits": 0}, "from 32 to 256"),
    ],
)
def test_a_bad_search_names_its_cause(asked, cause, project, scenes):
    with pytest.raises(BoxhoundError, match=cause):
        project.similar(**{"image": scenes / "scene-001.jpg"} | asked)


def test_a_search_outlives_its_cache_and_leaves_out_files_that_are_gone(project, scenes):
    before = [hit.image for hit in project.similar(scenes / "scene-001.jpg", 4)]
    shutil.rmtree(project.folder / "boxhound-cache")
    before.pop(1).unlink()
    with Project(project.folder) as again:
        assert again.similar(scenes / "scene-001.jpg", 1)[0].image == before[0]
        assert len(again.similar(scenes / "scene-001.jpg", 99)) == SCENES - 1


def test_classic_features_search_by_gist(classic, shapes):
    assert classic.similar(shapes / "pool/3.png")[0].image == shapes / "pool/3.png"
    assert classic.similar(shapes / "pool/3.png", box=(0, 0, 190, 142))[0].image == shapes / "pool/3.png"
    with pytest.raises(BoxhoundError, match="know no words"):
        classic.similar(words="rings")


@pytest.mark.parametrize("encode", ["all", "promising"])
def test_duplicates_are_copies_and_near_ones_are_asked_for(encode, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    frame = scene_of(0)[0]
    (changed := frame.copy()).paste(Image.new("RGB", (14, 14), "white"), (100, 200))
    versions = {"z": frame, "crop": frame.crop((20, 10, 630, 470)), "small": frame.resize((320, 240))}
    for name, image in (versions | {"other": scene_of(1)[0], "lone": scene_of(2)[0]}).items():
        image.save(folder / f"{name}.jpg")
    shutil.copy(folder / "other.jpg", folder / "same.jpg")
    (folder / "link.jpg").symlink_to(folder / "lone.jpg")
    save_plain(folder / "plain.png")
    with Project.create(tmp_path / "p", "ladybug") as project:
        project.add(folder, encode=encode)
        assert [[path.stem for path in group] for group in project.duplicates()] == [
            ["other", "same"],
            ["z", "crop", "small"],
        ]
        for name in ("crop", "small", "same"):
            (folder / f"{name}.jpg").unlink()
        assert project.duplicates() == []
    changed.save(folder / "changed.jpg")
    with Project.create(tmp_path / "q", "ladybug") as project:
        project.add(folder, encode=encode)
        assert project.duplicates() == [] and len(*project.duplicates(near=True)) == 2
