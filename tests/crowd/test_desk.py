"""Leases, the budget and consensus, with no server."""

import contextlib
import shutil
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import SCENES, boxes_of, true_boxes

from boxhound import Boxes, BoxhoundError, Project
from boxhound.boxes import iou
from boxhound.errors import ExpiredError, NotAllowedError
from boxhound.store.tasks import HOLD_SECONDS
from boxhound.workflows.sharing.admission import identify, join
from boxhound.workflows.sharing.desk import Desk
from boxhound.workflows.sharing.leases import FINISHED, WAIT
from boxhound.workflows.sharing.reports import disputes, worker_reports


class Hall:
    def __init__(self, project):
        self.project, self.store, self.turn = project, project.store, project.loop().turn()
        self.desk = Desk(self.store, project.pool, seed=0)

    def hire(self, name="Ann", ids=("", "", ""), link=None, **invitation):
        token = (link or self.project.crowd.invite(**invitation)["link"]).split("/")[-1].partition("?")[0]
        return join(self.store, token, name, ids, "")

    def next(self, key):
        return self.desk.next_task(*identify(self.store, key), self.turn)

    def submit(self, key, task, how="true"):
        self.desk.submit(
            *identify(self.store, key), task.token, lambda task: [said(task, each, how) for each in task.showings]
        )

    def work(self, key, count, how="true"):
        tasks = []
        while len(tasks) < count and not isinstance(task := self.next(key), str):
            self.submit(key, task, how)
            self.desk.review()
            tasks.append(task)
        return tasks

    def labels(self, task):
        return self.store.answers.of(task.showings[0].image)


def said(task, showing, how):
    truth = true_boxes(showing.image.name).scaled(1 / 640, 1 / 480)
    if task.kind == "grid":
        return how == "true" and len(truth) > 0
    rows = {"true": [[1, *box[1:5]] for box in truth], "blind": showing.suggested, "none": []}
    return {"boxes": rows[how], "crowded": []}


@pytest.fixture
def hall(project):
    return Hall(project)


@pytest.fixture
def later(monkeypatch):
    def skip(seconds):
        monkeypatch.setattr(time, "time", lambda now=time.time: now() + seconds)

    return skip


def test_nobody_gets_an_image_twice_and_agreement_ends_the_asking(hall):
    ann, bo, cy = map(hall.hire, "abc")
    firsts = hall.work(ann, 99)
    assert len({task.showings[0].image for task in firsts}) == len(firsts) == SCENES and hall.next(ann) == FINISHED
    assert hall.project.status()["labelled"] == 0  # others are at hand to give a second answer
    assert len(hall.work(bo, 99)) == SCENES == hall.project.status()["labelled"]
    assert len(hall.work(cy, 99)) < SCENES / 4
    for task in firsts:
        wanted, found = true_boxes(task.showings[0].image.name), hall.labels(task).boxes
        assert len(found) == len(wanted) and (iou(wanted.xyxy, found.xyxy).max(axis=1, initial=0) > 0.99).all()


def test_a_lone_colleagues_answers_are_used(hall):
    assert len(hall.work(hall.hire(), 10)) == 10 and hall.project.status()["labelled"] >= 9


def test_a_lease_holds_its_share_of_the_budget_until_it_expires(hall, later):
    hall.project.crowd.configure(money="0.1", price="0.05", lease_seconds=60)
    ann, bo, cy = map(hall.hire, "abc")
    first, second = hall.next(ann), hall.next(bo)
    assert hall.next(ann) == first and hall.next(cy) == WAIT
    with pytest.raises(BoxhoundError, match="promised already"):
        hall.project.crowd.configure(money="0.05")
    later(61)
    third = hall.next(cy)
    assert third.showings[0].image == first.showings[0].image
    for _ in range(2):
        hall.submit(bo, second)  # late, but there is room
    with pytest.raises(ExpiredError):
        hall.submit(ann, first)
    hall.submit(cy, third)
    assert (hall.project.crowd.status()["cost"], hall.next(ann)) == (0.1, FINISHED)


steps = st.lists(
    st.tuples(st.sampled_from(["next", "submit", "submit", "skip", "wait", "restart"]), st.integers(0, 3)),
    min_size=15,
    max_size=40,
)


