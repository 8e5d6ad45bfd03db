"""Keep a crawl's queries in step with the project's classes. The plain ones never wait for WordNet."""

import math
import threading
import time
from collections.abc import Callable

from boxhound.errors import BoxhoundError
from boxhound.gather.searching import plain_words
from boxhound.gather.settings import Settings
from boxhound.store import Store
from boxhound.store.classes import Class
from boxhound.words.queries import Query, Role, plain_queries, sense_queries
from boxhound.words.wordnet import WordNet
from boxhound.workflows.vocabulary import meant, open_wordnet, senses_of

_PATIENCE = 30  # seconds


class Wording:
    def __init__(self, store: Store, settings: Settings, tell: Callable[[str], None]) -> None:
        self.queries: dict[int, list[Query]] = {}  # by class id
        self.ambiguous: list[int] = []
        self._store, self._tell = store, tell
        self._wordnet: WordNet | None = None
        self._seen: object = None
        self._deadline = math.inf
        self._loader = threading.Thread(target=self._load, args=[settings], daemon=True)
        self._loading = True

    @property
    def loading(self) -> bool:
        """Whether more queries are worth waiting for."""
        return self._loading and time.monotonic() < self._deadline

    def load(self) -> None:
        """Start on WordNet, unless that is done."""
        if self._deadline == math.inf:
            self._deadline = time.monotonic() + _PATIENCE
            self._loader.start()

    def refresh(self) -> None:
        loading, classes = self._deadline == math.inf or self._loader.is_alive(), self._store.classes.all()
        if self._seen != (classes, wordnet := self._wordnet):
            self._seen = classes, wordnet
            ambiguous: list[int] = []
            queries = {each.id: self._queries(wordnet, each, ambiguous) for each in classes}
            # One class's look-alike may be another class.
            wanted = {q.words for each in queries.values() for q in each if q.role in (Role.NAME, Role.VARIANT)}
            self.queries = {
                number: [q for q in each if q.role in (Role.NAME, Role.VARIANT) or q.words not in wanted]
                for number, each in queries.items()
            }
            self.ambiguous = ambiguous
        self._loading = loading

    def _queries(self, wordnet: WordNet | None, each: Class, ambiguous: list[int]) -> list[Query]:
        queries = plain_queries(each.name, each.description)
        senses = meant(each, senses_of(wordnet, each)) if wordnet else []
        if len(senses) > 1:
            ambiguous.append(each.id)
        elif wordnet and senses:
            named = each.description if wordnet.senses(each.description) else each.name
            queries += sense_queries(wordnet, named, senses[0])
        distinct = {plain_words(query.words): query for query in reversed(queries)}
        return [Query(words, query.role, query.is_name) for words, query in reversed(distinct.items()) if words]

    def _load(self, settings: Settings) -> None:
        try:
            self._wordnet = open_wordnet(settings)
        except (BoxhoundError, OSError) as error:
            self._tell(f"Searching by the names alone. {error}")
