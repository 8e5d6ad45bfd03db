"""What is to be collected: the synsets under a word, and the searches for each."""

from typing import NamedTuple

from boxhound.errors import BoxhoundError
from boxhound.gather.plan import Plan
from boxhound.gather.searching import plain_words
from boxhound.gather.settings import Settings
from boxhound.words.queries import Query, Role, sense_queries
from boxhound.words.wordnet import Sense, WordNet, id_in
from boxhound.workflows.crawler import usable_sources
from boxhound.workflows.vocabulary import open_wordnet

MAX_SYNSETS = 5000
MAX_COUNT = 5000


class Branch(NamedTuple):
    sense: Sense
    parent: Sense | None
    depth: int


class Wanted(NamedTuple):
    word: str
    each: int = 50
    depth: int | None = None
    sense: int | None = None
    precision: float = 0.97


class Order:
    """Checked before any project is touched."""

    def __init__(self, wanted: Wanted, plan: Plan, settings: Settings) -> None:
        if not 1 <= wanted.each <= MAX_COUNT:
            raise BoxhoundError(f"The count must be from 1 to {MAX_COUNT:,} for each synset, not {wanted.each}.")
        if not 0.5 <= wanted.precision <= 0.9999:
            raise BoxhoundError(f"The precision must be from 0.5 to 0.9999, not {wanted.precision:g}.")
        self.wanted, self.plan, self.settings = wanted, plan, settings
        self.sources, self.notices = usable_sources(plan, settings)
        self.wordnet = open_wordnet(settings)
        self.root, self.senses = _root_of(self.wordnet, wanted.word, wanted.sense)
        self.branches = _subtree(self.wordnet, self.root, wanted.depth)


def _root_of(wordnet: WordNet, word: str, choice: int | None) -> tuple[Sense, list[Sense]]:
    """The sense meant, which by default is the commonest; and all that the word has."""
    if not (senses := wordnet.lookup(word)):
        what = f"the id {id_in(word)}" if id_in(word) else f'the noun "{word}"'
        raise BoxhoundError(f"WordNet 3.0 does not have {what}. Give a noun, or an id such as n02084071.")
    if choice is not None and not 1 <= choice <= len(senses):
        raise BoxhoundError(f'"{word}" has no sense {choice}. Choose from 1 to {len(senses)}.')
    return senses[(choice or 1) - 1], senses


def _subtree(wordnet: WordNet, root: Sense, depth: int | None) -> list[Branch]:
    """Each parent before its children. One with several parents stands under the first that is met."""
    if depth is not None and depth < 0:
        raise BoxhoundError(f"The depth must be 0 or more, not {depth}.")
    found: dict[Sense, Branch] = {}
    waiting = [Branch(root, None, 0)]
    while waiting:
        sense, _, level = branch = waiting.pop()
        if found.setdefault(sense, branch).depth >= level and level != depth:  # it may be met again, nearer the root
            waiting += [Branch(each, sense, level + 1) for each in reversed(wordnet.children(sense))]
        if len(found) > MAX_SYNSETS:
            raise BoxhoundError(f'"{root.words[0]}" has over {MAX_SYNSETS:,} kinds. Give --depth, or a narrower word.')
    return list(found.values())


def queries_for(wordnet: WordNet, sense: Sense) -> list[Query]:
    name = sense.words[0]
    variants = [each for each in sense_queries(wordnet, name, sense) if each.role == Role.VARIANT]
    # A name that mostly means something else is searched for only with its ancestors.
    named = [Query(name, Role.NAME)] if wordnet.senses(name)[:1] == [sense] or not variants else []
    distinct = {plain_words(each.words): each for each in reversed([*named, *variants])}
    return [Query(words, each.role, each.is_name) for words, each in reversed(distinct.items()) if words]
