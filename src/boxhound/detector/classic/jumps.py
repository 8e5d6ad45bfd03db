"""Jumping windows: a word remembers where its object's box lay, and votes for that box wherever it is seen again."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from boxhound.boxes import Floats
from boxhound.detector.classic.vocabulary import Codes
from boxhound.detector.windows import Array

WINDOWS = 3000
GRID = 4

_MOST_PER_BOX = 2000  # words
_VOTES = 8  # for each word
_DOUBT = 10  # occurrences, added to every word's: one seen once says little
_FINE = 64  # steps of an offset, in a patch's size

# Votes for nearly the same box are joined, or the best 3,000 would be a few boxes many times over.
_SIZE_STEP, _PLACE_STEP, _LEAST_STEP = 1.3, 0.2, 1.5
_AREA_POWER = 0.5  # a large box collects votes from more words


class Sightings(NamedTuple):
    """Words inside a class's boxes."""

    word: NDArray[np.uint16]
    box: NDArray[np.intp]
    image: NDArray[np.int32]
    place: Array  # (sightings, 2), in units of the box
    offsets: NDArray[np.int16]  # (sightings, 4): to the box's edges

    @classmethod
    def of(cls, images: Iterable[tuple[int, Codes, Floats]]) -> Sightings:
        """From images as (id, codes, boxes in grid steps)."""
        parts: list[tuple[Any, ...]] = []
        for image, codes, boxes in images:
            marks = codes.nearest
            centres = np.c_[marks["x"], marks["y"]].astype(np.float32)
            for box in boxes.astype(np.float32):
                places = (centres - box[:2]) / (box[2:] - box[:2])
                away = np.maximum(np.abs(places[:, 0] - 0.5), np.abs(places[:, 1] - 0.5))
                inside = np.flatnonzero(away <= max(0.5, away.min()))  # a tiny box takes the nearest
                inside = inside[:: len(inside) // _MOST_PER_BOX + 1]
                offsets = np.rint((box - np.tile(centres[inside], 2)) * _FINE / marks["value"][inside, None])
                origin = np.full(len(inside), len(parts)), np.full(len(inside), image, np.int32)
                parts.append((marks["word"][inside], *origin, places[inside].clip(0, 0.999), offsets.astype(np.int16)))
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def cells(self, side: int) -> NDArray[np.intp]:
        return (self.place * side).astype(np.intp) @ np.array([1, side], np.intp)

    def energy(self, side: int, occurrences: NDArray[np.intp]) -> Floats:
        """A map of the box: how often different images have the same rare word in each cell."""
        keys = np.unique((self.word.astype(np.intp) * side * side + self.cells(side)) << 32 | self.image) >> 32
        pairs, images = np.unique(keys, return_counts=True)
        shares = images * (images - 1) / (occurrences[pairs // side**2] + _DOUBT)
        return np.bincount(pairs % side**2, shares, side**2).reshape(side, side).astype(float)


@dataclass(frozen=True)
class Jumps:
    """A word's votes lie from its start to the next word's."""

    starts: NDArray[np.intp]
    offsets: NDArray[np.int16]
    priorities: Array
    origins: NDArray[np.int32]  # the image that each is from

    @classmethod
    def none(cls) -> Jumps:
        return cls(np.zeros(0, np.intp), np.zeros(0, np.int16), np.zeros(0, np.float32), np.zeros(0, np.int32))

    @classmethod
    def learn(cls, seen: Sightings, occurrences: NDArray[np.intp]) -> Jumps:
        """`occurrences` counts each word in the labelled images, inside boxes or not."""
        pairs = seen.word.astype(np.intp) * GRID**2 + seen.cells(GRID)
        priorities = np.bincount(pairs)[pairs] / (occurrences[seen.word] + _DOUBT)  # the paper's P(v, g)
        order = np.argsort(seen.word - priorities / (priorities.max() + 1), kind="stable")
        order = order[np.sort(np.unique((seen.box << 16 | seen.word)[order], return_index=True)[1])]
        words = seen.word[order]
        order = order[np.arange(len(order)) - np.searchsorted(words, words) < _VOTES]
        starts = np.searchsorted(seen.word[order], np.arange(len(occurrences) + 1))
        return cls(starts, seen.offsets[order], priorities[order].astype(np.float32), seen.image[order])

    def windows(self, codes: Codes, known_as: int = -1) -> Array:
        """The best, in grid steps. A labelled image must not use its own votes: a new one gets none so good."""
        across, down = map(_bins, codes.extent[:2].tolist())
        table = self.starts, self.offsets, self.priorities, self.origins
        votes = _vote(codes.nearest, *table, known_as, across, down)
        boxes = votes[:, :4] / votes[:, 4:]
        ranks = -votes[:, 4] / ((boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])) ** _AREA_POWER
        return boxes[np.sort(np.argpartition(ranks, WINDOWS)[:WINDOWS])] if len(boxes) > WINDOWS else boxes


@lru_cache(maxsize=256)
def _bins(length: int) -> NDArray[np.intp]:
    """For each start and end along a side, a number that nearly equal ones share."""
    start, end = np.indices((length + 1, length + 1))
    size = np.rint(np.log(np.maximum(end - start, 2) / length) / np.log(_SIZE_STEP))
    place = np.rint((start + end - length) / 2 / np.maximum(_PLACE_STEP * length * _SIZE_STEP**size, _LEAST_STEP))
    return np.unique(size * 1000 + place, return_inverse=True)[1]


@numba.njit(cache=True, nogil=True, fastmath=True)
def _vote(
    marks: Any, starts: Any, offsets: Any, priorities: Any, origins: Any, own: int, across: Any, down: Any
) -> Any:
    """For each bin with votes: the sum of their edges, weighted by priority, and of the priorities."""
    width, height, lines, count = len(across) - 1, len(down) - 1, down.max() + 1, 0
    slots = np.zeros((across.max() + 1) * lines, np.int32)
    sums = np.empty((len(slots) + 1, 5), np.float32)
    for mark in marks:
        scale = mark.value / _FINE
        for vote in range(starts[mark.word], starts[mark.word + 1]):
            x1, x2 = max(mark.x + scale * offsets[vote, 0], 0), min(mark.x + scale * offsets[vote, 2], width)
            y1, y2 = max(mark.y + scale * offsets[vote, 1], 0), min(mark.y + scale * offsets[vote, 3], height)
            if x2 <= x1 or y2 <= y1 or origins[vote] == own:
                continue
            at = across[int(x1 + 0.5), int(x2 + 0.5)] * lines + down[int(y1 + 0.5), int(y2 + 0.5)]
            if not slots[at]:
                count += 1
                slots[at], sums[count] = count, 0
            for edge, value in enumerate((x1, y1, x2, y2, 1.0)):
                sums[slots[at], edge] += priorities[vote] * value
    return sums[1 : count + 1]
