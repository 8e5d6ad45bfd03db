"""Labels as files hold them: by image name, in no particular format."""

from dataclasses import dataclass

from boxhound.boxes import Labels
from boxhound.credits import Credit


@dataclass(frozen=True)
class LabelledImage:
    name: str  # a relative path, with forward slashes
    labels: Labels
    width: int = 0  # 0 where the file does not say
    height: int = 0
    sha256: str = ""
    credit: Credit | None = None  # of a download


@dataclass(frozen=True)
class LabelSet:
    classes: dict[str, str]  # each name's description, in order
    images: list[LabelledImage]
