import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import boxes_of, edges

from boxhound import Boxes, BoxhoundError
from boxhound.boxes import covered, iou


def mask(box):
    pixels = np.zeros((100, 100), bool)
    pixels[box[1] : box[3], box[0] : box[2]] = True
    return pixels


@given(edges(), edges())
def test_overlaps_equal_a_count_of_pixels(a, b):
    shared, pair = (mask(a) & mask(b)).sum(), (np.array([a], float), np.array([b], float))
    assert iou(*pair)[0, 0] == pytest.approx(shared / (mask(a) | mask(b)).sum())
    assert covered(*pair)[0, 0] == pytest.approx(shared / mask(a).sum())


@given(st.lists(st.tuples(st.sampled_from(["a", "bé"]), edges(), st.booleans())))
def test_rows_round_trip(rows):
    boxes = boxes_of(*((label, *box, 0.5, flag) for label, box, flag in rows))
    assert Boxes.from_rows(boxes) == boxes
    assert [(box.label, box.truncated) for box in boxes] == [(label, flag) for label, _, flag in rows]
    assert len(boxes.of("a")) + len(boxes.of("bé")) == len(rows)


def test_clipping_drops_what_lies_outside():
    boxes = boxes_of(("a", -5, 2, 8, 30), ("a", 11, 0, 20, 5))
    assert boxes.clipped(10, 10) == boxes_of(("a", 0, 2, 8, 10))


@pytest.mark.parametrize("xyxy", [[[5, 0, 1, 1]], [[0, 0, np.nan, 1]], [[0, 0, 1]], [[0, 0, 1, 1]] * 2])
def test_bad_boxes_are_refused(xyxy):
    with pytest.raises(BoxhoundError):
        Boxes(xyxy, ["a"])
