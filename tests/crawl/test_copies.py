import io

import pytest
from fake_web import Reply, blotches, encoded
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from support import SCENES, save_scene, true_boxes

from boxhound import Project
from boxhound.detector.learner import PretrainedLearner
from boxhound.formats.labels.reading import read_labels
from boxhound.images import load_image
from boxhound.scenes.practice import make_scene
from boxhound.search.copies import likeness
from boxhound.store.images import ImageRow
from boxhound.workflows.checks import checks, sides
from boxhound.workflows.copies import fingerprint


def compared(*images):
    return likeness(*(fingerprint(load_image(each)) for each in images))


def with_a_speck(image, at=100):
    ImageDraw.Draw(image := image.copy()).ellipse((at, 200, at + 14, 214), "white")
    return image


@given(
    st.integers(0, 99), st.lists(st.integers(0, 36), min_size=4, max_size=4), st.floats(0.4, 1.5), st.integers(30, 95)
)
def test_a_resized_recompressed_and_cropped_copy_is_found(seed, crop, scale, quality):
    original = blotches(str(seed), (640, 480))
    copy = original.crop((crop[0], crop[1], 640 - crop[2], 480 - crop[3]))
    copy = encoded(copy.resize((round(copy.width * scale), round(copy.height * scale))), quality=quality)
    assert compared(original, copy).copy and not compared(blotches(f"other {seed}", (640, 480)), copy).near


def test_a_frame_with_one_more_small_object_is_near_but_no_copy():
    frame = make_scene(0)[0]
    found = compared(frame, with_a_speck(frame))
    assert found.near and not found.copy
    assert not compared(Image.new("RGB", (99, 99), "red"), Image.new("RGB", (90, 90), "blue")).near


def test_own_copies_are_grouped_and_downloaded_ones_dropped(web, tmp_path):
    frame = make_scene(0)[0]
    (own := tmp_path / "own").mkdir()
    for name, image in {"a": frame, "b": with_a_speck(frame), "c": frame.resize((320, 240))}.items():
        image.save(own / f"{name}.jpg")
    save_scene(1, own / "d.jpg")
    web.fixed["/copy.jpg"] = Reply(encoded(Image.open(io.BytesIO((own / "d.jpg").read_bytes())).resize((480, 360))))
    with Project.create(tmp_path / "p", "ladybug") as project:
        assert project.add(own).added == 4 and project.add(f"{web.url}/copy.jpg").links == {"copy": 1}
        groups = project.store.fingerprints.groups()
        by_name = {image.name[0]: groups.get(image.id, image.id) for image in project.store.images.all()}
    assert by_name["a"] == by_name["b"] == by_name["c"] != by_name["d"] and len(by_name) == 4


@given(st.sets(st.integers(1, 60)), st.dictionaries(st.integers(11, 60), st.integers(1, 10)))
def test_no_group_is_on_both_sides(labelled, groups):
    trained, tested = sides(labelled, set(range(5, 61, 5)), groups)
    assert not {groups.get(each, each) for each in trained} & {groups.get(each, each) for each in tested}
    assert {each for each in labelled if each > 10 and each not in groups} <= {*trained, *tested} <= labelled


@pytest.mark.parametrize("own, wanted", [(0, 12), (10, 12), (30, 6), (60, 12)])
def test_checks_are_the_users_own_images_if_there_are_enough(own, wanted):
    images = [ImageRow(number, "", "", 1, 1, downloaded=number > own) for number in range(1, 61)]
    assert len(checks(images).ids) == wanted and checks(images).own_only == (own == 30)


def test_progress_is_measured_on_own_images_and_never_trains_on_their_twins(project, truth, web, tmp_path, monkeypatch):
    project.import_labels(truth)
    check = project.store.images.locate(project.store.images.all()[4])
    with_a_speck(Image.open(check)).save(twin := tmp_path / "twin.jpg")
    project.add(twin)
    project.add([f"{web.url}/images/{n}.jpg" for n in range(5)])
    for path in (twin, *project.store.downloads.glob("*/*")):
        project.label(path, project.labels(check).boxes if path == twin else project.labels(twin).boxes[:0])
    trained, fit = set(), PretrainedLearner.fit
    monkeypatch.setattr(
        PretrainedLearner, "fit", lambda self, given, grids: trained.update(given) or fit(self, given, grids)
    )
    curve = project.learning_curve()
    assert curve.own_only and curve.held_out == SCENES // 5
    assert SCENES + 1 not in trained and SCENES + 5 in trained


def test_an_evaluation_tells_which_images_were_as_good_as_trained_on(project, scenes, truth, tmp_path):
    paths = [scenes / each.name for each in read_labels(truth).images if len(each.labels.boxes)][:3]
    project.label(paths[0], true_boxes(paths[0]))
    with_a_speck(Image.open(paths[0])).save(twin := tmp_path / paths[0].name)
    report = project.evaluate([twin, *paths[1:]], truth)
    assert report.seen == [str(twin)]
    assert report.unseen_voc_ap == pytest.approx(project.evaluate(paths[1:], truth).mean["voc_ap"])
