"""GIST (Oliva and Torralba, 2001): the energy of 32 Gabor filters in each cell of a 4 by 4 grid."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image

SIDE = 96
WIDTH = 512

_MARGIN = 16  # mirrored, since a Fourier transform joins opposite edges
_SCALES, _ORIENTATIONS, _CELLS = 4, 8, 4
_FINEST, _SCALE_STEP = 0.3, 1.85  # cycles a pixel
_LOCAL = 0.04  # cycles a pixel; slower changes of light and contrast are evened out


def gist(pixels: Image.Image) -> NDArray[np.float32]:
    from scipy import fft  # slow to import, and the default features have no use for it

    grey = np.asarray(pixels.convert("L").resize((SIDE, SIDE), reducing_gap=3), np.float32)
    blur, bank = _filters()

    def local_mean(image: NDArray[np.float32]) -> NDArray[np.float32]:
        return fft.ifft2(fft.fft2(image) * blur).real

    light = np.log1p(np.pad(grey, _MARGIN, "symmetric"))
    detail = light - local_mean(light)
    detail /= 0.2 + np.sqrt(np.abs(local_mean(detail**2)))
    energy = np.abs(fft.ifft2(fft.fft2(detail) * bank)[:, _MARGIN:-_MARGIN, _MARGIN:-_MARGIN])
    return energy.reshape(len(bank), _CELLS, SIDE // _CELLS, _CELLS, -1).mean(axis=(2, 4)).ravel()


@cache
def _filters() -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    steps = np.fft.fftfreq(SIDE + 2 * _MARGIN)
    plane = steps + 1j * steps[:, None]
    peaks = _FINEST / _SCALE_STEP ** np.arange(_SCALES)[:, None, None, None]
    turned = np.angle(plane * np.exp(1j * np.pi * np.arange(_ORIENTATIONS) / _ORIENTATIONS)[:, None, None])
    bank = np.exp(-3.5 * (np.abs(plane) / peaks - 1) ** 2 - 2 * np.pi * turned**2)
    return np.exp(-(np.abs(plane / _LOCAL) ** 2)).astype(np.float32), bank.reshape(-1, *plane.shape).astype(np.float32)
