"""Images whose pixels are numbers: label images and masks."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from boxhound.errors import BoxhoundError
from boxhound.files import write_file
from boxhound.images import ImageSource, load_image, naming, opened_image


def read_label_image(path: Path) -> NDArray[np.uint16]:
    with naming(path), opened_image(path) as image:
        lossy, values = image.format in ("JPEG", "MPO"), np.asarray(ImageOps.exif_transpose(image))
    if values.ndim == 3:  # grey that was saved as colour is as good
        if values.shape[2] > 2 and (values[..., :3] != values[..., :1]).any():
            raise BoxhoundError(
                f"{path} is a colour image, where a label image belongs. Save each pixel's class number in a grey or "
                "palette PNG."
            )
        values = values[..., 0]
    if lossy:
        raise BoxhoundError(f"{path} is a JPEG, which blurs class numbers. Save the labels as PNG.")
    if (values != (whole := np.nan_to_num(values).clip(0, 65535).astype(np.uint16))).any():
        raise BoxhoundError(f"{path} holds values that are not class numbers, from 0 to 65,535. Save it as a grey PNG.")
    return whole


def write_png(path: Path, pixels: NDArray[Any]) -> None:
    Image.fromarray(pixels).save(out := io.BytesIO(), "PNG", compress_level=1)
    write_file(path, out.getvalue())


def class_names_in(text: str) -> dict[int, str]:
    """A name on each line, for the labels from 0; or a number and a name."""
    lines = [line.strip(" \t,;") for line in text.strip().splitlines()]
    pairs = [line.translate(str.maketrans(",;:|=", "     ")).split(None, 1) for line in lines if line]
    numbered = {int(pair[0]): pair[1].strip(' "') for pair in pairs if pair[1:] and pair[0].isdecimal()}
    headed = (
        all(pair[0].isdecimal() for pair in pairs[len(pairs) - len(numbered) :]) and len(numbered) >= len(pairs) - 2
    )
    return numbered if 0 in numbered and headed else dict(enumerate(filter(None, lines)))


def read_mask(source: ImageSource, size: tuple[int, int], name: str) -> NDArray[np.bool_]:
    """The hole is where a mask is bright; or, if it has transparency, where that is."""
    with naming(source):
        picture = load_image(source)
        with opened_image(source) as image:
            upright = ImageOps.exif_transpose(image)
            alpha = np.asarray(upright.convert("RGBA"))[..., 3] if image.has_transparency_data else None
            raw = np.asarray(upright) if image.mode == "P" else None
    if picture[1:3] != size:
        raise BoxhoundError(
            f"{name} is {picture.width} x {picture.height}, but the image is {size[0]} x {size[1]}. "
            "A mask must have the image's size."
        )
    values = np.asarray(picture.pixels).max(axis=2)
    if alpha is not None and alpha.min() < 128:
        # One colour on a clear layer is paint over the hole. Anything else is an image with the hole erased.
        hole = (alpha >= 128) == (len(np.unique(values[alpha == 255])) <= 1 and (alpha >= 128).mean() < 0.5)
    elif ((values > 0.2 * values.max()) & (values < 0.8 * values.max())).mean() > 0.25 and raw is None:
        raise BoxhoundError(f"{name} has many shades, as a photo does. A mask is white in the hole, and else black.")
    else:
        hole = values > values.max() / 2
    if hole.all() or not hole.any():
        raise BoxhoundError(f"{name} marks {'all' if hole.any() else 'none'} of the image. Make only the hole white.")
    return hole
