"""Hyperplane hashing beside the exact scan, for both kinds of features: recall, time, and the AP that results."""

import time
from contextlib import contextmanager

import numpy as np
from common import arguments, class_names

from boxhound import Project
from boxhound.detector.tiling import WHOLE
from boxhound.parallel import parallel_map, silent
from boxhound.workflows.loop import Loop
from boxhound.workflows.pool import Pool
from boxhound.workflows.proving import from_folder
from boxhound.workflows.scanning import RETRIEVED, Hashed, scan
from boxhound.workflows.simulation import Script, simulate

NEAREST = 100


@contextmanager
def timed(seconds, title):
    start = time.perf_counter()
    yield
    seconds[title] = time.perf_counter() - start


def retrieval(loop):
    """What the shortlist holds of the windows nearest a boundary, and how near the best of its own are."""
    pool, turn, seconds = loop.pool, loop.turn(), {}
    ids, learner, hashed = turn.queue.ids.tolist(), loop.trainer.learner, Hashed(pool, loop.seed, silent)
    grids = pool.grids(turn.images.values(), turn.known.tile_side)
    with timed(seconds, "exact scan"):
        list(scan(pool, turn.model, ids, grids))
    with timed(seconds, "making codes"):
        hashed.shortlist(learner, ids, grids)
    with timed(seconds, "search"):
        only = hashed.shortlist(learner, ids, grids)
    with timed(seconds, "scoring the shortlist"):
        list(scan(pool, turn.model, only, grids, only))

    def margins(image):
        return np.abs(pool.method.score(pool, turn.model, ([image], grids.get(image, WHOLE))).logits[0]).min(axis=1)

    each = list(parallel_map(margins, ids))
    found = np.concatenate([np.isin(np.arange(len(m)), only.get(i, ())) for i, m in zip(ids, each, strict=True)])
    places = np.flatnonzero(found[np.concatenate(each).argsort()])
    return seconds | {
        "windows": len(found),
        f"found of the {NEAREST} nearest": np.sum(places < NEAREST),
        "by chance": NEAREST * found.mean(),
        "rank of the best found": places[0] + 1,
    }


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--set", default="pothole")
    parser.add_argument("--features", nargs="+", default=["pretrained", "classic"])
    parser.add_argument("--budget", type=int, default=30)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    folder, script = args.data / args.set, Script(args.data / args.set / "pool.json", args.budget, start_with=3)
    for kind in args.features:
        place = args.work / (args.set if kind == "pretrained" else f"{args.set}-{kind}")
        with Project.open_or_create(place, class_names(script.truth), features=kind) as project:
            project.add(folder / "pool")
            scores, measures = {"margin": [], "hashing": [], "random": []}, []
            with from_folder(project.store, folder / "test", folder / "test.json", {}, silent) as proof:
                for seed in range(args.seeds):
                    for strategy, each in scores.items():
                        with project.store.draft() as store:
                            simulate(loop := Loop(Pool(store), strategy, seed), script)
                            each.append(round(proof.score(loop.turn().model).ap, 1))
                            measures += [retrieval(loop)] if strategy == "margin" else []
        print(f"{kind} features, {RETRIEVED} windows retrieved for each class; means of {args.seeds} seeds")
        for title in measures[0]:
            print(f"  {title}: {np.mean([each[title] for each in measures]):.3f}")
        for strategy, each in scores.items():
            print(f"  AP at {args.budget} images, {strategy}: {np.mean(each):.1f} {each}", flush=True)
