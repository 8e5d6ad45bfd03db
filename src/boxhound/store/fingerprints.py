"""What copies of an image are recognised by, and the groups of near-identical images."""

from collections.abc import Collection

from boxhound.store.database import Database


class Fingerprints:
    def __init__(self, database: Database) -> None:
        self._db = database

    def add(self, image: int, whole: bytes, thumbnail: bytes, near: Collection[int]) -> None:
        """The image joins those `near` it, and their groups become one."""
        with self._db.transaction():
            groups = {self._db.value("SELECT group_id FROM fingerprints WHERE image_id = ?", each) for each in near}
            first = min(groups, default=image)
            self._db.run("INSERT OR IGNORE INTO fingerprints VALUES (?, ?, ?, ?)", image, first, whole, thumbnail)
            for group in groups - {first}:
                self._db.run("UPDATE fingerprints SET group_id = ? WHERE group_id = ?", first, group)

    def wholes(self, after: int) -> list[tuple[int, bytes]]:
        return self._db.run("SELECT image_id, whole FROM fingerprints WHERE image_id > ? ORDER BY image_id", after)

    def thumbnail(self, image: int) -> tuple[bytes, int, int]:
        """With the image's own width and height."""
        sql = "SELECT thumbnail, width, height FROM fingerprints JOIN images ON id = image_id WHERE id = ?"
        return self._db.run(sql, image)[0]

    def groups(self) -> dict[int, int]:
        """The group of each image that is not the first of its own."""
        return dict(self._db.run("SELECT image_id, group_id FROM fingerprints WHERE group_id != image_id"))
