import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import boxes_of

from boxhound import Boxes, BoxhoundError, Labels
from boxhound.store import DATABASE, Store, database
from boxhound.store.migrations import MIGRATIONS


def make_store(folder, names=("cat", "dog")):
    store = Store(Path(folder), create=True)
    store.classes.ensure(dict.fromkeys(names, ""))
    return store, [store.images.add(f"{number:064x}", f"{number}.jpg", 100, 100) for number in range(3)]


def said(*rows, about=("cat", "dog"), crowded=()):
    return Labels(boxes_of(*rows), frozenset(about), frozenset(crowded))


CAT, DOG = ("cat", 1, 2, 30, 40, 1, True), ("dog", 50, 50, 60, 70)

ANSWER = st.tuples(st.integers(0, 2), st.dictionaries(st.sampled_from(["cat", "dog"]), st.integers(0, 2)))


@given(st.lists(st.tuples(ANSWER, st.booleans()), max_size=12))
def test_labels_are_the_latest_standing_answer_for_each_class(steps):
    with tempfile.TemporaryDirectory() as folder:
        store, images = make_store(folder)
        expected, withdrawn = {}, []
        for step, ((image, counts), withdraw) in enumerate(steps):
            rows = [(name, step, 0, 50, 50) for name, count in counts.items() for _ in range(count)]
            token = store.answers.record(images[image], said(*rows, about=counts), "test")
            if withdraw:
                withdrawn.append(token)
            else:
                expected |= {(images[image].id, name): [step] * count for name, count in counts.items()}
        for token in withdrawn:
            store.answers.withdraw(token)
        labels = store.answers.labels()
        assert {(i, n): [b.x1 for b in labels[i].boxes.of(n)] for i in labels for n in labels[i].answered} == expected
        assert store.answers.labelled() == len({image for image, _ in expected})
        assert store.database.value("SELECT count(*) FROM answers") == len(steps)
        store.database.close()


def test_unlabelled_empty_and_skipped_stay_apart(tmp_path):
    store, (a, b, c) = make_store(tmp_path)
    store.answers.record(a, said(CAT), "test")
    store.answers.record(b, said(about=()), "test")
    store.classes.add("bird")
    assert store.answers.of(a) == said(CAT)
    assert store.answers.of(b) == store.answers.of(c) == Labels()
    assert store.answers.skipped() == {b.id}
    assert [list(row.values()) for row in store.answers.tally().values()] == [[1, 0, 1], [1, 1, 0], [0, 0, 0]]


def test_a_token_counts_once(tmp_path):
    store, (a, *_) = make_store(tmp_path)
    store.answers.record(a, said(CAT), "test", "first")
    store.answers.record(a, said(DOG), "test", "second")
    revision = store.revision
    store.answers.record(a, said(CAT), "test", "first")
    assert (store.answers.of(a), store.revision) == (said(DOG), revision)


def test_merging_never_invents_a_negative(tmp_path):
    store, (both, one, _) = make_store(tmp_path)
    store.answers.record(both, said(CAT, DOG), "test")
    store.answers.record(one, said(CAT, about=["cat"]), "test")
    store.classes.merge("cat", "dog")
    store.classes.rename("dog", "pet")
    assert store.answers.of(both) == said(("pet", *CAT[1:]), ("pet", *DOG[1:]), about=["pet"])
    assert store.answers.of(one) == said(("pet", *CAT[1:]), about=[])
    assert store.answers.labelled() == 1
    store.answers.record(one, said(about=["pet"]), "test")
    assert store.answers.of(one) == said(about=["pet"])
    store.classes.add("cat")
    assert store.answers.tally()["cat"]["labelled"] == 0


def test_a_removed_class_comes_back_with_its_labels(tmp_path):
    store, (a, *_) = make_store(tmp_path)
    store.answers.record(a, said(CAT, DOG, crowded=["cat"]), "test")
    store.classes.remove("CAT")
    assert store.answers.of(a) == said(DOG, about=["dog"])
    store.classes.add("cat")
    assert store.answers.of(a) == said(CAT, DOG, crowded=["cat"])


@pytest.mark.parametrize("name", ["", "  ", "Cat ", "x" * 101, "a\x1b[0m"])
def test_bad_class_names(name, tmp_path):
    store, _ = make_store(tmp_path)
    with pytest.raises(BoxhoundError):
        store.classes.add(name)
    assert store.classes.names() == ["cat", "dog"]


@pytest.mark.parametrize(
    "labels", [said(("cat", 200, 0, 300, 9)), said(CAT, about=["dog"]), Labels(Boxes(), frozenset(["emu"]))]
)
def test_a_bad_answer_saves_nothing(labels, tmp_path):
    store, (a, *_) = make_store(tmp_path)
    with pytest.raises(BoxhoundError):
        store.answers.record(a, labels, "test")
    assert store.answers.count() == 0


def test_migrations_run_once_and_all_or_nothing(tmp_path, monkeypatch):
    store, (a, *_) = make_store(tmp_path)
    store.answers.record(a, said(CAT), "test")
    step = ("ALTER TABLE images ADD COLUMN extra",)
    monkeypatch.setattr(database, "MIGRATIONS", [*MIGRATIONS, (*step, "NONSENSE")])
    with pytest.raises(BoxhoundError):
        Store(tmp_path)
    monkeypatch.setattr(database, "MIGRATIONS", [*MIGRATIONS, step])
    for _ in range(2):
        assert Store(tmp_path).answers.of(a) == said(CAT)
    monkeypatch.undo()
    with pytest.raises(BoxhoundError, match="newer Boxhound"):
        Store(tmp_path)


def test_another_programs_database_is_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / DATABASE)) as other:
        other.execute("CREATE TABLE notes (text)")
    before = (tmp_path / DATABASE).read_bytes()
    with pytest.raises(BoxhoundError, match="not a Boxhound project"):
        Store(tmp_path)
    assert (tmp_path / DATABASE).read_bytes() == before
