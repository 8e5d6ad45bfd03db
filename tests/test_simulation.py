"""`simulate`: other names, a head start, and learning curves."""

import json

import pytest
from PIL import Image
from support import run, save_scene, true_boxes

from boxhound import BoxhoundError, Project
from boxhound.features.words import embed_names

MATCH = {"Part 7": "LADYBUG"}


def test_a_meaningless_name_borrows_words_that_fit_its_examples(project, truth):
    project.classes.rename("ladybug", "part 7")
    asked = project.simulate(truth, 2, match=MATCH, start_with=2).asked
    assert len(asked) == 2 and all(len(true_boxes(name)) for name in asked)
    assert project.simulate(truth, 2, match=MATCH, start_with=5).asked == []
    project.simulate(truth, 12, match=MATCH, batch=10)
    given, meant = embed_names(["part 7", "ladybug"]) @ project.loop().turn().model.scorer.names[:, 0]
    assert meant > given


def test_a_name_that_works_is_kept(project, truth):
    effort = project.simulate(truth, 6).effort
    assert project.loop().turn().model.scorer.names[:, 0] == pytest.approx(embed_names(["ladybug"])[0])
    assert effort.confirmed + effort.drawn == project.status()["by_class"]["ladybug"]["boxes"]
    assert effort.seconds < effort.seconds_unaided


@pytest.mark.parametrize(
    "match, cause",
    [({"cat": "ladybug"}, 'no class "cat"'), ({"berry": "x"}, 'no class "x"'), ({"berry": "ladybug"}, "Two classes")],
)
def test_a_bad_match_is_refused(project, truth, match, cause):
    project.classes.add("berry")
    with pytest.raises(BoxhoundError, match=cause):
        project.simulate(truth, 1, match=match)


def test_curves_are_drawn_without_touching_the_project(project, truth, tmp_path):
    words = ["-p", project.folder, "simulate", "--truth", truth, "--budget", 7, "--strategy", "margin,random"]
    assert "Add --plot" in run(*words).stderr
    report = json.loads(run(*words, "--plot", tmp_path / "curves.png", "--json").stdout)
    assert list(report["curves"]) == ["margin", "random"] and 8 < report["tested"] < 20
    for (points,) in report["curves"].values():
        assert [point["images"] for point in points] == [0, 5, 7] and points[-1]["scores"]["ap"] > 85
    assert Image.open(tmp_path / "curves.png").width > 1000
    assert project.status()["answers"] == 0 and not list(project.folder.glob("boxhound-cache/*.npz"))


def test_curves_on_other_images_agree_with_evaluate(project, truth, tmp_path):
    with Project.create(tmp_path / "other", "ladybug") as other:
        for seed in (501, 502, 503):
            boxes = save_scene(seed, path := tmp_path / f"test/{seed}.jpg")
            other.add(path)
            other.label(path, boxes)
        other.export(tmp_path / "test.json")
    test = tmp_path / "test", tmp_path / "test.json"
    ((*_, last),) = project.compare(truth, 5, "uncertainty", test=test).curves["uncertainty"]
    project.simulate(truth, 5)
    expected = project.evaluate(*test).mean
    assert (last.scores.ap, last.scores.coco_ap) == pytest.approx((expected["voc_ap"], expected["coco_ap"]), abs=5)
