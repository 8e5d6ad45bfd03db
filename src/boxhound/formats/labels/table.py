"""The label formats, by name."""

from boxhound.errors import BoxhoundError
from boxhound.formats.labels.coco import Coco
from boxhound.formats.labels.cvat import Cvat
from boxhound.formats.labels.draft import Format
from boxhound.formats.labels.label_studio import LabelStudio
from boxhound.formats.labels.rows import Rows
from boxhound.formats.labels.voc import Voc
from boxhound.formats.labels.yolo import Yolo

FORMATS: dict[str, Format] = {
    "coco": Coco(),
    "voc": Voc(),
    "yolo": Yolo(),
    "cvat": Cvat(),
    "label-studio": LabelStudio(),
    "csv": Rows(),
}


def check_format(name: str, *others: str) -> str:
    if (key := name.strip().lower().replace("_", "-")) not in (*FORMATS, *others):
        raise BoxhoundError(f'There is no format "{name}". Choose from: {", ".join([*FORMATS, *others])}.')
    return key
