"""`classify`, and the findings of Deng et al. (2010) on the number and density of classes. DATA is the classify folder.

Needs WordNet (BOXHOUND_WORDNET), and scikit-learn as the peer.
"""

import time

import numpy as np
from common import arguments
from matplotlib.figure import Figure
from sklearn.linear_model import RidgeClassifier

from boxhound import Classifier
from boxhound.classifier.hierarchy import Hierarchy
from boxhound.gather.settings import Settings
from boxhound.images import find_images, load_image
from boxhound.parallel import parallel_map
from boxhound.workflows.examples.describing import NAMES, descriptor_for
from boxhound.workflows.vocabulary import open_wordnet

parser = arguments(__doc__)
parser.add_argument("--descriptors", nargs="*", default=NAMES)
args = parser.parse_args()
files = {part: find_images([args.data / part]) for part in ("pool", "test")}
labels = {part: np.array([file.parent.name for file in each]) for part, each in files.items()}
names, wordnet, rng = np.unique(labels["pool"]), open_wordnet(Settings.load()), np.random.default_rng(0)
senses = [wordnet.lookup(name)[0] for name in names]
costs = Hierarchy(senses, wordnet.parents).costs


def described(name):
    if not (path := args.work / f"classifying-{name}.npz").exists():
        chosen = descriptor_for(name, files["pool"])
        rows = {k: list(parallel_map(lambda f: chosen.describe(load_image(f).pixels), v)) for k, v in files.items()}
        np.savez(path, **rows)
    return dict(np.load(path))


def answers(vectors, method, classes=names, **options):
    pool, test = (np.isin(labels[part], classes) for part in ("pool", "test"))
    made = Classifier.from_vectors(vectors["pool"][pool], labels["pool"][pool], method, **options)
    return np.array([each.label for each in made.classify_vectors(vectors["test"][test])]), labels["test"][test]


def accuracy(*given):
    return 100 * np.equal(*answers(*given)).mean()


def subset(tightness, count=20):
    """Classes drawn around one, the more closely the higher the tightness."""
    weights = np.exp(-tightness * costs[rng.integers(len(names))].astype(float))
    return rng.choice(len(names), count, replace=False, p=weights / weights.sum())


sizes = [size for size in (5, 10, 20, 50, 100) if size < len(names)]
drawn = {size: [rng.choice(names, size, replace=False) for _ in range(200 // size + 2)] for size in sizes}
groups = [subset(tightness) for tightness in np.linspace(0, 1.5, 40)]
apart = [costs[np.ix_(group, group)].sum() / (len(group) * (len(group) - 1)) for group in groups]
figure = Figure(figsize=(11, 4.2), layout="constrained")
left, right = figure.subplots(1, 2)
for name in args.descriptors:
    vectors = described(name)
    for method, style in (("linear", "-"), ("nearest", "--")):
        plain, careful = (np.searchsorted(names, answers(vectors, method, hierarchy=h)) for h in (False, True))
        top = [100 * np.equal(*each).mean() for each in (plain, careful)]
        by_size = [np.mean([accuracy(vectors, method, each) for each in drawn[size]]) for size in sizes] + top[:1]
        by_density = [accuracy(vectors, method, names[group]) for group in groups]
        print(
            f"{name}, {method}: top-1 {top[0]:.1f}, cost {costs[*plain].mean():.2f}; with the hierarchy {top[1]:.1f}, "
            f"{costs[*careful].mean():.2f}; by size {np.round(by_size, 1)}; "
            f"correlation with sparseness {np.corrcoef(apart, by_density)[0, 1]:.2f}",
            flush=True,
        )
        ink = f"C{NAMES.index(name)}"
        left.loglog([*sizes, len(names)], by_size, style, color=ink, label=name if method == "linear" else None)
        if method == "linear":
            right.plot(apart, by_density, ".", color=ink)
    if name == "dinov2":
        for confidence in (0.5, 0.7, 0.9):
            said, truth = answers(vectors, "linear", confidence=confidence)
            above = {each.id: {each.id, *(up.id for up in wordnet.ancestors(each))} for each in senses}
            correct = np.mean([one in above[other] for one, other in zip(said, truth, strict=True)])
            print(f"  confidence {confidence}: {correct:.1%} right, {np.isin(said, names).mean():.1%} still a class")
left.set(xlabel="Classes", ylabel="Top-1, %", title="Number (dashed: nearest neighbours)")
left.set_xticks(ticks := [*sizes, len(names)], ticks)
left.set_yticks(ticks := [2, 5, 10, 20, 50, 100], ticks)
left.legend()
right.set(xlabel="Mean height of the common ancestor, among 20 classes", ylabel="Top-1, %", title="Density")
figure.savefig(args.work / "classifying.png", dpi=90)

for count in (1000, 10_000):
    centres = rng.standard_normal((count, 384), np.float32)
    numbers = np.repeat(np.arange(count), 20)
    rows = centres[numbers] + 3 * rng.standard_normal((len(numbers), 384), np.float32)
    tests = centres[:1000] + 3 * rng.standard_normal((1000, 384), np.float32)
    start = time.perf_counter()
    made = Classifier.from_vectors(rows, numbers.astype(str))
    seconds = time.perf_counter() - start
    correct = np.mean([each.label == str(at) for at, each in enumerate(made.classify_vectors(tests))])
    print(f"{count:,} made-up classes of 20: {seconds:.2f} s, {correct:.1%} right", flush=True)
    if count == 1000:  # its targets for 10,000 would take 16 GB
        start = time.perf_counter()
        peer = RidgeClassifier().fit(rows, numbers)
        seconds = time.perf_counter() - start
        print(f"  scikit-learn's RidgeClassifier: {seconds:.2f} s, {peer.score(tests, range(1000)):.1%} right")
