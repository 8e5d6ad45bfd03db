import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import boxes_of, edges, run

from boxhound import Boxes, BoxhoundError, consensus, merge_boxes, merge_votes
from boxhound.boxes import iou
from boxhound.crowd import stopping
from boxhound.crowd.answers import Answer
from boxhound.crowd.mean_shift import merge_by_mean_shift
from boxhound.crowd.simulated import SimulatedWorker
from boxhound.crowd.traps import suspects, wrong_box

CAREFUL, RANDOM = SimulatedWorker("honest", 0.05, 0.05, 0.04), SimulatedWorker("random", 1, 2)


def crowd(workers, objects, images=60, seed=0):
    """Made-up answers about objects on a grid, and the truth."""
    rng = np.random.default_rng(seed)
    corners = [np.array(np.divmod(rng.choice(36, objects, replace=False), 6)).T / 6 for _ in range(images)]
    truth = [Boxes(np.hstack([each + 0.01, each + 0.14]), ["cell"] * objects) for each in corners]
    answers = [
        Answer(image, who, worker.boxes(boxes, Boxes(), ["cell"], rng))
        for image, boxes in enumerate(truth)
        for who, worker in enumerate(workers)
    ]
    return answers, truth


def f1(merged, truth):
    found = [merged.boxes[image] for image in range(len(truth))]
    hits = sum((iou(a.xyxy, b.xyxy) >= 0.5).any(axis=1).sum() for a, b in zip(truth, found, strict=True))
    return 2 * hits / sum(map(len, [*truth, *found]))


@pytest.mark.parametrize("seed", range(3))
def test_crowded_images_where_everyone_misses_half(seed):
    answers, truth = crowd([SimulatedWorker("honest", 0.27, 0.2, 0.05)] * 6, 20, seed=seed)
    assert sum(len(each.boxes) for each in answers) < 0.53 * 20 * len(answers)
    assert f1(merge_boxes(answers), truth) > 0.93 > 0.6 > f1(merge_by_mean_shift(answers), truth)


def test_workers_are_told_apart_with_no_truth_even_if_most_are_bad():
    loose = SimulatedWorker("honest", 0.05, 0.05, 0.15)
    answers, truth = crowd([CAREFUL, CAREFUL, loose, RANDOM, RANDOM, SimulatedWorker("honest", 1), RANDOM], 3)
    merged = merge_boxes(answers)
    careful, _, loose, random, _, lazy, _ = merged.workers.values()
    assert f1(merged, truth) > 0.95
    assert careful.miss_rate < 0.2 and lazy.miss_rate > 0.9 and random.miss_rate > 0.8
    assert random.false_alarms > 1.5 > 0.3 > careful.false_alarms and loose.edge_error > 2 * careful.edge_error


def test_known_truth_stands_and_shows_whom_to_trust():
    answers, truth = crowd([CAREFUL], 2)
    agreed_on_nothing = [
        Answer(image, who, boxes_of(("cell", 0.15, 0.15, 0.17, 0.17))) for image in range(60) for who in "ab"
    ]
    merged = merge_boxes(answers + agreed_on_nothing, dict(enumerate(truth[:20])))
    assert f1(merged, truth) > 0.9 and merged.workers["a"].miss_rate > 0.9
    assert np.allclose(np.sort(merged.boxes[0].xyxy, axis=0), np.sort(truth[0].xyxy, axis=0), atol=1e-4)


def test_a_label_is_voted_on_and_neighbours_of_two_classes_stay_two():
    rider, horse = (10, 0, 40, 60), (0, 20, 60, 70)
    labels = [("person", "horse"), ("person", "horse"), ("person", "cow")]
    merged = merge_boxes([("a", who, Boxes([rider, horse], each)) for who, each in enumerate(labels)])
    assert [box[:5] for box in merged.boxes["a"]] == [
        pytest.approx(("person", *rider)),
        pytest.approx(("horse", *horse)),
    ]


def test_the_papers_rule():
    drawn = [[(0, 0, 10, 10), (50, 50, 60, 60)], [(1, 1, 11, 11), (50, 50, 60, 61)], [(2, 2, 12, 12)], []]
    merged = merge_by_mean_shift([Answer("a", who, Boxes(each, ["x"] * len(each))) for who, each in enumerate(drawn)])
    assert [box[:6] for box in merged.boxes["a"]] == [("x", 1, 1, 11, 11, 0.75)]  # two of four is not more than half


answer_lists = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 4), st.lists(edges(), max_size=4)), max_size=12)


@given(answer_lists, st.sampled_from([0.25, 64]))
def test_any_answers_give_sound_boxes_in_any_unit(rows, scale):
    answers = [(image, who, Boxes(drawn, ["ab"[box[0] % 2] for box in drawn])) for image, who, drawn in rows]
    merged, scaled = merge_boxes(answers), merge_boxes([(*each[:2], each[2].scaled(scale, scale)) for each in answers])
    assert merged.boxes.keys() == {image for image, _, _ in rows}
    for image, boxes in merged.boxes.items():
        assert ((boxes.xyxy > -1e-6) & (boxes.xyxy < 100 + 1e-6)).all() and 0 <= merged.doubt[image] < np.inf
        assert np.allclose(boxes.xyxy * scale, scaled.boxes[image].xyxy)


@given(st.lists(edges(), min_size=1, max_size=5, unique=True), st.integers(2, 5))
def test_what_everyone_drew_is_kept(drawn, people):
    merged = merge_boxes([("a", who, Boxes(drawn, ["x"] * len(drawn))) for who in range(people)])
    assert sorted(map(tuple, merged.boxes["a"].xyxy.round(6))) == sorted(drawn)