@settings(max_examples=10)
@given(steps, st.integers(0, 9))
def test_the_budget_is_never_overspent_whatever_happens(encoded, tmp_path_factory, steps, budget):
    with (
        Project(shutil.copytree(encoded, tmp_path_factory.mktemp("p") / "p")) as project,
        pytest.MonkeyPatch.context() as patch,
    ):
        project.crowd.configure(budget=budget)
        hall = Hall(project)
        keys = [
            hall.hire("a"),
            hall.hire("b"),
            hall.hire("c", quota=2 if budget > 1 else None),
            hall.hire("d", task="grid"),
        ]
        held, saved = {key: [] for key in keys}, set()
        for step, key in ((step, keys[at]) for step, at in steps):
            if step == "wait":
                patch.setattr(time, "time", lambda now=time.time: now() + HOLD_SECONDS * 0.6)
            elif step == "restart":
                hall = Hall(project)
            elif step == "next" or not held[key]:
                held[key] += [task for task in [hall.next(key)] if not isinstance(task, str) and task not in held[key]]
            for task in held[key] if step in ("submit", "skip") else ():
                with contextlib.suppress(BoxhoundError):
                    if step == "skip":
                        hall.desk.skip(identify(hall.store, key)[0], task.token)
                    else:
                        hall.submit(key, task)
                        saved.add(task.token)
            assert len(saved) == project.crowd.status()["answers"] <= hall.store.tasks.committed().answers <= budget


def test_a_prolific_place_holds_its_whole_quota(hall):
    hall.project.crowd.configure(budget=5)
    link = hall.project.crowd.invite(prolific="C1", quota=3)["link"]
    paid = hall.hire(ids=("p1", "s", "x1"), link=link)
    for ids, cause in [
        (("p2", "s", "x2"), "full"),
        (("p1", "s", "x9"), "already"),
        (("{{%PROLIFIC_PID%}}", "s", "x"), "lacks"),
    ]:
        with pytest.raises(BoxhoundError, match=cause):
            hall.hire(ids=ids, link=link)
    assert len(hall.work(hall.hire(), 9)) == 2 and len(hall.work(paid, 1)) == 1
    again = hall.hire(ids=("p1", "s", "x1"), link=link)  # on another device
    assert len(hall.work(again, 9)) == 2 and hall.next(again) == FINISHED
    report = hall.project.crowd.workers()[0]
    assert [report[key] for key in ("participant", "submission", "answers", "finished")] == ["p1", "x1", 3, True]


def test_accepting_every_suggestion_is_not_agreement(hall):
    blind = [hall.hire(name) for name in "abc"]
    assert [len(hall.work(key, 99, "blind")) for key in blind] == [4, 4, 4]
    assert hall.project.status()["labelled"] == 0
    assert {(each["review"][:15], each["answers"]) for each in hall.project.crowd.workers()} == {("left wrong sugg", 4)}
    assert len(hall.project.crowd.answers()) >= 12  # kept, and paid for


def test_checks_come_from_the_owners_labels_and_never_from_its_examples(project, scenes):
    own = [path for path in sorted(scenes.glob("*.jpg")) if len(true_boxes(path))][:8]
    for path in own:
        project.label(path, true_boxes(path))
    hall = Hall(project)
    shown = [task.showings[0] for task in hall.work(hall.hire(), 99)]
    checks = [each for each in shown if each.check]
    assert checks and all(each.planted in each.suggested for each in checks)
    assert {each.image.name for each in shown} & {path.name for path in own} == {each.image.name for each in checks}
    assert not {each.image.name for each in checks} & {path.name for path in own[:6:2]}
    hall.work(hall.hire("Lazy"), 2, "none")
    good, lazy = project.crowd.workers()
    assert (good["checks_passed"], lazy["checks"], lazy["checks_passed"]) == (len(checks), 1, 0)


def test_the_owners_label_wins_whenever_it_was_given(hall, scenes):
    ann, bo = hall.hire("a"), hall.hire("b")
    before, after = hall.work(ann, 2)
    late, mine = hall.next(bo), boxes_of(("ladybug", 1, 2, 30, 40))
    hall.project.label(scenes / before.showings[0].image.name, mine)
    hall.submit(bo, late)
    hall.work(bo, 1)
    crowds = hall.labels(after)
    token = hall.project.label(scenes / after.showings[0].image.name, mine)
    hall.desk.review()
    assert hall.labels(before).boxes == hall.labels(after).boxes == mine != crowds.boxes
    hall.project.undo(token)
    assert hall.labels(after) == crowds


