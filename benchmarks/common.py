"""What the benchmarks share. DATA holds NAME/{pool,test}/ with COCO truth in NAME/{pool,test}.json."""

import argparse
import csv
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from boxhound import Box, Boxes
from boxhound.detector.metrics import Ranking, coco_average_precisions, match_voc
from boxhound.detector.model import DEFAULT_MIN_SCORE
from boxhound.formats.labels.reading import read_labels

BOXHOUND = [sys.executable, "-m", "boxhound"]
CACHE = "boxhound-cache"
SETS = ["bccd", "pothole", "aquarium", "thermal", "voc"]


def arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("--work", type=Path, default=Path("build/benchmarks"), help="where encoded pools are kept")
    return parser


def boxhound(project, *words):
    done = subprocess.run([*BOXHOUND, "-p", project, *map(str, words)], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def peak_gigabytes(process):
    """Wait for a process to end well, and return its peak memory, mapped files included."""
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{process.args} failed")
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def class_names(truth):
    return [category["name"] for category in json.loads(truth.read_text())["categories"]]


def measures(truth, found):
    """Mean AP at IoU 0.5 and COCO AP of a file that `detect` or a peer wrote; and F1 by default and at its best."""
    rows, rankings, coco = defaultdict(list), [], []
    with found.open(newline="") as file:
        for image, label, *numbers in list(csv.reader(file))[1:]:
            x1, y1, x2, y2, score = map(float, numbers)
            rows[Path(image).name, label].append(Box(label, x1, y1, x2, y2, score))
    images = labels_by_name(truth)
    for name in class_names(truth):
        pairs = [(Boxes.from_rows(rows[image, name]), given.boxes.of(name)) for image, given in images.items()]
        rankings.append(Ranking([match_voc(*pair) for pair in pairs]))
        coco.append(coco_average_precisions(pairs).mean())
    f1 = np.mean([each.f1(np.r_[DEFAULT_MIN_SCORE, np.arange(1, 100) / 100]) for each in rankings], axis=0)
    values = np.mean([each.average_precision() for each in rankings]), np.mean(coco), f1[0], f1.max()
    return "AP {:.1f}, COCO AP {:.1f}, F1 {:.1f} of at best {:.1f}".format(*100 * np.array(values))


def labels_by_name(truth):
    return {image.name: image.labels for image in read_labels(truth).images}


@contextmanager
def fresh_project(args, name, classes=None):
    """A copy of the set's encoded pool, with no answers. The pool is encoded on first use."""
    pool = args.work / name
    everything = class_names(args.data / name / "pool.json")
    if not pool.exists():
        boxhound(pool, "init", *everything)
    boxhound(pool, "add", args.data / name / "pool")
    with tempfile.TemporaryDirectory(dir=args.work) as scratch:
        project = shutil.copytree(pool, Path(scratch, "project"))
        for unwanted in set(everything) - set(classes or everything):
            boxhound(project, "classes", "remove", unwanted)
        yield project
        # Tiles and test images that were encoded meanwhile serve the next run too.
        models = shutil.ignore_patterns("*.npz")
        shutil.copytree(project / CACHE, pool / CACHE, ignore=models, copy_function=keep_new, dirs_exist_ok=True)


def keep_new(source, target):
    """Another run may be reading the files that are there already."""
    if not Path(target).exists():
        shutil.copy2(source, target)
