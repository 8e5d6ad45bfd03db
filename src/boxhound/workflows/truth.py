"""Fit a label file to the images and classes at hand, and account for whatever does not fit."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from boxhound.boxes import Boxes, Floats, Labels
from boxhound.errors import BoxhoundError
from boxhound.formats.labels.label_set import LabelledImage, LabelSet, Problems
from boxhound.formats.labels.matching import pair_up
from boxhound.images import orientation_of
from boxhound.store import Store
from boxhound.store.classes import name_key
from boxhound.store.images import ImageRow

_OVERHANG = 1.5  # pixels; tools differ by one in where they count from


@dataclass
class Truth:
    """A label file, read as labels for `classes`. Its other classes are ignored."""

    path: Path
    labels: LabelSet
    classes: Sequence[str]
    aliases: Mapping[str, str] = field(default_factory=dict)  # the file's name for a class, where that differs
    problems: Problems = field(default_factory=lambda: defaultdict(list))

    def __post_init__(self) -> None:
        for problem, names in self.labels.problems.items():
            self.note(problem, names)
        if not self.labels.images:
            self.refuse()
        aliases = {name_key(name): alias for name, alias in self.aliases.items()}
        if strays := aliases.keys() - set(map(name_key, self.classes)):
            raise BoxhoundError(f'There is no class "{min(strays)}". This project has: {some_of(self.classes, 25)}.')
        theirs = {name: aliases.get(name_key(name), name) for name in self.classes}
        ours = {name_key(alias): name for name, alias in theirs.items()}
        if len(ours) < len(theirs):
            raise BoxhoundError(f"Two classes are matched to one class of {self.path}. Match each to its own.")
        self._names = {name: ours[name_key(name)] for name in self.labels.classes if name_key(name) in ours}
        if missing := [theirs[name] for name in self.classes if name not in self._names.values()]:
            raise BoxhoundError(
                f'{self.path} has no class "{missing[0]}". It has: {some_of(self.labels.classes, 25)}. '
                "Rename the project's class to match, or in simulate and evaluate, say which is meant with --match."
            )

    def pairs(self, paths: Sequence[Path], hashes: Sequence[str] = ()) -> list[tuple[LabelledImage, int]]:
        """Each entry that names one of `paths`, with its position there."""
        pairing = pair_up(self.labels.images, paths, hashes)
        self.note("match no image", pairing.unmatched)
        self.note("could be more than one image, or disagree about one", pairing.ambiguous)
        if pairing.ambiguous and not pairing.pairs:
            self.refuse()
        if not pairing.pairs:
            raise BoxhoundError(
                f"{self.path} matches none of the images: it names {some_of(pairing.unmatched)}, and the images are "
                f"{some_of([path.name for path in paths])}. Use the labels that belong to these images."
            )
        return pairing.pairs

    def fitted(self, entry: LabelledImage, width: int, height: int, files: Iterable[Path] = ()) -> Labels | None:
        """The entry's labels for an image of this size, or None if they were made on another. `files` hold it."""
        given, size, stated = entry.labels.only(self._names), np.array([width, height]), (entry.width, entry.height)
        edges = given.boxes.xyxy
        if all(stated) and not _fits(stated, size, entry.in_shares):
            # Some tools ignore an EXIF rotation, and their boxes are on the image as it is stored.
            turn = next(map(orientation_of, files), 1) if _fits(stated, size[::-1], entry.in_shares) else 1
            if turn < 5:
                sizes = f"{entry.width} x {entry.height} in the labels, {width} x {height} upright"
                self.note("are for an image of another size, and were left out", [f"{entry.name} ({sizes})"])
                return None
            edges = _upright(edges if entry.in_shares else edges / np.tile(stated, 2), turn) * np.tile(size, 2)
        elif entry.in_shares:
            edges = edges * np.tile(size, 2)
        names = [self._names[name] for name in given.boxes.labels.tolist()]
        boxes = Boxes(edges, names, flags=given.boxes.flags).clipped(width, height)
        if len(boxes) < len(names):
            self.note("have a box with no area inside the image, which was left out", [entry.name])
        elif (np.abs(boxes.xyxy - edges) > _OVERHANG).any():
            self.note("have a box that reaches outside the image, which was cut to fit", [entry.name])
        # Losing its only box must not turn an image into a confirmed empty one.
        answered = {self._names[name] for name in given.answered} - (set(names) - set(boxes.labels.tolist()))
        return Labels(boxes, frozenset(answered), frozenset({self._names[name] for name in given.crowded} & answered))

    def for_project(self, store: Store) -> dict[ImageRow, Labels]:
        files = store.images.all_paths()
        if not files:
            raise BoxhoundError("This project has no images yet. Add them first, with 'boxhound add FOLDER'.")
        found: dict[ImageRow, Labels] = {}
        pairs = self.pairs([path for path, _ in files], [image.sha256 for _, image in files])
        # Identical files are one image. If their labels differ, the fullest are likeliest to be complete.
        for entry, position in sorted(pairs, key=lambda pair: -len(pair[0].labels.boxes)):
            image = files[position][1]
            labels = self.fitted(entry, image.width, image.height, store.images.holding(image))
            if labels and labels.answered and found.setdefault(image, labels) != labels:
                self.note("are for a copy of an image whose other labels were used", [entry.name])
        if not found:
            self.refuse()
        return dict(sorted(found.items(), key=lambda item: item[0].id))

    def note(self, problem: str, names: Sequence[str]) -> None:
        if names:
            self.problems[problem] += names

    def refuse(self) -> None:
        raise BoxhoundError(f"Nothing in {self.path} can be used. {' '.join(describe(self.problems))} Mend the file.")


def _fits(stated: tuple[int, int], size: Floats, in_shares: bool) -> bool:
    """Shares hold for any size of the same shape."""
    scale = size.max() / max(stated) if in_shares else 1
    return bool(np.abs(np.multiply(stated, scale) - size).max() <= max(1, scale))


def _upright(shares: Floats, orientation: int) -> Floats:
    """For the four that swap width and height."""
    corners = shares.reshape(-1, 2, 2)[:, :, ::-1]
    mirrored = {5: (0, 0), 6: (1, 0), 7: (1, 1), 8: (0, 1)}[orientation]
    return np.sort(np.abs(corners - mirrored), axis=1).reshape(-1, 4)


def describe(problems: Problems) -> list[str]:
    return [f"{len(names):,} of its entries {problem}: {some_of(names, 10)}." for problem, names in problems.items()]


def some_of(names: Iterable[str], most: int = 3) -> str:
    listed = list(names)
    more = f" and {len(listed) - most} more" if len(listed) > most else ""
    return (", ".join(listed[:most]) or "nothing") + more
