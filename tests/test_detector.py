from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from support import boxes_of, edges

from boxhound import Boxes, Labels
from boxhound.boxes import iou
from boxhound.detector import groundwork
from boxhound.detector import learner as learning
from boxhound.detector.examples import Example
from boxhound.detector.logistic import Lesson, fit_logistic
from boxhound.detector.refinement import fit_moves, overlaps_after
from boxhound.detector.scoring import PretrainedModel
from boxhound.detector.space import STEP, WIDTH, Space
from boxhound.detector.suppression import merge, suppress
from boxhound.detector.tiling import Grid
from boxhound.detector.windows import REGIONS, Windows, region_means, region_sums


@given(edges(48), st.integers(0, 99), st.sampled_from([1, 3]))
def test_pooling_equals_a_plain_mean_of_pixels(box, seed, depth):
    cells = np.random.default_rng(seed).standard_normal((24 * 24, depth), np.float32)
    pixels = cells.reshape(24, 24, depth).repeat(24, axis=0).repeat(24, axis=1)  # fine enough for thirds and quarters
    corner, size = np.tile(box[:2], 2), np.tile(np.subtract(box[2:], box[:2]), 2)
    expected = np.zeros((len(REGIONS), depth))
    for row, (x1, y1, x2, y2) in zip(
        expected, np.rint((corner + REGIONS * size).clip(0, 48) * 12).astype(int), strict=True
    ):
        if x2 > x1 and y2 > y1:
            row[:] = pixels[y1:y2, x1:x2].mean(axis=(0, 1), dtype=float)
    boxes = np.array([box], np.float32) / 48
    assert np.allclose(region_means(cells, boxes)[0], expected, atol=1e-3)
    for_each_region = np.repeat(cells[None, :, None], len(REGIONS), axis=2)
    assert np.allclose(region_sums(for_each_region, boxes[None])[0, 0], expected.sum(axis=0), atol=1e-2)


@given(st.lists(st.tuples(edges(30), st.floats(-4, 4)), min_size=1, max_size=30))
def test_suppression_keeps_one_box_for_each_object(rows):
    boxes, logits = (np.array(column, np.float32) for column in zip(*rows, strict=True))
    kept, scores = suppress(boxes, logits, -9.0)
    overlaps = iou(boxes, boxes[kept])
    assert scores[0] == pytest.approx(expit(logits.max()))
    assert (np.diff(scores) <= 0).all() and (scores > 0).all() and (scores <= expit(logits[kept]) + 1e-6).all()
    assert (np.triu(overlaps[kept], 1) <= 0.5).all()
    assert ((overlaps > 0.5) & (logits[kept] >= logits[:, None])).any(axis=1).all()


def test_windows_on_one_object_vote_on_its_box():
    boxes = np.array([[0, 0, 10, 10], [2, 0, 12, 10], [40, 40, 50, 50]], np.float32)
    merged, scores = merge(boxes, np.log(np.array([3, 1 / 3, 1], np.float32)), -9.0)
    assert np.allclose(merged, [[0.5, 0, 10.5, 10], boxes[2]]) and np.allclose(scores, [0.75, 0.5])


@given(edges(), edges(), st.lists(st.floats(-0.4, 0.4), min_size=4, max_size=4))
def test_overlap_after_a_move_needs_only_the_moves(window, goal, move):
    window, goal, move = (np.array([each], float) for each in (window, goal, move))
    size = np.tile(window[:, 2:] - window[:, :2], 2)
    assert overlaps_after(move, (goal - window) / size) == pytest.approx(iou(window + move * size, goal)[0])


def test_reduced_rows_and_the_pool_scan_compute_the_same_function(project):
    rng, features = np.random.default_rng(0), project.pool.read([1])
    samples = ((features.embeddings @ np.eye(512, dtype="f"))[0], (features.cells @ np.eye(384, dtype="f"))[0])
    space, weights = Space.fit(*samples), rng.standard_normal((WIDTH, 2), np.float32)
    # The space has seen one image. These five others stand in for an image's tiles, and have jumps too.
    jumps = np.sort(rng.random((5, 8, 2, 2), np.float32), axis=2).reshape(5, 8, 4)
    other = Windows(project.pool.read([2, 3, 4, 5, 6]), Grid(2, 2), jumps)
    scanned = space.linear(weights, 3.0)(other, np.zeros((512, 0), np.float32))[0][0]
    assert np.percentile(np.abs(scanned - (space.rows(other, np.arange(5 * 584)) * STEP @ weights + 3)), 99) < 0.05


