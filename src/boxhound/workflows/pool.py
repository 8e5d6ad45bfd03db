"""The features of a project's images: writing them, and reading them in batches."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from boxhound.features import packing
from boxhound.features.encoders import get_encoder
from boxhound.features.layout import Features
from boxhound.images import Picture, load_image
from boxhound.parallel import Progress, silent
from boxhound.store import Store
from boxhound.store.images import ImageRow
from boxhound.store.records import Records
from boxhound.workflows.copies import Copies

_LAYOUT = 1  # raise it when the encoder's outputs or the packing change; projects then encode again


class Pool:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.copies = Copies(store)
        self._records = Records(store.cache(f"{store.features}-{_LAYOUT}.features"), packing.RECORD)

    def has(self, image: ImageRow) -> bool:
        return self._records.has(image)

    def encode(self, content: bytes, progress: Progress = silent) -> tuple[Picture, NDArray[np.void]]:
        encoder = get_encoder(self.store.features, progress)
        picture = load_image(content, encoder.least_side)
        return picture, packing.pack(encoder.encode(picture.pixels))

    def write(self, image: ImageRow, record: NDArray[np.void]) -> None:
        self._records.write(image, record)

    def read(self, ids: Sequence[int]) -> Features:
        return packing.unpack(self._records.read(ids))
