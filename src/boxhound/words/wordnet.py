"""WordNet 3.0's nouns, read through NLTK from any of the folders and zips that it comes in."""

import io
import re
import threading
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from boxhound.errors import BoxhoundError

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


class WordNet:
    """Threads may share it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        if not (data := find_corpus(folder, "wordnet", "data.noun")):
            raise BoxhoundError(f"{folder} does not hold WordNet. Name the folder that has data.noun in it.")
        self._nouns, self._offsets = data / "data.noun", set[bytes]()
        with self._nouns.open("rb") as file:
            if b"WordNet 3.0" not in file.read(4000):
                raise BoxhoundError(f"{folder} holds another WordNet than 3.0, whose senses have other numbers.")
        self._reader = _reader(data)
        self._lock = threading.Lock()

    def senses(self, name: str, every: bool = False) -> list[Sense]:
        """What a name can mean, commonest first. Things that can be seen hide any other senses, unless `every`."""
        with self._lock:
            forms = dict.fromkeys(joint.join(re.split(r"[\s_-]+", name.strip())) for joint in ("_", "-", ""))
            found: list[Any] = next(filter(None, (self._reader.synsets(form, "n") for form in forms)), [])
            kinds = [each for each in dict.fromkeys(found) if not each.instance_hypernyms()]
            seen = [each for each in kinds if _PHYSICAL_ENTITY in (above.offset() for above in _ancestors(each))]
            return [_sense(each) for each in (kinds if every else seen or kinds)]

    def lookup(self, text: str) -> list[Sense]:
        """The sense of an id, which a name may follow; or those of a name."""
        if not (found := id_in(text)):
            return self.senses(text)
        with self._lock:
            self._offsets = self._offsets or set(re.findall(rb"\n(\d{8}) ", self._nouns.read_bytes()))
            return [_sense(self._synset(Sense(found, (), "")))] if found[1:].encode() in self._offsets else []

    def parents(self, sense: Sense) -> list[Sense]:
        with self._lock:
            own = self._synset(sense)
            return [_sense(each) for each in sorted(own.hypernyms() + own.instance_hypernyms())]

    def children(self, sense: Sense) -> list[Sense]:
        with self._lock:
            return sorted(map(_sense, self._synset(sense).hyponyms()), key=lambda each: each.id)

    def ancestors(self, sense: Sense) -> list[Sense]:
        """Nearest first."""
        with self._lock:
            return [_sense(each) for each in _ancestors(self._synset(sense))]

    def siblings(self, sense: Sense) -> list[Sense]:
        """Other kinds of its nearest ancestors. Those with many kinds of their own are better known, and come first."""
        with self._lock:
            own = self._synset(sense)
            above = list(_ancestors(own))
            found = [
                each
                for parent in above[:2]
                for each in sorted(parent.hyponyms(), key=lambda each: (-len(each.hyponyms()), each.offset()))
                if each != own and each not in above
            ]
            return [_sense(each) for each in dict.fromkeys(found)][:_MOST_SIBLINGS]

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

    def _synset(self, sense: Sense) -> Any:
        return self._reader.synset_from_pos_and_offset("n", int(sense.id[1:]))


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


def _ancestors(synset: Any) -> Iterator[Any]:
    level = [synset]
    while level := sorted({above for each in level for above in each.hypernyms()}):
        yield from level


def _sense(synset: Any) -> Sense:
    words = tuple(word.replace("_", " ") for word in synset.lemma_names())
    return Sense(f"n{synset.offset():08d}", words, synset.definition().strip("; "))


def _reader(data: Place) -> Any:
    from nltk.corpus.reader.wordnet import WordNetCorpusReader
    from nltk.data import PathPointer

    class Root(PathPointer):  # type: ignore[misc]
        open = file_size = join = None

    class Nouns(WordNetCorpusReader):  # type: ignore[misc]
        def open(self, file: str) -> io.StringIO:
            if file == "lexnames":  # Debian leaves it out, and we use none of its names
                return io.StringIO("".join(f"{number} unnamed 0\n" for number in range(45)))
            return io.StringIO((data / file).read_bytes().decode("latin-1") if "noun" in file else "")

        def map_wn(self) -> None:
            """This is version 3.0 already."""

    return Nouns(Root(), omw_reader=False)
