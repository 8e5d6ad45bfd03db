"""Labels as files hold them: by image name, in no particular format."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from boxhound.boxes import FLAGS, Box, Labels
from boxhound.credits import Credit

TRAIN, VALIDATION, PREDICTED = "train", "val", "predicted"  # splits. The last has the model's boxes, and no person's
TOO_MANY = "too_many_to_box"
MARKS = (*FLAGS, TOO_MANY, PREDICTED)

# The names of the images concerned, by what is wrong.
Problems = dict[str, list[str]]
PREDICTIONS = "are a model's predictions, and were left out"


@dataclass(frozen=True)
class LabelledImage:
    name: str  # a relative path, with forward slashes. It may lack its suffix
    labels: Labels
    width: int = 0  # 0 where the file does not say
    height: int = 0
    sha256: str = ""
    credit: Credit | None = None  # of a download
    split: str = ""
    in_shares: bool = False  # of the image's sides, and not in pixels
    aliases: tuple[str, ...] = ()  # other names to try

    def marked(self) -> Iterator[tuple[Box, list[str]]]:
        """Each box with its `MARKS`. A class with too many objects to box has a difficult one over the whole image."""
        for box in self.labels.boxes:
            yield box, [flag for flag in FLAGS if getattr(box, flag)] + [PREDICTED] * (self.split == PREDICTED)
        for name in sorted(self.labels.crowded):
            yield Box(name, 0, 0, self.width, self.height, difficult=True), ["difficult", TOO_MANY]


@dataclass(frozen=True)
class LabelSet:
    classes: dict[str, str]  # each name's description, in order
    images: list[LabelledImage]
    problems: Problems = field(default_factory=dict)  # met in reading
