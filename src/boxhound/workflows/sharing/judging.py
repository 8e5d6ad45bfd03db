"""What the answers add up to: for each image, a label, or how many more answers it needs."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field

from boxhound.boxes import Boxes, Labels
from boxhound.crowd.answers import Answer
from boxhound.crowd.merging import Reliability, merge_boxes
from boxhound.crowd.stopping import BOX_DOUBT, VOTE_DOUBT, in_doubt
from boxhound.crowd.terms import Terms
from boxhound.crowd.votes import merge_votes
from boxhound.workflows.sharing.evidence import Evidence, Question, Response

_DISPUTED = 0.3  # even if everyone drew as many boxes
_HOPELESS = 0.6  # mistakes expected for each object; the detector is better off without such a label


@dataclass(frozen=True)
class Verdict:
    labels: Labels | None  # with boxes as shares of the image; None if the answers cannot carry any
    doubt: float
    given: int  # answers, whether or not they count
    more: int  # that are wanted
    boxes: Boxes = field(default_factory=Boxes)  # the best guess, even with no label
    disputed: bool = False


@dataclass(frozen=True)
class Judgement:
    boxes: dict[Question, Verdict] = field(default_factory=dict)
    votes: dict[Question, Verdict] = field(default_factory=dict)  # a label here means "none"; otherwise it needs boxes
    reliability: Mapping[Hashable, Reliability] = field(default_factory=dict)  # by person, as is the next
    accuracy: Mapping[Hashable, float] = field(default_factory=dict)


def judge(evidence: Evidence, owners: Mapping[int, Labels], withdrawn: Collection[int], terms: Terms) -> Judgement:
    """`owners` has the owner's labels, as shares of each image. `withdrawn` has workers' ids."""
    boxed = [pair for pair in evidence.with_suspicion() if pair[0].question[1]]
    voted = [each for each in evidence.responses if each.raw.kind == "grid" and each.question[1]]
    truth = {
        (image, names): owners[image].only(names).boxes
        for image, names in {each.question for each in evidence.responses if each.raw.image in owners}
        if all(map(owners[image].complete, names))
    }
    boxes, reliability = _judge_boxes(boxed, truth, withdrawn, terms)
    votes, accuracy = _judge_votes(voted, truth, withdrawn, terms)
    return Judgement(boxes, votes, reliability, accuracy)


def _judge_boxes(
    responses: list[tuple[Response, bool]], truth: Mapping[Question, Boxes], withdrawn: Collection[int], terms: Terms
) -> tuple[dict[Question, Verdict], Mapping[Hashable, Reliability]]:
    answers, trusted = [], defaultdict(list)
    for each, suspect in responses:
        if each.raw.worker in withdrawn:
            continue
        if not suspect:
            answers.append(Answer(each.question, each.raw.person, each.boxes, bool(each.crowded)))
            trusted[each.question].append(each)
        elif len(each.own):  # what they drew themselves, they saw
            answers.append(Answer(each.question, each.raw.person, each.own, partial=True))
    merged = merge_boxes(answers, dict(truth.items()))

    verdicts = {}
    for question, given in Counter(each.question for each, _ in responses).items():
        count, doubt = len(trusted[question]), merged.doubt.get(question, 0)
        boxes, labels = merged.boxes[question] if question in merged.boxes else Boxes(), None
        flagged = Counter(name for each in trusted[question] for name in each.crowded)
        crowded = frozenset(name for name in flagged if 2 * flagged[name] > count)
        if count and (crowded or terms.most == 1 or doubt <= _HOPELESS * math.sqrt(max(len(boxes), 1))):
            labels = Labels(boxes, question[1], crowded)
        doubted = in_doubt(doubt, count, BOX_DOUBT)
        split = doubted and len({len(each.boxes) for each in trusted[question]}) > 1
        disputed = count > 0 and (split or labels is None or (count > 1 and doubt > _DISPUTED))
        verdicts[question] = Verdict(labels, doubt, given, _more(count, given, doubted, terms), boxes, disputed)
    return verdicts, merged.workers


def _judge_votes(
    responses: list[Response], truth: Mapping[Question, Boxes], withdrawn: Collection[int], terms: Terms
) -> tuple[dict[Question, Verdict], Mapping[Hashable, float]]:
    kept = [each for each in responses if each.raw.worker not in withdrawn]
    votes = merge_votes(
        [each.question for each in kept],
        [each.raw.person for each in kept],
        ["yes" if each.raw.answer else "no" for each in kept],
        {question: "yes" if len(boxes) else "no" for question, boxes in truth.items() if not boxes.difficult.any()},
        names=("no", "yes"),
    )
    found = dict(zip(votes.images, zip(votes.chances[:, 1].tolist(), votes.counts.tolist(), strict=True), strict=True))
    refusals = Counter(each.question for each in kept if not each.raw.answer)
    # People who say no to everything agree perfectly. A no needs someone behind it who has also said yes.
    discerning = {each.raw.person for each in kept if each.raw.answer}
    vouched = {each.question for each in kept if not each.raw.answer and each.raw.person in discerning}

    verdicts = {}
    for question, given in Counter(each.question for each in responses).items():
        yes, count = found.get(question, (0.5, 0))
        # A wrong yes costs only a box task, so one is enough. With too few people to be sure, a unanimous no stands.
        more = 0 if yes > 0.5 else _more(count, given, yes > VOTE_DOUBT or question not in vouched, terms)
        empty = question in vouched and yes < 0.5 and (yes <= VOTE_DOUBT or refusals[question] == count)
        verdicts[question] = Verdict(Labels(answered=question[1]) if empty else None, 0, given, more)
    return verdicts, votes.accuracy


def _more(counted: int, given: int, doubted: bool, terms: Terms) -> int:
    if given >= 2 * terms.most + 2:  # however few of them count
        return 0
    return max(terms.least - counted, int(doubted and counted < terms.most))
