"""Merge a million made-up votes, beside crowd-kit's Dawid-Skene: as a function on loaded columns, and from a file."""

import argparse
import csv
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

PEER = """
import sys, time
import pandas
from crowdkit.aggregation import DawidSkene
votes = pandas.read_csv(sys.argv[1]).rename(columns={"image": "task"})
start = time.perf_counter()
labels = DawidSkene().fit_predict(votes)
print(time.perf_counter() - start)
labels.rename("label").rename_axis("image").to_csv(sys.argv[2])
"""


def timed(*command):
    start = time.perf_counter()
    printed = subprocess.run([*map(str, command)], check=True, capture_output=True, text=True).stdout
    return time.perf_counter() - start, printed


def accuracy(path, truth):
    with path.open() as file:
        return 100 * np.mean([row["label"] == f"c{truth[int(row['image'][1:])]}" for row in csv.DictReader(file)])


if __name__ == "__main__":
    from boxhound import merge_votes

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", required=True, help="a Python that has crowd-kit")
    parser.add_argument("--votes", type=int, default=1_000_000)
    args = parser.parse_args()
    rng, images = np.random.default_rng(0), args.votes // 5
    for kinds in (2, 10):
        truth, skill = rng.integers(kinds, size=images), rng.uniform(0, 0.95, 2000)
        image = np.repeat(np.arange(images), 5)
        worker = (
            rng.integers(2000, size=(images, 1)) + np.arange(5) * rng.integers(1, 400, (images, 1))
        ).ravel() % 2000
        label = np.where(rng.random(len(image)) < skill[worker], truth[image], rng.integers(kinds, size=len(image)))
        columns = [
            [f"{letter}{n}" for n in each.tolist()] for letter, each in zip("iwc", (image, worker, label), strict=True)
        ]
        start = time.perf_counter()
        assert merge_votes(*columns).labels
        function = time.perf_counter() - start
        with tempfile.TemporaryDirectory() as scratch:
            votes, ours, theirs = (Path(scratch, name) for name in ("votes.csv", "ours.csv", "theirs.csv"))
            votes.write_text(
                "image,worker,label\n" + "".join(f"{a},{b},{c}\n" for a, b, c in zip(*columns, strict=True))
            )
            whole = timed(sys.executable, "-m", "boxhound", "consensus", votes, "-o", ours)[0]
            peer_whole, peer_function = timed(args.peer_python, "-c", PEER, votes, theirs)
            results = ("boxhound", function, whole, ours), ("crowd-kit", float(peer_function), peer_whole, theirs)
            for name, alone, whole, out in results:
                print(f"{kinds} labels, {name}: {alone:.2f} s, {whole:.2f} s whole, {accuracy(out, truth):.1f}% right")
