"""A model card: what an exported detector finds, how well, from which answers, and on what terms."""

import re
from collections import Counter
from typing import Any

from boxhound.detector.model import Model
from boxhound.features.models import DINO, OWL_VIT
from boxhound.workflows.curve import CurveMaker
from boxhound.workflows.methods import DEFAULT
from boxhound.workflows.pool import Pool

_USE = """
## Use

```python
import numpy as np, onnxruntime
from PIL import Image, ImageOps

image = np.asarray(ImageOps.exif_transpose(Image.open("photo.jpg")).convert("RGB"))
boxes, scores, labels = onnxruntime.InferenceSession("detector.onnx").run(None, {"image": image})
```

`image` is height x width x 3 bytes, upright, of any size. `boxes` has x1, y1, x2, y2 in its pixels, best first, and
`labels` the numbers of the classes above.
"""


def facts(pool: Pool, model: Model, least: list[float]) -> dict[str, Any]:
    store, curve = pool.store, CurveMaker(pool, last_only=True).curve()
    aside = store.answers.set_aside()
    labels = {image: given for image, given in store.answers.labels().items() if image not in aside}
    boxes = Counter(name for given in labels.values() for name in given.boxes.labels.tolist())
    credits = [store.links.credit(row.sha256) for row in store.images.some(labels).values()]
    described = {each.name: each.description for each in store.classes.all()}
    return {
        "classes": [
            {"name": name, "description": described[name], "boxes": boxes[name], "min_score": score}
            | {"ap": curve.classes.get(name)}
            for name, score in zip(model.classes, least, strict=True)
        ],
        "images": len(labels),
        "accuracy": {"fixed": curve.fixed, "held_out": curve.held_out}
        | (vars(curve.points[-1]) if curve.points else {}),
        "weights": {each.repository: "Apache-2.0" for each in (OWL_VIT, DINO) if store.features == DEFAULT},
        "image_licences": Counter(each.licence if each else "the project owner's own" for each in credits),
        "image_terms": sorted({each.terms for each in credits if each and each.terms}),
        "record": store.exports.record(None),
    }


def markdown(card: dict[str, Any], runs_alone: bool) -> str:
    accuracy, record = card["accuracy"], card["record"]
    if "ap" not in accuracy:
        measured = "Not measured: too few labelled images with objects were held out."
    else:
        where = "of the fixed validation set" if accuracy["fixed"] else "drawn at random from the pool"
        measured = (
            f"Mean AP at IoU 0.5 is {accuracy['ap']:.1f}, likely between {accuracy['low']:.1f} and "
            f"{accuracy['high']:.1f}, on {accuracy['held_out']:,} images {where}. The model that was measured trained "
            f"on {accuracy['images']:,} others. Images from another camera or place may score lower."
        )
    rows = "".join(
        f"| {number} | {_text(each['name'])} | {each['boxes']:,} | {each['min_score']:.3g} | "
        f"{'-' if each['ap'] is None else format(each['ap'], '.1f')} |\n"
        for number, each in enumerate(card["classes"])
    )
    licences = [
        *(f"Weights from {name}: {licence}." for name, licence in card["weights"].items()),
        *(f"{count:,} training images: {_text(name)}." for name, count in card["image_licences"].items()),
        *map(_text, card["image_terms"]),
    ]
    return (
        f"# A Boxhound detector\n\n"
        f"| Number | Class | Boxes learned from | Least score | AP |\n|---|---|---|---|---|\n{rows}"
        f"\n## Accuracy\n\n{measured}\n\n## Origin\n\nTrained on {card['images']:,} images by Boxhound "
        f"{record['boxhound']} at {record['created']}, from revision {record['revision']} of project "
        f"{record['project']}. Its answers: {record['answers'] or 'none, so it goes by the names alone'}.\n"
        f"\n## Licences\n\n{''.join(f'- {line}{chr(10)}' for line in licences)}{_USE * runs_alone}"
    )


def _text(words: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~])", r"\\\1", words)
