"""`collect` against a loopback source whose results are 26% right, with simulated voters.

DATA holds classify/ and detect/. Needs WordNet (BOXHOUND_WORDNET). Only the pools are used.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
from common import arguments, labels_by_name
from loopback import photos_online

from boxhound import Project
from boxhound.gather.gate import Limit
from boxhound.gather.settings import Settings
from boxhound.gather.sources import SOURCES
from boxhound.workflows.collecting.order import queries_for
from boxhound.workflows.vocabulary import open_wordnet

parser = arguments(__doc__)
parser.add_argument("--seeds", type=int, default=3)
parser.add_argument("--accuracies", type=float, nargs="*", default=[0.85, 0.95, 0.7])
args = parser.parse_args()
RIGHT, VOTERS = 0.26, 12
wordnet = open_wordnet(Settings.load())

tiny = {file: {file.parent.name} for file in sorted((args.data / "classify/pool").glob("*/*"))}
voc = {
    args.data / "detect/voc/pool" / name: {
        each.id for label in given.boxes.labels.tolist() for each in wordnet.senses(label)[:1]
    }
    for name, given in labels_by_name(args.data / "detect/voc/pool.json").items()
}
# The word, the images that the source has, and the count asked for. Few synsets under a word have any images here.
JOBS = {
    "Tiny ImageNet, all that there are": (("dog", "insect", "feline"), tiny, 20),
    "VOC, 40 of each": (("bird", "horse", "car", "chair", "bottle"), voc, 40),
}


def run(word, shows, count, accuracy, rng):
    files = list(shows)
    number = {str(at): file for at, file in enumerate(files)}
    with (
        photos_online(None, lambda source, words: results.get(words, []), 0) as web,
        tempfile.TemporaryDirectory() as scratch,
        Project.create(scratch) as project,
    ):
        collection, results = project.collect(word, count, depth=None if shows is tiny else 0, sources="commons"), {}
        for sense in collection.synsets:
            if right := [at for at, file in enumerate(files) if sense.id in shows[file]]:
                wrong = rng.choice(
                    np.setdiff1d(range(len(files)), right), round(len(right) / RIGHT) - len(right), False
                )
                photos = [str(at) for at in rng.permutation([*right, *wrong])]
                results[queries_for(wordnet, sense)[0].words] = photos
        web.image = lambda key: number[key].read_bytes()

        def voter(sense, paths):
            return [(sense.id in shows[number[path.stem]]) == (rng.random() < accuracy) for path in paths]

        collection.verify({str(name): voter for name in range(VOTERS)})
        reports = collection.write(out := Path(scratch, "out"))
        known = {file.read_bytes(): names for file, names in shows.items()}
        correct = sum(file.parent.name in known[file.read_bytes()] for file in out.glob("n*/n*"))
    totals = ((each.images, (each.precision or 0) * each.images, each.candidates, each.votes) for each in reports)
    return correct, *np.sum(list(totals), axis=0)


SOURCES["commons"].calls = Limit(3)  # its real pace would only slow the run
for accuracy in args.accuracies:
    # Five votes on every candidate, and the majority.
    passes = sum(ways * accuracy**right * (1 - accuracy) ** (5 - right) for right, ways in ((5, 1), (4, 5), (3, 10)))
    accepted = RIGHT * passes + (1 - RIGHT) * (1 - passes)
    print(f"Voters {accuracy:.0%} right. Five votes: {RIGHT * passes / accepted:.1%} right, {5 / accepted:.1f} votes")
    for name, (words, shows, count) in JOBS.items():
        start, seeds = time.perf_counter(), range(args.seeds)
        runs = np.array([[run(w, shows, count, accuracy, np.random.default_rng(s)) for w in words] for s in seeds])
        correct, images, expected, candidates, votes = runs.sum(axis=(0, 1))
        by_seed = (100 * runs[..., 0].sum(axis=1) / runs[..., 1].sum(axis=1)).round(1)
        print(
            f"  {name}: {images:.0f} of {candidates:.0f} candidates; {correct / images:.1%} right {by_seed}, estimated "
            f"{expected / images:.1%}; {votes / images:.2f} votes an image; {time.perf_counter() - start:.0f} s",
            flush=True,
        )
