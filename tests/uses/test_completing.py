import csv

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from scipy.ndimage import distance_transform_edt
from support import edges, run

from boxhound import BoxhoundError, Project
from boxhound.formats.maps import read_mask
from boxhound.scenes.blending import cut_seam, membrane
from boxhound.scenes.completion import SEAM_REACH, Hole

from .drawings import landscape, save_landscapes


@pytest.fixture(scope="module")
def album(tmp_path_factory):
    folder = save_landscapes(tmp_path_factory.mktemp("album"), range(12))
    with Project.create(folder) as project:
        project.add(folder / "images", encode="promising")
        yield project


def mask_of(box, size=(160, 120), mode="L", ground=0, ink=255):
    ImageDraw.Draw(mask := Image.new(mode, size, ground)).rectangle(box, ink)
    return mask


def test_a_membrane_rebuilds_a_slope_and_a_seam_avoids_a_clash():
    y, x = np.indices((40, 40))
    slope, away = (x + 2.0 * y)[..., None], np.hypot(x - 20, y - 20)
    assert np.allclose(membrane(slope * (away > 9)[..., None], away <= 9), slope, atol=1e-3)
    clash = np.random.default_rng(0).normal(0, 60, (40, 40, 3)) * (away < 11)[..., None]
    region = cut_seam(clash, (away - 6).clip(0) / 10)
    assert region[away < 11].all() and not region[away > 14].any()


@settings(max_examples=15)
@given(edges(), st.sampled_from([(104, 104), (700, 420)]), st.sampled_from([(160, 120), (30, 400)]))
def test_only_the_hole_and_its_seam_change_whatever_was_in_it(box, size, source_size):
    image, source = landscape(1, size)[0], landscape(2, source_size)[0]
    mask = np.asarray(mask_of(np.multiply(box, size[1] / 104).tolist(), size)) > 0
    holes = [Hole(each, mask) for each in (image, Image.fromarray(np.where(mask[..., None], 255, image)))]
    first, second = (np.asarray(hole.fill(source, hole.place(source))) for hole in holes)
    changed = (first != image).any(axis=2)
    assert (first == second).all() and distance_transform_edt(~mask)[changed].max(initial=0) <= SEAM_REACH * max(
        size
    ) + 1


def test_a_shifted_and_darker_view_gives_back_what_was_there():
    wide = landscape(3, (200, 150))[0]
    image = wide.crop((30, 10, 190, 130))
    hole = Hole(image, mask := np.asarray(mask_of((50, 30, 110, 90))) > 0)
    source = wide.point(lambda value: max(value - 12, 0))
    assert np.abs(np.subtract(hole.fill(source, hole.place(source)), image, dtype=float))[mask].mean() < 20


def test_the_command_removes_an_object_and_credits_other_scenes(album, tmp_path):
    labels, image = np.asarray(landscape(4)[1]), album.folder / "images/4.png"
    Image.fromarray(distance_transform_edt(labels != 7) < 3).save(tmp_path / "mask.png")
    for _ in range(2):
        done = run("complete", image, "--mask", tmp_path / "mask.png", "-o", tmp_path / "out", "-p", album.folder)
    rows = list(csv.DictReader((tmp_path / "out/credits.csv").open()))
    assert [row["image"] for row in rows] == [f"4-{n}.png" for n in range(1, 5)], done.stderr
    assert len({row["from"] for row in rows} - {image.as_posix()}) == 4
    assert (np.asarray(Image.open(tmp_path / "out/4-1.png"))[labels == 7, 0] > 200).mean() < 0.1


def test_masks_as_people_make_them(album, tmp_path):
    box, size = (10, 10, 60, 50), (160, 120)
    (erased := landscape(0)[0].convert("RGBA")).putalpha(mask_of(box, ground=255, ink=0))
    painted = mask_of(box, mode="RGBA", ground=(0, 0, 0, 0), ink="black")
    for mask in (
        mask_of(box, ink=1),
        mask_of(box, mode="RGB", ink="red"),
        erased,
        painted,
        np.asarray(mask_of(box)) > 0,
    ):
        assert (read_mask(mask, size, "") == (np.asarray(mask_of(box)) > 0)).all()
    for mask, cause in (
        (mask_of(box, (80, 60)), "is 80 x 60, but the image is 160 x 120"),
        (mask_of(box, ink=0), "marks none"),
        (landscape(0)[0], "has many shades"),
    ):
        mask.save(tmp_path / "mask.png")
        with pytest.raises(BoxhoundError, match=f"mask.png {cause}"):
            album.complete(landscape(0)[0], tmp_path / "mask.png")
