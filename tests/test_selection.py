from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boxhound.selection.queue import Queue
from boxhound.selection.strategies import STRATEGIES, Survey
from boxhound.selection.variety import distinguish, spread


def worth(name, scores, margins, seed=0):
    survey = Survey(
        np.array(scores, "f"), np.array(margins, "f"), np.ones(len(scores), int), np.zeros(np.shape(margins)[1], int)
    )
    return STRATEGIES[name].worth(survey, np.random.default_rng(seed))


@pytest.mark.parametrize("name", STRATEGIES)
@given(images=st.integers(1, 30), classes=st.integers(1, 4), seed=st.integers(0, 99))
def test_strategy_contract(name, images, classes, seed):
    rng = np.random.default_rng(seed)
    survey = rng.random((images, classes, 5)).round(1), rng.random((images, classes)).round(1)
    values = worth(name, *survey, seed)
    assert values.shape == (images, classes) and np.isfinite(values).all() and (values >= 0).all()
    assert np.array_equal(values, worth(name, *survey, seed))


def test_uncertainty_sums_doubt_and_margin_takes_the_nearest():
    survey = [[[0.5, 0, 0]], [[0.6, 0.4, 0.3]], [[0.99, 0.99, 0.01]]], [[0.0], [0.4], [4.6]]
    assert worth("uncertainty", *survey).argmax() == 1
    assert worth("margin", *survey).argmax() == 0


def test_a_class_in_few_images_outweighs_a_crowd_of_a_common_one():
    scores = np.zeros((2, 2, 20), "f")
    scores[0, 0], scores[1, 1, 0] = 0.5, 0.5
    survey = Survey(scores, np.zeros((2, 2), "f"), np.ones(2, int), np.array([10, 0]))
    assert STRATEGIES["uncertainty"].worth(survey, None).sum(axis=1).argmax() == 1


def test_random_windows_draw_an_image_by_its_share_of_them():
    survey, rng = Survey(None, np.zeros((2, 1), "f"), np.array([1000, 3000]), None), np.random.default_rng(0)
    firsts = [STRATEGIES["random-windows"].worth(survey, rng).argmax() for _ in range(4000)]
    assert np.mean(firsts) == pytest.approx(0.75, abs=0.02)


def test_a_typical_image_comes_first_until_one_like_it_is_answered():
    looks, worths = np.eye(3, dtype="f")[[0, 1, 1, 1, 2]], np.array([1.2, 1, 1, 1, 1.1])
    assert spread(worths, looks, looks[:0]).argmax() == 1
    assert np.argsort(-spread(worths, looks, looks[[1]]))[:2].tolist() == [0, 4]


@given(images=st.integers(1, 700), answered=st.integers(0, 5), seed=st.integers(0, 99))
def test_spreading_keeps_every_image_with_worth_in_the_running(images, answered, seed):
    rng = np.random.default_rng(seed)
    looks, worths = distinguish(rng.integers(0, 2, (images, 3)).astype("f")), rng.random(images).round(1)
    assert np.array_equal(spread(worths, looks, looks[:answered]) > 0, worths > 0)


def queue(worths, looks=None, checks=()):
    order = np.full(len(worths), np.nan)
    order[list(checks)] = np.arange(len(checks))
    return Queue(np.arange(len(worths)), np.array(worths, float), looks, order, 5, 0, 0)


def test_a_batch_is_varied():
    looks = distinguish(np.array([[9, 1, 0], [9, 1, 0.01], [9, 0, 1], [9, -1, 0]], "f"))
    assert list(islice(queue([5, 4.9, 3, 1], looks).order(), 2)) == [0, 2]
    assert next(queue([5, 4.9, 3, 1], looks).order(taken=[0])) == 2
    assert list(islice(queue([5, 4.9, 3, 1]).order(), 2)) == [0, 1]


def test_every_fifth_is_a_check_whatever_its_worth():
    order = list(queue(range(20), checks=[3, 19, 7]).order())
    assert [order[4], order[9], order[14]] == [3, 19, 7]
    assert order[:4] == [18, 17, 16, 15]


@given(st.lists(st.floats(0, 9), max_size=25), st.sets(st.integers(0, 24)), st.sets(st.integers(0, 24)))
def test_each_free_image_comes_exactly_once(worths, taken, barred):
    looks = np.random.default_rng(0).random((len(worths), 3), "f")
    order = list(queue(worths, looks, range(0, len(worths), 3)).order(taken, barred))
    assert sorted(order) == sorted(set(range(len(worths))) - taken - barred)
