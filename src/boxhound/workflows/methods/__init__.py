"""The kinds of features that a project can use. Each joins an encoder to its detector."""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from boxhound.workflows.methods.base import Method

from boxhound.errors import BoxhoundError

DEFAULT = "pretrained"
KINDS = (DEFAULT, "classic", "llc-pyramid", "bof-pyramid")


def check_kind(kind: str) -> str:
    if kind.strip().lower() not in KINDS:
        raise BoxhoundError(f'There are no features "{kind}". Choose from: {", ".join(KINDS)}.')
    return kind.strip().lower()


@cache
def get_method(kind: str) -> "Method":
    """Only the one in use is imported."""
    if check_kind(kind) == DEFAULT:
        from boxhound.workflows.methods.pretrained import Pretrained

        return Pretrained()
    from boxhound.detector.classic.layout import Layout
    from boxhound.workflows.methods.classic import Classic

    return Classic(None if kind == "classic" else Layout.pyramid(counted=kind == "bof-pyramid"))
