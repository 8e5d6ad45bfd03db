"""What the benchmarks share. DATA holds NAME/{pool,test}/ with COCO truth in NAME/{pool,test}.json."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from boxhound.formats.table import read_labels

BOXHOUND = [sys.executable, "-m", "boxhound"]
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
