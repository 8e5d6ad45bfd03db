"""Which images measure progress. Images get their ids in a shuffled order, so every fifth id is a random share."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from boxhound.store.images import ImageRow

CHECK_EVERY = 5

_LEAST_OWN = 3  # checks; an estimate needs as many


class Checks(NamedTuple):
    ids: frozenset[int]
    own_only: bool  # the project has downloads too, and they are left out


def checks(images: Collection[ImageRow], picked: Collection[int] = ()) -> Checks:
    """Web images can flatter a detector that is meant for the user's own, so those are preferred."""
    share = [image for image in images if image.id % CHECK_EVERY == 0 and image.id not in picked]
    own = [image for image in share if not image.downloaded]
    own_only = len(own) >= _LEAST_OWN and any(image.downloaded for image in images)
    return Checks(frozenset(image.id for image in (own if own_only else share)), own_only)


def sides(labelled: Iterable[int], checks: Collection[int], groups: Mapping[int, int]) -> tuple[list[int], list[int]]:
    """The images to train on, and those to test on. No group has images on both sides.

    Only every fifth group may be tested on. If any check could take its group along, little would be left to train on.
    """
    group = {image: groups.get(image, image) for image in labelled}
    tested = [image for image in group if image in checks and group[image] % CHECK_EVERY == 0]
    held = {group[image] for image in tested}
    return [image for image in group if group[image] not in held], tested
