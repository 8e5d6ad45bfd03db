"""The searches for one class: for the thing itself, as ImageNet worded them, and for things that it is not."""

import re
from dataclasses import dataclass
from enum import StrEnum

from boxhound.words.wordnet import Sense, WordNet

_MOST_SYNONYMS = 5
_MOST_ANCESTORS = 2
_MOST_UNRELATED = 4
_SCENES = ("street", "forest", "kitchen", "beach", "market", "living room", "countryside", "harbour")


class Role(StrEnum):
    NAME = "name"
    VARIANT = "variant"
    LOOK_ALIKE = "look-alike"
    UNRELATED = "unrelated"


@dataclass(frozen=True)
class Query:
    words: str
    role: Role
    is_name: bool = True  # of a thing, in some language, and not a phrase built around one


def bare(text: str) -> str:
    return re.sub(r"^(an?|the) ", "", text.lower())


def plain_queries(name: str, description: str) -> list[Query]:
    """Those that need no WordNet. A name that has a description may be only a code, so it must prove itself."""
    named = [Query(bare(description), Role.NAME, False), Query(bare(name), Role.VARIANT)]
    mentioned = set(re.findall(r"\w+", f"{name} {description}".lower()))
    scenes = [Query(scene, Role.UNRELATED, False) for scene in _SCENES if mentioned.isdisjoint(scene.split())]
    return (named if description else [Query(bare(name), Role.NAME)]) + scenes[:_MOST_UNRELATED]


def sense_queries(wordnet: WordNet, name: str, sense: Sense) -> list[Query]:
    name, ancestors = bare(name), wordnet.ancestors(sense)
    # An ancestor that the definition mentions is one that people use: "whippet dog".
    mentioned = [w for each in ancestors for w in each.words if re.search(rf"\b{re.escape(w)}\b", sense.definition)]
    kinds = [word.lower() for word in (*mentioned, *(each.words[0] for each in ancestors[:_MOST_ANCESTORS]))]
    kinds = [kind for kind in dict.fromkeys(kinds) if kind not in name][:_MOST_ANCESTORS]

    def pinned(word: str, meant: Sense, role: Role) -> Query:
        """A word that mostly means something else gets its ancestor too."""
        if kinds and wordnet.senses(word)[:1] != [meant]:
            return Query(f"{word.lower()} {kinds[0]}", role, False)
        return Query(word.lower(), role)

    synonyms = [word for word in sense.words if word.lower() != name][:_MOST_SYNONYMS]
    # A translation that is also an English word would mostly find that: the Spanish dog, "can".
    return [
        *(Query(f"{name} {kind}", Role.VARIANT, False) for kind in kinds),
        *(pinned(word, sense, Role.VARIANT) for word in synonyms),
        *(Query(word.lower(), Role.VARIANT) for word in wordnet.translations(sense) if not wordnet.senses(word)),
        *(pinned(each.words[0], each, Role.LOOK_ALIKE) for each in wordnet.siblings(sense)),
    ]
