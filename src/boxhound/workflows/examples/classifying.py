"""Name the class of whole images, from a folder of examples for each."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from boxhound.classifier.hierarchy import Hierarchy
from boxhound.classifier.learning import check_method, learn
from boxhound.errors import BoxhoundError, UnreadableImageError
from boxhound.features.descriptors import Descriptor
from boxhound.gather.settings import Settings
from boxhound.images import ImageSource, find_images, load_image, naming, subfolders
from boxhound.parallel import Progress, batched, parallel_map, silent
from boxhound.store.memo import Memo
from boxhound.words.wordnet import Sense, id_in
from boxhound.workflows.examples.describing import descriptor_for
from boxhound.workflows.examples.meanings import class_senses

MAX_CLASSES = 30_000
MAX_VALUES = 1_000_000_000  # in all the examples' descriptors

_AT_ONCE = 128


@dataclass(frozen=True)
class Prediction:
    """If a file could not be read, `error` says why."""

    label: str = ""
    score: float = 0  # the chance that the label is right
    path: Path | None = None
    error: str = ""


class Classifier:
    """`examples` has a folder of images for each class. Threads may share it.

    With `hierarchy`, it answers the class of least expected cost in WordNet. With a `confidence`, it backs off to
    the nearest ancestor that it is so sure of.
    """

    def __init__(
        self,
        examples: str | os.PathLike[str],
        descriptor: str = "dinov2",
        method: str = "linear",
        *,
        hierarchy: bool = False,
        confidence: float | None = None,
        progress: Progress = silent,
    ) -> None:
        folders = _class_folders(folder := Path(examples).expanduser())
        self._prepare(list(folders), method, hierarchy, confidence, folder)
        self._progress, files = progress, [file for each in folders.values() for file in each]
        self._descriptor: Descriptor | None = (chosen := descriptor_for(descriptor, files))
        if len(files) * chosen.width > MAX_VALUES:
            raise BoxhoundError(f"{folder} has over {MAX_VALUES // chosen.width:,} images, the limit for {descriptor}.")
        memo, labels = Memo(folder, f"{chosen.name}-1"), np.repeat(range(len(folders)), [*map(len, folders.values())])
        vectors, readable = np.empty((len(files), chosen.width), np.float32), np.ones(len(files), bool)
        for at, (file, found) in enumerate(self._described(files, "Reading examples", memo)):
            if isinstance(found, str):
                self.unreadable[str(file)], readable[at] = found, False
            else:
                vectors[at] = found
        for lost in np.setdiff1d(labels, labels[readable]):
            raise BoxhoundError(f"None of the files in {folder / self.classes[lost]} is a readable image. Check them.")
        self._model = learn(vectors if readable.all() else vectors[readable], labels[readable], method)

    @classmethod
    def from_vectors(
        cls,
        vectors: ArrayLike,
        labels: Sequence[str],
        method: str = "linear",
        *,
        hierarchy: bool = False,
        confidence: float | None = None,
    ) -> Classifier:
        """From descriptors of your own, a row for each example. It answers `classify_vectors`."""
        self, (names, numbers) = cls.__new__(cls), np.unique(labels, return_inverse=True)
        self._prepare(names.tolist(), method, hierarchy, confidence, Path())
        self._descriptor, self._progress = None, silent
        if len(rows := _unit(vectors)) != len(numbers):
            raise BoxhoundError(f"There are {len(rows):,} vectors and {len(numbers):,} labels. Give one for each.")
        self._model = learn(rows, numbers, method)
        return self

    def classify(self, image: ImageSource) -> Prediction:
        with naming(image):
            return self.classify_vectors([self._describe(image)])[0]

    def classify_files(self, paths: Iterable[str | os.PathLike[str]]) -> Iterator[Prediction]:
        """Files and folders, in order and on all cores."""
        for batch in batched(self._described(find_images(paths), "Classifying"), _AT_ONCE):
            vectors = [found for _, found in batch if not isinstance(found, str)]
            answers = iter(self.classify_vectors(vectors) if vectors else ())
            for path, found in batch:
                if isinstance(found, str):
                    yield Prediction(path=path, error=found)
                else:
                    yield Prediction((answer := next(answers)).label, answer.score, path)

    def classify_vectors(self, vectors: ArrayLike) -> list[Prediction]:
        if (rows := _unit(vectors)).shape[1] != len(self._model.centre):
            raise BoxhoundError(f"The examples had {len(self._model.centre)} values each, not {rows.shape[1]}.")
        return [each for at in range(0, len(rows), 8 * _AT_ONCE) for each in self._decide(rows[at : at + 8 * _AT_ONCE])]

    def _prepare(self, names: list[str], method: str, hierarchy: bool, confidence: float | None, folder: Path) -> None:
        """Whatever can be refused is, before any image is read."""
        check_method(method)
        if not 2 <= len(names) <= MAX_CLASSES:
            raise BoxhoundError(f"There must be from 2 to {MAX_CLASSES:,} classes, and {folder} has {len(names):,}.")
        if confidence is not None and not 0 < confidence <= 1:
            raise BoxhoundError(f"A confidence lies above 0 and up to 1, such as 0.9; not {confidence:g}.")
        self.classes, self._cheapest, self._confidence = names, hierarchy, confidence
        self.unreadable: dict[str, str] = {}  # examples that were left out, and why
        self.senses: dict[str, Sense] = {}  # by class, if WordNet is used
        self.ambiguous: list[str] = []  # classes whose names have other senses too
        if hierarchy or confidence:
            from boxhound.workflows.vocabulary import open_wordnet

            wordnet = open_wordnet(Settings.load(), english_only=True)
            senses, self.ambiguous = class_senses(wordnet, names, folder)
            self.senses, self._tree = dict(zip(names, senses, strict=True)), Hierarchy(senses, wordnet.parents)

    def _decide(self, vectors: NDArray[np.float32]) -> list[Prediction]:
        chances = self._model.chances(vectors)
        best = self._tree.cheapest(chances) if self._cheapest else chances.argmax(axis=1)
        found = [Prediction(self.classes[at], float(row[at])) for at, row in zip(best, chances, strict=True)]
        if not (least := self._confidence):
            return found
        return [
            each if each.score >= least else Prediction(self._names[node], total)
            for each, (node, total) in zip(found, self._tree.surest(chances, least), strict=True)
        ]

    @cached_property
    def _names(self) -> dict[Sense, str]:
        """Ancestors are named as the classes are: by ids, or by words."""
        by_id = all(id_in(name) == name for name in self.classes)
        own = {sense: name for name, sense in self.senses.items()}
        return {node: node.id if by_id else node.words[0] for node in self._tree.nodes} | own

    def _describe(self, image: ImageSource) -> NDArray[np.float16]:
        if not (descriptor := self._descriptor):
            raise BoxhoundError("This classifier was trained on vectors. Give it vectors too, with classify_vectors.")
        descriptor.load(self._progress)
        return descriptor.describe(load_image(image, descriptor.least_side).pixels)

    def _described(
        self, files: Sequence[Path], stage: str, memo: Memo | None = None
    ) -> Iterator[tuple[Path, NDArray[np.float16] | str]]:
        def describe(file: Path) -> tuple[Path, NDArray[np.float16] | str]:
            try:
                return file, memo.get(str(file), [file], lambda: self._describe(file)) if memo else self._describe(file)
            except (UnreadableImageError, FileNotFoundError) as error:
                return file, str(error)

        with closing(parallel_map(describe, files)) as results:
            for done, each in enumerate(results, 1):
                self._progress(stage, done, len(files))
                yield each


def _class_folders(folder: Path) -> dict[str, list[Path]]:
    if not folder.is_dir():
        raise BoxhoundError(f"There is no folder at {folder}. Name one that has a folder of images for each class.")
    if not (found := subfolders(folder.resolve())):
        raise BoxhoundError(f"{folder} has no class folders. Put each class's images in a folder named after it.")
    return {each.name: find_images([each]) for each in found}


def _unit(vectors: ArrayLike) -> NDArray[np.float32]:
    if (rows := np.asarray(vectors, np.float32)).ndim != 2 or not np.isfinite(rows).all():
        raise BoxhoundError("Vectors must be the rows of a table of finite numbers.")
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-20)
