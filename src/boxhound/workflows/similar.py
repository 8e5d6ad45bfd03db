"""Search a project's images: by a whole image, by a box in one, or by words."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

from boxhound.detector.matching import like_box
from boxhound.detector.tiling import WHOLE
from boxhound.detector.windows import Array, Windows
from boxhound.errors import BoxhoundError
from boxhound.features.descriptors import get_descriptor
from boxhound.features.layout import CELL_WIDTH, WINDOW_WIDTH
from boxhound.images import Picture, load_image, naming, read_bytes
from boxhound.parallel import Progress, batched, parallel_map, silent
from boxhound.search.codes import DEFAULT_BITS, DEFAULT_CODE, check_code
from boxhound.store.classes import MAX_DESCRIPTION
from boxhound.store.images import Ids, ImageRow, digest
from boxhound.workflows import shortlist
from boxhound.workflows.ingest import give_windows
from boxhound.workflows.looks import Looks
from boxhound.workflows.pool import Pool

Edges = tuple[float, float, float, float]
Closeness = Callable[[Windows], Array]  # (images, windows); 1 is as close as can be

MOST_FOUND = 1000

_SPARE = 16  # images, for those whose files have gone
_LEAST_SEARCHED = 48  # images with windows, in a selective pool
_PROMOTED, _FOLLOWED = 16, 3  # images that get windows for a search, and the hits that they are chosen to look like


@dataclass(frozen=True)
class Similar:
    image: Path
    distance: float  # 0 is the same; distances from different kinds of search do not compare
    box: Edges | None  # in pixels, where a search by a box or by words found it
    row: ImageRow


class Finder:
    """Threads may share it."""

    def __init__(self, pool: Pool, progress: Progress = silent) -> None:
        self._pool, self._images, self._progress = pool, pool.store.images, progress

    def find(
        self,
        image: str | os.PathLike[str] | bytes | None,
        count: int,
        box: Sequence[float] | None,
        words: str | None,
        *coding: Any,
    ) -> list[Similar]:
        """By whichever is given. `coding` is what `by_image` takes besides."""
        if (image is None) == (words is None) or (box is not None and image is None):
            raise BoxhoundError("Give either an image, with or without a box, or words to look for.")
        if any(each is not None for each in coding) and (words is not None or box is not None):
            raise BoxhoundError("A descriptor, code or number of bits is for a search by a whole image.")
        if image is None:
            return self.by_words(words or "", count)
        with naming(image):
            content = image if isinstance(image, bytes) else read_bytes(Path(image).expanduser())
            return self.by_image(content, count, *coding) if box is None else self.by_box(content, box, count)

    def by_image(
        self,
        content: bytes,
        count: int,
        descriptor: str | None = None,
        code: str | None = None,
        bits: int | None = None,
    ) -> list[Similar]:
        looks, row = self._looks(descriptor, code, bits), self._images.find(digest(content))
        if row and looks.records.has(row):
            return self._nearest(looks, looks.read([row.id])[0], count)
        return self._nearest(looks, self._describe(looks, load_image(content, looks.descriptor.least_side)), count)

    def by_box(self, content: bytes, box: Sequence[float], count: int) -> list[Similar]:
        pool, picture, row = self._pool, load_image(content), self._images.find(digest(content))
        edges = _inside(box, picture)
        part = self._describe(pool.looks, picture._replace(pixels=picture.pixels.crop(edges)))
        if not self._pool.method.shared_windows:
            return self._nearest(pool.looks, part, count)
        pool.method.load((), self._progress)
        view = pool.view(row.id) if row and pool.has(row) else pool.method.fresh(picture.pixels, WHOLE)
        scorer = like_box(view, (edges / np.tile(picture[1:3], 2)).astype(np.float32), (WINDOW_WIDTH, CELL_WIDTH))
        no_names = np.zeros((WINDOW_WIDTH, 0), np.float32)
        return self._by_windows(lambda windows: scorer(windows, no_names)[0][:, :, 0], count, [part])

    def by_words(self, words: str, count: int) -> list[Similar]:
        if not self._pool.method.shared_windows:
            raise BoxhoundError(f"{self._pool.store.features} features know no words. Search by an image or a box.")
        if not 0 < len(words := " ".join(words.split())) <= MAX_DESCRIPTION:
            raise BoxhoundError(f"Give a few words to look for, of at most {MAX_DESCRIPTION} characters.")
        from boxhound.features.words import embed_names

        name = embed_names([words.encode(errors="replace").decode()], self._progress).T
        return self._by_windows(
            lambda each: expit(each.name_logits(each.encoded.embeddings @ name)[:, :, 0]), count, []
        )

    def _looks(self, descriptor: str | None, code: str | None, bits: int | None) -> Looks:
        chosen, coding = get_descriptor(descriptor) if descriptor else self._pool.looks.descriptor, None
        if code or bits is not None:
            bits = DEFAULT_BITS if bits is None else bits
            coding = check_code(code or DEFAULT_CODE, bits), bits
        own = chosen is self._pool.looks.descriptor and not coding
        return self._pool.looks if own else Looks(self._pool.store, chosen, coding)

    def _describe(self, looks: Looks, picture: Picture) -> Array:
        looks.descriptor.load(self._progress)
        return looks.descriptor.describe(picture.pixels).astype(np.float32)

    def _nearest(self, looks: Looks, query: Array, count: int) -> list[Similar]:
        self._check(count)
        looks.complete(self._progress)
        ((ids, cosines),) = looks.nearest(query[None], count + _SPARE, self._progress)
        return self._present(
            ((image, cosine, None) for image, cosine in zip(ids.tolist(), cosines, strict=True)), count
        )

    def _by_windows(self, closeness: Closeness, count: int, leads: list[Array]) -> list[Similar]:
        """Where few images have windows, those that look like the `leads` or the first hits get them too."""
        self._check(count)
        pool, selective = self._pool, self._pool.store.selective
        found: dict[int, tuple[float, Array]] = {}

        def work(some: list[int]) -> Array:
            values = closeness(windows := Windows(pool.read(some)))
            for image, own, boxes in zip(some, values, windows.boxes, strict=True):
                found[image] = float(own.max()), boxes[own.argmax()].copy()
            return values

        def measure(ids: Ids) -> tuple[Array, Array]:
            values = np.concatenate(list(parallel_map(work, batched(ids.tolist(), pool.method.views_at_once))))
            return values.max(axis=1).clip(0) ** 4, values.clip(0) ** 8

        def ranked() -> list[int]:
            return sorted(found, key=lambda image: (-found[image][0], image))

        if not selective or len(pool.records) < _LEAST_SEARCHED:
            give_windows(pool, self._images.all(limit=_LEAST_SEARCHED if selective else -1), self._progress)
        if len(ids := np.setdiff1d(pool.records.owners(), [0])) > shortlist.MOST_SCANNED:
            pool.window_index.follow(self._progress)
            shortlist.Shortlister(pool.window_index).search(ids, measure, np.random.default_rng(0))
        elif len(ids):
            measure(ids)
        if (
            selective
            and len(ids) <= shortlist.MOST_SCANNED
            and len(leads := [*leads, *pool.looks.held(ranked()[:_FOLLOWED])[1]])
        ):
            ((alike, _),) = pool.looks.nearest(np.mean(leads, axis=0, keepdims=True), _PROMOTED, self._progress)
            give_windows(pool, self._images.some(alike).values(), self._progress)
            if len(alike := alike[pool.records.holds(alike)]):
                measure(alike)
        return self._present(((image, *found[image]) for image in ranked()), count)

    def _check(self, count: int) -> None:
        if not 1 <= count <= MOST_FOUND:
            raise BoxhoundError(f"The number of images to find must be from 1 to {MOST_FOUND:,}, not {count}.")
        if not self._images.count():
            raise BoxhoundError("This project has no images yet. Add them first, with 'boxhound add FOLDER'.")

    def _present(self, hits: Iterable[tuple[int, float, Array | None]], count: int) -> list[Similar]:
        def located() -> Iterator[Similar]:
            for batch in batched(hits, count + _SPARE):
                rows = self._images.some(hit[0] for hit in batch)
                for image, closeness, box in batch:
                    if (row := rows.get(image)) and (path := self._images.locate(row)):
                        edges = None if box is None else (box.astype(float) * ((row.width, row.height) * 2)).round(1)
                        distance = round(max(0.0, 1 - float(closeness)), 3)
                        yield Similar(path, distance, None if edges is None else tuple(edges.tolist()), row)

        if not (present := list(islice(located(), count))):
            raise BoxhoundError("The images that were found have been moved or changed. Add the folder where they are.")
        return present


def _inside(box: Sequence[float], picture: Picture) -> Edges:
    if len(box) != 4 or not all(map(math.isfinite, box)):
        raise BoxhoundError("A box is four numbers: x1, y1, x2, y2, in pixels.")
    x1, y1, x2, y2 = np.clip(box, 0, picture[1:3] * 2).tolist()
    if x2 - x1 < 1 or y2 - y1 < 1:
        raise BoxhoundError(
            f"The box has no area inside the image ({picture.width} x {picture.height}). Check its edges."
        )
    return math.floor(x1), math.floor(y1), math.ceil(x2), math.ceil(y2)
