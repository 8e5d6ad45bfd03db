"""Run a finished detector on new images and videos."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from PIL import Image

from boxhound import videos
from boxhound.boxes import Boxes
from boxhound.errors import BoxhoundError, UnreadableImageError
from boxhound.formats.detections import Detection
from boxhound.formats.pictures import draw_boxes
from boxhound.images import SUFFIXES, ImageSource, Picture, find_images, load_image, naming, relative_names
from boxhound.parallel import Progress, parallel_map, silent
from boxhound.store.shards import Arrays
from boxhound.workflows.cluster import Cluster
from boxhound.workflows.loading import Engine, Packaged, load_engine

PathLike = str | os.PathLike[str]


class Detector:
    """A trained detector. It does not change as its project does, and threads may share it."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    @classmethod
    def load(cls, path: PathLike) -> Detector:
        """From a file that `export` wrote. It needs no project."""
        return cls(load_engine(Path(path).expanduser()))

    @property
    def classes(self) -> list[str]:
        return list(self._engine.classes)

    @property
    def min_scores(self) -> dict[str, float]:
        """For each class, the least score that is reported unless another is asked for."""
        return {name: round(least, 4) for name, least in zip(self.classes, self._engine.least, strict=True)}

    @property
    def expected(self) -> dict[str, tuple[float, float] | None]:
        """For each class, the recall and precision at that score, by cross-validation; or None with too few labels."""
        return dict(zip(self.classes, self._engine.expected, strict=True))

    def detect(self, image: ImageSource, min_score: float | None = None) -> Boxes:
        """The objects in a file, its bytes, a Pillow image or an RGB array, best first."""
        with naming(image):
            return self._detect(image, _checked(min_score))[1]

    def detect_files(
        self,
        paths: PathLike | Iterable[PathLike],
        min_score: float | None = None,
        draw: PathLike | None = None,
        progress: Progress = silent,
        watch: Callable[[Path, Picture], None] = lambda *_: None,
        *,
        every: float = 0,
        ray: str | None = None,
        shards: PathLike = ".",
    ) -> Iterator[Detection]:
        """Images, videos and folders, in order and on all cores. `draw` names a folder for copies with the boxes on.

        A video gives a frame for each `every` seconds, or all. Given a Ray cluster's address, it runs there, and
        results come back through the shared folder `shards`.
        """
        least = _checked(min_score)
        files = find_images([paths] if isinstance(paths, str | os.PathLike) else paths, SUFFIXES | videos.SUFFIXES)
        names = dict(zip(files, relative_names(files), strict=True)) if draw else {}
        if not every >= 0:
            raise BoxhoundError(f"The time between frames must be 0 seconds or more, not {every}.")
        if ray and (isinstance(self._engine, Packaged) or any(map(videos.is_video, files))):
            raise BoxhoundError("A cluster takes neither videos nor an ONNX file. Leave out --ray.")

        def draw_on(pixels: Image.Image, found: Detection) -> None:
            # The suffix keeps a drawing from ever taking the place of its original, or of another's drawing.
            name = names[found.path] + ("" if found.frame is None else f".{found.frame:06}") + ".boxes.jpg"
            shown = found.boxes.scaled(pixels.width / found.width, pixels.height / found.height)
            draw_boxes(pixels, shown, self.classes, Path(draw or "", name))

        def detect(job: tuple[Path, videos.Frame | None] | Detection) -> Detection:
            if isinstance(job, Detection):
                return job
            path, frame = job
            try:
                picture, boxes = self._detect(frame.pixels if frame else path, least)
            except UnreadableImageError as error:
                return Detection(path, error=str(error))
            watch(path, picture)
            found = Detection(path, boxes, *picture[1:3], "", picture.taken, *(frame[1:] if frame else (None, None)))
            if draw:
                draw_on(picture.pixels, found)
            return found

        def on_cluster(address: str) -> Generator[Detection, None, None]:
            with closing(Cluster(address, Path(shards)).map(partial(self._as_arrays, least), files)) as results:
                for path, each in zip(files, results, strict=True):
                    if isinstance(each, Exception):
                        yield Detection(path, error=str(each))
                        continue
                    width, height = each["size"].tolist()
                    boxes = Boxes(each["xyxy"], each["labels"], each["scores"])
                    yield (found := Detection(path, boxes, width, height, taken=each["taken"].item()))
                    if draw:
                        draw_on(load_image(path, self._engine.least_side).pixels, found)

        def results() -> Iterator[Detection]:
            total, done = sum(videos.count_frames(each, every) if videos.is_video(each) else 1 for each in files), 0
            with closing(on_cluster(ray) if ray else parallel_map(detect, _jobs(files, every))) as found:
                for done, result in enumerate(found, 1):
                    progress("Detecting", done, max(done, total))
                    yield result
            if done < total:
                progress("Detecting", done, done)

        if not ray:
            self._engine.start(progress)
        return results()

    def _as_arrays(self, least: float | None, path: Path) -> Arrays:
        picture, boxes = self._detect(path, least)
        about = {"size": picture[1:3], "taken": picture.taken}
        return about | {"xyxy": boxes.xyxy, "labels": boxes.labels, "scores": boxes.scores}

    def _detect(self, image: ImageSource, least: float | None) -> tuple[Picture, Boxes]:
        picture = load_image(image, self._engine.least_side)
        return picture, self._engine.find(picture.pixels, picture[1:3], least).scaled(*picture[1:3])


def _jobs(files: list[Path], every: float) -> Iterator[tuple[Path, videos.Frame | None] | Detection]:
    for path in files:
        try:
            yield from (
                (path, frame) for frame in (videos.read_frames(path, every) if videos.is_video(path) else [None])
            )
        except UnreadableImageError as error:
            yield Detection(path, error=str(error))


def _checked(min_score: float | None) -> float | None:
    if min_score is not None and not 0 <= min_score <= 1:
        raise BoxhoundError(f"The least score must lie between 0 and 1, not {min_score}.")
    return min_score
