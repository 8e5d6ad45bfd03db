import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support import run

from boxhound import BoxhoundError, SceneParser
from boxhound.formats.maps import class_names_in
from boxhound.formats.sheets import read_text
from boxhound.scenes.flow import Energy, find_flow

from .drawings import landscape, save_landscapes


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    return save_landscapes(tmp_path_factory.mktemp("landscapes") / "pool", range(6))


def overlap(found, seed, size=(160, 120)):
    truth = np.asarray(landscape(seed, size)[1])
    return np.mean([((found == v) & (truth == v)).sum() / ((found == v) | (truth == v)).sum() for v in (0, 3, 7)])


@given(st.integers(-3, 3), st.integers(-3, 3))
def test_flow_finds_a_shift_even_where_cells_say_nothing(down, across):
    second = np.random.default_rng(0).normal(size=(16, 16, 32)).astype(np.float32)
    second /= np.linalg.norm(second, axis=2, keepdims=True)
    first = np.roll(second, (-down, -across), (0, 1))
    first[6:9, 6:9] = 0
    flow, (y, x), inner = (
        find_flow(first, second, Energy(4, 0.7, 0.002, 0.05, 0.3)),
        np.indices((16, 16)),
        np.s_[3:-3, 3:-3],
    )
    assert (flow.rows == y + down)[inner].all() and (flow.columns == x + across)[inner].all()


def test_alignment_beats_voting_with_either_features(examples):
    image = landscape(30)[0]
    voted, sift, dino = (
        overlap(SceneParser(examples, *each).parse(image), 30) for each in (["vote"], ["flow", "sift"], [])
    )
    assert voted < 0.7 < sift and dino > 0.9


def test_the_command_writes_upright_labels_at_full_size(examples, tmp_path):
    (turn := Image.Exif())[274] = 6
    landscape(31, (320, 240))[0].rotate(90, expand=True).save(tmp_path / "a.b.jpg", exif=turn)
    done = run("parse", "--examples", examples, tmp_path / "a.b.jpg", "-o", tmp_path / "out")
    assert not done.returncode and (tmp_path / "out/overlays/a.b.jpg").exists()
    assert overlap(np.asarray(Image.open(tmp_path / "out/a.b.png")), 31, (320, 240)) > 0.85


def test_unlabelled_is_never_an_answer_and_no_input_is_overwritten(examples, tmp_path):
    copy = shutil.copytree(examples, tmp_path / "pool")
    (tmp_path / "classes.txt").write_text("0,sky\n3,Unlabelled\n7,ball\n")
    parser = SceneParser(copy, "vote", "sift")
    assert parser.classes == {0: "sky", 7: "ball"} and 3 not in parser.parse(landscape(30)[0])
    for out in ("images", "labels"):
        with pytest.raises(BoxhoundError, match="would overwrite"):
            list(parser.parse_files([copy / "images"], copy / out))


@pytest.mark.parametrize(
    "text", ["sky\nred car\n", "\ufeffsky\r\n\r\nred car", "id;name\n0;sky\n1;red car", "1 red car\n0 sky"]
)
def test_class_names_as_people_save_them(text, tmp_path):
    (tmp_path / "classes.txt").write_bytes(text.encode())
    assert class_names_in(read_text(tmp_path / "classes.txt")) == {0: "sky", 1: "red car"}


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: landscape(0)[0].save(path), "is a colour image"),
        (lambda path: Image.new("L", (9, 9)).save(path), "is 9 x 9"),
        (lambda path: landscape(0)[1].save(path, "JPEG"), "is a JPEG"),
        (lambda path: path.unlink(), "has no label image"),
    ],
)
def test_faults_name_the_file(spoil, cause, examples, tmp_path):
    spoil(shutil.copytree(examples, tmp_path / "pool") / "labels/2.png")
    with pytest.raises(BoxhoundError, match=f"2.png {cause}"):
        SceneParser(tmp_path / "pool", "vote", "sift")
