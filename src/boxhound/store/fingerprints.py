"""What copies of an image are recognised by, and the groups that they form. A group goes by the id of its first."""

from collections.abc import Collection, Iterable

from boxhound.store.database import AMONG, Database, listed


class Fingerprints:
    def __init__(self, database: Database) -> None:
        self._db = database

    def add(self, image: int, thumbnail: bytes, near: Collection[int], copies: Collection[int]) -> None:
        """The image joins those `near` it, and their groups become one. So it does with its `copies`."""
        with self._db.transaction():
            self._db.run("INSERT OR IGNORE INTO fingerprints VALUES (?1, ?1, ?2, ?1)", image, thumbnail)
            for column, others in (("group_id", near), ("original_id", copies)):
                if others:
                    sql = f"SELECT DISTINCT {column} FROM fingerprints WHERE image_id {AMONG} ORDER BY 1"
                    first, *rest = (group for (group,) in self._db.run(sql, listed([image, *others])))
                    self._db.run(f"UPDATE fingerprints SET {column} = ? WHERE {column} {AMONG}", first, listed(rest))

    def compared(self, images: Iterable[int]) -> set[int]:
        """Those that have a fingerprint."""
        return {i for (i,) in self._db.run(f"SELECT image_id FROM fingerprints WHERE image_id {AMONG}", listed(images))}

    def thumbnail(self, image: int) -> tuple[bytes, int, int]:
        """With the image's own width and height."""
        sql = "SELECT thumbnail, width, height FROM fingerprints JOIN images ON id = image_id WHERE id = ?"
        return self._db.run(sql, image)[0]

    def groups(self, near: bool = True) -> dict[int, int]:
        """The group of each image that is not the first of its own: of near-identical images, or else of copies."""
        column = "group_id" if near else "original_id"
        return dict(self._db.run(f"SELECT image_id, {column} FROM fingerprints WHERE {column} != image_id"))
