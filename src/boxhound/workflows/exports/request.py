"""What an export is asked for, and what came of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from boxhound.errors import BoxhoundError

MODELS = ("onnx", "npz")

_BY_SUFFIX = {".onnx": "onnx", ".npz": "npz", ".csv": "csv", ".xml": "cvat"}


def format_for(out: Path, name: str | None) -> str:
    from boxhound.formats.labels.table import check_format

    return check_format(name or _BY_SUFFIX.get(out.suffix.lower(), "coco"), *MODELS)


@dataclass(frozen=True)
class Request:
    out: Path
    format: str
    classes: Sequence[str] = ()
    validation: float | None = None  # the share of the images to hold out
    split_by: str | None = None  # "image" or "folder"
    with_predictions: bool = False
    min_score: float | None = None

    def __post_init__(self) -> None:
        if self.validation is not None and not 0 <= self.validation < 1:
            raise BoxhoundError(f"The validation share is from 0 to below 1, such as 0.2; not {self.validation:g}.")
        if self.split_by not in (None, "image", "folder"):
            raise BoxhoundError(f'Split by "image" or by "folder", not by "{self.split_by}".')
        if self.min_score is not None and not 0 <= self.min_score <= 1:
            raise BoxhoundError(f"The least score must lie between 0 and 1, not {self.min_score}.")
        if self.format in MODELS and (self.classes or self.validation or self.split_by or self.with_predictions):
            raise BoxhoundError("Classes, splits and predictions are for a data set. A detector is exported whole.")
        if self.format not in MODELS and self.min_score is not None and not self.with_predictions:
            raise BoxhoundError("A least score is for a detector, or goes with --with-predictions.")


@dataclass(frozen=True)
class Exported:
    images: int  # that people labelled, and their boxes
    boxes: int
    incomplete: int = 0  # left out: labelled for some of the classes only
    missing: list[str] = field(default_factory=list)  # left out: their files have been moved or changed
    validation: int = 0  # of the images
    predicted: int = 0  # more images, with the model's boxes
    notices: list[str] = field(default_factory=list)
    is_detector: bool = False
