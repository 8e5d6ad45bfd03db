"""What the pool, the loop and the detector need from a kind of features."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from boxhound.detector.learning import Learner
from boxhound.detector.model import Model, View
from boxhound.detector.tiling import Grid
from boxhound.detector.windows import Array
from boxhound.features.descriptors import Descriptor
from boxhound.parallel import Progress
from boxhound.store.classes import Class

SAMPLED_TILED = 8  # images; a learner starts anew as their number doubles, up to this

Batch = tuple[list[int], Grid]
Shortlist = Mapping[int, NDArray[np.intp]]  # some windows of some images


class Source(Protocol):
    """Where a project's features are kept."""

    def read(self, ids: Sequence[int], grid: Grid = ...) -> Any: ...
    def cache(self, suffix: str) -> Path: ...


class Scored(NamedTuple):
    boxes: Array  # (images, windows, 4), as shares of the image
    logits: Array  # (images, windows, classes); -inf where a window is not scored for a class
    whole: Array  # (images, width)


class Job(NamedTuple):
    """What a learner starts from."""

    classes: tuple[Class, ...]
    images: Sequence[int]
    grids: Mapping[int, Grid]
    live: bool  # it must wait for nothing that it can do without
    progress: Progress


class Method(Protocol):
    name: str  # of its files. The number in it rises when records change, and projects then encode again
    record: np.dtype[np.void]  # it has a field "whole": a unit vector for the whole image
    unpack: Callable[[NDArray[np.void]], Any]  # so has the result
    model: type[Model]
    descriptor: Descriptor  # that every image of a project gets
    least_side: int  # pixels beyond this many along a side add nothing
    tiles: bool
    shared_windows: bool  # an image's windows are the same for every class, and have embeddings
    views_at_once: int
    first_boxes: int  # of a class, that a person must draw before any is suggested

    def load(self, classes: Sequence[Class], progress: Progress) -> None:
        """Fetch and start whatever is slow."""

    def encode(self, pixels: Image.Image, frame: Array | None = None) -> NDArray[np.void]:
        """The record of an image, or of a tile of it."""

    def fresh(self, pixels: Image.Image, grid: Grid) -> View:
        """An image from outside the project."""

    def stored(self, source: Source, image: int, grid: Grid) -> View: ...

    def score(self, source: Source, model: Any, batch: Batch, only: Shortlist | None = None) -> Scored:
        """The windows that images are ranked by."""

    def untrained(self, classes: Sequence[Class], progress: Progress) -> Model: ...

    def learner(self, source: Source, job: Job) -> Learner: ...

    def round(self, labelled: int) -> int:
        """How many answers a simulation gives between trainings."""

    def ranked(self, labelled: int) -> int | None:
        """How many images a turn scores, if not all."""
