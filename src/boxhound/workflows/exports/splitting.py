"""Choose the images to validate on, so that none is near-identical to one that is trained on."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from boxhound.boxes import Labels
from boxhound.crowd.answers import Numbering
from boxhound.parallel import Progress
from boxhound.store.images import ImageRow
from boxhound.workflows.pool import Pool


def units(pool: Pool, images: Collection[ImageRow], by_folder: bool, progress: Progress) -> dict[int, int]:
    """A number for each image's id. Near-identical images share one, and `by_folder`, so do those of a folder."""
    store, nodes = pool.store, Numbering[object]()
    pool.looks.complete(progress)
    pool.copies.compare([image.id for image in images], progress)
    groups = store.fingerprints.groups()
    pairs = [(nodes[image.id], nodes[groups.get(image.id, image.id)]) for image in images]
    for image in images if by_folder else ():
        pairs += [(nodes[image.id], nodes[path.parent]) for path in store.images.paths(image)]
    graph = coo_array((np.ones(len(pairs)), np.array(pairs).T), (len(nodes),) * 2)
    parts = connected_components(graph, directed=False)[1]
    return {image.id: int(parts[nodes[image.id]]) for image in images}


def hold_out(labels: Mapping[ImageRow, Labels], unit_of: Mapping[int, int], share: float) -> set[int]:
    """Whole units, in an order that their content decides, so that a later export mostly agrees."""
    members = defaultdict(list)
    for image in labels:
        members[unit_of[image.id]].append(image)
    shown = {
        unit: {name for i in images for name in labels[i].boxes.labels.tolist()} for unit, images in members.items()
    }
    left, wanted, held = Counter(name for each in shown.values() for name in each), share * len(labels), set[int]()
    order = sorted(members, key=lambda unit: min(image.sha256 for image in members[unit]))
    for unit in order:
        # A class must keep something to be learned from.
        if len(held) + len(members[unit]) / 2 <= wanted and all(left[name] > 1 for name in shown[unit]):
            held.update(image.id for image in members[unit])
            left.subtract(shown[unit])
    if not held or len(held) == len(labels):
        smallest = min(order, key=lambda unit: (any(left[name] == 1 for name in shown[unit]), len(members[unit])))
        held = {image.id for image in members[smallest]} if order[1:] else set()
    return held
