"""Pair the images that a label file names with the images at hand."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePath, PurePosixPath

from boxhound.formats.label_set import LabelledImage


@dataclass
class Pairing:
    pairs: list[tuple[LabelledImage, int]] = field(default_factory=list)  # with a position in the paths given
    unmatched: list[str] = field(default_factory=list)
    ambiguous: list[str] = field(default_factory=list)


def pair_up(entries: Sequence[LabelledImage], paths: Sequence[PurePath], hashes: Sequence[str] = ()) -> Pairing:
    """Pair by content hash where both sides have one, and otherwise by the longest shared end of the path.

    Letter case counts only to break a tie. A tie that remains is reported, never guessed.
    """
    by_hash = {sha256: position for position, sha256 in enumerate(hashes)}
    by_ending: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for position, path in enumerate(paths):
        for ending in _endings(path):
            by_ending[ending].append(position)

    result = Pairing()
    claims: dict[int, list[tuple[tuple[int, bool], LabelledImage]]] = defaultdict(list)
    for entry in entries:
        if entry.sha256 in by_hash:
            claims[by_hash[entry.sha256]].append(((10**6, True), entry))
            continue
        name = PurePosixPath(entry.name)
        ending = next((ending for ending in _endings(name) if ending in by_ending), ())
        found = by_ending.get(ending, [])
        exact = [at for at in found if paths[at].parts[-len(ending) :] == name.parts[-len(ending) :]]
        found = exact or found
        if not found:
            result.unmatched.append(entry.name)
        elif len({hashes[at] if hashes else at for at in found}) > 1:
            result.ambiguous.append(entry.name)
        else:
            claims[found[0]].append(((len(ending), bool(exact)), entry))

    for position, rivals in claims.items():
        best = max(closeness for closeness, _ in rivals)
        winners = [entry for closeness, entry in rivals if closeness == best]
        result.unmatched += [entry.name for closeness, entry in rivals if closeness != best]
        if all(entry.labels == winners[0].labels for entry in winners):
            result.pairs.append((winners[0], position))
        else:
            result.ambiguous += [entry.name for entry in winners]
    return result


def _endings(path: PurePath) -> list[tuple[str, ...]]:
    """Longest first."""
    parts = tuple(unicodedata.normalize("NFC", part).casefold() for part in path.parts)
    return [parts[start:] for start in range(len(parts))]
