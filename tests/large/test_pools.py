"""Pools too large to score in full, or to give windows to in full. The limits are lowered to reach them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import SCENES, eventually, true_boxes

from boxhound import Boxes, BoxhoundError, Project
from boxhound.selection import cells
from boxhound.selection.strategies import STRATEGIES
from boxhound.store.images import digest
from boxhound.workflows import ingest, promising, shortlist
from boxhound.workflows.checks import CHECK_EVERY, checks
from boxhound.workflows.live import LiveLoop
from boxhound.workflows.loop import Loop


@given(sizes=st.lists(st.integers(1, 20), max_size=5), seed=st.integers(0, 99))
def test_the_lists_add_up_each_images_cells(sizes, seed):
    rng, lists = np.random.default_rng(seed), cells.Lists()
    placed, worth = rng.integers(0, 30, (sum(sizes), 9), np.uint16), rng.random(cells.CELLS, "f")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cells, "_BLOCK", 8)
        for some in np.split(placed, np.cumsum(sizes, dtype=int)):
            lists.add(some)
    assert np.allclose(lists.sums(worth, 10**6), worth[placed].sum(axis=1))
    assert np.count_nonzero(lists.sums(worth, 0)) <= (placed == worth.argmax()).any(axis=1).sum()


@pytest.fixture
def large(project, truth):
    """The scenes' features, each perturbed 75 times."""
    project.simulate(truth, 4)
    pool, rng = project.pool, np.random.default_rng(0)
    sources = np.arange(SCENES, 75 * SCENES) % SCENES + 1
    with project.store.database.transaction():
        rows = [project.store.images.add(digest(str(n).encode()), f"{n}.jpg", 640, 480) for n in range(len(sources))]
    records = pool.records.read(sources).view(pool.method.record)[:, 0]
    for field in ("embeddings", "cells"):
        records[field]["steps"] *= rng.normal(1, 0.2, records[field]["steps"].shape)
    pool.records.write(rows, records)
    pool.looks.records.write(rows, pool.looks.records.read(sources))
    yield project
    pool.cache(".features").unlink()


def test_a_shortlist_finds_the_exact_scans_best_and_keeps_every_image_in_the_queue(large, monkeypatch):
    def best(turn):
        return set(turn.queue.ids[np.argsort(-turn.queue.worth)[:100]])

    exact, most = Loop(large.pool).turn(), 15 * 165  # a first sample of four rounds, and eleven more
    monkeypatch.setattr(shortlist, "MOST_SCANNED", 1000)
    monkeypatch.setattr(shortlist, "_LEADERS", 200)
    monkeypatch.setattr(shortlist, "_LEAST_ROUND", 1)
    turn = (loop := Loop(large.pool)).turn()
    assert np.isfinite(exact.top_scores).all() and np.isfinite(turn.top_scores).sum() <= most
    assert len(best(turn) & best(exact)) >= 90 and sorted(turn.queue.ids) == sorted(exact.queue.ids)
    assert np.array_equal(Loop(large.pool).turn().queue.worth, turn.queue.worth)  # from the saved cells

    large.store.answers.record(
        first := next(turn.order()), large.store.answers.of(turn.images[min(turn.known.labels)]), ""
    )
    assert first.id not in loop.turn().queue.ids
    for strategy in STRATEGIES.keys() - {"hashing"}:
        assert 0 < np.isfinite(Loop(large.pool, strategy).turn().top_scores).sum() <= most


@pytest.fixture
def glanced(scenes, tmp_path, monkeypatch):
    monkeypatch.setattr(ingest, "MOST_ENCODED", SCENES - 1)
    for name, value in {
        "_LEAST_READY": 4,
        "_SEEKING": 6,
        "_SEEKING_PER_ANSWER": 1,
        "_NEAREST": 3,
        "_NEAREST_PER_ANSWER": 1,
    }.items():
        monkeypatch.setattr(promising, name, value)
    with Project.create(tmp_path / "glanced", "ladybug") as project:
        report = project.add(scenes)
        assert (report.added, report.glanced, len(project.pool.records)) == (SCENES, SCENES, 0)
        yield project


def test_windows_come_with_the_answers_and_stop_with_them(glanced, scenes, truth):
    assert glanced.add(scenes).known == glanced.status()["images"] == SCENES
    assert glanced.simulate(truth, 5).labelled == 5
    count = len(glanced.pool.records)
    assert 9 <= count < 0.7 * SCENES and glanced.pool.looks.records.rows.nbytes == 768 * SCENES
    with Project(glanced.folder) as again:
        assert again.next_images() and len(again.pool.records) <= count + 2

    unseen = next(row for row in glanced.store.images.all() if not glanced.pool.has(row))
    glanced.label(scenes / unseen.name, true_boxes(unseen.name))
    assert glanced.detector().classes == ["ladybug"] and glanced.pool.has(unseen)
    assert glanced.add(scenes, encode="ALL").glanced == 0 and len(glanced.pool.records) == SCENES
    with pytest.raises(BoxhoundError, match='"all" or "promising"'):
        glanced.add(scenes, encode="some")


def test_the_images_that_look_like_a_positive_are_wanted_but_no_check_is(glanced, scenes, monkeypatch):
    monkeypatch.setattr(promising, "_LEAST_READY", 0)
    monkeypatch.setattr(promising, "_RANDOM_PER_ANSWER", 0)
    monkeypatch.setattr(promising, "_NEAREST", 12)
    positive = next(path for path in sorted(scenes.glob("*.jpg")) if len(true_boxes(path)))
    glanced.label(positive, true_boxes(positive))
    turn = (loop := Loop(glanced.pool, live=True)).turn()
    alike = [hit.row.id for hit in glanced.similar(positive, 14)[1:]]
    wanted = loop.promoter.wanted(turn.known, turn.queue, turn.top_scores)
    assert wanted == [image for image in alike if image % CHECK_EVERY] != alike
    assert checks(glanced.store.images.all(), picked={5}).ids == set(range(10, SCENES + 1, 5))


def test_the_live_loop_never_runs_dry_while_images_lack_windows(glanced):
    with LiveLoop(glanced.pool) as live:
        for _ in range(8):
            (image,) = eventually(lambda: live.next_images(live.settled(), 1, ()))
            glanced.label(glanced.store.images.locate(image), Boxes())
        eventually(lambda: live.is_settled() and not live.encoding)
        assert not live.errors and 12 <= len(glanced.pool.records) < SCENES
