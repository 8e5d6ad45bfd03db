"""Calibration, targets, and the count of a person's corrections."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from support import boxes_of, run

from boxhound import Boxes, BoxhoundError, Project
from boxhound.detector.calibration import Target, calibrate
from boxhound.detector.effort import Effort
from boxhound.detector.metrics import Matches, Ranking
from boxhound.detector.model import DEFAULT_MIN_SCORE


def detections(seed, offset=0.0, images=300):
    """Their true chances have logits `offset` above their scores'."""
    rng = np.random.default_rng(seed)
    scores = expit(rng.normal(-1.5 - offset, 2, (images, 3)))
    hits = rng.random(scores.shape) < expit(logit(scores) + offset)
    return [Matches(s, h, int(h.sum())) for s, h in zip(scores, hits, strict=True)]


@pytest.mark.parametrize("offset", [-1, 0, 2])
def test_calibrated_scores_are_chances(offset):
    scores = np.array([0.05, 0.2, 0.5])
    made = calibrate([detections(0, offset)], [None])
    assert made.chances(scores, 0) == pytest.approx(expit(logit(scores) + offset), abs=0.08)


@given(st.integers(0, 99), st.sampled_from(["recall", "precision"]), st.floats(0.3, 0.9))
def test_a_target_is_met_and_no_more(seed, measure, value):
    images = detections(seed, images=100)
    made, ranking = calibrate([images], [Target(measure, value)]), Ranking(images)
    kept = [each.hits[made.chances(each.scores, 0) >= made.least[0]] for each in images]
    hits = np.concatenate(kept)
    reached = {"recall": hits.sum() / ranking.objects.sum(), "precision": hits.mean()}
    assert (made.recalls[0], made.precisions[0]) == pytest.approx(tuple(reached.values()))
    assert value <= reached[measure] < value + 0.11 or ranking.curve()[1][0] < value


def test_with_too_few_objects_the_default_stands():
    made = calibrate([[], [Matches(np.array([0.9]), np.array([True]), 1)]], [Target("recall", 0.9)] * 2)
    assert made.least == pytest.approx([DEFAULT_MIN_SCORE] * 2) and np.isnan(made.recalls).all()


def test_a_target_is_saved_with_the_detector(project, truth, scenes):
    project.simulate(truth, 8)
    done = run("-p", project.folder, "classes", "aim", "LadyBug", "--recall", 0.5)
    assert "aims at a recall of 50%" in done.stdout and "a precision of 100%" in done.stdout
    with Project(project.folder) as again:
        strict = again.detector()
    found = strict.detect(scenes / "scene-013.jpg", 0)
    assert strict.min_scores["ladybug"] > 0.6 and strict.expected["ladybug"][0] >= 0.5
    assert strict.detect(scenes / "scene-013.jpg") == found[found.scores >= strict.min_scores["ladybug"] - 1e-4]
    project.classes.aim("ladybug")
    assert project.detector().min_scores == {"ladybug": DEFAULT_MIN_SCORE}


@pytest.mark.parametrize(
    "wanted", [{"recall": 90}, {"precision": 0}, {"recall": np.nan}, {"recall": 1, "precision": 1}]
)
def test_a_bad_target_is_refused(tmp_path, wanted):
    with Project.create(tmp_path, "cat") as project:
        with pytest.raises(BoxhoundError, match=r"recall|precision"):
            project.classes.aim("cat", **wanted)
        assert not project.classes.get("cat").measure


def test_effort_counts_each_correction():
    truth = boxes_of(("a", 0, 0, 9, 9), ("a", 20, 0, 29, 9), ("b", 40, 0, 49, 9))
    suggested = boxes_of(("a", 0, 0, 9, 10), ("a", 40, 0, 49, 9))
    assert Effort.of(suggested, truth) + Effort.of(Boxes(), Boxes()) == Effort(1, 1, 2, 18.8, 22.6)
