import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from boxhound.selection.hashing import CodeIndex, HyperplaneHash
from boxhound.workflows import scanning


@settings(max_examples=25)
@given(angle=st.floats(0, np.pi), seed=st.integers(0, 999))
def test_the_collision_rate_is_the_closed_form(angle, seed):
    normal, across = np.linalg.qr(np.random.default_rng(seed).standard_normal((20, 2), "f"))[0].T
    hashes, point = HyperplaneHash(20, seed + 1, 40_000), np.cos(angle) * normal + np.sin(angle) * across
    misses = np.bitwise_count(hashes.points(3 * point[None]) ^ hashes.planes(normal[None])).sum() / 2
    assert 1 - misses / 40_000 == pytest.approx(angle / np.pi * (1 - angle / np.pi), abs=0.01)


def test_the_search_finds_points_near_the_hyperplane_and_only_in_the_images_asked_for():
    points = np.random.default_rng(0).standard_normal((10, 300, 4), "f")
    hashes, index = HyperplaneHash(4, 0), CodeIndex()
    for image, vectors in enumerate(points):
        index.add(image, hashes.points(vectors[: 0 if image == 4 else None]))
    found = index.nearest(hashes.planes(np.eye(4, dtype="f")[:1]), 200, [1, 3, 4, 5, 9])
    distances = np.abs(np.concatenate([points[image, rows, 0] for image, rows in found.items()]))
    assert list(found) == [1, 3, 5, 9] and len(distances) == 200
    assert distances.mean() < 0.4 * np.abs(points[:, :, 0]).mean()


def test_the_hashed_vectors_give_the_detectors_logits_and_a_full_shortlist_the_exact_order(project, truth, monkeypatch):
    project.simulate(truth, 4, batch=4)
    exact = project.next_images(4, "margin")
    monkeypatch.setattr(scanning, "RETRIEVED", 40 * 576)
    assert project.next_images(4, "hashing") == exact

    loop = project.loop("hashing")
    learner, view = loop.trainer.learner, project.pool.view(30)
    assert np.allclose(learner.vectors(view) @ learner.normals().T, loop.turn().model.scorer(view)[0], atol=0.02)

    monkeypatch.setattr(scanning, "RETRIEVED", 5)
    turn = loop.turn()
    assert 1 <= np.isfinite(turn.top_scores).sum() <= 5 and len(list(turn.order())) == 36
