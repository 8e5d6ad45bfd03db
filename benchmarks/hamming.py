"""Search among 12.9 million 256-bit codes, a query at a time: the flat scan, our index, and FAISS's others.

The codes are ITQ's, of the embeddings of a pool's windows. Each window is repeated, and each repeat moves in a random
direction. The queries are windows of images that are left out.
"""

import math
import time

import faiss
import numpy as np
from common import arguments
from grown import drifted, real_pool

from boxhound.features.layout import WINDOW_WIDTH
from boxhound.parallel import batched, parallel_map
from boxhound.search import hamming
from boxhound.search.codes import learn_code

LEFT_OUT, QUERIES, DRIFT, WANTED = 100, 500, 0.5, 0.95


def make_codes(pool, images, count):
    def windows(ids):
        return (pool.read(ids).embeddings @ np.eye(WINDOW_WIDTH, dtype=np.float32)).reshape(-1, WINDOW_WIDTH)

    def repeated(ids):
        vectors, rng = windows(ids) - mean, np.random.default_rng(ids)
        return np.stack([coder.encode(drifted(vectors, rng, DRIFT) + mean) for _ in range(repeats)], axis=1)

    rng, ids = np.random.default_rng(0), range(LEFT_OUT + 1, images + 1)
    sample = np.concatenate([rng.permutation(windows([image]))[:50] for image in ids[:400]])
    coder, mean, repeats = learn_code(sample), sample.mean(axis=0), math.ceil(count / len(windows([1])) / len(ids))
    codes = np.concatenate(list(parallel_map(repeated, batched(ids, 8))))
    apart = np.bitwise_count(codes[::100, 0] ^ codes[::100, -1]).sum(axis=1).mean()
    print(f"{len(codes):,} windows, {repeats} times each, and {apart:.0f} bits apart")
    queries = coder.encode(rng.permutation(windows(list(range(1, LEFT_OUT + 1))))[:QUERIES])
    return codes.reshape(-1, 32)[rng.permutation(len(codes) * repeats)[:count]], queries


def search(index, queries):
    start = time.perf_counter()
    distances = np.concatenate([index.search(query[None], 10)[0] for query in queries])
    return distances, 1000 * (time.perf_counter() - start) / len(queries)


def report(title, index, built):
    distances, taken = min((search(index, queries) for _ in range(2)), key=lambda each: each[1])
    found = hamming.recall(distances, exact)
    print(f"{title:46} recall {found:.1%}  {taken:.3f} ms  {scan / taken:4.0f}x  built in {built:.0f} s", flush=True)


def timed(build, *values):
    start = time.perf_counter()
    return build(*values), time.perf_counter() - start


def faiss_index(description):
    index = faiss.index_binary_factory(256, description)
    index.train(codes[: 40 * index.nlist])
    index.add(codes)
    return index


def least_probes(index):
    """Tuned on the very queries, which flatters it."""
    index.nprobe = 1
    while hamming.recall(index.search(queries, 10)[0], exact) < WANTED and index.nprobe < index.nlist / 4:
        index.nprobe = math.ceil(1.1 * index.nprobe)
    return index.nprobe


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--set", default="voc")
    parser.add_argument("--codes", type=int, default=12_900_000)
    parser.add_argument("--peers", nargs="*", default=["BIVF1024", "BIVF4096", "BIVF16384"])
    args = parser.parse_args()
    real, _ = real_pool(args, args.set)
    codes, queries = make_codes(real.pool, real.store.images.count(), args.codes)
    exact, scan = search(hamming.flat(codes), queries)
    print(f"{len(codes):,} codes. Flat scan: {scan:.1f} ms. The tenth nearest is {exact[:, -1].mean():.0f} bits away.")
    index, built = timed(hamming.inverted, codes)
    report(f"ours: {index.nlist} lists, {index.nprobe} probed", index, built)
    for description in args.peers:
        index, built = timed(faiss_index, description)
        report(f"{description}, {least_probes(index)} probed", index, built)
