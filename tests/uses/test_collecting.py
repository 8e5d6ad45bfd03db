import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from support import run

from boxhound import BoxhoundError, Project
from boxhound.crowd.verifying import Ballots, weigh
from boxhound.gather.sources import SOURCES

from .drawings import stock

SHOWS = {"corgi": "checks", "Pembroke": "rings", "Cardigan": "bars"}


@pytest.fixture
def empty(web, wordnet, tmp_path, monkeypatch):
    for source in SOURCES.values():
        monkeypatch.setattr(source, "calls", replace(source.calls, calls=()))
    stock(web, {"corgi": "checks", "pembroke": "rings", "cardigan welsh corgi": "bars"})
    with Project.create(tmp_path / "empty") as project:
        yield project


def voter(accuracy=1.0, seed=0):
    rng = np.random.default_rng(seed)
    return lambda sense, paths: [p.name.startswith(SHOWS[sense.words[0]]) == (rng.random() < accuracy) for p in paths]


def believed(accuracies, informative=True, seed=0):
    """Everyone votes on the first half of 400 candidates."""
    rng = np.random.default_rng(seed)
    truth = rng.random(400) < 0.26
    looks = (rng.normal(size=(400, 32)) + informative * truth[:, None] * 0.7) / 6
    image, person = (each.ravel() for each in np.indices((200, len(accuracies))))
    yes = truth[image] == (
        rng.random(len(image)) < np.take(accuracies, person, axis=0)[np.arange(len(image)), truth[image] * 1]
    )
    return truth, weigh(looks, Ballots(image, person, yes, np.zeros(len(image), bool))), yes.reshape(200, -1)


def test_votes_train_a_classifier_for_the_rest():
    truth, belief, _ = believed([[0.85, 0.85]] * 2)
    assert truth[200:][np.argsort(-belief.chances[200:])[:40]].mean() > 0.9


def test_a_hard_synset_needs_more_votes_and_a_yes_to_everything_is_no_vote():
    def sureness(accuracies, said):
        _, belief, yes = believed(accuracies, informative=False)
        return belief.chances[:200][(yes[:, : len(said)] == said).all(axis=1)].mean()

    assert sureness([[0.7, 0.7]] * 3, [1, 1, 1]) < 0.93 < 0.98 < sureness([[0.92, 0.92]] * 3, [1, 1, 1])
    assert sureness([[0.9, 0.9]] * 3 + [[0, 1]] * 3, [0, 0, 1]) < 0.15


def test_a_subtree_from_the_searches_to_the_folders(empty, web, tmp_path):
    collection = empty.collect("corgi", 8, sources="commons")
    collection.verify({str(n): voter(0.85, n) for n in range(8)})
    reports = collection.write(out := tmp_path / "out")
    assert [(each.name, each.images) for each in reports] == [(name, 8) for name in SHOWS]
    assert {"welsh corgi", "pembroke welsh corgi", "corgi dog"} <= {
        each.query["gsrsearch"].split(" filetype")[0] for each in web.asked("/w/api")
    }
    credits = [(each, row) for each in reports for row in csv.DictReader((out / each.id / "credits.csv").open())]
    assert all((out / each.id / row["image"]).exists() and row["author"] == "Ann" for each, row in credits)
    assert sum(SHOWS[each.name] in row["url"] for each, row in credits) >= 23
    assert sum(each.votes for each in reports) < 24 * 6 and all(0 < each.diversity < 1 for each in reports)
    assert [each["words"][0] for each in json.loads((out / "tree.json").read_text())["children"]] == list(SHOWS)[1:]

    # Nothing is asked or fetched again, and images go when their votes do; but never a file of the user's.
    web.requests.clear()
    (again := empty.collect("n02112826", 8, sources="commons")).verify({"0": lambda *_: pytest.fail("asked again")})
    assert again.write(out) == reports and not web.requests
    (out / reports[0].id / "notes.txt").write_text("mine")
    for worker in range(1, 9):
        empty.crowd.withdraw(worker)
    assert not run("collect", "corgi", "--as-is", "--source", "commons", "-o", out, "-p", empty.folder).returncode
    assert [each.name for each in out.glob("n*/*")] == ["notes.txt"]


def test_one_stranger_decides_nothing_and_two_can_call_it_unpicturable(empty, tmp_path):
    collection = empty.collect("corgi", 3, depth=0, sources="commons")
    collection.verify({"Ann": voter(), "Bo": lambda *_: None})
    assert [(each.images, each.unpicturable) for each in collection.write(tmp_path / "out")] == [(0, False)]
    collection.verify({"Cy": lambda *_: None})
    assert collection.write(tmp_path / "out")[0].unpicturable
    assert (tmp_path / "out/unpicturable.txt").read_text() == "n02112826 corgi\n"


def test_the_budget_holds(empty):
    empty.crowd.configure(budget=2)
    empty.collect("corgi", 8, depth=0, sources="commons").verify({str(n): voter() for n in range(5)})
    assert empty.crowd.status()["answers"] == 2


def test_faults(empty, tmp_path, monkeypatch):
    done = run("collect", "n99999999", "-p", tmp_path / "new")
    assert "does not have the id n99999999" in done.stderr and not (tmp_path / "new").exists()
    with (
        pytest.raises(BoxhoundError, match="holds a detector's project"),
        Project.create(tmp_path / "cats", "cat") as project,
    ):
        project.collect("corgi")
    monkeypatch.setenv("BOXHOUND_COMMONS_URL", "http://127.0.0.1:9")
    with pytest.raises(BoxhoundError, match="Wikimedia Commons failed"):
        empty.collect("corgi", sources="commons").gather()
