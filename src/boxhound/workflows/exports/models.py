"""Write the detector as one file, with its card beside it."""

import json
from dataclasses import replace

import numpy as np

from boxhound.detector.scoring import PretrainedModel
from boxhound.errors import BoxhoundError
from boxhound.files import replacing, write_file
from boxhound.parallel import Progress
from boxhound.store import Store
from boxhound.workflows.exports.card import facts, markdown
from boxhound.workflows.exports.request import Exported, Request
from boxhound.workflows.methods import DEFAULT
from boxhound.workflows.pool import Pool
from boxhound.workflows.training import Trainer, current_model


def export_model(store: Store, request: Request, progress: Progress) -> Exported:
    if request.format == "onnx" and store.features != DEFAULT:
        raise BoxhoundError(f"A detector on {store.features} features has no ONNX form. Use --format npz.")
    with replacing(request.out) as scratch, store.draft() as still:  # so that the card describes this very model
        model = current_model(Trainer(pool := Pool(still), progress))
        if request.min_score is not None:
            least, unknown = (np.full_like(model.calibration.least, each) for each in (request.min_score, np.nan))
            model = replace(
                model, calibration=replace(model.calibration, least=least, recalls=unknown, precisions=unknown)
            )
        card = facts(pool, model, model.calibration.least.tolist())
        card["expected"] = np.nan_to_num([model.calibration.recalls, model.calibration.precisions], nan=-1).T.tolist()
        if request.format == "onnx":
            from boxhound.workflows.exports.onnx_detector import build_detector

            assert isinstance(model, PretrainedModel)
            scratch.write_bytes(build_detector(model, card, progress))
        else:
            with scratch.open("wb") as file:
                about = {"features": np.array(store.features), "card": np.array(json.dumps(card))}
                np.savez_compressed(file, allow_pickle=False, **model.to_arrays() | about)
    where = request.out.with_name(f"{request.out.name}.md")
    write_file(where, markdown(card, request.format == "onnx").encode())
    store.exports.note(request.format, request.out, card["record"])
    boxes = sum(each["boxes"] for each in card["classes"])
    return Exported(card["images"], boxes, notices=[f"Its card is {where}."], is_detector=True)
