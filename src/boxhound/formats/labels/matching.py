"""Pair the images that a label file names with the images at hand."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath, PurePosixPath

from boxhound.formats.labels.label_set import LabelledImage
from boxhound.images import SUFFIXES

FLATTENED = "__"  # stands for a slash, in formats that have no folders

# They say what a folder holds, and not which images.
_GENERIC = frozenset(("images", "jpegimages", "labels", "annotations", "obj_train_data"))
_ROBOFLOW = re.compile(r"(?i)(.+)_(jpe?g|png|bmp|tiff?|webp|heic)\.rf\.\w+(\.\w+)?")
_LABEL_STUDIO = re.compile(r"(?!\d{8})[0-9a-f]{8}(?:-|__)(.+)")  # a hash, and never a date


@dataclass
class Pairing:
    pairs: list[tuple[LabelledImage, int]] = field(default_factory=list)  # with a position in the paths given
    unmatched: list[str] = field(default_factory=list)
    ambiguous: list[str] = field(default_factory=list)


def pair_up(entries: Sequence[LabelledImage], paths: Sequence[PurePath], hashes: Sequence[str] = ()) -> Pairing:
    """Pair by content hash where both sides have one, and otherwise by the longest shared end of the path.

    The suffix and letter case count only to break a tie. A tie that remains is reported, never guessed.
    """
    by_hash = {sha256: position for position, sha256 in enumerate(hashes)}
    wanted = {_key(name)[-1] for entry in entries if entry.sha256 not in by_hash for name in _names(entry)}
    by_ending: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for position, path in enumerate(paths):
        if wanted and _stem(path.name) in wanted:
            for start in range(len(key := _key(path))):
                by_ending[key[start:]].append(position)

    result = Pairing()
    claims: dict[int, list[tuple[tuple[int, ...], LabelledImage]]] = defaultdict(list)
    for entry in entries:
        if entry.sha256 in by_hash:
            claims[by_hash[entry.sha256]].append(((1,), entry))
            continue
        tried = (
            (at, name, key[start:])
            for at, name in enumerate(_names(entry))
            for key in [_key(name)]
            for start in range(len(key))
        )
        if not (hit := next((each for each in tried if each[2] in by_ending), None)):
            result.unmatched.append(entry.name)
            continue
        rank, name, ending = hit
        likeness = {at: _likeness(paths[at], name) for at in by_ending[ending]}
        best = max(likeness.values())
        if len({hashes[at] if hashes else at for at in likeness if likeness[at] == best}) > 1:
            result.ambiguous.append(entry.name)
        else:
            claims[max(likeness, key=likeness.__getitem__)].append(((-rank, len(ending), *best), entry))

    for position, rivals in claims.items():
        closest = max(closeness for closeness, _ in rivals)
        winners = [entry for closeness, entry in rivals if closeness == closest]
        result.unmatched += [entry.name for closeness, entry in rivals if closeness != closest]
        if all(entry.labels == winners[0].labels for entry in winners):
            result.pairs.append((winners[0], position))
        else:
            result.ambiguous += [entry.name for entry in winners]
    return result


def _names(entry: LabelledImage) -> Iterator[PurePosixPath]:
    """Its own, and then those that the image may have had before a tool renamed it."""
    yield from (own := PurePosixPath(entry.name), *map(PurePosixPath, entry.aliases))
    if original := _ROBOFLOW.fullmatch(own.name):
        yield own.with_name(f"{original[1]}.{original[2]}")
    if uploaded := _LABEL_STUDIO.fullmatch(own.name):
        yield own.with_name(uploaded[1])
    if FLATTENED in own.name:
        yield PurePosixPath(own.name.replace(FLATTENED, "/"))


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def _stem(name: str) -> str:
    stem, dot, suffix = (folded := _folded(name)).rpartition(".")
    return stem if dot + suffix in SUFFIXES else folded


def _key(path: PurePath) -> tuple[str, ...]:
    return *(part for part in map(_folded, path.parts[:-1]) if part not in _GENERIC), _stem(path.name)


def _likeness(path: PurePath, name: PurePath) -> tuple[bool, int, bool]:
    same = [a == b for a, b in zip(path.parts[::-1], name.parts[::-1], strict=False)]
    return _folded(path.name) == _folded(name.name), [*same, False].index(False), path.stem == name.name