def test_the_solver_reaches_the_same_optimum_from_anywhere():
    rng = np.random.default_rng(0)
    rows = (rng.standard_normal((400, 20)) / STEP).astype(np.int16)
    lesson = Lesson(np.arange(400), rows[:, 0] > rows[:, 1], 2 * rng.random(400, "f"), np.full(400, -2, "f"))
    cold, warm = (fit_logistic(rows, lesson, 3.0, start) for start in (np.zeros(21), np.ones(21)))
    errors = lesson.counts * (expit(rows * STEP @ cold[:-1] - 2) - lesson.right)
    assert np.abs((rows * STEP).T @ errors + 3 * cold[:-1])[:10].max() < 0.1
    assert np.allclose(cold, warm, atol=0.01)


def test_boxes_are_moved_only_when_that_holds_on_other_images():
    rng = np.random.default_rng(0)
    images = np.arange(600) // 20
    x = rng.standard_normal((600, 100)) + 2 * rng.standard_normal((30, 100))[images]
    rows = (x / STEP).astype(np.int16)
    lawful, whims = (x[:, :4] / 10).astype("f"), rng.standard_normal((30, 4), "f")[images] / 5
    assert (
        np.abs(x @ fit_moves(rows, np.arange(600), lawful, images).weights - lawful).mean()
        < 0.2 * np.abs(lawful).mean() + 0.03
    )
    assert np.abs(x @ fit_moves(rows, np.arange(600), whims, images).weights).mean() < 0.3 * np.abs(whims).mean()


def test_windows_are_not_moved_when_those_that_count_are_tight_already():
    rng = np.random.default_rng(0)
    x, tight = rng.standard_normal((600, 8)), np.arange(600) % 6 == 0
    moves = (x[:, :4] / 10 * ~tight[:, None]).astype("f")
    mover = fit_moves((x / STEP).astype(np.int16), np.arange(600), moves, np.arange(600) // 20)
    assert not mover.for_rows(tight.astype("f")).any()
    assert np.array_equal(mover.for_rows((~tight).astype("f")), mover.weights) and mover.weights.any()


def test_only_what_was_answered_becomes_a_negative():
    windows = np.array([[0, 0, 0.2, 0.2], [0.5, 0.5, 0.7, 0.7], [0.8, 0, 1, 0.2]], np.float32)
    boxes = boxes_of(
        *((name, 0, 0, 0.2, 0.2) for name in ("full", "crowded", "partial")),
        ("full", 0.5, 0.5, 0.7, 0.7, 1, False, False, True),
    )
    labels = Labels(boxes, frozenset({"full", "crowded", "empty"}), frozenset({"crowded"}))
    example = Example(
        labels, ["full", "crowded", "partial", "empty", "unasked"], Windows(SimpleNamespace(boxes=windows[None]))
    )
    assert {column: near.windows.tolist() for column, near in example.near.items()} == {0: [0], 1: [0], 2: [0]}
    assert example.known.T.tolist() == [[1, 0, 1], [0, 0, 0], [0, 0, 0], [1, 1, 1], [0, 0, 0]]


@pytest.fixture
def taught(project, truth):
    project.import_labels(truth)
    project.classes.rename("ladybug", "part 7")
    trainer = project.loop().trainer
    known = trainer.refresh()
    unseen = Windows(project.pool.read([30, 31]))
    return (lambda: trainer.new_learner(known, {})), dict(list(known.labels.items())[:12]), unseen


def test_warm_retraining_follows_changes_and_ends_where_cold_training_does(taught):
    new_learner, labels, unseen = taught
    warm = new_learner()
    empty = warm.fit({image: replace(given, boxes=Boxes()) for image, given in labels.items()}, {})
    assert expit(empty.scorer(unseen)).max() < 0.1
    cold = expit(new_learner().fit(labels, {}).scorer(unseen))
    assert cold.max() > 0.5
    assert np.abs(expit(warm.fit(labels, {}).scorer(unseen)) - cold).max() < 0.05


def test_mining_matches_training_on_every_window(taught, monkeypatch):
    new_learner, labels, unseen = taught
    mined = expit(new_learner().fit(labels, {}).scorer(unseen))
    monkeypatch.setattr(learning, "_HARD", -99)
    monkeypatch.setattr(learning, "_NEW_PER_ROUND", 576)
    assert np.abs(expit(new_learner().fit(labels, {}).scorer(unseen)) - mined).max() < 0.1


def test_a_saved_model_is_the_same_model(taught, project, monkeypatch):
    new_learner, labels, _ = taught
    monkeypatch.setattr(groundwork, "_ENOUGH_FOUND", 2)
    model = replace(new_learner().fit(labels, {}), tile_side=403)
    image, again = Windows(project.pool.read([30])), PretrainedModel.from_arrays(model.to_arrays())
    assert len(model.jumps.words) and again.tile_side == 403 and again.detect(image, 0) == model.detect(image, 0)
