"""WordNet's files of nouns: index.noun, data.noun and noun.exc. A synset is read only when it is asked for."""

from functools import cached_property
from typing import NamedTuple

_PLURALS = {
    "s": "",
    "ses": "s",
    "ves": "f",
    "xes": "x",
    "zes": "z",
    "ches": "ch",
    "shes": "sh",
    "men": "man",
    "ies": "y",
}


class Synset(NamedTuple):
    words: tuple[str, ...]
    gloss: str
    parents: list[int]
    instance_of: list[int]
    children: list[int]


class Nouns:
    """A synset's number is its place in data.noun."""

    def __init__(self, index: bytes, data: bytes, exceptions: bytes) -> None:
        self._index, self._data, self._exceptions, self._read = index, data, exceptions, dict[int, Synset]()

    def __contains__(self, number: int) -> bool:
        return self._data.startswith(b"\n%08d " % number, max(number - 1, 0))

    def __getitem__(self, number: int) -> Synset:
        if number not in self._read:
            fields, _, gloss = self._data[number : self._data.index(b"\n", number)].decode("latin-1").partition("|")
            cells = fields.split()
            end = 4 + 2 * int(cells[3], 16)  # of the words. A count follows, and then four cells for each pointer
            pointers = list(zip(cells[end + 1 :: 4], map(int, cells[end + 2 :: 4]), strict=True))
            related = ([other for mark, other in pointers if mark == kind] for kind in ("@", "@i", "~"))
            self._read[number] = Synset(tuple(word.replace("_", " ") for word in cells[4:end:2]), gloss, *related)
        return self._read[number]

    def numbers(self, word: str) -> list[int]:
        """Of a word's senses, commonest first; and then those of its singular."""
        regular = (word.removesuffix(end) + singular for end, singular in _PLURALS.items() if word.endswith(end))
        lines = (self._lines.get(each, "").split() for each in (word, *self._irregular.get(word, regular)))
        return [*dict.fromkeys(int(number) for cells in lines if cells for number in cells[-int(cells[1]) :])]

    @cached_property
    def _lines(self) -> dict[str, str]:
        return dict(line.partition(" ")[::2] for line in self._index.decode("latin-1").splitlines() if line[:1] != " ")

    @cached_property
    def _irregular(self) -> dict[str, list[str]]:
        return {
            cells[0]: cells[1:] for cells in map(str.split, self._exceptions.decode("latin-1").splitlines()) if cells
        }
