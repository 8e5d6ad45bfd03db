"""Each step of the classic detector, held to its definition."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from support import boxes_of, scene_of

from boxhound import Labels
from boxhound.boxes import iou
from boxhound.detector.classic import pooling, svm
from boxhound.detector.classic.jumps import WINDOWS, Jumps, Sightings
from boxhound.detector.classic.layout import PART_GRID, Layout
from boxhound.detector.classic.teaching import Teacher
from boxhound.detector.classic.vocabulary import MARK, UNIT, Codes, Vocabulary
from boxhound.features.sift import STEP, dense_sift
from boxhound.parallel import silent

from . import plain

WORDS = 50
LAYOUTS = [Layout.with_parts(np.eye(PART_GRID)), Layout.pyramid(False), Layout.pyramid(True)]


@pytest.fixture(scope="module")
def grey():
    return np.asarray(scene_of(0)[0].convert("L").resize((96, 64)))


def codes_of(rows, extent=(60, 40)):
    marks = np.sort(np.array(list(map(tuple, rows)), MARK), order="word")
    return Codes(marks, marks, np.tile(extent, 2))


def random_codes(rng, count=400, extent=(60, 40)):
    return codes_of(rng.integers([0, 0, 0, 1], [WORDS, *extent, 256], (count, 4)), extent)


def random_windows(rng, count, extent=(60, 40)):
    start = rng.integers(0, np.array(extent) * 4 - 4, (count, 2))
    return np.hstack([start, rng.integers(start + 4, np.array(extent) * 4 + 1)]) / 4


def test_sift_has_three_sizes_on_a_four_pixel_grid_and_follows_its_definition(grey):
    places, values = dense_sift(grey)
    assert np.bincount(places[:, 2])[[4, 6, 8]].tolist() == [21 * 13, 19 * 11, 17 * 9]
    for row in np.linspace(0, len(places) - 1, 12, dtype=int):
        assert np.allclose(values[row], plain.sift(grey, *(STEP * places[row].astype(int))), atol=1e-4)


def test_fast_coding_equals_plain_coding(grey):
    places, values = dense_sift(grey)
    vocabulary = Vocabulary.learn(dense_sift(np.ascontiguousarray(grey[::-1]))[1].astype(np.float16), 100)
    assert vocabulary.words.shape == (10, 10, 128)
    apart = np.column_stack([*np.divmod(np.arange(len(places)), 100), places[:, 2]]).astype(np.uint8)
    marks, fast = vocabulary.code(apart, values, np.zeros(4)).weighted, np.zeros((len(places), 100))
    fast[marks["x"].astype(int) * 100 + marks["y"], marks["word"]] = marks["value"] / UNIT
    slow = np.array([plain.code(vocabulary, each) for each in values]).clip(0, 255 / UNIT)
    assert np.abs(fast - slow).max() < 1 / UNIT and np.count_nonzero(fast, axis=1).max() == 5


@pytest.mark.parametrize("layout", LAYOUTS)
@settings(max_examples=12)
@given(seed=st.integers(0, 999), count=st.sampled_from([1, 30, 700]), extent=st.sampled_from([(60, 40), (252, 9)]))
def test_fast_pooling_equals_plain_pooling(layout, seed, count, extent):
    rng = np.random.default_rng(seed)
    codes, windows = random_codes(rng, extent=extent), random_windows(rng, count, extent)
    windows[0] = codes.extent * [0, 0, 1, 1]
    slow = np.array([plain.vector(codes, layout, window, WORDS) for window in windows[:30]])
    assert np.allclose([plain.dense(row, WORDS) for row in pooling.rows(codes, layout, windows[:30])], slow, atol=1e-5)

    weights, outputs = rng.standard_normal((len(layout), WORDS), "f"), rng.integers(3, size=slow.shape[1:], dtype="u1")
    products = slow * weights
    assert np.allclose(pooling.project(codes, layout, windows, weights)[0, :30], products.sum(axis=(1, 2)), atol=1e-3)
    sums = [products[:, outputs == each].sum(axis=1) for each in range(3)]
    assert np.allclose(pooling.project(codes, layout, windows, weights, outputs, 3)[:, :30], sums, atol=1e-3)


@settings(max_examples=8)
@given(seed=st.integers(0, 999))
def test_the_svm_reaches_the_optimum_from_cold_and_from_warm(seed):
    rng = np.random.default_rng(seed)
    rows, signs = pooling.rows(random_codes(rng), LAYOUTS[0], random_windows(rng, 30)), rng.choice([-1.0, 1.0], 30)
    signed = np.array([np.r_[plain.dense(row, WORDS).ravel(), 1] for row in rows]) * signs[:, None]
    gram, bounds = signed @ signed.T, [(0, svm.COST)] * 30
    best = minimize(lambda a: (a @ gram @ a / 2 - a.sum(), gram @ a - 1), np.zeros(30), jac=True, bounds=bounds).x
    for duals in (np.zeros(30), rng.random(30) * svm.COST):
        weights, bias = svm.solve(rows, signs, duals, WORDS, tolerance=1e-3)
        assert np.allclose(np.r_[weights.ravel(), bias], best @ signed, atol=0.02)


def test_a_word_votes_for_its_box_at_its_own_scale_by_how_often_it_is_in_one_cell():
    steady, roaming, box = 1, 2, np.array([[10.0, 10, 30, 26]])
    images = [(at, codes_of([(steady, 12, 12, 4), (roaming, 12 + 5 * at, 20, 4)]), box) for at in range(4)]
    jumps = Jumps.learn(Sightings.of(images), np.array([0, 4, 4]))
    assert jumps.priorities[: jumps.starts[roaming]].min() == pytest.approx(4 * jumps.priorities[-1])
    assert np.allclose(jumps.windows(codes_of([(steady, 10, 6, 8)])), [[6, 2, 46, 34]])
    assert len(jumps.windows(codes_of([(roaming, 30, 20, 4)]), known_as=0)) == 3


def test_an_image_keeps_its_best_three_thousand_windows():
    rng, extent = np.random.default_rng(0), (120, 90)
    images = [(at, random_codes(rng, 200, extent), random_windows(rng, 2, extent)) for at in range(20)]
    codes = random_codes(rng, 9000, extent)
    codes.nearest["value"] = codes.nearest["value"] % 5 + 4
    for _, each, _ in images:
        each.nearest["value"] = 6
    windows = Jumps.learn(Sightings.of(images), np.full(WORDS, 80)).windows(codes)
    assert len(windows) == WINDOWS == 3000 and windows.min() >= 0 and (windows <= codes.extent + 1e-3).all()


def test_the_first_part_lies_where_the_objects_agree():
    rng, box = np.random.default_rng(0), np.array([[0.0, 0, 40, 40]])
    corner = [(at, 22 + 5 * (at % 4), 22 + 5 * (at // 4), 4) for at in range(16)]
    images = [
        (at, codes_of([*corner, *rng.integers([16, 0, 0, 4], [999, 40, 40, 5], (99, 4))]), box) for at in range(6)
    ]
    layout = Layout.with_parts(Sightings.of(images).energy(PART_GRID, np.full(999, 6)))
    assert len(layout) == 10 and layout.cells[:2].tolist() == [[0, 0, 1, 1], [0.5, 0.5, 1, 1]]


def test_negatives_are_few_and_clear_of_objects_and_come_only_from_complete_answers():
    def read(image, mirrored):
        codes = random_codes(np.random.default_rng(image))
        codes.nearest["value"] = codes.nearest["value"] % 5 + 4
        return codes

    boxes, asked = boxes_of(("a", 0.1, 0.1, 0.4, 0.5)), frozenset("a")
    labels = {
        1: Labels(boxes, asked),
        2: Labels(boxes, asked),
        3: Labels(answered=asked),
        4: Labels(boxes, asked, asked),
    }
    teacher = Teacher("a", None, WORDS, read)
    teacher.fit(labels | {5: Labels()}, silent)
    negatives = [each for each in teacher._examples if each.sign < 0]
    counts = np.bincount([each.image for each in negatives])[1:].tolist()
    assert counts in ([10 * passes] * 3 for passes in (2, 3, 4))  # the first ten are random, so they settle nothing
    assert iou(np.array([e.box for e in negatives if e.image < 3]), boxes.xyxy * [60, 40, 60, 40]).max() < 0.2

    teacher.fit(labels | {6: labels[3]}, silent)
    assert sum(each.image == 6 for each in teacher._examples) == 10

    teacher.fit({image: labels[image] for image in (1, 2, 4)}, silent)
    assert {each.image for each in teacher._examples} == {1, 2, 4} and teacher.renewals == 1
    teacher.fit({3: labels[3]}, silent)
    assert not len(teacher.finder.weights)
