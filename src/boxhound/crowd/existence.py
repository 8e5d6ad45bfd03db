"""Which clusters are real objects, and how often each worker misses one or boxes something else.

An image holds objects and decoys, each a Poisson number. A worker boxes an object with a chance that depends on the
worker, on how crowded and how hard the image is, and on how plain the object is; and boxes a decoy with a small chance
of their own. What nobody boxed is not in the data, so EM fills in its expected number too.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logsumexp

from boxhound.boxes import Floats
from boxhound.crowd.answers import Ints, Table, starts, total

_ROUNDS = 25
_PLAINNESS = (-2.0, 0.0, 2.0)  # an object's own shift of the logit
_FAINT = -0.5  # the logit of a typical worker finding an object of a fourth kind: far off, or mostly hidden
# Priors, which decide only while answers are few.
_SKILL, _SKILL_SPREAD = 2.0, 1.0
_CROWDING, _CROWDING_SPREAD = -0.4, 0.5
_HARDNESS_SPREAD = 0.5
_SHARES, _SHARE_OBJECTS = np.array([0.08, 0.12, 0.6, 0.2]), 50
_FALSE_ALARMS, _FALSE_ALARM_ANSWERS = 0.1, 4  # for each box drawn, up to one an image
_DECOYS, _DECOY_IMAGES = 8.0, 2  # and no fewer: a few decoys that fool many could not be told from faint objects


@dataclass(frozen=True)
class Existence:
    real: Floats  # each cluster's chance
    unseen: Floats  # for each image, the objects expected that nobody boxed
    miss_rate: Floats  # for each worker, as are the next two
    false_alarms: Floats  # in an image
    compared: Floats  # the answers that those rest on


def infer_existence(table: Table, cluster: Ints, image: Ints) -> Existence:
    """`cluster` is each box's, and `image` each cluster's."""
    images, workers, clusters = len(table.images), len(table.workers), len(image)
    by_owner = table.worker[table.answer] < 0
    known = np.isin(np.arange(images), table.image[table.worker < 0])
    true = total(cluster, by_owner & ~table.flags[:, 2], clusters)
    counts = 1 - total(cluster, by_owner & table.flags[:, 2], clusters)  # a difficult box is no hit and no miss

    # Only workers' answers from here on. A partial one says nothing by leaving a thing out.
    theirs = table.worker >= 0
    place, worker, whole = table.image[theirs], table.worker[theirs], ~table.partial[theirs]
    drawn_by, drawn_in = (np.cumsum(theirs) - 1)[table.answer[~by_owner]], cluster[~by_owner]
    answers = len(place)

    def over_boxes(of_answer: Floats) -> Floats:
        return total(drawn_in, of_answer[drawn_by], clusters)

    def over_answers(of_cluster: Floats) -> Floats:
        return total(drawn_by, of_cluster[drawn_in], answers)

    asked = np.diff(starts(place, images))
    # A lone answer cannot tell a good worker from a bad one, and learning from it would drift either way.
    compared = known | (asked > 1)
    real = np.where(known[image], true, np.minimum(0.95, 1.5 * over_boxes(np.ones(answers)) / asked[image]))
    skill, hardness, crowding, mean_skill = np.full(workers, _SKILL), np.zeros(images), _CROWDING, _SKILL
    usual_alarms = _FALSE_ALARMS * min(1, (len(drawn_by) + 1) / (answers + 1))
    alarms, decoys, unseen = np.full(workers, usual_alarms), _DECOYS, np.zeros(images)
    shares = _SHARES
    for _ in range(_ROUNDS):
        objects = total(image, real, images) + unseen
        density, clutter = np.log(np.maximum(objects, 1))[place], np.sqrt((1 + objects) / 2)
        plainness = np.array([min(_FAINT - mean_skill, _PLAINNESS[0]), *_PLAINNESS])
        chance = expit((skill[worker] + crowding * density + hardness[place])[:, None] + plainness).clip(1e-4, 0.995)
        fooled = np.minimum(alarms / decoys, 0.5)[worker]
        missed, ignored = np.log1p(-chance) * whole[:, None], np.log1p(-fooled) * whole
        all_missed, all_ignored = total(place, missed, images) + np.log(shares), total(place, ignored, images)

        typical = (objects.sum() + 1) / (images + 1)
        expected = (objects[image] - real + typical) / 2  # objects come in company
        as_object = np.log(expected)[:, None] + all_missed[image] + over_boxes(np.log(chance) - missed)
        as_decoy = np.log(decoys * clutter[image]) + all_ignored[image] + over_boxes(np.log(fooled) - ignored)
        either = logsumexp(as_object, axis=1)
        real = np.where(known[image], true, expit(either - as_decoy))
        kinds = (real * counts)[:, None] * np.exp(as_object - either[:, None])
        hidden = np.exp(all_missed) * ((objects - unseen + typical) / 2 * ~known)[:, None]
        unseen = hidden.sum(axis=1)
        shares = compared[image] @ kinds + compared @ hidden + _SHARES * _SHARE_OBJECTS
        shares /= shares.sum()

        # One damped Newton step for each part of the logit.
        hits = over_answers(kinds) * (telling := (whole & compared[place])[:, None])
        trials = (total(image, kinds, images) + hidden)[place] * telling
        slope = (hits - trials * chance).sum(axis=1)
        bend = (trials * chance * (1 - chance)).sum(axis=1)
        skill += _step(total(worker, slope, workers), total(worker, bend, workers), skill - mean_skill, _SKILL_SPREAD)
        hardness += _step(total(place, slope, images), total(place, bend, images), hardness, _HARDNESS_SPREAD)
        crowding += float(_step(slope @ density, bend @ density**2, crowding - _CROWDING, _CROWDING_SPREAD))
        mean_skill = (skill.sum() + 3 * _SKILL) / (workers + 3)

        false = (1 - real) * counts * compared[image]
        wrong, exposure = (
            total(worker, over_answers(false), workers),
            total(worker, (clutter * compared)[place], workers),
        )
        alarms = (wrong + usual_alarms * _FALSE_ALARM_ANSWERS) / (exposure + _FALSE_ALARM_ANSWERS)
        decoys = (false.sum() + _DECOYS * _DECOY_IMAGES) / (
            (clutter * compared) @ -np.expm1(all_ignored) + _DECOY_IMAGES
        )
        decoys = max(decoys, _DECOYS)

    found, chances = (total(worker, each.sum(axis=1), workers) for each in (hits, trials))
    checked = total(worker, compared[place], workers)
    return Existence(real, unseen, 1 - (found + expit(_SKILL)) / (chances + 1), wrong / np.maximum(checked, 1), checked)


def _step(slope: Floats, bend: Floats, from_prior: Floats | float, spread: float) -> Floats:
    """Halved, since the three parts all move at once."""
    return np.clip((slope - from_prior / spread**2) / (bend + 1 / spread**2), -2, 2) / 2
