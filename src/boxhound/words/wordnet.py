"""WordNet 3.0's nouns, from any of the folders and zips that it comes in."""

import re
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from boxhound.errors import BoxhoundError
from boxhound.words.nouns import Nouns

# ImageNet's four, then three more of the web's most used.
LANGUAGES = ("spa", "ita", "nld", "cmn", "fra", "jpn", "por")

_PHYSICAL_ENTITY = 1930
_MOST_SIBLINGS = 6

Place = Path | zipfile.Path


@dataclass(frozen=True)
class Sense:
    id: str  # as in ImageNet: n02084071
    words: tuple[str, ...]
    definition: str

    @property
    def number(self) -> int:
        return int(self.id[1:])


class WordNet:
    """Threads may share it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        if not (data := find_corpus(folder, "wordnet", "data.noun")):
            raise BoxhoundError(f"{folder} does not hold WordNet. Name the folder that has data.noun in it.")
        files = [data / name for name in ("index.noun", "data.noun", "noun.exc")]
        index, nouns, exceptions = (file.read_bytes() if file.exists() else b"" for file in files)
        if b"WordNet 3.0" not in nouns[:4000]:
            raise BoxhoundError(f"{folder} holds another WordNet than 3.0, whose senses have other numbers.")
        self._nouns = Nouns(index, nouns.replace(b"\r\n", b"\n"), exceptions)
        if not index or _PHYSICAL_ENTITY not in self._nouns:
            raise BoxhoundError(f"The WordNet in {folder} is damaged, or lacks index.noun. Fetch it again.")

    def senses(self, name: str, every: bool = False) -> list[Sense]:
        """What a name can mean, commonest first. Things that can be seen hide any other senses, unless `every`."""
        forms = dict.fromkeys(joint.join(re.split(r"[\s_-]+", name.strip().lower())) for joint in ("_", "-", ""))
        found: list[int] = next(filter(None, map(self._nouns.numbers, forms)), [])
        kinds = [each for each in found if not self._nouns[each].instance_of]
        seen = [each for each in kinds if _PHYSICAL_ENTITY in self._above(each)]
        return self._senses(kinds if every else seen or kinds)

    def lookup(self, text: str) -> list[Sense]:
        """The sense of an id, which a name may follow; or those of a name."""
        if not (found := id_in(text)):
            return self.senses(text)
        return self._senses([int(found[1:])]) if int(found[1:]) in self._nouns else []

    def parents(self, sense: Sense) -> list[Sense]:
        own = self._nouns[sense.number]
        return self._senses(sorted(own.parents + own.instance_of))

    def children(self, sense: Sense) -> list[Sense]:
        return self._senses(sorted(self._nouns[sense.number].children))

    def ancestors(self, sense: Sense) -> list[Sense]:
        """Nearest first."""
        return self._senses(self._above(sense.number))

    def siblings(self, sense: Sense) -> list[Sense]:
        """Other kinds of its nearest ancestors. Those with many kinds of their own are better known, and come first."""
        nouns, above = self._nouns, list(self._above(sense.number))
        found = [
            each
            for parent in above[:2]
            for each in sorted(nouns[parent].children, key=lambda each: (-len(nouns[each].children), each))
            if each != sense.number and each not in above
        ]
        return self._senses([*dict.fromkeys(found)][:_MOST_SIBLINGS])

    def translations(self, sense: Sense) -> list[str]:
        """A word in each language that has one, if the Open Multilingual Wordnet is in or beside the folder."""
        places = (find_corpus(each, "omw-1.4", "ita") for each in (self._folder, self._folder.parent))
        if not (omw := next(filter(None, places), None)):
            return []
        files: dict[str, Any] = {file.name: file for part in omw.iterdir() if part.is_dir() for file in part.iterdir()}
        line = re.compile(rb"\n%s-n\t(?:\w+:)?lemma\t([^\t\r\n]+)" % sense.id[1:].encode())
        tables = filter(None, (files.get(f"wn-data-{language}.tab") for language in LANGUAGES))
        found = filter(None, (line.search(table.read_bytes()) for table in tables))
        return [each[1].decode().replace("_", " ").replace("+", "") for each in found]

    def _above(self, number: int) -> Iterator[int]:
        level = [number]
        while level := sorted(
            {above for each in level for above in self._nouns[each].parents},
            key=lambda each: (self._nouns[each].words[0].lower(), each),
        ):
            yield from level

    def _senses(self, numbers: Iterable[int]) -> list[Sense]:
        """A definition is a gloss without its examples."""
        synsets = ((number, self._nouns[number]) for number in numbers)
        return [Sense(f"n{n:08d}", each.words, re.sub(r'"[^"]*"', "", each.gloss).strip("; ")) for n, each in synsets]


def id_in(text: str) -> str:
    """The id that a text starts with, if any, as in "n02084071" or "n02084071-dog"."""
    return found[0] if (found := re.match(r"n[0-9]{8}(?![0-9a-z])", text.strip().lower())) else ""


def find_corpus(folder: Path, name: str, holding: str) -> Place | None:
    """It may be the folder, or lie in it as NLTK lays corpora out, unpacked or not."""
    places: list[Place] = [folder, folder / "dict"]
    for parent in (folder, folder / "corpora"):
        places.append(parent / name)
        if zipfile.is_zipfile(archive := parent / f"{name}.zip"):
            places.append(zipfile.Path(archive, f"{name}/"))
    return next((each for each in places if (each / holding).exists()), None)
