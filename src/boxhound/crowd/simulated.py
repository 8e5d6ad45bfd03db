"""Made-up workers, who see the truth and answer as people do."""

from dataclasses import dataclass

import numpy as np

from boxhound.boxes import Boxes, iou

_GOOD_ENOUGH = 0.7  # IoU at which a suggestion is left as it is


@dataclass(frozen=True)
class SimulatedWorker:
    kind: str  # honest, sloppy, blind or random
    miss_rate: float = 0  # with one object in the image; crowds raise it
    false_alarms: float = 0
    edge_error: float = 0
    gullibility: float = 0  # the chance of leaving a wrong suggestion in

    def boxes(self, truth: Boxes, suggested: Boxes, names: list[str], rng: np.random.Generator) -> Boxes:
        """All as shares of the image."""
        if self.kind == "blind":
            return suggested
        truth = truth[~truth.difficult]
        overlap = iou(truth.xyxy, suggested.xyxy) * (truth.labels[:, None] == suggested.labels)
        offered = overlap.max(axis=1, initial=0) >= _GOOD_ENOUGH
        noticed = rng.random(len(truth)) > self.miss_rate ** (1 / (1 + 0.3 * np.log(max(len(truth), 1))))
        left = rng.random(len(suggested)) < self.gullibility
        if self.kind != "random" and offered.any():
            left[overlap[offered].argmax(axis=1)] = True
        drawn = truth[noticed & ~offered]
        sides = np.tile(drawn.xyxy[:, 2:] - drawn.xyxy[:, :2], 2)
        edges = drawn.xyxy + sides * rng.normal(0, self.edge_error, sides.shape)
        centres = rng.random((stray := rng.poisson(self.false_alarms), 2))
        halves = rng.uniform(0.03, 0.2, (stray, 2))
        xyxy = np.vstack([suggested.xyxy[left], edges, np.hstack([centres - halves, centres + halves])])
        labels = [*suggested.labels[left], *drawn.labels, *rng.choice(names, stray)]
        return Boxes(np.sort(xyxy.reshape(-1, 2, 2), axis=1).reshape(-1, 4), labels).clipped(1, 1)


def make_crowd(size: int, careless: float, rng: np.random.Generator) -> list[SimulatedWorker]:
    """That share of it accepts every suggestion unseen, draws at random, or is sloppy, in turn."""
    bad = (
        SimulatedWorker("blind"),
        SimulatedWorker("random", miss_rate=1, false_alarms=2),
        SimulatedWorker("sloppy", miss_rate=0.5, false_alarms=0.5, edge_error=0.2, gullibility=0.4),
    )
    crowd = [bad[number % 3] for number in range(round(size * careless))]
    while len(crowd) < size:
        crowd.append(SimulatedWorker("honest", *rng.uniform((0.03, 0.02, 0.03, 0.02), (0.2, 0.2, 0.08, 0.1)).tolist()))
    return [crowd[number] for number in rng.permutation(size)]
