import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support import run

from boxhound import BoxhoundError, Classifier
from boxhound.classifier.hierarchy import Hierarchy
from boxhound.classifier.learning import METHODS, learn
from boxhound.features.histograms import intersection_map
from boxhound.workflows.examples.describing import NAMES

from .drawings import KINDS, pattern, save_patterns

PARENTS = {"beagle": "hound", "basset": "hound", "hound": "dog", "pug": "dog", "dog": "thing", "oven": "thing"}


@pytest.fixture
def examples(tmp_path):
    return save_patterns(tmp_path / "examples", range(6))


def clouds(classes, each, width, noise, seed=0):
    centres = np.random.default_rng(0).normal(size=(classes, width))
    labels = np.repeat(np.arange(classes), each)
    vectors = centres[labels] + np.random.default_rng(seed + 1).normal(0, noise, (len(labels), width))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True), labels


@pytest.mark.parametrize("descriptor", NAMES)
def test_every_descriptor_learns_patterns(descriptor, examples):
    classifier = Classifier(examples, descriptor)
    # Raw pixels know only what they have seen.
    seeds = range(4) if descriptor == "tiny" else range(10, 14)
    assert all(classifier.classify(pattern(kind, seed)).label == kind for kind in KINDS for seed in seeds)


@pytest.mark.parametrize("method", METHODS)
def test_scores_are_chances(method):
    (vectors, labels), (new, truth) = clouds(30, 20, 24, 1.6), clouds(30, 60, 24, 1.6, seed=1)
    chances = learn(vectors, labels, method).chances(new)
    right = (chances.argmax(axis=1) == truth).mean()
    assert 0.4 < right < 0.95 and -0.12 < chances.max(axis=1).mean() - right < 0.05  # neighbours err on the low side


def test_a_small_class_is_not_swamped_and_one_example_is_enough():
    (vectors, labels), (new, truth) = clouds(2, [500, 5], 16, 0.7), clouds(2, 100, 16, 0.7, seed=1)
    assert (learn(vectors, labels).chances(new).argmax(axis=1) == truth).mean() > 0.95
    for method in METHODS:
        assert learn(np.eye(3), np.arange(3), method).chances(np.eye(3)).argmax(axis=1).tolist() == [0, 1, 2]


@given(st.integers(0, 1000))
def test_the_kernel_map_approximates_intersection(seed):
    a, b = np.random.default_rng(seed).dirichlet(np.full(300, 0.7), 2).astype(np.float32)
    assert intersection_map(a) @ intersection_map(b) == pytest.approx(np.minimum(a, b).sum(), abs=0.08)


def test_costs_decisions_and_backing_off():
    tree = Hierarchy(
        ["beagle", "basset", "pug", "oven", "dog"], lambda node: [PARENTS[node]] if node in PARENTS else []
    )
    assert tree.costs[0].tolist() == [0, 1, 2, 3, 0] and tree.costs[4].tolist() == [2, 2, 2, 3, 0]
    chances = np.array([[0.31, 0.29, 0.05, 0.35, 0]], np.float32)
    assert tree.cheapest(chances).tolist() == [0]
    assert [tree.surest(chances, least)[0][0] for least in (0.3, 0.55, 0.62, 1)] == ["oven", "hound", "dog", "thing"]


def test_names_are_read_in_the_light_of_the_other_classes(wordnet):
    names = ["beagle", "Poodle", "crane", "heron", "n03761084-microwave"]
    classifier = Classifier.from_vectors(np.eye(5), names, confidence=0.8, hierarchy=True)
    assert "bird" in classifier.senses["crane"].definition and "crane" in classifier.ambiguous
    assert [each.label for each in classifier.classify_vectors([[1, 1, 0, 0, 0], [0, 0, 0, 0, 1]])] == ["dog", names[4]]


def test_the_command_and_a_changed_example(examples, tmp_path):
    new = save_patterns(tmp_path / "new", [20])
    (examples / "rings" / "broken.png").write_text("x")
    done = run("classify", "--examples", examples, new, "-o", tmp_path / "out", "--draw", tmp_path / "sheet.png")
    rows = list(csv.DictReader((tmp_path / "out").open()))
    assert [row["label"] for row in rows] == sorted(KINDS) and list(rows[0]) == ["image", "label", "score"]
    assert "broken.png" in done.stderr and Image.open(tmp_path / "sheet.png").width > 400
    for seed in range(6):
        pattern("bars", seed).save(examples / "rings" / f"{seed}.png")
        pattern("rings", seed).save(examples / "bars" / f"{seed}.png")
    assert Classifier(examples).classify(pattern("rings", 20)).label == "bars"


def test_faults_name_the_folder(examples, wordnet):
    (examples / "bars").rename(examples / "n99999999")
    with pytest.raises(BoxhoundError, match=r"examples.n99999999: WordNet 3.0 does not have the id"):
        Classifier(examples, hierarchy=True)
    (examples / "empty").mkdir()
    with pytest.raises(BoxhoundError, match=r"No images in .*empty"):
        Classifier(examples)
    (examples / "empty" / "a.jpg").write_text("x")
    with pytest.raises(BoxhoundError, match=r"None of the files in .*empty"):
        Classifier(examples, "tiny")
    with pytest.raises(BoxhoundError, match="no class folders"):
        Classifier(examples / "rings")
