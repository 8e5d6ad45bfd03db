"""How well a class's name finds its labelled objects; and for a poor name, which words would do better."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logsumexp, softmax

from boxhound.boxes import Boxes, area, iou
from boxhound.detector.examples import RIGHT
from boxhound.detector.metrics import Ranking, match_voc
from boxhound.detector.suppression import suppress
from boxhound.detector.windows import Array, Windows

# Gives (words, embedding width) unit vectors, or None while they are being made. That is slow, so it is called only
# when needed.
Lexicon = Callable[[], Array | None]

_CONFIDENT = 0.2  # a name whose mean chance on the objects is higher is left alone
_SHORTLIST = 48
_CLEAR = 0.2  # IoU; a window further than this from every object is a rival to them
_LOYALTY = 4.0, 1.5  # the log odds by which a word must beat the name: at first, and more for each image
_TEMPERATURE = 0.15


class Name(NamedTuple):
    vector: Array
    quality: float  # about its AP, from 0 to 1
    final: bool  # or else it should be chosen again, once there is a lexicon


class Seen(NamedTuple):
    """A labelled image, with the boxes of one class."""

    windows: Windows
    truth: Boxes
    complete: bool


def choose_name(given: Array, images: Sequence[Seen], lexicon: Lexicon) -> Name:
    logits = [_logits(each.windows, given[None])[:, 0] for each in images]
    best = [_best_on_objects(each, own[:, None]) for each, own in zip(images, logits, strict=True)]
    poor = any(map(len, best)) and expit(np.concatenate(best)).mean() < _CONFIDENT
    if not poor or (words := lexicon()) is None:
        return Name(given, _quality(images, logits), not poor)
    vector = _borrow(given, images, words)
    return Name(vector, _quality(images, [_logits(each.windows, vector[None])[:, 0] for each in images]), True)


def _logits(image: Windows, words: Array) -> Array:
    return image.name_logits(image.encoded.embeddings @ words.T)[0]


def _objects(image: Seen) -> Array:
    return iou(image.truth.xyxy[~image.truth.difficult], image.windows.boxes[0]).astype(np.float32)


def _best_on_objects(image: Seen, logits: Array) -> Array:
    """(objects that a window fits, words): the highest logit on each."""
    best = [logits[on].max(axis=0) for on in _objects(image) >= RIGHT if on.any()]
    return np.array(best, np.float32).reshape(-1, logits.shape[1])


def _borrow(given: Array, images: Sequence[Seen], lexicon: Array) -> Array:
    """The mean of the name and of likely words, each weighted by how well it ranks objects above everything else."""
    words = np.vstack([given, lexicon[np.argsort(-(lexicon @ _look(images, len(given))))[:_SHORTLIST]]])
    objects, rivals = [], [np.full(len(words), -30.0)]
    for image in images:
        logits, boxes = _logits(image.windows, words), image.windows.boxes[0]
        objects.append(_best_on_objects(image, logits))
        clear = (iou(boxes, image.truth.xyxy).max(axis=1, initial=0) < _CLEAR) & (area(boxes) > 0)
        if image.complete and clear.any():
            rivals.append(np.log(np.exp(logits[clear].clip(-60, 60)).sum(axis=0)))
    against = logsumexp(rivals, axis=0)
    # Objects that share an image are alike, so each image has one say.
    says = [-np.logaddexp(0, against - each).mean(axis=0) for each in objects if len(each)]
    evidence = np.sum(says, axis=0)
    evidence[0] += _LOYALTY[0] + _LOYALTY[1] * len(says)
    mean = softmax(evidence / (1 + _TEMPERATURE * len(says))) @ words
    return (mean / np.linalg.norm(mean)).astype(np.float32)


def _look(images: Sequence[Seen], width: int) -> Array:
    """The mean embedding of the windows that fit the objects best."""
    total = np.zeros(width, np.float32)
    for image in images:
        if len(overlaps := _objects(image)):
            weights = (overlaps.clip(RIGHT) - RIGHT).mean(axis=0)
            embeddings = image.windows.by_image(image.windows.encoded.embeddings @ np.eye(width, dtype=np.float32))[0]
            total += weights @ embeddings / (weights.sum() + 1e-6)
    return total


def _quality(images: Sequence[Seen], logits: Sequence[Array]) -> float:
    matches = []
    for image, own in zip(images, logits, strict=True):
        if image.complete:
            boxes = image.windows.boxes[0]
            rows, scores = suppress(boxes, np.ascontiguousarray(own), float(np.sort(own)[-100:][0]))
            matches.append(match_voc(Boxes(boxes[rows], np.full(len(rows), ""), scores), image.truth))
    ranking = Ranking(matches)
    # Crowds are the name's hardest case and the loop's first choice, so their objects count for less.
    measured = np.nan_to_num(ranking.average_precision(1 / np.sqrt(np.maximum(ranking.objects, 1))))
    # Until a few images have tested it, a name that scores anything highly is presumed to work.
    presumed, tested = min(0.8, ranking.scores.max(initial=0) + 0.2), np.count_nonzero(ranking.objects)
    return float((measured * tested + presumed * 4) / (tested + 4))
