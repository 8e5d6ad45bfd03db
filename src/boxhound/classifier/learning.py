"""One-against-all linear models and nearest neighbours. Both weigh templates by their likeness to a descriptor."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh, solve
from scipy.optimize import minimize_scalar
from scipy.sparse import csr_array

from boxhound.boxes import Floats
from boxhound.errors import BoxhoundError

Array = NDArray[np.float32]
Ints = NDArray[np.intp]

_FOLDS = 5
_HELD_OUT = 1000  # examples; fewer if there are very many templates
_SCORES_AT_ONCE = 5_000_000
_WIDEST = 2000  # a wider descriptor is reduced to the span of this many examples
_RIDGES = (1.0, 0.1, 10.0)  # of the mean variance


@dataclass(frozen=True)
class Model:
    centre: Array
    templates: Array  # (templates, width), sorted by class
    starts: Ints  # each class's first template
    sharpness: float

    def scores(self, vectors: Floats) -> Array:
        return (vectors.astype(np.float32) - self.centre) @ self.templates.T

    def chances(self, vectors: Floats) -> Array:
        """(vectors, classes)"""
        step = max(1, _SCORES_AT_ONCE // len(self.templates))
        blocks = (self.scores(vectors[at : at + step]) for at in range(0, len(vectors), step))
        return np.concatenate([_chances(each, self.starts, self.sharpness) for each in blocks])


def _linear(vectors: Array, labels: Ints) -> Iterator[Model]:
    """Ridge regression for each class against the rest. They share one system of equations, however many they are."""
    counts = np.bincount(labels)
    shares = (1 / counts[labels]).astype(np.float32)  # so that each class counts the same
    means = csr_array((shares, (labels, np.arange(len(labels))))) @ vectors
    means -= (centre := means.mean(axis=0))
    spread = vectors - centre
    spread *= np.sqrt(shares / len(counts))[:, None]
    basis = _span(spread) if spread.shape[1] > min(_WIDEST, len(spread)) else None
    if basis is not None:
        spread, means = spread @ basis, means @ basis
    scatter = (spread.T @ spread).astype(float)
    for ridge in _RIDGES:
        floor = ridge * np.trace(scatter) / len(scatter) + 1e-12
        weights = solve(scatter + floor * np.eye(len(scatter)), means.T, assume_a="pos").T
        # Models that are trained apart need a common scale before they can be compared.
        weights = (weights / np.sqrt((weights * means).sum(axis=1, keepdims=True) + 1e-12)).astype(np.float32)
        yield Model(centre, weights if basis is None else weights @ basis.T, np.arange(len(counts)), 2)


def _nearest(vectors: Array, labels: Ints) -> Iterator[Model]:
    order = np.argsort(labels, kind="stable")
    yield Model(np.zeros_like(vectors[0]), vectors[order], np.unique(labels[order], return_index=True)[1], 20)


METHODS: dict[str, Callable[[Array, Ints], Iterator[Model]]] = {"linear": _linear, "nearest": _nearest}


def check_method(name: str) -> str:
    if name.lower() not in METHODS:
        raise BoxhoundError(f'There is no method "{name}". Choose from: {", ".join(METHODS)}.')
    return name.lower()


def learn(vectors: Floats, labels: Ints, method: str = "linear") -> Model:
    """`labels` number the classes from 0, with no gaps. Held-out examples set the ridge, and make the chances fair."""
    train, given = METHODS[check_method(method)], vectors.astype(np.float32, copy=False)
    scored: list[list[tuple[Array, NDArray[np.bool_]]]] = []  # by fold and setting
    for held in _folds(labels, len(labels) if method.lower() == "nearest" else int(labels.max())):
        rest = np.setdiff1d(np.arange(len(labels)), held)
        scored.append([_rivals(model, given[held], labels[held]) for model in train(given[rest], labels[rest])])
    if not scored:
        return next(train(given, labels))
    fits = [_calibrate(folds) for folds in zip(*scored, strict=True)]
    best = fits.index(min(fits))
    return replace(next(model for at, model in enumerate(train(given, labels)) if at == best), sharpness=fits[best][1])


def _folds(labels: Ints, templates: int) -> Iterator[Ints]:
    """No fold takes the whole of a class."""
    rng, wanted = np.random.default_rng(0), max(100, min(_HELD_OUT, _SCORES_AT_ONCE // max(templates, 1)))
    order = np.lexsort((rng.random(len(labels)), labels))
    order = order[np.bincount(labels)[labels[order]] > 1]
    for fold in range(_FOLDS):
        if len(held := rng.permutation(order[fold::_FOLDS])[:wanted]):
            yield held
            wanted -= len(held)
        if wanted < len(held):
            return


def _rivals(model: Model, vectors: Array, labels: Ints) -> tuple[Array, NDArray[np.bool_]]:
    """How far each template's score is below the best, and which templates are of the example's own class."""
    scores = model.scores(vectors)
    owners = np.searchsorted(model.starts, np.arange(scores.shape[1]), "right") - 1
    return scores - scores.max(axis=1, keepdims=True), owners == labels[:, None]


def _calibrate(folds: Sequence[tuple[Array, NDArray[np.bool_]]]) -> tuple[float, float]:
    """The least loss, and the sharpness that gives it."""
    doubt = 1 / (sum(len(own) for _, own in folds) + 2)  # as in Platt's scaling: a few right answers are no certainty

    def loss(log_sharpness: float) -> float:
        total = 0.0
        for gaps, own in folds:
            weights = np.exp((gaps * np.float32(np.exp(log_sharpness))).clip(-60))
            right, wrong = weights.sum(axis=1, where=own), (weights * ~own).sum(axis=1)
            total += (np.log(right + wrong) - (1 - doubt) * np.log(right) - doubt * np.log(wrong)).sum()
        return total

    found = minimize_scalar(loss, bounds=(-3, 8), options={"xatol": 0.02})
    return found.fun, float(np.exp(found.x))


def _chances(scores: Array, starts: Ints, sharpness: float) -> Array:
    weights = np.add.reduceat(np.exp((scores - scores.max(axis=1, keepdims=True)) * sharpness), starts, axis=1)
    return weights / weights.sum(axis=1, keepdims=True)


def _span(rows: Array) -> Array:
    """Orthonormal columns."""
    some = rows[np.random.default_rng(0).permutation(len(rows))[:_WIDEST]]
    values, vectors = eigh((some @ some.T).astype(float), driver="evd")
    kept = values >= 1e-5 * values[-1]
    return some.T @ (vectors[:, kept] / np.sqrt(values[kept] + 1e-20)).astype(np.float32)
