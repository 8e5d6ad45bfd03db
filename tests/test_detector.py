from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from support import boxes_of, edges

from boxhound import Boxes, Labels
from boxhound.boxes import iou
from boxhound.detector import learner as learning
from boxhound.detector.examples import Example
from boxhound.detector.logistic import fit_logistic
from boxhound.detector.refinement import fit_moves
from boxhound.detector.space import STEP, WIDTH, Space
from boxhound.detector.suppression import suppress
from boxhound.detector.windows import REGIONS, region_means, region_sums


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


def test_reduced_rows_and_the_pool_scan_compute_the_same_function(project):
    rng, features = np.random.default_rng(0), project.pool.read([1])
    samples = ((features.embeddings @ np.eye(512, dtype="f"))[0], (features.cells @ np.eye(384, dtype="f"))[0])
    space, weights = Space.fit(*samples), rng.standard_normal((WIDTH, 2), np.float32)
    other = project.pool.read([2])  # the space has seen one image, and this is another
    scanned = space.linear(weights, 3.0)(other, np.zeros((512, 0), np.float32))[0][0]
    assert np.percentile(np.abs(scanned - (space.rows(other, np.arange(576)) * STEP @ weights + 3)), 99) < 0.05


def test_the_solver_reaches_the_same_optimum_from_anywhere():
    rng = np.random.default_rng(0)
    rows = (rng.standard_normal((400, 20)) / STEP).astype(np.int16)
    targets, name_logits = (rows[:, 0] > rows[:, 1]).astype("f"), np.full(400, -2, "f")
    cold, warm = (fit_logistic(rows, np.arange(400), targets, name_logits, 3.0, s) for s in (np.zeros(21), np.ones(21)))
    errors = expit(rows * STEP @ cold[:-1] - 2) - targets
    assert np.abs((rows * STEP).T @ errors + 3 * cold[:-1])[:-1].max() < 0.1
    assert np.allclose(cold, warm, atol=0.01)


def test_boxes_are_moved_only_when_that_holds_on_other_images():
    rng = np.random.default_rng(0)
    images = np.arange(600) // 20
    x = rng.standard_normal((600, 100)) + 2 * rng.standard_normal((30, 100))[images]
    rows = (x / STEP).astype(np.int16)
    lawful, whims = (x[:, :4] / 10).astype("f"), rng.standard_normal((30, 4), "f")[images] / 5
    assert np.abs(x @ fit_moves(rows, np.arange(600), lawful, images) - lawful).mean() < 0.04
    assert np.abs(x @ fit_moves(rows, np.arange(600), whims, images)).mean() < 0.3 * np.abs(whims).mean()


def test_only_what_was_answered_becomes_a_negative():
    windows = np.array([[0, 0, 0.2, 0.2], [0.5, 0.5, 0.7, 0.7], [0.8, 0, 1, 0.2]], np.float32)
    boxes = boxes_of(
        *((name, 0, 0, 0.2, 0.2) for name in ("full", "crowded", "partial")),
        ("full", 0.5, 0.5, 0.7, 0.7, 1, False, False, True),
    )
    labels = Labels(boxes, frozenset({"full", "crowded", "empty"}), frozenset({"crowded"}))
    example = Example(labels, ["full", "crowded", "partial", "empty", "unasked"], windows, np.zeros((3, 5), "f"))
    assert example.targets.T.tolist() == [[1, 0, 0]] * 3 + [[0, 0, 0]] * 2
    assert example.known.T.tolist() == [[1, 0, 1], [1, 0, 0], [1, 0, 0], [1, 1, 1], [0, 0, 0]]


@pytest.fixture
def taught(project, truth):
    project.import_labels(truth)
    project.classes.rename("ladybug", "part 7")
    trainer = project.loop().trainer
    known = trainer.refresh()
    return (lambda: trainer.new_learner(known)), dict(list(known.labels.items())[:12]), project.pool.read([30, 31])


def test_warm_retraining_follows_changes_and_ends_where_cold_training_does(taught):
    new_learner, labels, unseen = taught
    warm = new_learner()
    empty = warm.fit({image: replace(given, boxes=Boxes()) for image, given in labels.items()})
    assert expit(empty.scorer(unseen)).max() < 0.1
    cold = expit(new_learner().fit(labels).scorer(unseen))
    assert cold.max() > 0.5
    assert np.abs(expit(warm.fit(labels).scorer(unseen)) - cold).max() < 0.05


def test_mining_matches_training_on_every_window(taught, monkeypatch):
    new_learner, labels, unseen = taught
    mined = expit(new_learner().fit(labels).scorer(unseen))
    monkeypatch.setattr(learning, "_HARD", -99)
    monkeypatch.setattr(learning, "_NEW_PER_ROUND", 576)
    assert np.abs(expit(new_learner().fit(labels).scorer(unseen)) - mined).max() < 0.1
