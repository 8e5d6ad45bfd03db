"""What the workers' routes need, whether the workers teach a detector or verify a collection."""

import random
from collections.abc import Mapping
from typing import Any, Protocol
from urllib.parse import quote

from boxhound.store import Store
from boxhound.store.people import Invitation, Worker
from boxhound.store.tasks import Task
from boxhound.words.wordnet import Sense, WordNet
from boxhound.workflows.sharing.leases import Leases

_WRONG_CHOICES = 3


class Venue(Protocol):
    store: Store
    reader: Store  # for what every request looks up, which must not wait for others' writes
    address: str  # where workers reach the server
    owner_key: str

    @property
    def desk(self) -> Leases: ...

    def brief(self, worker: Worker, invitation: Invitation) -> dict[str, Any]:
        """The kind of `task`, the `classes` with their meanings, and the `quiz` that is still to be passed."""

    def mark_quiz(self, worker: Worker, chosen: Mapping[int, str]) -> list[int]:
        """The ids of the classes that the worker got wrong."""

    def next_task(self, worker: Worker, invitation: Invitation) -> Task | str: ...

    def asked(self, task: Task) -> list[int]:
        """The ids of a task's classes, in the order of `brief`."""


def explained(sense: Sense | None, words: str) -> dict[str, str]:
    topic = quote(sense.words[0] if sense else words)
    return {
        "definition": sense.definition if sense else "",
        "wikipedia": f"https://en.wikipedia.org/wiki/Special:Search?search={topic}",
    }


def wrong_definitions(wordnet: WordNet, sense: Sense, words: str) -> list[str]:
    """A word with few senses is set against its siblings."""
    others = [*wordnet.senses(words, every=True), *wordnet.siblings(sense), *wordnet.children(sense)]
    return [other.definition for other in others if other.definition != sense.definition][:_WRONG_CHOICES]


def question(store: Store, worker: int, class_id: int, sense: Sense, wrong: list[str]) -> dict[str, Any]:
    """The right definition among wrong ones, in an order of this worker's own."""
    random.Random(f"{store.uuid} {worker} {class_id}").shuffle(choices := [sense.definition, *wrong])
    return {"class_id": class_id, "choices": choices}
