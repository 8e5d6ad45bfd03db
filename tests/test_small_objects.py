"""Tiles and jumping windows."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support import eventually, scene_of

from boxhound import Boxes, Project
from boxhound.boxes import area, covered, iou
from boxhound.detector.jumps import Jumps
from boxhound.detector.tiling import MOST_TILES, WHOLE, Grid, choose_tile_side, grid_for
from boxhound.detector.windows import Windows, batches
from boxhound.workflows.live import LiveLoop

sides = st.integers(1, 13_000)


@given(sides, sides, st.integers(320, 2000), st.floats(0, 1), st.floats(0, 1))
def test_a_small_box_lies_whole_in_some_tile(width, height, side, x, y):
    grid = grid_for(width, height, side)
    tiles = grid.frames[1:] if grid != WHOLE else grid.frames
    size = (tiles[0, 2:] - tiles[0, :2]) / 6.01
    corner = np.array([x, y]) * (1 - size)
    assert covered(np.r_[corner, corner + size][None], tiles).max() > 0.999
    assert len(tiles) <= MOST_TILES and tiles.min() == 0 and tiles.max() == 1
    assert grid == WHOLE or max(width, height) > side


def squares(*sides):
    return np.array([[0, 0, side, side] for side in sides], float)


def test_only_small_boxes_call_for_tiles():
    assert choose_tile_side([]) == choose_tile_side([(squares(), 640, 480)]) == 0
    assert choose_tile_side([(squares(300, 400), 3840, 2160)]) == 0
    large, small = (squares(80, 80), 640, 480), (squares(9), 640, 480)
    assert choose_tile_side([large] * 20 + [small]) == 0
    assert choose_tile_side([small] + [large] * 20) > 0 == choose_tile_side([small] + [large] * 30)
    side = choose_tile_side([(squares(20), 3840, 2160)])
    assert 20 / side > 0.03 and grid_for(3840, 2160, side) != WHOLE == grid_for(400, 300, side)


def test_windows_are_placed_in_the_image_unless_their_tile_cuts_them():
    local = np.tile(np.array([[0.2, 0.2, 0.4, 0.4], [0.9, 0.5, 1, 0.6]], "f"), (3, 1, 1))
    boxes = Windows(SimpleNamespace(boxes=local), Grid(2, 1)).boxes[0]
    assert np.allclose(boxes[4], [5 / 11 + 0.2 * 6 / 11, 0.2, 5 / 11 + 0.4 * 6 / 11, 0.4], atol=1e-5)
    assert (area(boxes) > 0).tolist() == [True, True, True, False, True, True]


@given(st.dictionaries(st.integers(0, 30), st.sampled_from([Grid(2, 2), Grid(9, 5)])))
def test_a_batch_has_one_grid(grids):
    made = batches(range(25), grids)
    assert sorted(image for ids, _ in made for image in ids) == list(range(25))
    assert all(grids.get(image, WHOLE) == grid for ids, grid in made for image in ids)


def marked(seed, x, y):
    """A view whose cell (x, y) is the middle of a long, flat object, and whose own windows are useless."""
    cells = np.random.default_rng(seed).standard_normal((1, 24, 24, 16), np.float32)
    cells[0, y, x] = np.arange(16)
    encoded = SimpleNamespace(boxes=np.tile(np.array([0, 0, 1, 1], "f"), (1, 576, 1)), cells=cells.reshape(1, 576, 16))
    return Windows(encoded), np.array([[x - 4, y, x + 5, y + 1]]) / 24


def test_a_word_jumps_to_its_box_in_other_images_only():
    (taught, box), (other, wanted) = marked(0, 6, 3), marked(1, 15, 20)
    jumps = Jumps.learn(np.eye(16, dtype="f"), np.zeros(16, "f"), [[(7, taught, box)]])
    found = jumps.added_to(other)
    assert iou(wanted, found.jumps[0, :1]) > 0.99 and found.boxes.shape[1] <= 3000
    assert not area(jumps.added_to(taught, known_as=7).jumps[0]).any()


def save_frame(seed, path):
    """Nine ladybugs of 16 pixels, far apart in a wide frame."""
    rng, frame, boxes = np.random.default_rng(seed), Image.new("RGB", (1200, 420), (70, 110, 60)), []
    sources = [(scene, box) for scene, found in map(scene_of, range(8)) for box in found.xyxy]
    for place in range(9):
        scene, box = sources[rng.integers(len(sources))]
        x, y = 130 * place + int(rng.integers(10, 100)), int(rng.integers(10, 390))
        frame.paste(scene.crop(tuple(box)).resize((16, 16)), (x, y))
        boxes.append([x, y, x + 16, y + 16])
    path.parent.mkdir(exist_ok=True)
    frame.save(path)
    return Boxes(boxes, ["ladybug"] * 9)


@pytest.fixture
def frames(tmp_path):
    with Project.create(tmp_path / "p", "ladybug") as project:
        truth = [save_frame(seed, tmp_path / f"frames/{seed}.png") for seed in range(3)]
        project.add(tmp_path / "frames")
        for seed in range(2):
            project.label(tmp_path / f"frames/{seed}.png", truth[seed])
        yield project


def test_tiles_come_in_behind_the_loop_and_find_small_objects(frames, tmp_path):
    with LiveLoop(frames.pool) as live:
        side = live.settled().known.tile_side
        eventually(lambda: len(frames.pool.grids(frames.store.images.all(), side)) == 3)
        eventually(lambda: list(frames.folder.glob("boxhound-cache/*.npz")))
        assert not live.errors and not live.activity
    wanted = save_frame(9, tmp_path / "new.png")
    found = frames.detector().detect(tmp_path / "new.png")
    assert (iou(wanted.xyxy, found.xyxy).max(axis=1) >= 0.5).sum() >= 8 and len(found) <= 10
    assert frames.pool.tiled == 3


def test_a_file_that_has_gone_is_trained_on_without_tiles(frames, tmp_path):
    (tmp_path / "frames/0.png").unlink()
    assert frames.detector().classes == ["ladybug"] and frames.pool.tiled == 1
