"""Label every pixel of an image, from labelled scenes like it."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from boxhound.errors import BoxhoundError, UnreadableImageError
from boxhound.features.cells import get_cells
from boxhound.formats.maps import write_png
from boxhound.formats.pictures import draw_overlay
from boxhound.images import ImageSource, Picture, find_images, load_image, naming, relative_names
from boxhound.parallel import Progress, parallel_map, silent
from boxhound.scenes import transfer
from boxhound.scenes.appearance import SAMPLES, Appearance
from boxhound.workflows.examples.labelled_scenes import GRID, LabelledScenes

METHODS = ("flow", "vote")

_GRID = 36  # finer than the examples', of which there are many more to encode
_NEIGHBOURS = 12
_MOST_LEARNED_FROM = 300  # scenes
_KEPT = 200  # scenes' embedded cells, in memory
_LEAST_SIDE = 1280


@dataclass(frozen=True)
class Parsed:
    """If a file could not be read, `error` says why."""

    path: Path
    labels: Path | None = None
    overlay: Path | None = None
    error: str = ""


class SceneParser:
    """`examples` has images/ and labels/. `ignore` has the label values that mean "unknown". Threads may share it."""

    def __init__(
        self,
        examples: str | os.PathLike[str],
        method: str = "flow",
        features: str = "dinov2",
        *,
        ignore: Collection[int] | None = None,
        progress: Progress = silent,
    ) -> None:
        if method.lower() not in METHODS:
            raise BoxhoundError(f'There is no method "{method}". Choose from: {", ".join(METHODS)}.')
        self._cells, self._progress = get_cells(features), progress
        self._scenes = scenes = LabelledScenes(Path(examples).expanduser(), self._cells, ignore, progress)
        self.classes = {value: scenes.names.get(value, str(value)) for value in scenes.values.tolist()}
        self._prior = None
        if method.lower() == "flow":
            self._cells.load(_GRID, progress)
            files = [file for pair in scenes.pairs for file in pair]
            self._prior = prior = Appearance.from_array(
                scenes.memo.get(f"prior {list(self.classes)}", files, lambda: self._learn().to_array())
            )
            self._embedded = lru_cache(_KEPT)(lambda scene: prior.embed(scenes.cells(scene)))

    def parse(self, image: ImageSource) -> NDArray[np.integer]:
        """(height, width): each pixel's label value."""
        with naming(image):
            return self._parse(load_image(image, _LEAST_SIDE))

    def parse_files(self, paths: Iterable[str | os.PathLike[str]], out: str | os.PathLike[str]) -> Iterator[Parsed]:
        """Write STEM.png and overlays/STEM.jpg in the folder `out`, for files and folders."""

        def parse(path: Path) -> Parsed:
            try:
                picture = load_image(path, _LEAST_SIDE)
            except UnreadableImageError as error:
                return Parsed(path, error=str(error))
            labels, overlay = targets[path]
            write_png(labels, values := self._parse(picture))
            draw_overlay(picture.pixels, values, self.classes, overlay)
            return Parsed(path, labels, overlay)

        targets = _targets(find_images(paths), Path(out).expanduser(), self._scenes)
        with closing(parallel_map(parse, targets)) as results:
            for done, each in enumerate(results, 1):
                self._progress("Parsing", done, len(targets))
                yield each

    def _parse(self, picture: Picture) -> NDArray[np.integer]:
        scenes, count = self._scenes, len(self.classes)
        nearest = np.argsort(-(scenes.looks @ self._cells.whole.describe(picture.pixels)))[:_NEIGHBOURS].tolist()
        if self._prior:
            similar = ((self._embedded(each), scenes.maps[each]) for each in nearest)
            chances = transfer.transfer(self._cells.describe(picture.pixels, _GRID), similar, self._prior, count)
        else:
            chances = transfer.vote((scenes.maps[each] for each in nearest), count)
        places = Image.fromarray(transfer.decide(chances, picture.pixels, smooth=bool(self._prior)))
        values = scenes.values.astype(np.min_scalar_type(scenes.values.max()))
        return values[np.asarray(places.resize(picture[1:3], Image.Resampling.NEAREST))]

    def _learn(self) -> Appearance:
        scenes, rng, cells, labels = self._scenes, np.random.default_rng(0), [], []
        some = rng.permutation(len(scenes.maps))[:_MOST_LEARNED_FROM].tolist()
        self._cells.load(GRID, self._progress)
        with closing(parallel_map(scenes.cells, some)) as results:
            for scene, grid in zip(some, results, strict=True):
                rows = np.divmod(rng.permutation(GRID * GRID)[: SAMPLES // len(some)], GRID)
                cells.append(grid[rows])
                labels.append(transfer.by_cell(scenes.maps[scene])[rows])
                self._progress("Encoding examples", len(cells), len(some))
        return Appearance.learn(np.concatenate(cells), np.concatenate(labels), len(self.classes))


def _targets(files: list[Path], out: Path, scenes: LabelledScenes) -> dict[Path, tuple[Path, Path]]:
    """No result takes the place of an input, an example or another result."""
    if out.is_file():
        raise BoxhoundError(f"{out} is a file. Name a folder for the results.")
    stems = (name.rpartition(".")[0] or name for name in relative_names(files))
    targets = {f: (out / f"{s}.png", out / "overlays" / f"{s}.jpg") for f, s in zip(files, stems, strict=True)}
    taken = {str(file.resolve()).casefold(): file for pair in (files, *scenes.pairs) for file in pair}
    for file, paths in targets.items():
        for path in paths:
            if (key := str(path.resolve()).casefold()) in taken:
                raise BoxhoundError(f"The result for {file} would overwrite {taken[key]}. Name another folder with -o.")
            taken[key] = Path(f"that for {file}")
    return targets
