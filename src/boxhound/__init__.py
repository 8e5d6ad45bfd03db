"""Name a thing; get a detector for it in minutes, on a laptop."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from boxhound.boxes import Box, Boxes, Labels
    from boxhound.crowd.merging import merge_boxes
    from boxhound.crowd.votes import merge_votes
    from boxhound.errors import BoxhoundError
    from boxhound.project import Project
    from boxhound.workflows.detection import Detector
    from boxhound.workflows.merging import consensus

__version__ = "0.1.0"
__all__ = ["Box", "Boxes", "BoxhoundError", "Detector", "Labels", "Project", "consensus", "merge_boxes", "merge_votes"]

_HOMES = {
    "BoxhoundError": "errors",
    "Detector": "workflows.detection",
    "Project": "project",
    "consensus": "workflows.merging",
    "merge_boxes": "crowd.merging",
    "merge_votes": "crowd.votes",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `boxhound --help` does not wait for numpy.
    if name not in __all__:
        raise AttributeError(f"module 'boxhound' has no attribute {name!r}")
    return getattr(import_module(f"boxhound.{_HOMES.get(name, 'boxes')}"), name)
