"""What people have said of WordNet's synsets, in `collect`. A synset goes by its number."""

from boxhound.store.database import Database
from boxhound.store.people import OWN

_STANDING = """JOIN workers ON workers.id = {}.worker_id AND NOT withdrawn
    JOIN invitations ON invitations.id = invitation_id"""


class Synsets:
    def __init__(self, database: Database) -> None:
        self._db = database

    def any_asked(self) -> bool:
        return bool(self._db.value("SELECT 1 FROM showings WHERE synset"))

    def votes(self, synset: int) -> list[tuple[int, int, bool, bool]]:
        """Each one's image and person, whether it is a yes, and whether it is the owner's."""
        sql = f"""SELECT image_id, showings.person, answer = 'true', task = '{OWN}' FROM showings
            JOIN tasks ON tasks.id = task_id {_STANDING.format("tasks")}
            WHERE synset = ? AND answer IS NOT NULL ORDER BY task_id, place"""
        return self._db.run(sql, synset)

    def shown(self, synset: int, person: int) -> list[int]:
        sql = "SELECT image_id FROM showings WHERE synset = ? AND person = ?"
        return [image for (image,) in self._db.run(sql, synset, person)]

    def doubters(self, synset: int) -> dict[int, bool]:
        """The people who said that it cannot be pictured, and whether each is the owner."""
        sql = f"""SELECT workers.person, task = '{OWN}' FROM comments {_STANDING.format("comments")}
            JOIN showings ON showings.task_id = comments.task_id AND place = 0
            WHERE synset = ? AND comments.kind = 'unpicturable'"""
        return dict(self._db.run(sql, synset))

    def knows(self, synset: int, person: int) -> bool:
        """Whether they have passed its quiz."""
        return bool(self._db.value("SELECT 1 FROM quizzes WHERE (person, synset) = (?, ?)", person, synset))

    def pass_quiz(self, synset: int, person: int) -> None:
        self._db.run("INSERT OR IGNORE INTO quizzes VALUES (?, ?)", person, synset)
