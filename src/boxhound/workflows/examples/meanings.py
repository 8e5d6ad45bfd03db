"""What the names of class folders mean in WordNet."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from boxhound.errors import BoxhoundError
from boxhound.words.wordnet import Sense, WordNet, id_in

_RARER = 3  # levels by which a sense must be closer to another class, to outweigh each commoner sense


def class_senses(wordnet: WordNet, names: Sequence[str], folder: Path) -> tuple[list[Sense], list[str]]:
    """A name that has several takes the commonest, unless another is much closer to some other class; as "crane" is
    beside "heron". Those names are returned too."""
    choices = [wordnet.lookup(name) for name in names]
    for name in (name for name, senses in zip(names, choices, strict=True) if not senses):
        what = f"the id {id_in(name)}" if id_in(name) else f'the noun "{name}"'
        raise BoxhoundError(
            f"{folder / name}: WordNet 3.0 does not have {what}. Name the class by a noun or an id, such as n02084071."
        )
    if not (ambiguous := [name for name, senses in zip(names, choices, strict=True) if senses[1:]]):
        return [senses[0] for senses in choices], []

    users = defaultdict(set)
    for number, senses in enumerate(choices):
        for above in wordnet.ancestors(senses[0]):
            users[above].add(number)

    def merit(number: int, sense: Sense) -> int:
        shared = next((each for each in wordnet.ancestors(sense) if users[each] - {number}), None)
        return (len(wordnet.ancestors(shared)) if shared else 0) - _RARER * choices[number].index(sense)

    return [max(senses, key=lambda sense: merit(at, sense)) for at, senses in enumerate(choices)], ambiguous
