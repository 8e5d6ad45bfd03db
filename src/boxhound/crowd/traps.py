"""Catch people who accept suggestions unseen, by now and then suggesting a box around nothing."""

from collections.abc import Sequence

import numpy as np

from boxhound.boxes import Boxes, Floats, iou

_PLACES = 30
_UNTOUCHED = 0.97  # IoU
_MOST_OVERLAP = 0.25


def wrong_box(suggested: Boxes, plausible: Floats, names: Sequence[str], rng: np.random.Generator) -> Boxes:
    """A box like the others, away from anything `plausible`; or none, if there is no room. In shares of the image."""
    like = suggested[int(rng.integers(len(suggested)))] if len(suggested) else None
    size = (like.xyxy[0, 2:] - like.xyxy[0, :2] if like else rng.uniform(0.15, 0.3, 2)).clip(0.07, 0.35)
    corners = rng.random((_PLACES, 2)) * (1 - size)
    places = np.hstack([corners, corners + size])
    overlap = iou(places, np.vstack([suggested.xyxy, plausible])).max(axis=1, initial=0)
    if overlap.min() > _MOST_OVERLAP:
        return Boxes()
    return Boxes(places[[overlap.argmin()]], like.labels if like else [rng.choice(names)])


def untouched(given: Floats, shown: Floats) -> np.ndarray:
    """Which of the boxes given are still as they were shown."""
    return iou(given, shown).max(axis=1, initial=0) >= _UNTOUCHED


def suspects(traps: Sequence[bool | None]) -> list[bool]:
    """Which of one worker's answers may be unseen. Each has whether its trap was noticed, or None if it had none.

    An answer with no trap is as good as the traps on either side of it.
    """

    def latest(order: Sequence[bool | None]) -> list[bool]:
        noticed = True
        return [noticed := noticed if each is None else each for each in order]

    return [not (before and after) for before, after in zip(latest(traps), latest(traps[::-1])[::-1], strict=True)]
