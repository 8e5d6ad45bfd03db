"""Results to look at: boxes and labels on an image, and contact sheets."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor, ImageDraw, ImageFont, ImageOps

from boxhound.boxes import Boxes
from boxhound.credits import one_line
from boxhound.files import replacing
from boxhound.images import ImageSource, load_image

# One for each class, in order. The page uses them too.
COLOURS = (
    *("#ffb020", "#3ec6ff", "#ff6b9d", "#7ee06b", "#b592ff"),
    *("#ff7a45", "#2ee6c5", "#f2e94e", "#7d9bff", "#e58bf0"),
)
_PAPER = "#16181d"


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def draw_boxes(pixels: Image.Image, boxes: Boxes, classes: Sequence[str], path: Path) -> None:
    canvas = pixels.copy()
    canvas.info.clear()
    pen, line = ImageDraw.Draw(canvas), max(2, max(canvas.size) // 400)
    font = ImageFont.load_default(6 * line)
    for box in boxes[::-1]:  # the best go on top
        ink, text = colour(classes.index(box.label)), f" {box.label} {box.score:.2f} "
        pen.rectangle(box[1:5], outline=ink, width=line)
        length = font.getlength(text)
        x, y = max(0.0, min(box.x1, canvas.width - length)), max(0.0, box.y1 - 7.5 * line)
        pen.rectangle((x, y, x + length, y + 7.5 * line), fill=ink)
        pen.text((x, y), text, fill="black", font=font)
    _save(canvas, path)


def draw_overlay(pixels: Image.Image, labels: NDArray[np.integer], names: Mapping[int, str], path: Path) -> None:
    """Each label's colour over an image, with a key below."""
    canvas = ImageOps.contain(pixels, (min(max(*pixels.size, 640), 1280),) * 2)
    shown = np.asarray(Image.fromarray(labels).resize(canvas.size, Image.Resampling.NEAREST))
    inks = np.zeros((max(names) + 1, 3), np.uint8)
    for at, value in enumerate(names):  # each round of the colours is darker
        inks[value] = np.multiply(ImageColor.getrgb(colour(at)), 1 - 0.45 * (at // len(COLOURS)) % 0.8)
    font, places, x, y = ImageFont.load_default(14), [], 8.0, canvas.height + 6
    for value in np.unique(shown).tolist():
        if x + (length := font.getlength(names[value]) + 32) > canvas.width and x > 8:
            x, y = 8, y + 22
        places.append((value, x, y))
        x += length
    sheet = Image.new("RGB", (canvas.width, y + 22), _PAPER)
    sheet.paste(Image.blend(canvas, Image.fromarray(inks[shown]), 0.5))
    for value, x, y in places:
        (pen := ImageDraw.Draw(sheet)).rectangle((x, y + 2, x + 12, y + 14), tuple(inks[value].tolist()))
        pen.text((x + 18, y), names[value], "white", font)
    _save(sheet, path)


def draw_sheet(tiles: Sequence[tuple[ImageSource, str]], path: Path, columns: int = 8, side: int = 160) -> None:
    """A contact sheet, with a caption under each image."""
    pictures = [ImageOps.contain(load_image(source, side).pixels, (side, side)) for source, _ in tiles]
    across, down = side + 6, max(each.height for each in pictures) + 28
    sheet = Image.new("RGB", (min(columns, len(tiles)) * across + 6, -(-len(tiles) // columns) * down + 6), _PAPER)
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(13)
    for at, (picture, (_, caption)) in enumerate(zip(pictures, tiles, strict=True)):
        x, y = 6 + at % columns * across, 6 + at // columns * down
        sheet.paste(picture, (x + (side - picture.width) // 2, y + (down - 28 - picture.height) // 2))
        while font.getlength(caption := one_line(caption)) > side:
            caption = caption[:-1]
        pen.text((x, y + down - 25), caption, "white", font)
    _save(sheet, path)


def _save(canvas: Image.Image, path: Path) -> None:
    with replacing(path) as scratch:
        canvas.save(scratch, "PNG" if path.suffix.lower() == ".png" else "JPEG", quality=90)
