"""Follow a growing list in steps, for work that is too slow to repeat after every answer."""

from collections.abc import Sequence
from typing import TypeVar

Item = TypeVar("Item")


def first_few(items: Sequence[Item], counts: Sequence[int]) -> Sequence[Item]:
    """As many as the largest of `counts` that there are."""
    return items[: max((count for count in counts if count <= len(items)), default=0)]
