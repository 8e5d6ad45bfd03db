"""What a worker is told before starting: what each class means, what it looks like, and a quiz on that."""

import threading
from collections.abc import Mapping
from typing import Any

from PIL import ImageDraw

from boxhound.boxes import area
from boxhound.errors import BoxhoundError, NotFoundError
from boxhound.gather.settings import Settings
from boxhound.images import load_image, to_jpeg
from boxhound.store import Store
from boxhound.store.classes import Class
from boxhound.words.wordnet import Sense, WordNet
from boxhound.workflows.sharing.composing import example_images
from boxhound.workflows.sharing.consensus import Consensus
from boxhound.workflows.sharing.venue import explained, question, wrong_definitions
from boxhound.workflows.vocabulary import meant, open_wordnet, senses_of

_MOST_QUESTIONS = 5
_MARGIN = 0.25  # around an example, as a share of its box
_WORDNET_SECONDS = 8


class Briefing:
    def __init__(self, store: Store, consensus: Consensus, settings: Settings) -> None:
        self.problem = ""  # with WordNet
        self._store, self._consensus = store, consensus
        self._wordnet: WordNet | None = None
        self._meanings: dict[Class, tuple[Sense | None, list[str], bool]] = {}
        self._examples: tuple[object, dict[str, list[int]]] = None, {}
        self._loader = threading.Thread(target=self._load, args=[settings], daemon=True)
        self._loader.start()

    def wait(self) -> None:
        """So that the first workers get a quiz too."""
        self._loader.join(_WORDNET_SECONDS)

    def about(self, each: Class) -> dict[str, Any]:
        return explained(self._meaning(each)[0], each.prompt) | {"examples": len(self._example_images(each))}

    def ambiguous(self) -> list[int]:
        return [each.id for each in self._store.classes.all() if self._meaning(each)[2]]

    def quiz(self, worker: int) -> list[dict[str, Any]]:
        """For each class whose sense is known, a choice of definitions."""
        questions = []
        for each in self._store.classes.all():
            sense, others, _ = self._meaning(each)
            if sense and others:
                questions.append(question(self._store, worker, each.id, sense, others))
        return questions[:_MOST_QUESTIONS]

    def mistakes(self, worker: int, chosen: Mapping[int, str]) -> list[int]:
        """The ids of the classes that the worker got wrong."""
        right = {each.id: sense.definition for each in self._store.classes.all() if (sense := self._meaning(each)[0])}
        return [number for number in (q["class_id"] for q in self.quiz(worker)) if chosen.get(number) != right[number]]

    def example(self, class_id: int, number: int) -> bytes:
        """A cut-out around one of the owner's boxes, and no more of the image."""
        each = next((each for each in self._store.classes.all() if each.id == class_id), None)
        if not each or not 0 <= number < len(images := self._example_images(each)):
            raise NotFoundError("There is no such example.")
        boxes = self._consensus.owners[images[number]].boxes.of(each.name)
        pixels = load_image(self._store.images.read(self._consensus.images[images[number]]), 1024).pixels
        x1, y1, x2, y2 = boxes.scaled(*pixels.size).xyxy[area(boxes.xyxy).argmax()].tolist()
        across, down = _MARGIN * (x2 - x1) + 2, _MARGIN * (y2 - y1) + 2
        ImageDraw.Draw(pixels).rectangle((x1, y1, x2, y2), outline="#ffb020", width=1 + round(max(across, down) / 30))
        edges = max(x1 - across, 0), max(y1 - down, 0), min(x2 + across, pixels.width), min(y2 + down, pixels.height)
        return to_jpeg(pixels.crop(edges), 320)

    def _example_images(self, each: Class) -> list[int]:
        if self._examples[0] is not (owners := self._consensus.owners):
            self._examples = owners, {}
        if each.name not in (found := self._examples[1]):
            found[each.name] = example_images(owners, each.name)
        return found[each.name]

    def _meaning(self, each: Class) -> tuple[Sense | None, list[str], bool]:
        """Its sense, wrong definitions for the quiz, and whether the owner has yet to pick among several."""
        if not (wordnet := self._wordnet):
            return None, [], False
        if each not in self._meanings:
            senses = meant(each, senses_of(wordnet, each))
            sense = senses[0] if len(senses) == 1 else None
            wrong = wrong_definitions(wordnet, sense, each.prompt) if sense else []
            self._meanings[each] = sense, wrong, len(senses) > 1
        return self._meanings[each]

    def _load(self, settings: Settings) -> None:
        try:
            self._wordnet = open_wordnet(settings)
        except (BoxhoundError, OSError) as error:
            self.problem = f"Workers get no definition or quiz. {error}"
