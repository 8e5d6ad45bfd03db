"""The whole detector as one ONNX graph. Here is its second half, which follows `suppression` and `Model.detect`."""

import json
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from boxhound.detector import model as rules
from boxhound.detector import suppression
from boxhound.detector.scoring import PretrainedModel
from boxhound.features.expressions import Composite, Value
from boxhound.parallel import Progress
from boxhound.workflows.exports.onnx_views import candidates, distinct, overlaps
from boxhound.workflows.loading import CARD, LEAST


def build_detector(model: PretrainedModel, card: dict[str, Any], progress: Progress) -> bytes:
    g, calibration, found = Composite(), model.calibration, []
    image = Value(g, g.input("image", np.uint8, ["height", "width", 3]))
    all_boxes, all_logits = candidates(g, image, model, progress)
    for column in range(len(model.classes)):
        boxes, scores = _merged(g, all_boxes[column], all_logits[column])
        logits = (scores / (1.0 - scores)("Max", 1e-7))("Log") * calibration.slopes[column] + calibration.offsets[
            column
        ]
        found.append((boxes, _chances(logits), g("Expand", column, scores.length())))
    boxes, scores, labels = (g.join(each) for each in zip(*found, strict=True))
    wanted = (scores >= g.constant(calibration.least, LEAST)("Gather", labels)).where()
    rows = wanted("Gather", scores("Gather", wanted).best(wanted.length())[1])
    boxes = boxes * image("Shape")("Gather", [1, 0, 1, 0]).astype(np.float32)

    outputs = {"boxes": boxes, "scores": scores, "labels": labels}
    made = g.finish({name: each("Gather", rows).name for name, each in outputs.items()})
    for output, kind in zip(made.graph.output, (TensorProto.FLOAT, TensorProto.FLOAT, TensorProto.INT64), strict=True):
        output.CopyFrom(
            helper.make_tensor_value_info(output.name, kind, ["found", 4] if output.name == "boxes" else ["found"])
        )
    about = card | {"tile_side": model.tile_side}
    helper.set_model_props(made, {"classes": json.dumps(model.classes), CARD: json.dumps(about)})
    return made.SerializeToString()


def _chances(logits: Value) -> Value:
    """The runtime's own sigmoid rounds small chances to 0."""
    return ((0.0 - logits.clip(-60, 60))("Exp") + 1.0)("Reciprocal")


def _merged(g: Composite, boxes: Value, logits: Value) -> tuple[Value, Value]:
    least = logits.best(logits.length(rules.ALWAYS_WEIGHED))[0].reduce("Min", 0)("Min", rules.LEAST_LOGIT)
    voters, logits = (each("Gather", (logits >= least).where()) for each in (boxes, logits))
    rows = distinct(voters, logits, logits.length(), suppression.SAME_OBJECT)
    kept, chances = voters("Gather", rows), _chances(logits)

    shared, own, other = overlaps(kept, kept)
    inside, scores = shared / own("Min", other), chances("Gather", rows)
    doubts = (inside * inside * scores("Sqrt"))("Trilu", -1, upper=0).reduce("Max", 1)
    scores, order = (scores * (1.0 - doubts("Min", 0.99))).best(rows.length())

    kept = kept("Gather", order)
    shared, own, other = overlaps(kept[: suppression.MOST_VOTED], voters)
    votes = (shared / (own + other - shared)("Max", 1e-12) > suppression.VOTING).astype(np.float32) * chances
    return g.join([(votes @ voters) / votes.reduce("Sum", 1)[:, None], kept[suppression.MOST_VOTED :]]), scores
