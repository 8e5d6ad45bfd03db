import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from support import boxes_of

from boxhound import Boxes, Labels
from boxhound.detector.estimate import estimate, trend
from boxhound.detector.metrics import Matches, Ranking, coco_average_precisions, match_voc
from boxhound.formats.labels.coco import Coco
from boxhound.formats.labels.label_set import LabelledImage, LabelSet


def test_voc_rule_worked_by_hand():
    truth = boxes_of(("a", 0, 0, 10, 10), ("a", 20, 0, 30, 10), ("a", 40, 0, 50, 10), ("a", 60, 0, 70, 10, 1, 0, 0, 1))
    found = boxes_of(
        ("a", 0, 0, 10, 10, 0.9),  # a hit
        ("a", 60, 0, 70, 10, 0.8),  # difficult: counts for nothing
        ("a", 0, 0, 10, 9, 0.7),  # a repeat
        ("a", 20, 0, 30, 5, 0.6),  # a hit at exactly 0.5
    )
    # Recalls 0 to 0.3 have precision 1, and 0.4 to 0.6 have 2/3.
    assert Ranking([match_voc(found, truth)]).average_precision() == pytest.approx((4 + 3 * 2 / 3) / 11)
    assert Ranking([match_voc(Boxes(), truth)]).average_precision() == 0
    assert np.isnan(Ranking([match_voc(found, Boxes())]).average_precision())


def random_image(rng):
    def scattered(count):
        corners = rng.integers(0, 60, (count, 2))
        return np.hstack([corners, corners + rng.integers(10, 40, (count, 2))])

    objects = scattered(rng.integers(0, 8))
    near = objects.repeat(2, axis=0)
    found = np.vstack([near + rng.integers(-4, 5, near.shape), scattered(rng.choice([1, 5, 120]))])
    flags = rng.random((len(objects), 3)) < 0.2
    scores = rng.random(len(found)).round(1)  # with ties
    return Boxes(found, ["a"] * len(found), scores), Boxes(objects, ["a"] * len(objects), flags=flags)


@given(st.integers(0, 10**6))
def test_coco_ap_equals_pycocotools(seed):
    rng = np.random.default_rng(seed)
    images = [random_image(rng) for _ in range(8)]

    def as_coco(side):
        entries = [LabelledImage(f"{n}.jpg", Labels(pair[side]), 100, 100) for n, pair in enumerate(images)]
        return json.loads(Coco().dump(LabelSet({"a": ""}, entries), scores=side == 0))

    truth = COCO()
    truth.dataset = as_coco(1)
    truth.createIndex()
    reference = COCOeval(truth, truth.loadRes(as_coco(0)["annotations"]), "bbox")
    reference.evaluate()
    reference.accumulate()
    assert np.allclose(coco_average_precisions(images), reference.eval["precision"][:, :, 0, 0, 2].mean(axis=1))


def sample(rng, images, skill):
    """Images whose objects share a difficulty, as real ones do."""
    found = []
    for objects in rng.integers(0, 5, images):
        scores = np.r_[rng.normal(skill + rng.normal(), 1, objects), rng.normal(0, 1, 4)]
        found.append(Matches(scores, np.arange(objects + 4) < objects, objects))
    return Ranking(found)


def test_the_interval_holds_the_truth_and_narrows():
    rng = np.random.default_rng(0)
    true, widths = sample(rng, 20000, 1.5).average_precision(), []
    for size in (6, 40):
        found = list(filter(None, (estimate([sample(rng, size, 1.5)]) for _ in range(60))))
        assert np.mean([each.low <= true <= each.high for each in found]) >= 0.9
        widths.append(np.mean([each.high - each.low for each in found]))
    assert widths[1] < widths[0] / 2


def test_a_few_perfect_images_prove_little():
    perfect = Matches(np.ones(1), np.ones(1, bool), 1)
    assert estimate([Ranking([perfect] * 2)]) is None
    assert estimate([Ranking([perfect] * 4)]).low < 0.6


def test_trends():
    def at(skill, images=30):
        return estimate([sample(np.random.default_rng(1), images, skill)])

    assert trend(at(0.5), at(2)) == "rising"
    assert trend(at(2), at(2.01)) == "flat"
    assert trend(at(2, 5), at(2.01, 5)) == "unknown"
