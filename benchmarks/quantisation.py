"""What 8-bit encoders and packed features cost in mean AP, against float32 throughout, on the same labels."""

import os
from dataclasses import fields, replace

import numpy as np
from common import SETS, arguments, class_names, labels_by_name

from boxhound.detector.learner import PretrainedLearner
from boxhound.detector.metrics import Ranking, match_voc
from boxhound.detector.scoring import PretrainedModel
from boxhound.detector.space import Space
from boxhound.detector.windows import Windows
from boxhound.features.layout import CELL_WIDTH, WINDOW_WIDTH, Features
from boxhound.features.packing import pack, unpack
from boxhound.features.pretrained import PretrainedEncoder
from boxhound.features.words import embed_names, load_lexicon
from boxhound.images import load_image
from boxhound.parallel import parallel_map

LABELLED, DRAWS = 30, 3


def encoded(encoder, folder, truth, names):
    """Each image's features, and its labels as shares of the image."""

    def encode(name):
        picture, labels = load_image(folder / name), truth[name]
        shares = labels.boxes.scaled(1 / picture.width, 1 / picture.height)
        return encoder.encode(picture.pixels), replace(labels, boxes=shares)

    return parallel_map(encode, names)


def train(classes, examples, packed):
    features, labels = zip(*examples, strict=True)
    arrays = {each.name: np.concatenate([getattr(f, each.name) for f in features]) for each in fields(Features)}
    records = pack(Features(**arrays))

    def read(ids, grid=None):
        return unpack(records[ids]) if packed else Features(**{name: each[ids] for name, each in arrays.items()})

    everything = read(list(range(len(features))))
    pairs = (everything.embeddings, WINDOW_WIDTH), (everything.cells, CELL_WIDTH)
    space = Space.fit(*((vectors @ np.eye(width, dtype=np.float32)).reshape(-1, width) for vectors, width in pairs))
    return PretrainedLearner(classes, embed_names(classes), load_lexicon, space, read).fit(dict(enumerate(labels)), {})


def measure(folder, precision):
    """Mean AP from the names alone, and after training."""
    os.environ["BOXHOUND_PRECISION"] = precision
    encoder, classes = PretrainedEncoder(), tuple(class_names(folder / "pool.json"))
    pool, test = labels_by_name(folder / "pool.json"), labels_by_name(folder / "test.json")
    models = [PretrainedModel.from_names(classes, embed_names(classes), CELL_WIDTH)]
    for names in np.random.default_rng(0).choice(sorted(pool), (DRAWS, LABELLED), replace=False):
        models.append(train(classes, encoded(encoder, folder / "pool", pool, names), packed=precision == "int8"))

    matches = [{name: [] for name in classes} for _ in models]
    for features, labels in encoded(encoder, folder / "test", test, test):
        for model, by_class in zip(models, matches, strict=True):
            found = model.detect(Windows(features), 0)
            for name in classes:
                by_class[name].append(match_voc(found.of(name), labels.boxes.of(name)))
    scores = [100 * np.mean([Ranking(each).average_precision() for each in m.values()]) for m in matches]
    return scores[0], np.mean(scores[1:])


if __name__ == "__main__":
    args = arguments(__doc__).parse_args()
    print(f"{'':10} names: float32, int8; {LABELLED} random images: float32, int8")
    rows = []
    for name in SETS:
        rows.append(np.array([measure(args.data / name, each) for each in ("float32", "int8")]).T.ravel())
        print(f"{name:10}", *(f"{score:6.1f}" for score in rows[-1]), flush=True)
    print(f"{'mean':10}", *(f"{score:6.1f}" for score in np.mean(rows, axis=0)))
