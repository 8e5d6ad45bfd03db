"""Recall against bits, for each binary code and descriptor. DATA holds pool/ and test/ with a folder for each class."""

import time

import faiss
import matplotlib.pyplot as plt
import numpy as np
from common import arguments

from boxhound.features.descriptors import DESCRIPTORS
from boxhound.images import find_images, load_image
from boxhound.parallel import parallel_map
from boxhound.search.codes import CODES, learn_code
from boxhound.search.hamming import flat

BITS = (32, 64, 128, 256)


def described(args, descriptor, split):
    """Each image's vector, and its class."""
    files, kept = find_images([args.data / split]), args.work / f"{args.data.name}-{split}-{descriptor.name}.npy"
    if not kept.exists():
        kept.parent.mkdir(parents=True, exist_ok=True)
        np.save(kept, list(parallel_map(lambda path: descriptor.describe(load_image(path).pixels), files)))
    return np.load(kept).astype(np.float32), np.array([path.parent.name for path in files])


def recall(coder, pool, queries, nearest):
    """The share of the true 10 nearest that are within the first 100."""
    found = flat(coder.encode(pool)).search(coder.encode(queries), 100)[1]
    return 100 * (nearest[:, :, None] == found[:, None]).any(axis=2).mean()


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--queries", choices=["pool", "test"], default="pool", help="pool holds out a fifth of itself")
    args = parser.parse_args()
    figure, axes = plt.subplots(1, len(DESCRIPTORS), figsize=(11, 3.4), sharey=True, layout="constrained")
    for axis, descriptor in zip(axes, DESCRIPTORS.values(), strict=True):
        (pool, classes), (queries, asked) = (described(args, descriptor, split) for split in ("pool", args.queries))
        if args.queries == "pool":
            held = np.arange(len(pool)) % 5 == 0
            pool, classes, queries, asked = pool[~held], classes[~held], pool[held], classes[held]
        shuffled = np.random.default_rng(0).permutation(len(pool))  # ties go to the first, which must mean nothing
        pool, classes = pool[shuffled], classes[shuffled]
        nearest = faiss.knn(queries, pool, 10)[1]
        right = (classes[nearest[:, 0]] == asked).mean()
        print(f"{descriptor.name}: the nearest image has the query's class in {right:.1%}")
        for name in CODES:
            start = time.perf_counter()
            recalls = [recall(learn_code(pool, name, bits), pool, queries, nearest) for bits in BITS]
            seconds = (time.perf_counter() - start) / len(BITS)
            print(f"  {name:9}", *(f"{each:5.1f}" for each in recalls), f"  {seconds:.1f} s each", flush=True)
            axis.plot(BITS, recalls, "o-", label=name)
        axis.set_xscale("log", base=2)
        axis.set(title=descriptor.name, xlabel="bits", xticks=BITS, xticklabels=BITS, ylim=(0, 101))
        axis.grid(alpha=0.3)
    axes[0].set_ylabel("true 10 nearest in the first 100 (%)")
    axes[0].legend()
    figure.savefig(args.work / "codes.png", dpi=90)
