"""Sub-linear selection against the exact scan: the share of its top 100 images found, time, memory and AP."""

import time
from contextlib import contextmanager, nullcontext

import numpy as np
import psutil
from common import arguments
from grown import grown, real_pool

from boxhound.parallel import silent
from boxhound.workflows import shortlist
from boxhound.workflows.loop import Loop
from boxhound.workflows.pool import Pool
from boxhound.workflows.proving import from_folder


@contextmanager
def scanning(most):
    before, shortlist.MOST_SCANNED = shortlist.MOST_SCANNED, most
    yield
    shortlist.MOST_SCANNED = before


def top(turn):
    return set(turn.queue.ids[np.argsort(-turn.queue.worth)[:100]].tolist())


def exact_top(pool, turn):
    """Of the same model."""
    loop = Loop(pool, live=True)
    loop.trainer.train = lambda known: turn.model
    with scanning(np.inf):
        return top(loop.turn())


def run(project, truth, names, args, seed, exact):
    """The last model; and for each answer its seconds, the images scored, and at some the recall."""
    seconds, scored, recalls, memory = [], [], [], 0
    with project.store.draft() as store, scanning(np.inf if exact else 0):
        for unwanted in set(store.classes.names()) - set(names):
            store.classes.remove(unwanted)
        loop = Loop(pool := Pool(store), seed=seed, live=True)  # which encodes nothing
        turn = loop.turn()
        for answers in range(args.answers + 1):
            if not exact and (answers in (0, 1, 3) or answers % 10 == 0):
                memory = max(memory, (info := psutil.Process().memory_info()).rss - info.shared)
                recalls.append(len(top(turn) & exact_top(pool, turn)))
            if answers < args.answers:
                image, start = next(turn.order()), time.perf_counter()
                store.answers.record(image, truth[(image.id - 1) % len(truth) + 1].only(names), "benchmark")
                turn = loop.turn()
                seconds.append(time.perf_counter() - start)
                scored.append(np.isfinite(turn.top_scores[:, 0]).sum())
        if not exact:
            print(
                f"  top 100 found: {recalls}; scored {np.median(scored):.0f}; {memory / 1e9:.1f} GB;",
                "seconds: median {:.2f}, 95% {:.2f}, worst {:.2f}".format(*np.percentile(seconds, [50, 95, 100])),
            )
        else:
            print(f"  exact scan: median {np.median(seconds):.2f} s")
        return turn.model


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--set", default="voc")
    parser.add_argument("--names", nargs="*", default=[], help="a run for each; by default, one for all classes")
    parser.add_argument("--images", type=int, default=100_000, help="0 for the real pool itself")
    parser.add_argument("--rows", type=int, default=0, help="in all, with those that have had only a glance")
    parser.add_argument("--answers", type=int, default=30)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--ap", action="store_true", help="also run the exact loop, and score both on the test split")
    args = parser.parse_args()
    real, truth = real_pool(args, args.set)
    project = grown(args, real, max(args.rows, args.images), args.images) if args.images else real
    test = args.data / args.set / "test"
    with from_folder(real.store, test, test.with_suffix(".json"), {}, silent) if args.ap else nullcontext() as proof:
        for names in [[name] for name in args.names] or [real.classes.names()]:
            print(", ".join(names), flush=True)
            for exact in (False, True)[: 1 + args.ap]:
                models = [run(project, truth, names, args, seed, exact) for seed in range(args.seeds)]
                if proof:
                    print(f"  AP {np.mean([proof.score(model).ap for model in models]):.1f}", flush=True)
