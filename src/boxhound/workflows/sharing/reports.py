"""What the owner sees of the crowd: each worker's record, and the images in dispute."""

from collections import defaultdict
from dataclasses import astuple
from statistics import median
from typing import Any

from boxhound.boxes import Boxes, Labels, iou
from boxhound.crowd.terms import UNIT
from boxhound.store import Store
from boxhound.workflows.exports.naming import file_names
from boxhound.workflows.sharing.consensus import Consensus
from boxhound.workflows.sharing.evidence import Response
from boxhound.workflows.sharing.judging import Verdict

COLUMNS = (
    *("worker", "name", "invitation", "participant", "study", "submission", "answers", "quota", "finished", "cost"),
    *("median_seconds", "miss_rate", "false_alarms", "edge_error", "vote_accuracy", "checks_passed", "checks"),
    *("traps_noticed", "traps", "quiz_failures", "expert", "withdrawn", "review"),
)

_HASTY_SECONDS = 1


def worker_reports(store: Store, consensus: Consensus) -> list[dict[str, Any]]:
    """`review` says what deserves a look. Nothing here decides anyone's pay."""
    responses = defaultdict(list)
    for each in consensus.evidence.responses:
        responses[each.raw.worker].append(each)
    invitations = {each.id: each for each in store.people.invitations()}
    experts = {each["worker"] for each in store.people.comments() if each["kind"] == "expert"}
    judgement, owners, reports = consensus.judgement, consensus.owners, []
    with store.database.transaction(write=False):  # the consensus can be a moment behind, and pay must not be
        workers, earned = store.people.workers(), store.tasks.earned()
    for worker in workers:
        given = responses[worker.id]
        tasks = {each.raw.serial: each.raw for each in given}.values()
        traps = [each.noticed for each in given if each.noticed is not None]
        checks = [
            _passes(each, owners[each.raw.image]) for each in given if each.raw.check and each.raw.image in owners
        ]
        rates, accuracy = judgement.reliability.get(worker.person), judgement.accuracy.get(worker.person)
        pace = median(each.seconds for each in tasks) if tasks else None
        concerns = {
            "left wrong suggestions in": len(traps) >= 2 and 2 * sum(traps) <= len(traps),
            "failed most checks": len(checks) >= 3 and 2 * sum(checks) < len(checks),
            "misses most objects": len(tasks) >= 5 and rates and rates.miss_rate > 0.7,
            "very fast": len(tasks) >= 5 and pace is not None and pace < _HASTY_SECONDS,
        }
        values = (
            *(worker.id, worker.name, worker.invitation_id, worker.participant, worker.study, worker.submission),
            *(worker.done, invitations[worker.invitation_id].quota or None, bool(worker.finished)),
            earned.get(worker.id, 0) / UNIT,
            *(
                None if each is None else round(each, 3)
                for each in (pace, *(astuple(rates)[:3] if rates else [None] * 3), accuracy)
            ),
            *(sum(checks), len(checks), sum(traps), len(traps), worker.quiz_failures),
            *(
                worker.id in experts,
                bool(worker.withdrawn),
                "; ".join(text for text, holds in concerns.items() if holds),
            ),
        )
        reports.append(dict(zip(COLUMNS, values, strict=True)))
    return reports


def disputes(consensus: Consensus, names: frozenset[str]) -> list[tuple[int, Verdict]]:
    """Most doubtful first. Not those that the owner has labelled, or that are still being asked about."""
    found = [
        (image, verdict)
        for (image, asked), verdict in consensus.judgement.boxes.items()
        if asked == names and verdict.disputed and image not in consensus.waiting
        if not consensus.owners.get(image, Labels()).answered >= names
    ]
    return sorted(found, key=lambda each: -each[1].doubt)


def _passes(response: Response, truth: Labels) -> bool:
    """For boxes, an F1 of at least two thirds."""
    wanted: Boxes = truth.boxes[~truth.boxes.difficult]
    if response.raw.kind == "grid":
        return bool(response.raw.answer) in (len(wanted) > 0, len(truth.boxes) > 0)
    given = response.boxes
    overlaps = (iou(truth.boxes.xyxy, given.xyxy) >= 0.5) & (truth.boxes.labels[:, None] == given.labels)
    hits = int(overlaps[~truth.boxes.difficult].any(axis=1).sum())
    mistakes = len(wanted) - hits + int((~overlaps.any(axis=0)).sum()) + (response.noticed is False)
    return mistakes <= hits


def answer_rows(store: Store, consensus: Consensus, kind: str) -> list[dict[str, Any]]:
    """Planted boxes are left out."""
    withdrawn, rows = {each.id for each in store.people.workers("withdrawn")}, []
    given = [
        each for each in consensus.evidence.responses if each.raw.kind == kind and each.raw.worker not in withdrawn
    ]
    images = [consensus.images[number] for number in dict.fromkeys(each.raw.image for each in given)]
    names = dict(zip(images, file_names(store, images), strict=True))
    for each in given:
        image = consensus.images[each.raw.image]
        about = {"image": names[image], "worker": each.raw.worker}
        if kind == "grid":
            rows.append(about | {"label": "yes" if each.raw.answer else "no"})
        else:
            boxes = [
                (box.label, *(round(edge, 2) for edge in box[1:5]))
                for box in each.boxes.scaled(image.width, image.height)
            ]
            rows += [
                about | dict(zip(("label", "x1", "y1", "x2", "y2"), box, strict=True)) for box in boxes or [("",) * 5]
            ]
    return rows
