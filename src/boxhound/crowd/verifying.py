"""How likely each candidate is to show one thing, from yes/no votes and a classifier that is trained on them.

How often voters are right is learned for this thing alone, so a hard one takes more votes to reach the same chance.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from boxhound.boxes import Floats
from boxhound.crowd.answers import Ints, total

_ACCURACY, _ACCURACY_VOTES = 0.8, 12  # before any vote, and how many votes that is worth
_WORKER_VOTES = 12  # until a worker's own record counts as much as everyone's
_BEST = 0.95
_FINAL = 20.0  # the weight of the owner's vote
_CALIBRATION, _SPREAD = np.array([0.5, -1]), np.array([2, 1.5])  # slope and intercept, before any vote
_MOST_PRIOR = 2.5  # logit; the classifier may be sure of a look-alike, so people must still agree
_RIDGE = 20.0
_TRAININGS, _ROUNDS = 3, 12


class Ballots(NamedTuple):
    """A row for each vote."""

    image: Ints
    voter: Ints
    yes: NDArray[np.bool_]
    final: NDArray[np.bool_]


class Belief(NamedTuple):
    chances: Floats
    priors: Floats  # from the classifier alone
    accuracy: float  # of the voters


def weigh(looks: Floats, ballots: Ballots) -> Belief:
    """By expectation and maximisation. An image's own votes are left out of its score, so that none counts twice."""
    count, (image, voter, yes, final) = len(looks), ballots
    if not len(image):
        # Right answers look like each other, and wrong ones like anything.
        typical = looks @ looks.mean(axis=0) if count else np.zeros(0)
        return Belief(priors := expit(_CALIBRATION[1] + typical / 10), priors, _ACCURACY)
    centred, voted, voter = looks - looks.mean(axis=0), np.unique(image), np.unique(voter, return_inverse=True)[1]
    rows = centred[voted]
    solver = np.linalg.solve(rows.T @ rows + _RIDGE * np.eye(looks.shape[1], dtype=rows.dtype), rows.T)
    leverage = np.einsum("ij,ji->i", rows, solver)
    rates, calibration = np.full((voter.max() + 1, 2), _ACCURACY), _CALIBRATION  # right about a no, and about a yes
    is_right = np.c_[~yes, yes] & ~final[:, None]

    def evidence() -> Floats:
        against, support = np.where(np.c_[~yes, yes], rates[voter], 1 - rates[voter]).T
        return total(image, np.where(final, _FINAL * (2 * yes - 1), np.log(support / against)), count)

    for _ in range(_TRAININGS):
        targets = np.tanh(evidence()[voted] / 2).astype(rows.dtype)
        scores = centred @ (solver @ targets)
        scores[voted] = (scores[voted] - leverage * targets) / (1 - leverage)
        terms = np.c_[scores / (scores.std() + 1e-9), np.ones(count)]
        for _ in range(_ROUNDS):
            priors, chances = expit(terms @ calibration), expit(terms @ calibration + evidence())
            seen, doubt = terms[voted], (priors * (1 - priors))[voted, None] + 0.02
            slope = seen.T @ (chances - priors)[voted] - (calibration - _CALIBRATION) / _SPREAD**2
            calibration = calibration + np.linalg.solve(seen.T @ (seen * doubt) + np.diag(1 / _SPREAD**2), slope)
            truth = np.c_[1 - chances[image], chances[image]] * ~final[:, None]
            right, asked = total(voter, truth * is_right, len(rates)), total(voter, truth, len(rates))
            accuracy = (right.sum() + _ACCURACY * _ACCURACY_VOTES) / (asked.sum() + _ACCURACY_VOTES)
            usual = (right.sum(axis=0) + accuracy * _ACCURACY_VOTES) / (asked.sum(axis=0) + _ACCURACY_VOTES)
            rates = ((right + usual * _WORKER_VOTES) / (asked + _WORKER_VOTES)).clip(1 - _BEST, _BEST)
            rates += (1 - rates.sum(axis=1, keepdims=True)).clip(0) / 2  # nobody's yes counts as a no
    priors = expit((terms @ calibration).clip(-8, _MOST_PRIOR))
    return Belief(expit(logit(priors) + evidence()), priors, float(accuracy))
