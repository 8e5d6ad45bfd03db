"""AP against encoding time, with a class thinned to 1% of the pool: windows for all, the promising, or random images.

The rates are measured first, by `add`. The runs then copy features from the encoded pool, and are charged those rates.
"""

import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from unittest.mock import patch

import matplotlib.pyplot as plt
import numpy as np
from common import arguments
from grown import real_pool

from boxhound import Project
from boxhound.parallel import silent
from boxhound.store.images import digest
from boxhound.workflows import encoding, promising
from boxhound.workflows.proving import from_folder
from boxhound.workflows.simulation import Script, simulate

MARKS = (10, 30, 60)
RANDOM = {"_NEAREST": -1, "_NEAREST_PER_ANSWER": 0, "_RANDOM_PER_ANSWER": 5, "_LEAST_READY": 100, "_LEADS": 0}


def rates(files):
    """Seconds an image, for a glance and for windows."""
    seconds = []
    for encode, some in (("promising", files), ("all", files[:100])):
        with tempfile.TemporaryDirectory() as folder, Project.create(folder, "thing") as project:
            project.add(some[:2], encode=encode)  # starts the networks
            start = time.perf_counter()
            seconds.append(1 / project.add(some, encode=encode).added * (time.perf_counter() - start))
            size = sum(
                path.stat().st_size for path in Path(folder).rglob("*") if not path.name.endswith(("wal", "shm"))
            )
            print(f"add --encode {encode}: {1 / seconds[-1]:.1f} images a second, {size / len(some):,.0f} bytes each")
    return seconds


def run(args, real, truth, proof, name, called, way, seed):
    """At each mark: the images with windows, those of them that hold the class, and AP."""

    def copied(method, content, windows):
        row = real.store.images.get(digest(content))
        record = real.pool.records.read([row.id]).view(method.record)[:, 0]
        return encoding.Encoded((row.width, row.height), real.pool.looks.records.read([row.id])[0], None, record)

    def watch(turn, _):
        if turn.queue.asked in MARKS:
            model = turn.model.__class__(**vars(turn.model) | {"classes": (name,)})
            found = sum(image.sha256 in rare for image in turn.images.values())
            points.append((len(turn.images), found, proof.score(model).ap if proof else np.nan))

    rng, rows, points = np.random.default_rng(seed), real.store.images.all(), []
    others = [row for row in rows if name not in truth[row.id].boxes.labels]
    holding = [row for row in rows if not truth[row.id].boxes.of(name).difficult.all()]
    kept = [holding[at] for at in rng.permutation(len(holding))[: round(len(others) / 99)]]
    rare, rows = {row.sha256 for row in kept}, [(others + kept)[at] for at in rng.permutation(len(others + kept))]
    with ExitStack() as stack:
        project = stack.enter_context(Project.create(stack.enter_context(tempfile.TemporaryDirectory()), called))
        (store := project.store).become_selective()
        with store.database.transaction():
            for row in rows:
                image, path = (
                    store.images.add(row.sha256, row.name, row.width, row.height),
                    real.store.images.locate(row),
                )
                store.images.link(image, path, path.stat().st_size, path.stat().st_mtime_ns)
        project.pool.looks.records.write(store.images.all(), real.pool.looks.records.read([row.id for row in rows]))
        if way == "all":
            project.pool.records.write(store.images.all(), real.pool.records.read([row.id for row in rows]))
        stack.enter_context(patch.object(encoding, "encode", copied))
        if way == "random":
            stack.enter_context(patch.multiple(promising, **RANDOM))
        script = Script(args.data / args.set / "pool.json", MARKS[-1], 1, {called: name}, int(called != name))
        simulate(project.loop(seed=seed), script, watch=watch)
    return len(rows), len(rare), points


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--set", default="voc")
    parser.add_argument("--names", nargs="+", default=["boat", "dog", "potted plant", "sheep"])
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--no-test", action="store_true", help="only count the positives that get windows")
    args = parser.parse_args()
    real, truth = real_pool(args, args.set)
    glance, windows = rates(sorted((args.data / args.set / "pool").iterdir())[:1000])
    figure, axes = plt.subplots(1, 2, figsize=(9, 3.4), sharey=True, layout="constrained")
    with ExitStack() as stack:
        test = args.data / args.set / "test"
        proof = not args.no_test and stack.enter_context(
            from_folder(real.store, test, test.with_suffix(".json"), {}, silent)
        )
        for (named, axis), way in product(zip((True, False), axes, strict=True), ("promising", "random", "all")):
            runs = defaultdict(list)
            for seed, name in enumerate(args.names * args.seeds):  # a seed each, or all would share their luck
                images, rare, points = run(args, real, truth, proof, name, name if named else "part 7", way, seed)
                for mark, (encoded, found, precision) in zip(MARKS, points, strict=True):
                    seconds = encoded * windows + images * glance * (way == "promising")
                    runs[mark].append((seconds, encoded, 100 * found / rare, precision))
            means = np.array([np.mean(runs[mark], axis=0) for mark in MARKS])
            title = "By its name" if named else "As “part 7”, from one example"
            for mark, row in zip(MARKS, means, strict=True):
                print(
                    title,
                    way,
                    mark,
                    "{:.0f} s, {:.0f} images, {:.0f}% of positives, AP {:.1f}".format(*row),
                    flush=True,
                )
            axis.plot(means[:, 0], means[:, 3], "o-", label=way)
            axis.set(title=title, xlabel="seconds of encoding", xlim=(0, 1.1 * max(means[:, 0])))
            axis.grid(alpha=0.3)
    axes[0].set_ylabel(f"AP at {', '.join(map(str, MARKS))} answers")
    axes[0].legend(title="windows for")
    figure.savefig(args.work / "glances.png", dpi=90)
