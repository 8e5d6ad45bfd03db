"""What every kind of learner does, and cross-validation with one."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Protocol

from boxhound.boxes import Labels
from boxhound.detector.metrics import Matches, match_voc
from boxhound.detector.model import Model, View
from boxhound.detector.tiling import Grid
from boxhound.detector.windows import Array
from boxhound.parallel import parallel_map

_FOLDS = 4
_MOST_TRIED = 200  # images


class Learner(Protocol):
    """It keeps its work from one `fit` to the next. The other methods are about the last one."""

    changes: int  # labelled images that have come or gone, in all
    provisional: bool  # a later `fit` would do better with the same labels

    def fit(self, labelled: Mapping[int, Labels], grids: Mapping[int, Grid]) -> Model:
        """`labelled` is everything known now, oldest first, with boxes as shares of their image. It is not empty."""

    def without(self, images: Collection[int]) -> Model:
        """The model whose scores these images had no part in."""

    def view(self, image: int) -> View:
        """A labelled image, with the windows that it would get if it were new."""

    def vectors(self, image: View) -> Array:
        """(windows, width), for hashing. A logit is about proportional to the product with its class's normal."""

    def normals(self) -> Array:
        """(classes, width)"""

    def edition(self) -> object:
        """Differs whenever the vectors do."""


def cross_validate(learner: Learner, labelled: Mapping[int, Labels], classes: Sequence[str]) -> list[list[Matches]]:
    """For each class, the detections on labelled images by models that were trained without them."""

    def attempt(model: Model, image: int) -> dict[str, Matches]:
        found, given = model.detect(learner.view(image), 0.001), labelled[image]
        return {name: match_voc(found.of(name), given.boxes.of(name)) for name in filter(given.complete, classes)}

    tried: list[dict[str, Matches]] = []
    for fold in range(min(_FOLDS, len(labelled))):
        held = list(labelled)[fold::_FOLDS]
        tried += parallel_map(partial(attempt, learner.without(held)), held[-_MOST_TRIED // _FOLDS :])
    return [[each[name] for each in tried if name in each] for name in classes]
