"""Every answer ever given, and the labels that they add up to."""

import json
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterable

from boxhound.boxes import Box, Boxes, Labels
from boxhound.errors import BoxhoundError
from boxhound.store.classes import Classes
from boxhound.store.database import AMONG, Database, listed
from boxhound.store.images import ImageRow

MAX_BOXES = 5000

CROWD = "crowd"  # the source of an answer that is merged from workers' own
PICKED = "picked"  # of an answer about an image that the owner looked for, and that is so no random check

# For each image and class, the latest answer that stands, the owner's before any crowd's. SQLite takes the other
# columns from the row that has the max.
_LATEST = f"""SELECT image_id, class_id, answer_id, crowded, max(id + (source != '{CROWD}') * (1 << 48)) FROM answers
    JOIN answer_classes ON answer_id = id WHERE NOT withdrawn {{where}} GROUP BY image_id, class_id"""


class Answers:
    def __init__(self, database: Database, classes: Classes) -> None:
        self._db = database
        self._classes = classes

    def record(self, image: ImageRow, labels: Labels, source: str, token: str | None = None) -> str:
        """Save an answer, and return the token that withdraws it. A token sent again counts once.

        It replaces earlier answers for the classes it covers. One that covers none is a skip.
        """
        token = token or uuid.uuid4().hex
        boxes = _checked(labels, image)
        with self._db.revising():
            if self._db.value("SELECT 1 FROM answers WHERE token = ?", token):
                return token
            ids = {each.name: each.id for each in self._classes.all()}
            for name in labels.answered - ids.keys():
                raise BoxhoundError(f'There is no class "{name}". This project has: {", ".join(ids) or "none"}.')
            sql = "INSERT INTO answers (token, image_id, source) VALUES (?, ?, ?) RETURNING id"
            answer = self._db.value(sql, token, image.id, source)
            for class_id, name in self._classes.names_by_id().items():
                if name in labels.answered:
                    self._db.run(
                        "INSERT INTO answer_classes VALUES (?, ?, ?)", answer, class_id, name in labels.crowded
                    )
            for box in boxes:
                sql = "INSERT INTO boxes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
                self._db.run(sql, answer, ids[box.label], *box[1:5], box.truncated, box.unusual, box.difficult)
        return token

    def withdraw(self, token: str) -> None:
        with self._db.revising():
            self._db.run("UPDATE answers SET withdrawn = 1 WHERE token = ? AND NOT withdrawn", token)

    def move(self, old: ImageRow, new: ImageRow) -> None:
        """Give one image's answers, and its place in the validation set, to another file of the same picture."""
        with self._db.revising():
            sql = "UPDATE boxes SET x1 = x1 * ?1, x2 = x2 * ?1, y1 = y1 * ?2, y2 = y2 * ?2 WHERE answer_id IN"
            scale = new.width / old.width, new.height / old.height
            self._db.run(f"{sql} (SELECT id FROM answers WHERE image_id = ?3)", *scale, old.id)
            self._db.run("UPDATE answers SET image_id = ? WHERE image_id = ?", new.id, old.id)
            self._db.run("UPDATE OR IGNORE showings SET image_id = ? WHERE image_id = ?", new.id, old.id)
            self._db.run("UPDATE OR REPLACE validation SET image_id = ? WHERE image_id = ?", new.id, old.id)

    def withdraw_crowds(self, image: ImageRow) -> None:
        with self._db.revising():
            sql = "UPDATE answers SET withdrawn = 1 WHERE image_id = ? AND source = ? AND NOT withdrawn"
            self._db.run(sql, image.id, CROWD)

    def owners_stamp(self) -> object:
        """Differs whenever the owner's own answers do."""
        return self._db.run("SELECT count(*), max(id), sum(id) FROM answers WHERE source != ? AND NOT withdrawn", CROWD)

    def count(self) -> int:
        return self._db.value("SELECT count(*) FROM answers WHERE NOT withdrawn")

    def labelled(self) -> int:
        """The number of images labelled for at least one class."""
        sql = """WITH parts AS (SELECT id AS class_id, coalesce(merged_into, id) AS whole FROM classes)
            SELECT count(DISTINCT image_id) FROM (
                SELECT image_id FROM answers JOIN answer_classes ON answer_id = id JOIN parts USING (class_id)
                WHERE NOT withdrawn AND whole IN (SELECT id FROM classes WHERE NOT removed) GROUP BY image_id, whole
                HAVING count(DISTINCT class_id) = (SELECT count(*) FROM parts AS same WHERE same.whole = parts.whole)
            )"""
        return self._db.value(sql)

    def tally(self) -> dict[str, dict[str, int]]:
        """For each class, how many images are `labelled`, how many of those are `empty`, and the `boxes`."""
        labels = self.labels().values()
        answered = Counter(name for each in labels for name in each.answered)
        boxes = Counter(name for each in labels for name in each.boxes.labels.tolist())
        empty = Counter(
            name for each in labels for name in each.answered - each.crowded - {*each.boxes.labels.tolist()}
        )
        return {n: {"labelled": answered[n], "empty": empty[n], "boxes": boxes[n]} for n in self._classes.names()}

    def last(self) -> tuple[int, str]:
        """The newest answer's id and token."""
        return (self._db.run("SELECT id, token FROM answers ORDER BY id DESC LIMIT 1") or [(0, "")])[0]

    def images(self) -> set[int]:
        """Those that were ever answered."""
        return set(json.loads(self._db.value("SELECT json_group_array(DISTINCT image_id) FROM answers")))

    def standing_images(self) -> set[int]:
        """Those with labels that have not been withdrawn."""
        sql = "SELECT json_group_array(DISTINCT image_id) FROM answers JOIN answer_classes ON answer_id = id"
        return set(json.loads(self._db.value(f"{sql} WHERE NOT withdrawn")))

    def images_since(self, answer_id: int) -> set[int]:
        sql = "SELECT image_id FROM answers WHERE id > ? AND NOT withdrawn"
        return {image for (image,) in self._db.run(sql, answer_id)}

    def validation(self) -> set[int]:
        """The images of the fixed validation set."""
        return {image for (image,) in self._db.run("SELECT image_id FROM validation")}

    def set_validation(self, images: Iterable[int], held: bool) -> None:
        sql = "INSERT OR IGNORE INTO validation SELECT value FROM json_each(?)"
        with self._db.revising():
            self._db.run(sql if held else f"DELETE FROM validation WHERE image_id {AMONG}", listed(images))

    def set_aside(self) -> set[int]:
        """Those that are never trained on: the validation set, and copies of its images."""
        sql = """SELECT image_id FROM validation UNION SELECT image_id FROM fingerprints
            WHERE original_id IN (SELECT original_id FROM fingerprints JOIN validation USING (image_id))"""
        return {image for (image,) in self._db.run(sql)}

    def standing(self, images: Iterable[int] | None) -> list[int]:
        """The ids of the answers that make up these images' labels, or else of all that are trained on."""
        sql = _LATEST.format(where=f"AND image_id {'NOT' if images is None else ''} {AMONG}")
        rows = self._db.run(sql, listed(self.set_aside() if images is None else images))
        return sorted({row[2] for row in rows})

    def tokens(self, start: str) -> list[str]:
        """Of the answers that stand, those that start so."""
        sql = "SELECT token FROM answers WHERE token >= ?1 AND token < ?1 || '~' AND NOT withdrawn"
        return [token for (token,) in self._db.run(sql, start)]

    def picked(self) -> set[int]:
        """The images whose first answer is one."""
        sql = "SELECT image_id FROM (SELECT image_id, source, min(id) FROM answers GROUP BY image_id) WHERE source = ?"
        return {image for (image,) in self._db.run(sql, PICKED)}

    def skipped(self) -> set[int]:
        """The images whose latest answer is a skip."""
        sql = """SELECT image_id FROM (SELECT image_id, max(id) AS latest FROM answers WHERE NOT withdrawn
            GROUP BY image_id) WHERE NOT EXISTS (SELECT 1 FROM answer_classes WHERE answer_id = latest)"""
        return {image for (image,) in self._db.run(sql)}

    def of(self, image: ImageRow) -> Labels:
        return self._read("AND image_id = ?", image.id).get(image.id, Labels())

    def labels(self, crowd: bool | None = None) -> dict[int, Labels]:
        """The labels of every image that has any, by image id, oldest first; or only a crowd's, or the owner's."""
        return self._read("" if crowd is None else f"AND source {'=' if crowd else '!='} '{CROWD}'")

    def _read(self, where: str, *values: int) -> dict[int, Labels]:
        latest = _LATEST.format(where=where)
        with self._db.transaction(write=False):
            names = self._classes.names_by_id()
            covered = self._db.run(f"SELECT image_id, class_id, crowded FROM ({latest}) ORDER BY answer_id", *values)
            box_rows = self._db.run(
                f"""SELECT image_id, class_id, x1, y1, x2, y2, truncated, unusual, difficult FROM ({latest})
                JOIN boxes USING (answer_id, class_id) ORDER BY boxes.rowid""",
                *values,
            )
        seen: dict[int, dict[int, bool]] = defaultdict(dict)
        for image, class_id, crowded in covered:
            if class_id in names:
                seen[image][class_id] = crowded
        boxes = defaultdict(list)
        for image, class_id, *row in box_rows:
            if class_id in names:
                boxes[image].append(Box._make([names[class_id], *row[:4], 1.0, *row[4:]]))
        found = {}
        for image, crowded in seen.items():
            # A merged class is answered only if every class that went into it was.
            answered = frozenset(names.values()) - {names[class_id] for class_id in names.keys() - crowded.keys()}
            full = frozenset(names[class_id] for class_id in crowded if crowded[class_id])
            found[image] = Labels(Boxes.from_rows(boxes[image]), answered, full & answered)
        return found


def _checked(labels: Labels, image: ImageRow) -> Boxes:
    if len(labels.boxes) > MAX_BOXES:
        raise BoxhoundError(f"{image.name} has over {MAX_BOXES} boxes. Mark it as too many to box instead.")
    for name in {*labels.boxes.labels.tolist(), *labels.crowded} - labels.answered:
        raise BoxhoundError(f'The answer mentions "{name}", which is not among the classes that it answers for.')
    boxes = labels.boxes.clipped(image.width, image.height)
    if len(boxes) < len(labels.boxes):
        raise BoxhoundError(f"A box has no area inside {image.name} ({image.width} x {image.height}). Check its edges.")
    return boxes
