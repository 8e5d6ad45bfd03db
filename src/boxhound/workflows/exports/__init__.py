"""Take the work away: a data set, or the detector."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from boxhound.parallel import Progress, silent
from boxhound.store import Store
from boxhound.workflows.exports.request import MODELS, Exported, Request

if TYPE_CHECKING:
    from boxhound.workflows.pool import Pool


def export(store: Store, pool: "Callable[[], Pool]", request: Request, progress: Progress = silent) -> Exported:
    """Only what is needed is imported, the `pool` included."""
    if request.format in MODELS:
        from boxhound.workflows.exports.models import export_model

        return export_model(store, request, progress)
    from boxhound.workflows.exports.data_sets import export_data_set

    return export_data_set(store, request, pool, progress)
