import os
import re
import subprocess
import sys
import time
from functools import cache

import numpy as np
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from boxhound import Box, Boxes, Labels
from boxhound.formats.labels.coco import Coco
from boxhound.formats.labels.label_set import LabelledImage, LabelSet
from boxhound.scenes.practice import make_scene

SCENES = 40
COMMAND = [sys.executable, "-m", "boxhound"]

scene_of = cache(make_scene)  # drawing one takes as long as encoding it


def run(*words, cwd=None, **environment):
    words = [*COMMAND, *map(str, words)]
    return subprocess.run(words, capture_output=True, text=True, cwd=cwd, env=os.environ | environment, timeout=300)


class Site:
    def __init__(self, words, port, browser=True):
        words = [*COMMAND, *map(str, words), *["--no-browser"] * browser, "--port", str(port)]
        self.process = subprocess.Popen(words, stdout=subprocess.PIPE, text=True)
        self.page = re.search(r"http\S+", self.process.stdout.readline())[0]
        self.url, self.port = re.match(r"\w+://[^:]+:(\d+)/", self.page).group(0, 1)

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()


def eventually(check, seconds=90):
    """The first true result of `check`."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


def true_boxes(name):
    """Of the practice scene with this file name."""
    return scene_of(int(re.search(r"(\d+)\.jpg", str(name))[1]) - 1)[1]


def save_scene(seed, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    scene, boxes = scene_of(seed)
    scene.save(path)
    return boxes


def save_plain(path, colour="red", size=(64, 48)):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size, colour).save(path)
    return path


def save_targets(folder, seeds):
    """Images with one set of rings among strokes, and their labels beside the folder."""
    folder.mkdir()
    images = []
    for seed in seeds:
        rng, image = np.random.default_rng(seed), Image.new("L", (192, 144), 128)
        pen, (x, y, side) = ImageDraw.Draw(image), rng.integers([0, 0, 48], [128, 80, 64]).tolist()
        for *ends, shade in rng.integers(0, [192, 144, 192, 144, 256], (25, 5)).tolist():
            pen.line(ends, shade, 3)
        for ring, edge in enumerate(np.arange(4) * side / 8):
            pen.ellipse([x + edge, y + edge, x + side - edge, y + side - edge], 255 * (ring % 2))
        image.save(folder / f"{seed}.png")
        labels = Labels(boxes_of(("target", x, y, x + side, y + side)), frozenset(["target"]))
        images.append(LabelledImage(f"{seed}.png", labels, *image.size))
    folder.with_suffix(".json").write_bytes(Coco().dump(LabelSet({"target": ""}, images)))


def boxes_of(*rows):
    return Boxes.from_rows(Box(*row) for row in rows)


@st.composite
def edges(draw, side=100):
    x, y = draw(st.integers(0, side - 2)), draw(st.integers(0, side - 2))
    return x, y, draw(st.integers(x + 1, side)), draw(st.integers(y + 1, side))
