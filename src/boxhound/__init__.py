"""Name a thing; get a detector for it in minutes, on a laptop."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from boxhound.boxes import Box as Box
    from boxhound.boxes import Boxes as Boxes
    from boxhound.boxes import Labels as Labels
    from boxhound.crowd.merging import merge_boxes as merge_boxes
    from boxhound.crowd.votes import merge_votes as merge_votes
    from boxhound.errors import BoxhoundError as BoxhoundError
    from boxhound.project import Project as Project
    from boxhound.workflows.detection import Detector as Detector
    from boxhound.workflows.examples.classifying import Classifier as Classifier
    from boxhound.workflows.examples.parsing import SceneParser as SceneParser
    from boxhound.workflows.merging import consensus as consensus

__version__ = "0.1.0"

_HOMES = {
    "Box": "boxes",
    "Boxes": "boxes",
    "BoxhoundError": "errors",
    "Classifier": "workflows.examples.classifying",
    "Detector": "workflows.detection",
    "Labels": "boxes",
    "Project": "project",
    "SceneParser": "workflows.examples.parsing",
    "consensus": "workflows.merging",
    "merge_boxes": "crowd.merging",
    "merge_votes": "crowd.votes",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `boxhound --help` does not wait for numpy.
    if name not in __all__:
        raise AttributeError(f"module 'boxhound' has no attribute {name!r}")
    return getattr(import_module(f"boxhound.{_HOMES[name]}"), name)
