"""The project's classes. None of these changes touches an answer or a feature."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass

from boxhound.errors import BoxhoundError, NotFoundError
from boxhound.store.database import Database

MAX_CLASSES = 200
MAX_NAME = 100
MAX_DESCRIPTION = 500


@dataclass(frozen=True)
class Class:
    id: int
    name: str
    description: str = ""
    sense: str = ""  # a WordNet id, if one was picked; "none" if none of them is meant
    measure: str = ""  # "recall" or "precision", if the detector is to reach a `target` of it
    target: float = 0.0

    @property
    def prompt(self) -> str:
        """The words that the detector starts from."""
        return self.description or self.name


def name_key(name: str) -> str:
    """Names that differ only in letter case or spacing are one class."""
    return _tidy(name).casefold()


def check_name(name: str) -> str:
    if not (tidy := _checked(name, MAX_NAME, "name")):
        raise BoxhoundError('A class needs a name, such as "pothole".')
    return tidy


def check_description(description: str) -> str:
    return _checked(description, MAX_DESCRIPTION, "description")


class Classes:
    def __init__(self, database: Database) -> None:
        self._db = database

    def all(self) -> list[Class]:
        sql = """SELECT id, name, description, sense, measure, target FROM classes
            WHERE NOT removed AND merged_into IS NULL ORDER BY id"""
        return [Class(*row) for row in self._db.run(sql)]

    def required(self) -> list[Class]:
        if found := self.all():
            return found
        raise BoxhoundError("This project has no class. Add one with 'boxhound classes add NAME'.")

    def names(self) -> list[str]:
        return [each.name for each in self.all()]

    def names_by_id(self) -> dict[int, str]:
        """The name that each id now goes by, merged classes included."""
        sql = """SELECT part.id, whole.name FROM classes part
            JOIN classes whole ON whole.id = coalesce(part.merged_into, part.id) WHERE NOT whole.removed"""
        return dict(self._db.run(sql))

    def find(self, name: str) -> Class | None:
        return next((each for each in self.all() if name_key(each.name) == name_key(name)), None)

    def get(self, name: str) -> Class:
        if found := self.find(name):
            return found
        raise NotFoundError(f'There is no class "{name}". This project has: {", ".join(self.names()) or "none"}.')

    def add(self, name: str, description: str = "") -> Class:
        """Add a class. A removed one of this name comes back with its labels."""
        name = check_name(name)
        with self._db.revising():
            self._check_free(name)
            if len(self.all()) >= MAX_CLASSES:
                raise BoxhoundError(f"A project holds at most {MAX_CLASSES} classes. Remove or merge some first.")
            removed = self._db.run("SELECT id, name FROM classes WHERE removed ORDER BY id DESC")
            if old := next((number for number, was in removed if name_key(was) == name_key(name)), None):
                self._db.run("UPDATE classes SET removed = 0, name = ? WHERE id = ?", name, old)
            else:
                self._db.run("INSERT INTO classes (name) VALUES (?)", name)
            if description:
                self.describe(name, description)
            return self.get(name)

    def ensure(self, described: Mapping[str, str]) -> None:
        """Add those that are missing, and set the descriptions that are given."""
        with self._db.transaction():
            for name, description in described.items():
                found = self.find(name) or self.add(name)
                self.describe(name, description or found.description)

    def rename(self, name: str, new_name: str) -> None:
        new_name = check_name(new_name)
        with self._db.revising():
            if name_key(name) != name_key(new_name):
                self._check_free(new_name)
            self._db.run("UPDATE classes SET name = ? WHERE id = ?", new_name, self.get(name).id)

    def describe(self, name: str, description: str) -> None:
        description = check_description(description)
        with self._db.revising():
            if (found := self.get(name)).description != description:
                self._db.run("UPDATE classes SET description = ? WHERE id = ?", description, found.id)

    def set_sense(self, name: str, sense: str) -> None:
        with self._db.revising():
            self._db.run("UPDATE classes SET sense = ?1 WHERE id = ?2 AND sense != ?1", sense, self.get(name).id)

    def aim(self, name: str, *, recall: float | None = None, precision: float | None = None) -> None:
        """Set the least score reported so as to reach this recall or precision. With neither, they are balanced."""
        given = {"recall": recall, "precision": precision}
        wanted = [(measure, value) for measure, value in given.items() if value is not None]
        if len(wanted) > 1:
            raise BoxhoundError("One least score cannot set both. Ask for a recall or for a precision.")
        if wanted and not 0 < wanted[0][1] <= 1:
            raise BoxhoundError(f"A {wanted[0][0]} lies above 0 and up to 1, such as 0.9; not {wanted[0][1]:g}.")
        with self._db.revising():
            sql = "UPDATE classes SET measure = ?1, target = ?2 WHERE id = ?3 AND (measure, target) != (?1, ?2)"
            self._db.run(sql, *(wanted[0] if wanted else ("", 0)), self.get(name).id)

    def merge(self, name: str, into: str) -> None:
        """An image stays labelled if it was labelled for both; otherwise it keeps its boxes and is asked again."""
        with self._db.revising():
            part, whole = self.get(name), self.get(into)
            if part == whole:
                raise BoxhoundError(f'"{name}" cannot be merged into itself. Name another class.')
            self._db.run("UPDATE classes SET merged_into = ? WHERE ? IN (id, merged_into)", whole.id, part.id)

    def remove(self, name: str) -> None:
        with self._db.revising():
            self._db.run("UPDATE classes SET removed = 1 WHERE id = ?", self.get(name).id)

    def _check_free(self, name: str) -> None:
        if found := self.find(name):
            raise BoxhoundError(f'There is already a class "{found.name}". Choose another name, or merge the two.')


def _tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def _checked(text: str, limit: int, what: str) -> str:
    text = _tidy(text)
    if len(text) > limit:
        raise BoxhoundError(f"A class {what} may have at most {limit} characters. Shorten it.")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in text):
        raise BoxhoundError(f"The class {what} {text!r} has a control character. Take it out.")
    return text
