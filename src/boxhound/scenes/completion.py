"""Scene completion (Hays and Efros, 2007): lay another scene under a hole so that its surroundings match."""

from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import fft
from scipy.ndimage import distance_transform_edt, uniform_filter

from boxhound.boxes import Floats
from boxhound.images import within
from boxhound.scenes.blending import Mask, cut_seam, membrane

SEAM_REACH = 0.04  # of the image's longer side

_MATCHED_SIDE, _GLANCED_SIDE, _BLENDED_SIDE = 96, 224, 320  # pixels
_CONTEXT = 0.12  # of the longer side
_ZOOMS = (1, 1.12, 1.25, 1.42)
_TEXTURE = 2.0  # its weight, against colour
_FORGIVEN = 0.6  # of a difference in mean colour, which blending removes
_STRAYING = 1.0  # relative cost of moving by the image's side


class Placing(NamedTuple):
    cost: float
    frame: tuple[float, float, float, float]  # where the image lies in the source, as shares of that


class Hole:
    """What was in the hole has no effect on anything here."""

    def __init__(self, pixels: Image.Image, mask: Mask) -> None:
        self._pixels, self._mask = pixels.copy(), Image.fromarray(mask)
        self._pixels.info.clear()
        self._pixels.paste(0, mask=self._mask)
        small, self._small_hole = self._reduced(_MATCHED_SIDE)
        away = distance_transform_edt(~self._small_hole) / max(self._small_hole.shape)
        rows, columns = np.nonzero(away <= _CONTEXT)
        self._window = np.s_[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
        context = (away * max(away.shape) > 1) * (1 - away / _CONTEXT).clip(0)
        self._context = (context / max(context.sum(), 1e-9))[self._window].astype(np.float32)
        self._traits = _traits(membrane(small, self._small_hole))[:, *self._window]

    def hidden(self, source: Image.Image | None = None, placing: Placing | None = None) -> Image.Image:
        """A small copy with the hole smoothed over: of the image, or of a source as it is placed."""
        size = within(self._pixels.size, _GLANCED_SIDE)
        shown = _laid(source, placing.frame, size) if source and placing else self._pixels.resize(size, _BOX)
        small = np.asarray(shown.resize(self._small_hole.shape[::-1], _BOX), np.float32)
        cover = Image.fromarray(membrane(small, self._small_hole).round().astype(np.uint8))
        shown.paste(cover.resize(size), mask=Image.fromarray(self._small_hole).resize(size))
        return shown

    def place(self, source: Image.Image) -> Placing:
        """The best shift and zoom, by the squared difference of colour and texture around the hole."""
        (height, width), context = self._small_hole.shape, self._context
        top, left = self._window[0].start, self._window[1].start
        means = (self._traits * context).sum(axis=(1, 2), keepdims=True)
        kernels, found = np.concatenate([context[None], self._traits * context]), []
        for zoom in _ZOOMS:
            scale = zoom * max(width / source.width, height / source.height)
            size = max(width, round(source.width * scale)), max(height, round(source.height * scale))
            # Only the part that can come under the image, so that a long strip costs no more than a photo.
            kept = min(size[0], 3 * _MATCHED_SIDE), min(size[1], 3 * _MATCHED_SIDE)
            start = (np.array(size) - kept) // 2
            box = np.r_[start, start + kept] / np.tile(size, 2) * np.tile(source.size, 2)
            traits = _traits(np.asarray(source.resize(kept, _BOX, tuple(box.tolist())), np.float32))
            shape = [fft.next_fast_len(each, True) for each in kept[::-1]]
            own, theirs = fft.rfft2(kernels, shape).conj(), fft.rfft2([(traits**2).sum(axis=0), *traits], shape)
            spectra = [theirs[0] * own[0] - 2 * (theirs[1:] * own[1:]).sum(axis=0), *(theirs[1:4] * own[0])]
            sums = fft.irfft2(spectra, shape)[:, : kept[1] - len(context) + 1, : kept[0] - context.shape[1] + 1]
            costs = sums[0] + (self._traits**2 * context).sum() - _FORGIVEN * ((sums[1:] - means[:3]) ** 2).sum(axis=0)
            y, x = np.indices(costs.shape)
            y, x = y + start[1] - top, x + start[0] - left
            strayed = np.hypot(x - (size[0] - width) / 2, y - (size[1] - height) / 2) / max(width, height)
            costs = (costs.clip(0) + 1) * (1 + _STRAYING * strayed)
            at = costs.argmin()
            edges = np.add((x.flat[at], y.flat[at]) * 2, (0, 0, width, height)) / np.tile(size, 2)
            found.append(Placing(float(costs.flat[at]), tuple(edges.tolist())))
        return min(found)

    def fill(self, source: Image.Image, placing: Placing) -> Image.Image:
        """Nothing further from the hole than `SEAM_REACH` changes."""
        (width, height), reach = self._pixels.size, max(SEAM_REACH * max(self._pixels.size), 2)
        near = np.add(self._mask.getbbox() or 0, np.array([-1, -1, 1, 1]) * np.ceil(reach + 1)).astype(int)
        box = tuple(near.clip(0, (width, height) * 2).tolist())
        corner, extent = np.array(placing.frame[:2]), np.subtract(placing.frame[2:], placing.frame[:2])
        frame = (corner + extent * np.reshape(box, (2, 2)) / (width, height)).ravel()
        patch = _laid(source, tuple(frame.tolist()), size := (box[2] - box[0], box[3] - box[1]))

        # The seam and the membrane are smooth, so a small copy serves for them.
        small, hole = self._reduced(_BLENDED_SIDE, box)
        difference = small - np.asarray(patch.resize(hole.shape[::-1], _BOX), np.float32)
        step = max(size) / max(hole.shape)
        region = cut_seam(difference, distance_transform_edt(~hole) / max(reach / step - 2 * (step > 1), 1))
        shifts = membrane(difference, region).transpose(2, 0, 1)
        bands = [
            Image.fromarray((np.asarray(band) + 0.5 + Image.fromarray(shift).resize(size, _BILINEAR)).clip(0, 255))
            for band, shift in zip(patch.split(), shifts, strict=True)
        ]
        cover = Image.fromarray(region).convert("L").resize(size, _BILINEAR)
        cover.paste(255, mask=self._mask.crop(box))
        (result := self._pixels.copy()).paste(Image.merge("RGB", [band.convert("L") for band in bands]), box, cover)
        return result

    def _reduced(self, side: int, box: tuple[int, int, int, int] | None = None) -> tuple[Floats, Mask]:
        """Any pixel that touches the hole counts as in it."""
        pixels, mask = self._pixels.crop(box), self._mask.crop(box).convert("F")
        size = within(pixels.size, side)
        return np.asarray(pixels.resize(size, _BOX), np.float32), np.asarray(mask.resize(size, _BOX)) > 0


_BOX, _BILINEAR = Image.Resampling.BOX, Image.Resampling.BILINEAR


def _traits(rgb: Floats) -> Floats:
    """(4, height, width): brightness, two opponent colours, and the strength of texture."""
    red, green, blue = rgb.transpose(2, 0, 1)
    light = (red + 2 * green + blue) / 4
    texture = uniform_filter(np.abs(light - uniform_filter(light, 3)), 3)
    return np.stack([light, red - green, (red + green) / 2 - blue, _TEXTURE * texture], dtype=np.float32)


def _laid(source: Image.Image, frame: tuple[float, float, float, float], size: tuple[int, int]) -> Image.Image:
    """The part of a source in a frame of shares. Where that overhangs, the source's edge is drawn out."""
    edges = np.reshape(frame, (2, 2)) * source.size
    first, last = np.floor(edges[0]).astype(int), np.ceil(edges[1]).astype(int)
    x, y = (np.arange(a, b).clip(0, most - 1) for a, b, most in zip(first, last, source.size, strict=True))
    part = np.asarray(source.crop((x[0], y[0], x[-1] + 1, y[-1] + 1))).take(y - y[0], 0).take(x - x[0], 1)
    return Image.fromarray(part).resize(size, box=tuple((edges - first).ravel().tolist()))
