"""Pixel accuracy, mean IoU and time of `parse`, through the command, from an empty cache. DATA is the scenes folder."""

import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from common import BOXHOUND, arguments
from PIL import Image

from boxhound.files import user_cache

parser = arguments(__doc__)
parser.add_argument("--void", type=int, default=11, help="the label that is not scored; the classes are below it")
args = parser.parse_args()
tests = sorted((args.data / "test" / "images").iterdir())


def run(out, *words):
    start = time.perf_counter()
    subprocess.run([*BOXHOUND, "parse", "--examples", args.data / "pool", *words, "-o", out], check=True, **QUIET)
    return time.perf_counter() - start


def score(out):
    counts = np.zeros((256, 256))
    for file in tests:
        pair = (np.asarray(Image.open(folder / f"{file.stem}.png")) for folder in (args.data / "test" / "labels", out))
        np.add.at(counts, tuple(pair), 1)
    counts = counts[: args.void]
    right = np.diag(counts)
    overlaps = right / (counts.sum(axis=1) + counts.sum(axis=0)[: args.void] - right)
    return f"{100 * right.sum() / counts.sum():.1f}% of pixels, mean IoU {100 * overlaps.mean():.1f}"


QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
shutil.rmtree(user_cache() / "examples", ignore_errors=True)
with tempfile.TemporaryDirectory() as scratch:
    for name, words in {
        "default, first run": [],
        "default": [],
        "no label ignored": ["--ignore", "255"],
        "sift": ["--features", "sift"],
        "vote": ["--method", "vote"],
    }.items():
        seconds = run(out := args.work / "parsed" / name.replace(" ", "-"), *tests, *words)
        print(f"{name}: {score(out)}, {seconds / len(tests):.2f} s an image", flush=True)
    print(f"one image, as a command: {run(Path(scratch), tests[0]):.1f} s")