def test_withdrawing_a_worker_runs_consensus_again_and_can_be_undone(hall):
    tasks = hall.work(key := hall.hire(), 5)
    before = [hall.labels(task) for task in tasks]
    hall.project.crowd.withdraw(1)
    assert hall.project.status()["labelled"] == 0 and hall.next(key) == FINISHED and not hall.project.crowd.answers()
    hall.project.crowd.withdraw(1, False)
    assert [hall.labels(task) for task in tasks] == before and hall.next(key) != FINISHED


def test_a_split_that_nobody_can_settle_is_a_dispute(hall):
    ann, bo = hall.hire("a"), hall.hire("b")
    seen = [task for task in hall.work(ann, 3) if len(true_boxes(task.showings[0].image.name))]
    hall.work(bo, 3, "none")
    found = disputes(hall.desk.consensus, frozenset(["ladybug"]))
    assert seen and {image for image, _ in found} == {task.showings[0].image.id for task in seen}


def test_a_grids_no_is_a_label_and_its_yes_asks_for_boxes(hall):
    voters = [hall.hire(name, task="grid") for name in "abc"]
    grids, *_ = (hall.work(key, 9) for key in voters)
    empty = {each.image for task in grids for each in task.showings if not len(true_boxes(each.image.name))}
    assert len(grids[0].showings) == 12 and 0 < len(empty) == hall.project.status()["by_class"]["ladybug"]["empty"]
    assert hall.project.status()["labelled"] == len(empty)
    boxed = {task.showings[0].image for task in hall.work(hall.hire(), 99)}
    assert len(boxed) == SCENES - len(empty) and not boxed & empty


def test_saying_no_to_every_grid_is_not_agreement(hall):
    for key in [hall.hire(name, task="grid") for name in "abc"]:
        assert hall.work(key, 2, "none")
    assert hall.project.status()["labelled"] == 0


def test_a_slow_participants_answer_is_paid_from_their_own_place(hall, later):
    hall.project.crowd.configure(budget=2)
    task = hall.next(key := hall.hire(quota=2))
    later(601)
    hall.submit(key, task)
    assert len(hall.work(key, 9)) == 1 and hall.project.crowd.status()["answers"] == 2


def test_labels_follow_a_change_of_classes(hall):
    (task,) = hall.work(hall.hire(), 1)
    boxes = hall.labels(task).boxes
    hall.project.classes.rename("ladybug", "beetle")
    hall.project.classes.add("berry")
    hall.turn = hall.project.loop().turn()
    hall.desk.review()
    assert hall.labels(task).answered == {"beetle"}
    assert hall.labels(task).boxes == Boxes(boxes.xyxy, ["beetle"] * len(boxes))
    assert hall.next(hall.hire("Bo")).classes == [1, 2]


def test_places_and_revoking(hall):
    invitation = hall.project.crowd.invite(places=1)
    key = hall.hire(link=invitation["link"])
    with pytest.raises(NotAllowedError, match="taken"):
        hall.hire(link=invitation["link"])
    hall.project.crowd.revoke(invitation["id"])
    with pytest.raises(NotAllowedError, match="revoked"):
        hall.next(key)


@pytest.mark.parametrize(
    "terms", [{"budget": -1}, {"budget": 1.5}, {"price": "NaN"}, {"money": 5}, {"least": 9}, {"x": 1}]
)
def test_bad_terms_are_refused(project, terms):
    before = project.crowd.status()
    with pytest.raises(BoxhoundError):
        project.crowd.configure(**terms)
    assert project.crowd.status() == before


def test_a_simulated_crowd_with_careless_workers_gives_good_labels(project, truth):
    report = project.simulate(truth, 8, workers=7, careless=0.3)
    assert report.labelled >= 8 and report.crowd_answers >= 16
    pairs = [(true_boxes(image.name), project.store.answers.of(image)) for image in project.store.images.all()]
    pairs = [(wanted, found.boxes) for wanted, found in pairs if found.answered]
    hits = sum((iou(a.xyxy, b.xyxy) >= 0.5).any(axis=1).sum() for a, b in pairs)
    assert 2 * hits >= 0.9 * sum(len(a) + len(b) for a, b in pairs) > 0


def test_pay_counts_an_answer_that_is_not_merged_yet(hall):
    hall.project.crowd.configure(price="0.05")
    hall.submit(ann := hall.hire(), hall.next(ann))
    (report,) = worker_reports(hall.store, hall.desk.consensus)
    assert (report["answers"], report["cost"]) == (1, 0.05)