@pytest.mark.parametrize("budget", [None, 3])
def test_stopping_early_never_looks_at_what_it_did_not_buy(budget):
    answers, truth = crowd([CAREFUL] * 7, 2)

    def replay(given):
        keyed = [(each.image, each) for each in given]
        return stopping.replay(keyed, merge_boxes, lambda result: result.doubt, stopping.BOX_DOUBT, budget)

    merged = replay(answers)
    assert 2 < np.mean(list(merged.answers.values())) <= (budget or 3.5) and f1(merged, truth) > 0.97
    spoiled = [each if each.worker < merged.answers[each.image] else each._replace(boxes=Boxes()) for each in answers]
    assert replay(spoiled).boxes == merged.boxes


@pytest.mark.parametrize("kinds", [2, 5])
def test_votes_beat_the_majority(kinds):
    rng = np.random.default_rng(0)
    truth, accuracy = rng.integers(kinds, size=500), np.array([0.9, 0.9, 0.85, 0, 0, 0, 0])
    votes = np.where(rng.random((500, 7)) < accuracy, truth[:, None], rng.integers(kinds, size=(500, 7)))
    votes[:, 5:] = 0  # two always press the same button
    images, workers = np.indices(votes.shape).reshape(2, -1).tolist()
    merged = merge_votes(images, workers, map(str, votes.ravel()))
    majority = np.mean([np.bincount(row).argmax() for row in votes] == truth)
    assert np.mean([*map(int, merged.labels.values())] == truth) > max(0.97, majority + 0.03)
    assert merged.accuracy[0] > 0.85 > 0.6 > merged.accuracy[3]


def test_a_workers_last_vote_counts_once_and_the_truth_wins():
    merged = merge_votes("aaab", "wwww", ["no", "no", "yes", "no"], truth={"b": "yes"})
    assert merged.counts.tolist() == [1, 1] and merged.labels == {"a": "yes", "b": "yes"}


@given(st.lists(edges(), max_size=6), st.integers(0, 99))
def test_a_planted_box_is_on_no_suggestion(drawn, seed):
    suggested = Boxes(drawn, ["x"] * len(drawn)).scaled(0.01, 0.01)
    planted = wrong_box(suggested, np.zeros((0, 4)), ["x"], np.random.default_rng(seed))
    assert planted == planted.clipped(1, 1) and (iou(planted.xyxy, suggested.xyxy) <= 0.25).all() and (planted or drawn)


def test_answers_next_to_a_missed_trap_are_suspect():
    assert suspects([True, None, True, None, False, None, True, None]) == [0, 0, 0, 1, 1, 1, 0, 0]


CLEAN = "image,worker,label,x1,y1,x2,y2\na,1,cat,10.5,10,50,50\na,2,cat,12,10,50,52\nb,1,,,,,\nb,2,,,,,\n"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffAnswers, June\r\n\r\n"
        + CLEAN.replace("\n", "\r\n").replace("image,worker", "Image ID, Worker_ID")
        + ",,\r\n",
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace("2\tcat", "2\tCAT"),
        CLEAN.replace("b,1,,,,,", CLEAN.split()[0] + "\nb,1,cat").replace("b,2,,,,,", "b,2,NA,NA,NA,NA,NA"),
        "worker,note,image,class,x,y,w,h\n1,,a,cat,10.5,10,39.5,40\n2,,a,cat,50,52,-38,-42\n1,,b\n2,,b\n",
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    (tmp_path / "clean").write_text(CLEAN)
    (tmp_path / "other").write_bytes(text.encode())
    assert consensus(tmp_path / "other") == consensus(tmp_path / "clean")


@pytest.mark.parametrize(
    "text, cause",
    [
        ("a,1,cat\n", "no header"),
        ("image,worker,label\n", "no answers"),
        ("image,worker,label,x1,y1\na,1,cat,1,2", "x1, y1, x2 and y2"),
        (CLEAN + "c,1,cat,1,2,,4", "1's box on c"),
        (CLEAN + 'c,1,cat,1,2,"1,234",4', "1,234"),
        (CLEAN + "c,1,cat,1,2,inf,4", "plain numbers"),
        (CLEAN + "c,,cat,1,2,3,4", "no worker"),
        (CLEAN + "c,1,cat,1,5,2,3,4", "more cells"),
    ],
)
def test_a_bad_file_says_why(tmp_path, text, cause):
    (tmp_path / "bad").write_text(text)
    with pytest.raises(BoxhoundError, match=cause):
        consensus(tmp_path / "bad")


def test_the_command_needs_no_project(tmp_path):
    (tmp_path / "boxes.csv").write_text(CLEAN.replace("cat", "=cat"))
    (tmp_path / "votes.csv").write_text("image,worker,label\na,1,yes\na,2,Yes\na,3,no\nb,1,no\nb,2,no\n")
    assert run("consensus", "boxes.csv", "-o", "out", "--workers", "who.csv", cwd=tmp_path).returncode == 0
    box, none = csv.DictReader(io.StringIO((tmp_path / "out").read_text()))
    assert (box["label"], box["x2"], none["image"], none["x1"]) == ("'=cat", "50.0", "b", "")
    assert (tmp_path / "who.csv").read_text().startswith("worker,miss_rate,false_alarms,edge_error")
    votes = csv.DictReader(io.StringIO(run("consensus", "votes.csv", cwd=tmp_path).stdout))
    assert {row["image"]: row["label"] for row in votes} == {"a": "yes", "b": "no"}
